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
    return Links(
        *_adjacent(regions.labels, cells.boxes, cells.lines, cells.index, cells.side, LONGEST_BORDER)
    )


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
    labels: Array, boxes: Array, lines: Array, index: Array, side: int, longest: float
) -> tuple[Array, Array, Array]:
    # A superpixel stays within a cell of its own, so a neighbour's cell is at most two away.
    rows, columns = boxes[:, 0] // side, boxes[:, 2] // side
    places, lengths, count = rows * 5 + columns, np.zeros((len(boxes), 15), np.int32), 0
    for line in range(len(lines)):
        y = lines[line, 0]
        below = np.uint32(min(y + 1, labels.shape[0] - 1))
        for x in range(np.int64(lines[line, 1]), np.int64(lines[line, 2])):
            own = labels[y, x]
            for other in (labels[y, np.uint32(min(x + 1, labels.shape[1] - 1))], labels[below, x]):
                if other != own and other >= 0:
                    a, b = np.uint32(min(own, other)), np.uint32(max(own, other))
                    slot = np.uint32(places[b] - places[a] + 2)
                    count += lengths[a, slot] == 0
                    lengths[a, slot] += 1
    first, second, weight = np.empty(count, np.int32), np.empty(count, np.int32), np.empty(count, np.float32)
    count = 0
    for cell in range(len(boxes)):
        for near in range(15):
            if lengths[cell, near]:
                first[count], second[count] = (
                    cell,
                    index[rows[cell] + near // 5, columns[cell] + near % 5 - 2],
                )
                weight[count] = min(lengths[cell, near] / side, longest)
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
