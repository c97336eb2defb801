"""Equation 7's optical-flow links.

The flow is found per superpixel, by matching its own pixels in the frame before, so it breaks where
the subject ends. Each superpixel tries its neighbours' shifts and its own last one, then descends.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from mvos_stream.core.arrays import Array, Image
from mvos_stream.engine.features.superpixels import Superpixels
from mvos_stream.engine.graph.energy import Links
from mvos_stream.engine.kernel import kernel

PROBES = 8  # pixels per superpixel that are matched
HALF_QUALITY = 8.0  # mean difference in grey levels at which a match counts half
PER_PIXEL = 0.08  # grey levels that a match must gain per pixel away from the expected shift
GOOD_ENOUGH = 2.0  # a difference that is noise, and ends the search
OUTLIER = 120  # the most that one probe costs, summed over its channels
MOST_STEPS = 9  # of a descent


class Flow(NamedTuple):
    shift: Array  # int32 (n, 2): x and y from each superpixel to its place in the frame before
    quality: Array  # float32, 0 to 1
    links: Links  # to superpixels before, or to -1; weighted by the share that lands there, times quality


def flow(
    regions: Superpixels,
    image: Image,
    before: Superpixels,
    image_before: Image,
    expected: Array | None = None,
) -> Flow:
    """`expected` is int32 (cells of the grid, 2), the shift that each had last time. It is updated."""
    cells = regions.cells
    expected = np.zeros((cells.index.size, 2), np.int32) if expected is None else expected
    probes = pick_probes(regions, image)
    shift, quality = _match(cells.around, cells.place, *probes, image_before, expected)
    return Flow(shift, quality, Links(*_link(probes[0], shift, quality, before.labels, len(before))))


def pick_probes(regions: Superpixels, image: Image) -> tuple[Array, Array]:
    """Pixels spread over each superpixel, within its own cell.

    Returns int32 (n, PROBES, 5): x, y and colour; and how many each has. The rest repeat those.
    """
    cells = regions.cells
    return _pick_probes(regions.owner, cells.corner, cells.side, _spread_out(cells.side), image)


@cache
def _spread_out(side: int) -> Array:
    """Pixels of a cell, each as far as can be from those before it."""
    places = np.indices((side, side)).reshape(2, -1).T
    order, nearest = [], np.linalg.norm(places - [-2.6, -2.4], axis=1) * -1e-3 + side
    inner = np.minimum(places + 0.5, side - 0.5 - places).min(1)
    for _ in range(min(3 * PROBES, side * side)):
        order.append(int(np.minimum(nearest, 2 * inner + 0.1 * nearest).argmax()))
        nearest = np.minimum(nearest, np.linalg.norm(places - places[order[-1]], axis=1))
    return np.array(order, np.uint32)


@kernel
def _pick_probes(owner: Array, corner: Array, side: int, order: Array, image: Image) -> tuple[Array, Array]:
    count, flat, width = owner.shape[1], image.ravel(), image.shape[1]
    probes, filled = np.empty((count, PROBES, 5), np.int32), np.empty(count, np.int32)
    found, down, right = np.zeros(len(order) + 1, np.uint32), order // side, order % side
    for cell in range(count):
        own = 0
        for turn in range(len(order)):
            found[np.uint32(own)] = turn
            own += owner[order[turn], cell] == cell
        filled[cell] = min(own, PROBES)
        for probe in range(PROBES):
            turn = found[probe if probe < own else probe % max(own, 1)]
            x = min(corner[0, cell] + right[turn], width - 1)
            y = min(corner[1, cell] + down[turn], len(image) - 1)
            probes[cell, probe, 0], probes[cell, probe, 1] = x, y
            for channel in range(3):
                probes[cell, probe, 2 + channel] = flat[np.uint32(3 * (y * width + x) + channel)]
    return probes, filled


@kernel
def _difference(own: Array, before: Array, offset: int) -> np.float32:
    """The mean difference per channel, `offset` further on in the flattened image `before`.

    `own` has four numbers per probe: where it is, and its colour. Only the image's ends are checked, so a
    probe that leaves by the side is compared with the far side, and as a rule counts as an outlier.
    """
    total, last = 0, len(before) - 3
    for probe in range(PROBES):
        at = np.uint32(min(max(own[4 * probe] + offset, 0), last))
        gap = abs(own[4 * probe + 1] - np.int64(before[at]))
        gap += abs(own[4 * probe + 2] - np.int64(before[at + 1]))
        gap += abs(own[4 * probe + 3] - np.int64(before[at + 2]))
        total += min(gap, OUTLIER)
    return np.float32(total) * np.float32(1 / (3 * PROBES))


@kernel
def _match(
    around: Array, place: Array, probes: Array, filled: Array, image: Image, expected: Array
) -> tuple[Array, Array]:
    """The shift and quality of each superpixel."""
    f, count, before, width = np.float32, len(place), image.ravel(), image.shape[1]
    shift, cost, own = np.empty((count, 2), np.int32), np.empty(count, f), np.empty(4 * PROBES, np.int64)
    for number in range(count):
        shift[number, 0], shift[number, 1] = expected[place[number], 0], expected[place[number], 1]
        cost[number] = 1e3
    for step in range(2 * count):  # down, then up, so that good shifts spread both ways
        again = step >= count
        cell = np.uint32(2 * count - 1 - step if again else step)
        if cost[cell] <= GOOD_ENOUGH:
            continue
        for probe in range(PROBES):
            own[4 * probe] = 3 * (probes[cell, probe, 1] * width + probes[cell, probe, 0])
            for channel in range(3):
                own[4 * probe + 1 + channel] = probes[cell, probe, 2 + channel]
        x, y = np.int64(shift[cell, 0]), np.int64(shift[cell, 1])
        wanted_x, wanted_y = expected[place[cell], 0], expected[place[cell], 1]
        if not again:
            cost[cell] = _difference(own, before, 3 * (y * width + x))
        best = cost[cell] + f(PER_PIXEL) * f(abs(x - wanted_x) + abs(y - wanted_y))
        stride = 1 if again or best < 4 else 4
        moved = not again
        for near in (5, 7, 4) if again else (3, 1, -1):  # the neighbours just passed; -1 is no shift
            other = around[max(near, 0), cell]
            dx, dy = shift[other, 0] * (near >= 0), shift[other, 1] * (near >= 0)
            if best > GOOD_ENOUGH and (dx != x or dy != y):
                toll = f(PER_PIXEL) * f(abs(dx - wanted_x) + abs(dy - wanted_y))
                tried = _difference(own, before, 3 * (dy * width + dx)) + toll
                if tried < best:
                    x, y, best, moved = dx, dy, tried, True
        for _ in range(MOST_STEPS if moved else 0):
            if not stride or best <= GOOD_ENOUGH:
                break
            from_x, from_y = x, y
            for turn in range(4):
                dx = from_x + stride * ((turn == 0) - (turn == 2))
                dy = from_y + stride * ((turn == 1) - (turn == 3))
                toll = f(PER_PIXEL) * f(abs(dx - wanted_x) + abs(dy - wanted_y))
                tried = _difference(own, before, 3 * (dy * width + dx)) + toll
                x = dx if tried < best else x
                y = dy if tried < best else y
                best = min(tried, best)
            stride >>= x == from_x and y == from_y  # halved if no step was better
        shift[cell, 0], shift[cell, 1] = x, y
        cost[cell] = best - f(PER_PIXEL) * f(abs(x - wanted_x) + abs(y - wanted_y))
    expected.fill(0)
    quality = cost  # in its place
    for number in range(count):
        quality[number] = f(filled[number] > 0) / (f(1) + (cost[number] * f(1 / HALF_QUALITY)) ** 2)
        for axis in range(2):
            expected[place[number], axis] = shift[number, axis] * (quality[number] > 0.5)
    return shift, quality


@kernel
def _link(
    probes: Array, shift: Array, quality: Array, labels: Array, earlier: int
) -> tuple[Array, Array, Array]:
    """`earlier` is the number of superpixels in `labels`."""
    flat, (height, width) = labels.ravel(), labels.shape
    most, count = len(shift) * PROBES + 1, 0
    first, second, weight = np.empty(most, np.int32), np.empty(most, np.int32), np.zeros(most, np.float32)
    landed = np.empty(most, np.int32)  # per probe: the label under it plus 2, or 0 for no link
    newest = np.full(earlier + 2, -1, np.int32)  # each label's last link
    for own in range(len(shift)):
        for probe in range(PROBES):
            x, y = probes[own, probe, 0] + shift[own, 0], probes[own, probe, 1] + shift[own, 1]
            inside = (x >= 0) & (x < width) & (y >= 0) & (y < height) & (quality[own] > 0)
            landed[own * PROBES + probe] = (flat[np.uint32((y * width + x) * inside)] + 2) * inside
    for own in range(len(shift)):
        start = count
        for probe in range(PROBES):
            slot = np.uint32(landed[own * PROBES + probe])
            if slot:
                is_new = newest[slot] < start
                link = np.uint32(count if is_new else newest[slot])
                newest[slot] = link
                first[link], second[link] = own, np.int32(slot) - 2
                weight[link] += quality[own] * np.float32(1 / PROBES)
                count += is_new
    return first[:count].copy(), second[:count].copy(), weight[:count].copy()
