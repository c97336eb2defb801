"""Equation 2: superpixels that touch."""

import numpy as np

from mvos_stream.core.arrays import Array
from mvos_stream.engine.features.cells import locate
from mvos_stream.engine.features.superpixels import Superpixels
from mvos_stream.engine.graph.energy import Links
from mvos_stream.engine.kernel import kernel

LONGEST_BORDER = 1.5  # in cell sides: a border that is longer is ragged, not more telling


def adjacent(regions: Superpixels, stride: int = 1) -> Links:
    """Pairs that touch, weighted by the length of their border in cell sides.

    The border is measured along every `stride`-th row and column.
    """
    cells = regions.cells
    return Links(*_adjacent(regions.labels, regions.owner, cells.corner, cells.index, cells.side, stride))


def tone_steps(links: Links, first: Superpixels, second: Superpixels, lightness: float = 1.0) -> Array:
    """The distance in mean tone across each link."""
    return _steps(first.tone, second.tone, links.first, links.second, lightness)


def by_likeness(
    links: Links, first: Superpixels, second: Superpixels, weight: float, lightness: float, contrast: float,
    by_area: bool = False,
) -> Links:  # fmt: skip
    """The links times `weight`, less across a step in tone, of which `contrast` halves it.

    `by_area` scales each by the area of its first superpixel.
    """
    scaled = _by_likeness(first.tone, second.tone, *links, weight, lightness, contrast, first.area, by_area)
    return Links(links.first, links.second, scaled)


def geodesic(links: Links, start: Array) -> Array:
    """Per node, the least sum of link weights from any node, counted from that node's `start`."""
    distance = start.astype(np.float32)
    _relax(*links, distance)
    return distance


@kernel
def _adjacent(
    labels: Array, owner: Array, corner: Array, index: Array, side: int, stride: int
) -> tuple[Array, Array, Array]:
    # A superpixel stays within a cell of its own, so a neighbour's cell is at most two away. Each has
    # 16 slots for the borders with later ones: 5 * rows down + columns right + 2. Slot 2 is itself.
    count, flat = owner.shape[1], labels.ravel()
    code, lengths = np.empty(count + 1, np.int32), np.zeros((count + 1) * 16, np.uint16)
    for cell in range(count):
        code[cell] = corner[1, cell] // side * 5 + corner[0, cell] // side
    code[count] = 0
    beside = np.empty(count, np.uint32)
    for y in range(side):
        for x in range(side):
            for down in range(2):
                if (x if down else y) % stride != stride // 2:
                    continue
                v, u, own = y + down, x + 1 - down, owner[y * side + x]
                if v < side and u < side:
                    other = owner[v * side + u]
                else:
                    other = np.empty(count, np.uint16)
                    locate(corner, u, v, labels.shape[0], labels.shape[1], beside)
                    for cell in range(count):
                        other[cell] = flat[beside[cell]]
                for cell in range(count):
                    a, b = min(own[cell], other[cell]), max(own[cell], other[cell])
                    b = b if b < count else a  # an idle or repeated pixel borders on nothing
                    lengths[np.uint32(16 * a + code[b] - code[a] + 2)] += stride
    first, second, found = np.empty(13 * count, np.int32), np.empty(13 * count, np.int32), 0
    for cell in range(count):
        for near in range(3, 15):
            first[np.uint32(found)], second[np.uint32(found)] = cell, near  # the slot, for now
            found += lengths[16 * cell + near] > 0
    first, second, weight = first[:found].copy(), second[:found].copy(), np.empty(found, np.float32)
    grid, place = index.ravel(), np.empty(count, np.int32)
    for cell in range(count):
        place[cell] = corner[1, cell] // side * index.shape[1] + corner[0, cell] // side
    for link in range(found):
        own_cell, slot = np.uint32(first[link]), np.uint32(second[link])
        length = np.float32(lengths[16 * own_cell + slot]) / np.float32(side)
        weight[link] = min(length, np.float32(LONGEST_BORDER))
        second[link] = grid[np.uint32(place[own_cell] + slot // 5 * index.shape[1] + slot % 5 - 2)]
    return first, second, weight


@kernel
def _steps(first_tone: Array, second_tone: Array, first: Array, second: Array, lightness: float) -> Array:
    """A link to -1 has no step."""
    f, steps = np.float32, np.zeros(len(first), np.float32)
    own, other = first_tone.ravel(), second_tone.ravel()
    for link in range(len(first) if len(other) else 0):
        a, b = 3 * np.uint32(first[link]), 3 * np.uint32(max(second[link], 0))
        light, red, yellow = own[a] - other[b], own[a + 1] - other[b + 1], own[a + 2] - other[b + 2]
        steps[link] = ((f(lightness) * light) ** 2 + red**2 + yellow**2) * f(second[link] >= 0)
    for link in range(len(steps)):
        steps[link] = np.sqrt(steps[link])
    return steps


@kernel
def _by_likeness(
    first_tone: Array, second_tone: Array, first: Array, second: Array, weights: Array, weight: float,
    lightness: float, contrast: float, area: Array, by_area: bool,
) -> Array:  # fmt: skip
    f, out = np.float32, _steps(first_tone, second_tone, first, second, lightness)
    for link in range(len(out)):
        likeness = f(0.1) * f(second[link] >= 0) + f(1) / (f(1) + (out[link] * f(1 / contrast)) ** 2)
        out[link] = f(weight) * weights[link] * likeness
    for link in range(len(out) * by_area):
        out[link] *= area[np.uint32(first[link])]
    return out


@kernel
def _relax(first: Array, second: Array, weight: Array, distance: Array) -> None:
    """Links come in raster order, so a few sweeps to and fro reach every node."""
    changed, turn = True, 0
    while changed:
        changed, turn = False, turn + 1
        for step in range(len(first)):
            link = step if turn & 1 else len(first) - 1 - step
            for a, b in ((first[link], second[link]), (second[link], first[link])):
                through = distance[a] + weight[link]
                if through < distance[b]:
                    distance[b], changed = through, True
