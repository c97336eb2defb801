"""SLIC superpixels (Achanta et al., 2012), one seed per active cell.

A pixel chooses among the seeds of the four nearest cells, which is SLIC's search window. Connectivity
is not enforced, so superpixel i always belongs to cell i; it may end up with no pixels.
"""

from dataclasses import dataclass

import numpy as np

from mvos_stream.core.arrays import Array
from mvos_stream.engine.features.raster import Cells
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
        _sum(values, self.labels, self.cells.boxes, sums)
        return np.asarray(sums / np.maximum(self.area * self.cells.side**2, 1))

    def paint(self, values: Array, box: tuple[slice, slice] = np.s_[:, :]) -> Array:
        """An image of one value per superpixel, zero in idle cells."""
        return np.append(values, values.dtype.type(0)).take(self.labels[box])

    def on_border(self) -> Array:
        """Whether each superpixel touches the image's border."""
        touching = np.zeros(len(self) + 1, bool)
        touching[self.labels[[0, -1]]] = touching[self.labels[:, [0, -1]]] = True
        return touching[:-1]


def superpixels(tone: Array, cells: Cells, compactness: float, rounds: int) -> Superpixels:
    """`compactness` is the difference in tone that counts as much as one cell of distance."""
    labels = np.full(tone.shape[:2], -1, np.int16)
    seeds = np.empty((len(cells), 6), np.float32)
    _slic(tone, cells.index, cells.boxes, np.float32((compactness / cells.side) ** 2), rounds, labels, seeds)
    return Superpixels(cells, labels, seeds[:, :3].copy(), seeds[:, 3:5].copy(), seeds[:, 5] / cells.side**2)


@kernel
def _slic(
    tone: Array, index: Array, boxes: Array, stiffness: np.float32, rounds: int, labels: Array, seeds: Array
) -> None:
    """Rows of `seeds` end as mean tone, x, y and pixel count."""
    f = np.float32
    for cell in range(len(boxes)):
        top, bottom, left, right = boxes[cell, 0], boxes[cell, 1], boxes[cell, 2], boxes[cell, 3]
        for channel in range(3):
            seeds[cell, channel] = tone[(top + bottom) // 2, (left + right) // 2, channel]
        seeds[cell, 3], seeds[cell, 4] = (left + right - 1) / 2, (top + bottom - 1) / 2
    sums = np.empty((len(boxes), 6), np.float32)
    for _ in range(rounds):
        sums.fill(0)
        for row in range(index.shape[0]):
            for column in range(index.shape[1]):
                if index[row, column] >= 0:
                    _assign(tone, index, boxes, row, column, seeds, stiffness, labels, sums)
        for cell in range(len(boxes)):
            seeds[cell, 5] = sums[cell, 5]
            if sums[cell, 5] > f(0):
                for part in range(5):
                    seeds[cell, part] = sums[cell, part] / sums[cell, 5]


@kernel
def _assign(
    tone: Array, index: Array, boxes: Array, row: int, column: int, seeds: Array, stiffness: np.float32,
    labels: Array, sums: Array,
) -> None:  # fmt: skip
    f = np.float32
    own = index[row, column]
    top, bottom, left, right = boxes[own, 0], boxes[own, 1], boxes[own, 2], boxes[own, 3]
    middle_y, middle_x = (top + bottom) // 2, (left + right) // 2
    for quarter in range(4):
        lower, later = quarter >> 1, quarter & 1
        near_row = min(max(row + 2 * lower - 1, 0), index.shape[0] - 1)
        near_column = min(max(column + 2 * later - 1, 0), index.shape[1] - 1)
        b, c, d = index[near_row, column], index[row, near_column], index[near_row, near_column]
        rivals = (own, b if b >= 0 else own, c if c >= 0 else own, d if d >= 0 else own)
        for y in range(middle_y if lower else top, bottom if lower else middle_y):
            for x in range(middle_x if later else left, right if later else middle_x):
                light, red, yellow = tone[y, x, 0], tone[y, x, 1], tone[y, x, 2]
                best, least = own, f(np.inf)
                for seed in rivals:
                    distance = (light - seeds[seed, 0]) ** 2 + (red - seeds[seed, 1]) ** 2
                    distance += (yellow - seeds[seed, 2]) ** 2
                    distance += stiffness * ((f(x) - seeds[seed, 3]) ** 2 + (f(y) - seeds[seed, 4]) ** 2)
                    best = seed if distance < least else best
                    least = min(distance, least)
                labels[y, x] = best
                sums[best, 0] += light
                sums[best, 1] += red
                sums[best, 2] += yellow
                sums[best, 3] += f(x)
                sums[best, 4] += f(y)
                sums[best, 5] += f(1)


@kernel
def _sum(values: Array, labels: Array, boxes: Array, sums: Array) -> None:
    for cell in range(len(boxes)):
        for y in range(boxes[cell, 0], boxes[cell, 1]):
            for x in range(boxes[cell, 2], boxes[cell, 3]):
                sums[labels[y, x]] += values[y, x]
