"""The working image of a camera, and the square cells into which work on it is divided."""

from __future__ import annotations

from dataclasses import dataclass

import cv2
import numpy as np

from mvos_stream.core.arrays import Array, Image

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

    def grid(self, side: int) -> tuple[int, int]:
        """Rows and columns of cells; the last of each may be cut short."""
        return -(-self.shape[0] // side), -(-self.shape[1] // side)


@dataclass(frozen=True, eq=False)
class Cells:
    """The cells that are worked on. The others are idle, and count as background."""

    side: int  # in working pixels
    index: Array  # int32 per cell of the grid: its number, or -1 if idle
    boxes: Array  # int32 (n, 4): top, bottom, left, right in working pixels, in raster order

    @classmethod
    def of(cls, raster: Raster, side: int, active: Array | None = None) -> Cells:
        """`active` marks cells of the grid; all are active without it."""
        index = np.full(raster.grid(side), -1, np.int32)
        chosen = np.arange(index.size) if active is None else np.flatnonzero(active)
        index.ravel()[chosen] = np.arange(len(chosen))
        rows, columns = np.divmod(chosen, index.shape[1])
        boxes = np.empty((len(chosen), 4), np.int32)
        boxes[:, 0], boxes[:, 2] = rows * side, columns * side
        boxes[:, 1::2] = np.minimum(boxes[:, ::2] + side, raster.shape)
        return cls(side, index, boxes)

    def __len__(self) -> int:
        return len(self.boxes)

    def extent(self) -> tuple[slice, slice]:
        """The box of working pixels that holds every active cell."""
        top, bottom, left, right = self.boxes.T if len(self) else np.zeros((4, 1), int)
        return np.s_[top[0] : bottom[-1], left.min() : right.max()]

    def on_pixels(self) -> Array:
        return (self.index >= 0).repeat(self.side, 0).repeat(self.side, 1)

    def on_grid(self, values: Array, idle: float = 0) -> Array:
        """One value per active cell, laid out on the grid."""
        return np.append(values, values.dtype.type(idle))[self.index]


def grow(marked: Array, radius: int) -> Array:
    """A uint8 copy of a grid in which each entry is the largest within `radius`."""
    return cv2.dilate(marked.view(np.uint8), np.ones((2 * radius + 1,) * 2, np.uint8))
