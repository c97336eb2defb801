"""The working image of a camera, and the square cells into which work on it is divided."""

from __future__ import annotations

from dataclasses import dataclass

import cv2
import numpy as np

from mvos_stream.core.arrays import Array, Image
from mvos_stream.engine.kernel import kernel

DIAGONAL_PX = 750  # frames shrink by a whole factor to about this diagonal


@dataclass(frozen=True)
class Raster:
    size: tuple[int, int]  # width and height of the frame
    step: int  # frame pixels per working pixel
    shape: tuple[int, int]  # height and width of the working image

    @classmethod
    def of(cls, size: tuple[int, int]) -> Raster:
        step = max(1, min(round(float(np.hypot(*size)) / DIAGONAL_PX), min(size) // 16))
        return cls(size, step, (size[1] // step, size[0] // step))

    def shrink(self, frame: Image) -> Image:
        """A new array: the caller may reuse the frame's."""
        height, width = self.shape
        image: Array = frame[: height * self.step, : width * self.step]
        while image.shape[1] >= 2 * width:  # halving is OpenCV's fast path
            image = cv2.resize(image, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
        if self.step > 1 and image.shape[:2] == self.shape:
            return image
        return np.asarray(cv2.resize(image, (width, height)))

    def cell_of(self, pixels: Array, side: int) -> Array:
        """int32: the place in the flattened grid of each pixel from `Lens.project`; -1 stays -1."""
        y, x = np.divmod(pixels, self.shape[1])
        return np.where(pixels < 0, -1, y // side * self.grid(side)[1] + x // side).astype(np.int32)

    def grid(self, side: int) -> tuple[int, int]:
        """Rows and columns of cells; the last of each may be cut short."""
        return -(-self.shape[0] // side), -(-self.shape[1] // side)


@dataclass(frozen=True, eq=False)
class Cells:
    """The cells that are worked on. The others are idle, and count as background."""

    side: int  # in working pixels
    index: Array  # int32 per cell of the grid: its number, or -1 if idle
    boxes: Array  # uint16 (n, 4): top, bottom, left, right in working pixels, in raster order
    lines: Array  # uint32 (m, 3): y, left, right of each unbroken row of active pixels

    @classmethod
    def of(cls, raster: Raster, side: int, active: Array | None = None) -> Cells:
        """`active` marks cells of the grid, as uint8; all are active without it."""
        active = np.ones(raster.grid(side), np.uint8) if active is None else active
        return cls(side, *_number(active, side, *raster.shape))

    def __len__(self) -> int:
        return len(self.boxes)

    def count_above(self, values: Array, level: float) -> Array:
        """Per cell of the grid, how many of its active pixels are above `level` in a float32 image."""
        counts = np.zeros(self.index.shape, np.int32)
        _count_above(self.boxes, self.side, values, np.float32(level), counts)
        return counts

    def on_grid(self, values: Array, idle: float = 0) -> Array:
        """One value per active cell, laid out on the grid."""
        return np.append(values, values.dtype.type(idle))[self.index]


def grow(marked: Array, radius: int) -> Array:
    """A uint8 copy of a grid in which each entry is the largest within `radius`."""
    return cv2.dilate(marked.view(np.uint8), np.ones((2 * radius + 1,) * 2, np.uint8))


def rows(image: Array) -> Array:
    """A 3-channel image as (h, 3 w). Kernels vectorise only when they can see that a pixel has three."""
    return image.reshape(len(image), -1)


def all_lines(shape: tuple[int, ...]) -> Array:
    """`Cells.lines` for a whole image."""
    return np.array([(y, 0, shape[1]) for y in range(shape[0])], np.uint32)


@kernel
def _number(active: Array, side: int, height: int, width: int) -> tuple[Array, Array, Array]:
    index, boxes = np.empty(active.shape, np.int32), np.empty((active.size, 4), np.uint16)
    lines = np.empty((height * (active.shape[1] + 1) // 2, 3), np.uint32)
    cells = count = start = 0
    for row in range(active.shape[0]):
        top, bottom = row * side, min(row * side + side, height)
        for column in range(active.shape[1]):
            index[row, column] = -1
            if active[row, column]:
                left, right = column * side, min(column * side + side, width)
                boxes[cells, 0], boxes[cells, 1], boxes[cells, 2], boxes[cells, 3] = top, bottom, left, right
                index[row, column] = cells
                cells += 1
                if column == 0 or not active[row, column - 1]:
                    start = left
                if right == width or not active[row, column + 1]:
                    for y in range(top, bottom):
                        lines[count, 0], lines[count, 1], lines[count, 2] = y, start, right
                        count += 1
    return index, boxes[:cells].copy(), lines[:count].copy()


@kernel
def _count_above(boxes: Array, side: int, values: Array, level: np.float32, counts: Array) -> None:
    for cell in range(len(boxes)):
        count = 0
        for y in range(np.int64(boxes[cell, 0]), np.int64(boxes[cell, 1])):
            for x in range(np.int64(boxes[cell, 2]), np.int64(boxes[cell, 3])):
                count += values[y, x] > level
        counts[boxes[cell, 0] // side, boxes[cell, 2] // side] = count
