"""The square cells into which work on a working image is divided.

Values per pixel are *packed*: an array of (side * side, cells), with a row for each pixel of a cell and a
column for each active cell. Loops then run along rows, where they vectorise, and cost follows the active
cells alone. A cell that the image's border cuts short repeats its last row and column.
"""

from dataclasses import dataclass

import numpy as np

from mvos_stream.core.arrays import Array, Image
from mvos_stream.engine.features.raster import Raster
from mvos_stream.engine.kernel import kernel


@dataclass(frozen=True, eq=False)
class Cells:
    """The cells that are worked on, in raster order. The others are idle, and count as background."""

    side: int  # in working pixels
    shape: tuple[int, int]  # of the working image
    index: Array  # int32 per cell of the grid: its number, or -1 if idle
    place: Array  # uint32 per active cell: where it is in the flattened grid
    corner: Array  # int32 (2, n): the x and y of its first pixel
    around: Array  # uint32 (9, n): the 3 x 3 cells round it, with its own number for an idle one
    at: Array  # uint32, packed: where each pixel is in the flattened image

    @classmethod
    def of(cls, raster: Raster, side: int, active: Array | None = None) -> Cells:
        """`active` marks cells of a bool or uint8 grid; all are active without it."""
        active = np.ones(raster.grid(side), np.uint8) if active is None else active.view(np.uint8)
        return cls(side, raster.shape, *_number(active, side, *raster.shape))

    def __len__(self) -> int:
        return len(self.place)

    def on_grid(self, values: Array) -> Array:
        """One value per active cell, laid out on the grid, with zeros between."""
        return on_grid(values, self.place, self.index.shape)

    def pack(self, image: Array) -> Array:
        return _gather(image, self.at)

    def unpack(self, packed: Array) -> Array:
        """An image, with zeros in the idle cells."""
        image = np.zeros(self.shape, packed.dtype)
        scatter(packed, self.at, image)
        return image


@kernel
def _number(active: Array, side: int, height: int, width: int) -> tuple[Array, Array, Array, Array, Array]:
    """The arrays of `Cells`."""
    (rows, columns), marked = active.shape, active.ravel()
    index, found = np.empty(len(marked), np.int32), np.empty(len(marked) + 1, np.uint32)
    count = 0
    for spot in range(len(marked)):
        index[spot] = count if marked[spot] else -1
        found[count] = spot
        count += marked[spot] > 0
    place, corner = found[:count].copy(), np.empty((2, count), np.int32)
    around, at = np.empty((9, count), np.uint32), np.empty((side * side, count), np.uint32)
    for cell in range(count):
        row = np.int64(place[cell] // np.uint32(columns))
        column = np.int64(place[cell]) - row * columns
        corner[0, cell], corner[1, cell] = column * side, row * side
        for down in range(3):
            for right in range(3):
                v, u = row + down - 1, column + right - 1
                other = index[np.uint64(v * columns + u)] if 0 <= v < rows and 0 <= u < columns else -1
                around[3 * down + right, cell] = cell if other < 0 else other
    for y in range(side):
        for x in range(side):
            locate(corner, x, y, height, width, at[y * side + x])
    return index.reshape(rows, columns), place, corner, around, at


@kernel
def locate(corner: Array, x: int, y: int, height: int, width: int, at: Array) -> None:
    """Fill `at` with where the pixel at x and y from each corner is, or the nearest one in the image."""
    i = np.int32
    for cell in range(len(at)):
        row = min(max(i(corner[1, cell] + y), i(0)), i(height - 1))
        at[cell] = row * width + min(max(i(corner[0, cell] + x), i(0)), i(width - 1))


@kernel
def on_grid(values: Array, place: Array, shape: tuple[int, ...]) -> Array:
    grid = np.zeros(shape, values.dtype)
    flat = grid.ravel()
    for cell in range(len(place)):
        flat[place[cell]] = values[cell]
    return grid


@kernel
def _gather(image: Array, at: Array) -> Array:
    packed, flat = np.empty(at.shape, image.dtype), image.ravel()
    for pixel in range(len(at)):
        for cell in range(at.shape[1]):
            packed[pixel, cell] = flat[at[pixel, cell]]
    return packed


@kernel
def scatter(packed: Array, at: Array, image: Array) -> None:
    """Write packed values into a contiguous image."""
    flat = image.ravel()
    for pixel in range(len(at) - 1, -1, -1):  # backwards, so that a pixel overwrites its repeats
        for cell in range(at.shape[1]):
            flat[at[pixel, cell]] = packed[pixel, cell]


@kernel
def gather_colours(flat: Image, at: Array, colours: Array) -> None:
    """Fill a row of uint32 from a flattened image, for `channels` to take apart in a vector loop."""
    for place in range(len(at)):
        first = 3 * at[place]
        colours[place] = flat[first] | flat[first + 1] << 8 | flat[first + 2] << 16


@kernel
def channels(colour: np.uint32) -> tuple[np.float32, np.float32, np.float32]:
    f, i = np.float32, np.int32
    return f(i(colour & 255)), f(i(colour >> 8 & 255)), f(i(colour >> 16 & 255))
