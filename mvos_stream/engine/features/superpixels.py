"""SLIC superpixels (Achanta et al., 2012), one seed per active cell.

A pixel chooses among the seeds of the four nearest cells, which is SLIC's search window. Connectivity
is not enforced, so superpixel i always belongs to cell i; it may end up with no pixels.
"""

from dataclasses import dataclass

import numpy as np

from mvos_stream.core.arrays import Array
from mvos_stream.engine.features.raster import Cells, rows
from mvos_stream.engine.kernel import kernel


@dataclass(frozen=True, eq=False)
class Superpixels:
    cells: Cells
    labels: Array  # int16 per working pixel, -1 in idle cells
    tone: Array  # float32 (n, 3), the mean
    centre: Array  # float32 (n, 2): x, y
    area: Array  # float32, in cells

    def __len__(self) -> int:
        return len(self.area)

    def mean_of(self, values: Array) -> Array:
        """The mean over each superpixel of a float32 or uint8 image."""
        sums = np.zeros(len(self), np.float32)
        _sum(values, self.labels.view(np.uint16), self.cells.lines, sums)
        return np.asarray(sums / np.maximum(self.area * self.cells.side**2, 1))

    def paint(self, values: Array, box: tuple[slice, slice] = np.s_[:, :]) -> Array:
        """An image of one value per superpixel, zero in idle cells."""
        return np.append(values, values.dtype.type(0)).take(self.labels[box])

    def on_border(self) -> Array:
        """Whether each superpixel touches the image's border."""
        touching = np.zeros(len(self) + 1, bool)
        touching[self.labels[[0, -1]]] = touching[self.labels[:, [0, -1]]] = True
        return touching[:-1]


def superpixels(
    tone: Array, cells: Cells, compactness: float, rounds: int, lightness: float = 1.0
) -> Superpixels:
    """`compactness` is the difference in tone that counts as much as one cell of distance."""
    labels = np.full(tone.shape[:2], -1, np.int16)
    seeds = np.empty((len(cells), 6), np.float32)
    weights = np.float32(lightness**2), np.float32((compactness / cells.side) ** 2)
    _slic(rows(tone), cells.index, cells.boxes, cells.lines, cells.side, weights, rounds, labels, seeds)
    return Superpixels(cells, labels, seeds[:, :3].copy(), seeds[:, 3:5].copy(), seeds[:, 5] / cells.side**2)


@kernel
def _slic(
    tone: Array, index: Array, boxes: Array, lines: Array, side: int,
    weights: tuple[np.float32, np.float32], rounds: int, labels: Array, seeds: Array,
) -> None:  # fmt: skip
    """Rows of `seeds` end as mean tone, x, y and pixel count."""
    for cell in range(len(boxes)):
        top, bottom, left, right = boxes[cell, 0], boxes[cell, 1], boxes[cell, 2], boxes[cell, 3]
        for channel in range(3):
            seeds[cell, channel] = tone[(top + bottom) // 2, (left + right) // 2 * 3 + channel]
        seeds[cell, 3], seeds[cell, 4] = (left + right - 1) / 2, (top + bottom - 1) / 2
    rivals, sums = np.empty((4, 6, labels.shape[1]), np.float32), np.empty((len(boxes), 8), np.float32)
    least, best = np.empty(labels.shape[1], np.float32), np.empty(labels.shape[1], np.float32)
    for _ in range(rounds):
        sums.fill(0)
        for line in range(len(lines)):
            y, left, right = lines[line, 0], lines[line, 1], lines[line, 2]
            if y % side == 0 or y % side == side // 2:  # lines come cell row by cell row, run by run
                _lay_out_rivals(index, seeds, y // side, y % side > 0, left, right, side, rivals)
            _assign(tone, y, left, right, rivals, weights, least, best)
            for x in range(np.int64(left), np.int64(right)):
                seed = np.uint32(best[x])
                labels[y, x] = seed
                for part, value in enumerate(
                    (
                        tone[y, 3 * x],
                        tone[y, 3 * x + 1],
                        tone[y, 3 * x + 2],
                        np.float32(x),
                        np.float32(y),
                        np.float32(1),
                    )
                ):
                    sums[seed, part] += value
        for cell in range(len(boxes)):
            seeds[cell, 5] = sums[cell, 5]
            for part in range(5 if sums[cell, 5] else 0):
                seeds[cell, part] = sums[cell, part] / sums[cell, 5]


@kernel
def _lay_out_rivals(
    index: Array,
    seeds: Array,
    row: int,
    lower: bool,
    left: np.uint32,
    right: np.uint32,
    side: int,
    rivals: Array,
) -> None:
    """Per pixel of half a row of cells: its four seeds' tone, place and number, laid out to vectorise."""
    near_row = min(max(row + 2 * lower - 1, 0), index.shape[0] - 1)
    for column in range(left // side, (right + side - 1) // side):
        for later in range(2):
            near_column = min(max(column + 2 * later - 1, 0), index.shape[1] - 1)
            start = column * side + later * (side // 2)
            end = min(column * side + (side if later else side // 2), int(right))
            for rival in range(4):
                seed = index[near_row if rival & 1 else row, near_column if rival & 2 else column]
                seed = np.uint32(seed if seed >= 0 else index[row, column])
                a, b, c, u, v = seeds[seed, 0], seeds[seed, 1], seeds[seed, 2], seeds[seed, 3], seeds[seed, 4]
                for x in range(np.uint64(start), np.uint64(end)):
                    rivals[rival, 0, x], rivals[rival, 1, x], rivals[rival, 2, x] = a, b, c
                    rivals[rival, 3, x], rivals[rival, 4, x], rivals[rival, 5, x] = u, v, seed


@kernel
def _assign(
    tone: Array, y: np.uint32, left: np.uint32, right: np.uint32, rivals: Array,
    weights: tuple[np.float32, np.float32], least: Array, best: Array,
) -> None:  # fmt: skip
    f, (per_light, stiffness) = np.float32, weights
    for x in range(np.int64(left), np.int64(right)):
        least[x] = np.inf
    for rival in range(4):
        for x in range(np.int64(left), np.int64(right)):
            distance = per_light * (tone[y, 3 * x] - rivals[rival, 0, x]) ** 2
            distance += (tone[y, 3 * x + 1] - rivals[rival, 1, x]) ** 2
            distance += (tone[y, 3 * x + 2] - rivals[rival, 2, x]) ** 2
            distance += stiffness * (
                (f(np.int32(x)) - rivals[rival, 3, x]) ** 2 + (f(y) - rivals[rival, 4, x]) ** 2
            )
            before, holder, seed = least[x], best[x], rivals[rival, 5, x]
            best[x], least[x] = (
                seed if distance < before else holder,
                distance if distance < before else before,
            )


@kernel
def _sum(values: Array, labels: Array, lines: Array, sums: Array) -> None:
    for line in range(len(lines)):
        y = lines[line, 0]
        for x in range(np.int64(lines[line, 1]), np.int64(lines[line, 2])):
            sums[labels[y, x]] += values[y, x]
