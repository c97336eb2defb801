"""Equation 2: superpixels that touch."""

import numpy as np

from mvos_stream.core.arrays import Array
from mvos_stream.engine.features.superpixels import Superpixels
from mvos_stream.engine.graph.energy import Links
from mvos_stream.engine.kernel import kernel

LONGEST_BORDER = 1.5  # in cell sides: a border that is longer is ragged, not more telling


def adjacent(regions: Superpixels) -> Links:
    """Pairs that touch, weighted by the length of their border in cell sides."""
    cells = regions.cells
    return Links(*_adjacent(regions.labels, cells.boxes, cells.index, cells.side, LONGEST_BORDER))


def tone_steps(links: Links, first: Superpixels, second: Superpixels, lightness: float = 1.0) -> Array:
    """The distance in mean tone across each link."""
    steps = np.empty(len(links.first), np.float32)
    weights = np.array([lightness, 1, 1], np.float32)
    _steps(first.tone * weights, second.tone * weights, links.first, links.second, steps)
    return steps


def geodesic(links: Links, start: Array) -> Array:
    """Per node, the least sum of link weights from any node, counted from that node's `start`."""
    distance = start.astype(np.float32)
    _relax(*links, distance)
    return distance


@kernel
def _adjacent(
    labels: Array, boxes: Array, index: Array, side: int, longest: float
) -> tuple[Array, Array, Array]:
    # A superpixel stays within a cell of its own, so a neighbour's cell is at most two away.
    rows, columns = boxes[:, 0] // side, boxes[:, 2] // side
    lengths, count = np.zeros((len(boxes), 15), np.int32), 0
    for cell in range(len(boxes)):
        for y in range(boxes[cell, 0], boxes[cell, 1]):
            below = min(y + 1, labels.shape[0] - 1)
            for x in range(boxes[cell, 2], boxes[cell, 3]):
                own = labels[y, x]
                for other in (labels[y, min(x + 1, labels.shape[1] - 1)], labels[below, x]):
                    if other != own and other >= 0:
                        a, b = min(own, other), max(own, other)
                        slot = (rows[b] - rows[a]) * 5 + columns[b] - columns[a] + 2
                        count += lengths[a, slot] == 0
                        lengths[a, slot] += 1
    first, second, weight = np.empty(count, np.int32), np.empty(count, np.int32), np.empty(count, np.float32)
    count = 0
    for a in range(len(boxes)):
        for slot in range(15):
            if lengths[a, slot]:
                first[count], second[count] = a, index[rows[a] + slot // 5, columns[a] + slot % 5 - 2]
                weight[count] = min(lengths[a, slot] / side, longest)
                count += 1
    return first, second, weight


@kernel
def _steps(first_tone: Array, second_tone: Array, first: Array, second: Array, steps: Array) -> None:
    for link in range(len(first)):
        total = np.float32(0)
        for channel in range(3):
            total += (first_tone[first[link], channel] - second_tone[second[link], channel]) ** 2
        steps[link] = np.sqrt(total)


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
