"""Equation 7's optical-flow links.

The flow is found per superpixel, by matching its own pixels in the frame before, so it breaks where
the subject ends. Each superpixel tries its neighbours' shifts and its own last one, then descends.
"""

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


class Flow(NamedTuple):
    shift: Array  # int32 (n, 2): x and y from each superpixel to its place in the frame before
    quality: Array  # float32, 0 to 1
    links: Links  # to superpixels before, or to -1; weighted by the share that lands there, times quality


def flow(regions: Superpixels, image: Image, before: Superpixels, image_before: Image, guess: Array) -> Flow:
    """`guess` is int32 (n, 2), the shift that each superpixel is expected to have."""
    probes, filled = pick_probes(regions, image)
    shift, cost = guess.copy(), np.empty(len(regions), np.float32)
    _match(regions.cells.index, probes, filled, image_before, guess, np.float32(PER_PIXEL), shift, cost)
    quality = 1 / (1 + (cost / np.float32(HALF_QUALITY)) ** 2)
    return Flow(shift, quality, Links(*_link(probes, filled, shift, quality, before.labels)))


def pick_probes(regions: Superpixels, image: Image) -> tuple[Array, Array]:
    """int32 (n, PROBES, 5): x, y and colour of pixels spread over each superpixel; and how many each has."""
    probes, filled = np.empty((len(regions), PROBES, 5), np.int32), np.zeros(len(regions), np.int32)
    _pick_probes(
        regions.labels.view(np.uint16),
        regions.cells.lines,
        regions.area * regions.cells.side**2,
        image,
        probes,
        filled,
    )
    return probes, filled


@kernel
def _pick_probes(
    labels: Array, lines: Array, pixels: Array, image: Image, probes: Array, filled: Array
) -> None:
    due = np.zeros(len(filled), np.float32)
    for line in range(len(lines)):
        y = lines[line, 0]
        for x in range(np.int64(lines[line, 1]), np.int64(lines[line, 2])):
            own = labels[y, x]
            due[own] += np.float32(PROBES - 0.6)  # not a whole number, or probes line up in columns
            if due[own] >= pixels[own] and filled[own] < PROBES:
                due[own] -= pixels[own]
                probe = np.uint32(filled[own])
                probes[own, probe, 0], probes[own, probe, 1] = x, y
                for channel in range(3):
                    probes[own, probe, 2 + channel] = image[y, x, channel]
                filled[own] += 1


@kernel
def _difference(probes: Array, own: int, count: int, before: Image, dx: int, dy: int, enough: float) -> float:
    """The mean difference per channel at a shift; it stops counting once that passes `enough`."""
    total, limit = 0, enough * 3 * count
    for probe in range(count):
        x = np.uint64(min(max(probes[own, probe, 0] + dx, 0), before.shape[1] - 1))
        y = np.uint64(min(max(probes[own, probe, 1] + dy, 0), before.shape[0] - 1))
        gap = abs(probes[own, probe, 2] - np.int32(before[y, x, 0]))
        gap += abs(probes[own, probe, 3] - np.int32(before[y, x, 1]))
        total += min(gap + abs(probes[own, probe, 4] - np.int32(before[y, x, 2])), OUTLIER)
        if total > limit:
            break
    return total / (3 * max(count, 1))


@kernel
def _match(
    index: Array, probes: Array, filled: Array, before: Image, guess: Array, per_pixel: np.float32,
    shift: Array, cost: Array,
) -> None:  # fmt: skip
    rows, columns = index.shape
    for sweep in range(2):  # down, then up, so that good shifts spread both ways
        back = 1 if sweep else -1
        for place in range(rows * columns):
            at = rows * columns - 1 - place if sweep else place
            own = index.flat[at]
            if own < 0:
                continue
            row, column = at // columns, at % columns
            x, y, expected_x, expected_y = shift[own, 0], shift[own, 1], guess[own, 0], guess[own, 1]
            if not sweep:
                cost[own] = _difference(probes, own, filled[own], before, x, y, 1e3)
            best = cost[own] + per_pixel * (abs(x - expected_x) + abs(y - expected_y))
            trial, stride, stale = 0, 1 if sweep or best < 4 else 4, 0
            while stride and best > GOOD_ENOUGH and trial < 40:
                if trial < 2:
                    v = min(max(row + back * trial, 0), rows - 1)
                    other = index[v, min(max(column + back * (1 - trial), 0), columns - 1)]
                    dx, dy = (shift[other, 0], shift[other, 1]) if other >= 0 else (x, y)
                elif trial == 2:
                    dx, dy = (x, y) if sweep else (np.int32(0), np.int32(0))
                else:
                    turn = trial & 3
                    dx, dy = (
                        x + stride * ((turn == 0) - (turn == 2)),
                        y + stride * ((turn == 1) - (turn == 3)),
                    )
                    stale += 1
                trial += 1
                if dx != x or dy != y:
                    toll = per_pixel * (abs(dx - expected_x) + abs(dy - expected_y))
                    difference = _difference(probes, own, filled[own], before, dx, dy, best - toll)
                    if difference + toll < best:
                        x, y, best, cost[own], stale = dx, dy, difference + toll, difference, 0
                if stale == 4:
                    stride, stale = stride // 2, 0
            shift[own, 0], shift[own, 1] = x, y


@kernel
def _link(
    probes: Array, filled: Array, shift: Array, quality: Array, labels: Array
) -> tuple[Array, Array, Array]:
    most, count = len(filled) * PROBES, 0
    first, second, weight = np.empty(most, np.int32), np.empty(most, np.int32), np.empty(most, np.float32)
    for own in range(len(filled)):
        start = count
        for probe in range(filled[own]):
            x, y = probes[own, probe, 0] + shift[own, 0], probes[own, probe, 1] + shift[own, 1]
            if 0 <= x < labels.shape[1] and 0 <= y < labels.shape[0]:
                link = start
                while link < count and second[link] != labels[y, x]:
                    link += 1
                if link == count:
                    first[link], second[link], weight[link] = own, labels[y, x], 0
                    count += 1
                weight[link] += quality[own] / filled[own]
    return first[:count].copy(), second[:count].copy(), weight[:count].copy()
