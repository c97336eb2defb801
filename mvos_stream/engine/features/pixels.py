"""What tracking reads from each pixel: its colour, the slope of the image there, and a word.

These words come from a fixed lattice, because a stream shows colours that its first frame did not.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from mvos_stream.core.arrays import Array, Image
from mvos_stream.engine.kernel import kernel

LEVELS, HUES = 20, 24
LATTICE_WORDS = 2 * LEVELS * HUES * HUES  # smooth or rough, lightness, and two axes of chroma
ROUGH = 12  # the slope from which a pixel's word is a rough one


class Pixels(NamedTuple):
    image: Image
    slope: Array  # uint8: grey levels across two pixels, in x plus in y
    words: Array  # uint16

    @classmethod
    def read(cls, image: Image, boxes: Array | None = None) -> Pixels:
        """Slopes and words are written only inside `boxes` (top, bottom, left, right), if given."""
        height, width = image.shape[:2]
        pixels = cls(image, np.empty((height, width), np.uint8), np.empty((height, width), np.uint16))
        _read(np.array([[0, height, 0, width]], np.int32) if boxes is None else boxes, *pixels, ROUGH)
        return pixels


@kernel
def _read(boxes: Array, image: Image, slope: Array, words: Array, rough: int) -> None:
    f, height, width = np.float32, image.shape[0], image.shape[1]
    for box in range(len(boxes)):
        for y in range(boxes[box, 0], boxes[box, 1]):
            above, below = max(y - 1, 0), min(y + 1, height - 1)
            for x in range(boxes[box, 2], boxes[box, 3]):
                steep = abs(f(image[y, min(x + 1, width - 1), 1]) - f(image[y, max(x - 1, 0), 1]))
                steep += abs(f(image[below, x, 1]) - f(image[above, x, 1]))
                blue, red = f(image[y, x, 0]), f(image[y, x, 2])
                grey = (blue + red) * f(0.25) + f(image[y, x, 1]) * f(0.5)
                scale, middle, last = f(30) / (grey + f(40)), f(HUES / 2 + 0.5), f(HUES - 1)
                u = int(min(max((blue - grey) * scale + middle, f(0)), last))
                v = int(min(max((red - grey) * scale + middle, f(0)), last))
                level = int(np.sqrt(grey) * f(LEVELS / 16)) + LEVELS * (steep > rough)
                slope[y, x], words[y, x] = min(steep, f(255)), (level * HUES + u) * HUES + v
