"""What tracking reads from each pixel: its colour, the slope of the image there, and a word.

These words come from a fixed lattice, because a stream shows colours that its first frame did not.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from mvos_stream.core.arrays import Array, Image
from mvos_stream.engine.features.raster import all_lines, rows
from mvos_stream.engine.kernel import kernel

LEVELS, HUES = 20, 24
LATTICE_WORDS = 2 * LEVELS * HUES * HUES  # smooth or rough, lightness, and two axes of chroma
ROUGH = 12  # the slope from which a pixel's word is a rough one


class Pixels(NamedTuple):
    image: Image
    slope: Array  # uint8: grey levels across two pixels, in x plus in y
    words: Array  # uint16

    @classmethod
    def read(cls, image: Image, lines: Array | None = None) -> Pixels:
        """Slopes and words are written only on `lines` (see `Cells`), if given."""
        slope, words = np.empty(image.shape[:2], np.uint8), np.empty(image.shape[:2], np.uint16)
        _read(all_lines(image.shape) if lines is None else lines, rows(image), ROUGH, slope, words)
        return cls(image, slope, words)


@kernel
def _read(lines: Array, image: Array, rough: int, slope: Array, words: Array) -> None:
    f, i, (height, width) = np.float32, np.int32, slope.shape
    for line in range(len(lines)):
        y, left, right = lines[line, 0], np.int64(lines[line, 1]), np.int64(lines[line, 2])
        above, below = np.uint32(max(y - 1, 0)), np.uint32(min(y + 1, height - 1))
        slope[y, 0] = slope[y, width - 1] = 0  # the first and last column count as flat
        for x in range(left + (left == 0), right - (right == width)):
            across = abs(f(image[y, np.uint64(3 * x + 4)]) - f(image[y, np.uint64(3 * x - 2)]))
            slope[y, x] = i(
                min(across + abs(f(image[below, 3 * x + 1]) - f(image[above, 3 * x + 1])), f(255))
            )
        for x in range(left, right):
            blue, red = f(image[y, 3 * x]), f(image[y, 3 * x + 2])
            grey = (blue + red) * f(0.25) + f(image[y, 3 * x + 1]) * f(0.5)
            scale, middle, last = f(30) / (grey + f(40)), f(HUES / 2 + 0.5), f(HUES - 1)
            u = i(min(max((blue - grey) * scale + middle, f(0)), last))
            v = i(min(max((red - grey) * scale + middle, f(0)), last))
            level = i(np.sqrt(grey) * f(LEVELS / 16)) + LEVELS * (slope[y, x] > rough)
            words[y, x] = (level * HUES + u) * HUES + v
