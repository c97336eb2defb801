"""The working image of a camera."""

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
        """A new array, since the caller may reuse the frame's: the middle of each block of pixels.

        That is one pixel for an odd step, and the mean of four for an even one, so most of a large frame
        is never read.
        """
        if frame.shape[1::-1] != tuple(self.size):  # the kernel would read past its end
            raise ValueError(f"expected a frame of size {self.size}, not {frame.shape[1::-1]}")
        if self.step == 1:
            return frame.copy()
        if frame.ndim == 2:
            coloured = np.asarray(cv2.cvtColor(frame, cv2.COLOR_GRAY2BGR), np.uint8)
            return self.shrink(coloured)[..., 0].copy()
        out = np.empty((*self.shape, 3), np.uint8)
        _shrink(flat_frame(frame), 3 * self.size[0], self.step, out.reshape(len(out), -1))
        return out

    def averaged(self, frame: Image) -> Image:
        """As `shrink`, from every pixel. A photograph's blocks are large, and their middles noisy."""
        if self.step <= 2:
            return self.shrink(frame)
        height, width = self.shape
        whole_blocks = frame[: height * self.step, : width * self.step]
        return np.asarray(cv2.resize(whole_blocks, (width, height), interpolation=cv2.INTER_AREA), np.uint8)

    def cell_of(self, pixels: Array, side: int) -> Array:
        """int32: the place in the flattened grid of each pixel from `Lens.project`; -1 stays -1."""
        y, x = np.divmod(pixels, self.shape[1])
        return np.where(pixels < 0, -1, y // side * self.grid(side)[1] + x // side).astype(np.int32)

    def grid(self, side: int) -> tuple[int, int]:
        """Rows and columns of cells; the last of each may be cut short."""
        return -(-self.shape[0] // side), -(-self.shape[1] // side)


def flat_frame(frame: Image) -> Array:
    """A caller's frame as one read-only row, so that every kind of array shares one compiled kernel."""
    flat = frame.ravel()
    flat.flags.writeable = False
    return flat


@kernel
def _shrink(frame: Array, stride: int, step: int, out: Array) -> None:
    middle, width = (step - 1) // 2, out.shape[1] // 3
    means = np.empty(stride - 3 * middle - 3, np.uint8)  # of each 2 x 2 pixels along a row
    for y in range(len(out)):
        row, small = frame[(y * step + middle) * stride + 3 * middle :], out[y]
        if step % 2:
            _pick(row, np.uint32(3 * step), width, small)
            continue
        below = row[stride:]
        for x in range(len(means)):
            means[x] = (row[x] + row[x + 3] + below[x] + below[x + 3] + np.uint8(2)) >> np.uint8(2)
        if step == 2:  # a stride that the compiler knows is vectorised
            for x in range(width):
                blue, green, red = means[6 * x], means[6 * x + 1], means[6 * x + 2]
                small[3 * x], small[3 * x + 1], small[3 * x + 2] = blue, green, red
        else:
            _pick(means, np.uint32(3 * step), width, small)


@kernel
def _pick(row: Array, stride: np.uint32, width: int, small: Array) -> None:
    for x in range(width):
        at = np.uint32(x * stride)
        small[3 * x], small[3 * x + 1], small[3 * x + 2] = row[at], row[at + 1], row[at + 2]
