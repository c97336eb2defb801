"""What tracking reads from each pixel: its colour, the slope of the image there, and a word.

These words come from a fixed lattice, because a stream shows colours that its first frame did not.
"""

from typing import NamedTuple

import numpy as np

from mvos_stream.core.arrays import Array, Image
from mvos_stream.engine.features.cells import Cells, channels, gather_colours, locate
from mvos_stream.engine.kernel import kernel

LEVELS, HUES = 20, 24
LATTICE_WORDS = 2 * LEVELS * HUES * HUES  # smooth or rough, lightness, and two axes of chroma
ROUGH = 12  # the slope from which a pixel's word is a rough one


class Pixels(NamedTuple):
    """Packed (see `Cells`)."""

    colour: Array  # uint32, as from `gather_colours`
    green: Array  # uint8 (y, x, cell): each cell with a halo on all four sides; the corners are not set
    slope: Array  # uint8: grey levels across two pixels, in x plus in y
    words: Array  # uint16

    @classmethod
    def read(cls, image: Image, cells: Cells, gains: Array | None = None, halo: int = 1) -> Pixels:
        """`gains` is float32 (3, cells), by which each cell's channels are multiplied.

        `halo` is in pixels, and at least the 1 that slopes need.
        """
        gains = _NO_GAINS if gains is None else gains
        return cls(*_read(image, cells.corner, cells.at, cells.side, gains, halo))


_NO_GAINS = np.zeros((0, 0), np.float32)


@kernel
def _word(blue: np.float32, green: np.float32, red: np.float32, slope: int) -> np.int32:
    f, i = np.float32, np.int32
    grey = (blue + red) * f(0.25) + green * f(0.5)
    scale, middle, last = f(30) / (grey + f(40)), f(HUES / 2 + 0.5), f(HUES - 1)
    u = i(min(max((blue - grey) * scale + middle, f(0)), last))
    v = i(min(max((red - grey) * scale + middle, f(0)), last))
    level = i(np.sqrt(grey) * f(LEVELS / 16)) + LEVELS * (slope > ROUGH)
    return i((level * HUES + u) * HUES + v)


@kernel
def _lit(level: np.float32, gain: np.float32) -> np.int32:
    return np.int32(min(level * gain + np.float32(0.5), np.float32(255)))


@kernel
def _read(
    image: Image, corner: Array, at: Array, side: int, gains: Array, halo: int
) -> tuple[Array, Array, Array, Array]:
    i, flat = np.int32, image.ravel()
    count, wide = at.shape[1], side + 2 * halo
    colour, green = np.empty(at.shape, np.uint32), np.empty((wide, wide, count), np.uint8)
    slope, words = np.empty(at.shape, np.uint8), np.empty(at.shape, np.uint16)
    beside = np.empty(count, np.uint32)
    for y in range(-halo, side + halo):
        for x in range(-halo, side + halo):
            greens = green[y + halo, x + halo]
            if 0 <= y < side and 0 <= x < side:
                row = colour[y * side + x]
                gather_colours(flat, at[y * side + x], row)
                for cell in range(gains.shape[1]):
                    b, g, r = channels(row[cell])
                    row[cell] = (
                        _lit(b, gains[0, cell]) | _lit(g, gains[1, cell]) << 8 | _lit(r, gains[2, cell]) << 16
                    )
                for cell in range(count):
                    greens[cell] = row[cell] >> 8
            elif 0 <= y < side or 0 <= x < side:
                locate(corner, x, y, image.shape[0], image.shape[1], beside)
                for cell in range(count):
                    greens[cell] = flat[3 * beside[cell] + 1]
                for cell in range(gains.shape[1]):
                    greens[cell] = _lit(np.float32(greens[cell]), gains[1, cell])
    for pixel in range(len(at)):
        y, x = pixel // side + halo, pixel % side + halo
        left, right, above, below = green[y, x - 1], green[y, x + 1], green[y - 1, x], green[y + 1, x]
        for cell in range(count):
            across, down = i(i(right[cell]) - i(left[cell])), i(i(below[cell]) - i(above[cell]))
            slope[pixel, cell] = min(i(abs(across) + abs(down)), i(255))
    slopes, colours, flat_words = slope.ravel(), colour.ravel(), words.ravel()
    for pixel in range(len(slopes)):
        b, g, r = channels(colours[pixel])
        flat_words[pixel] = _word(b, g, r, slopes[pixel])
    return colour, green, slope, words


@kernel
def slope_at(image: Image, y: int, x: int) -> int:
    """As `Pixels.slope`, for one pixel."""
    i, (height, width) = np.int32, image.shape[:2]
    across = i(image[y, min(x + 1, width - 1), 1]) - i(image[y, max(x - 1, 0), 1])
    down = i(image[min(y + 1, height - 1), x, 1]) - i(image[max(y - 1, 0), x, 1])
    return min(int(abs(across) + abs(down)), 255)


@kernel
def words_of(image: Image, stride: int) -> Array:
    """An image of the words of every so-many-th pixel."""
    words = np.empty((-(-image.shape[0] // stride), -(-image.shape[1] // stride)), np.uint16)
    flat, colours = image.ravel(), np.empty(words.shape[1], np.uint32)
    slopes, at = np.empty(words.shape[1], np.uint8), np.empty(words.shape[1], np.uint32)
    for row in range(len(words)):
        for column in range(len(at)):
            at[column] = (row * image.shape[1] + column) * stride
            slopes[column] = slope_at(image, row * stride, column * stride)
        gather_colours(flat, at, colours)
        for column in range(len(at)):
            b, g, r = channels(colours[column])
            words[row, column] = _word(b, g, r, slopes[column])
    return words
