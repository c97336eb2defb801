"""The colour space of superpixels, words and links."""

import numpy as np

from mvos_stream.core.arrays import Array, Image
from mvos_stream.engine.features.raster import Cells
from mvos_stream.engine.kernel import kernel


def tones(image: Image, cells: Cells, lightness: float = 1.0) -> Array:
    """float32 (h, w, 3): lightness, green to red, blue to yellow. Only the active cells are written.

    It is close to Lab with the darks stretched, at a fraction of the cost. Lightness runs from 29 to 98
    times `lightness`: raise that to split light from shade, lower it to look past shading.
    """
    out = np.empty(image.shape, np.float32)
    _tones(image, cells.boxes, np.float32(lightness), out)
    return out


@kernel
def _tones(image: Image, boxes: Array, lightness: np.float32, out: Array) -> None:
    f = np.float32
    for cell in range(len(boxes)):
        for y in range(boxes[cell, 0], boxes[cell, 1]):
            for x in range(boxes[cell, 2], boxes[cell, 3]):
                blue, green, red = f(image[y, x, 0]), f(image[y, x, 1]), f(image[y, x, 2])
                root = np.sqrt((f(0.1) * blue + f(0.62) * green + f(0.28) * red + f(25)) * f(1 / 150))
                out[y, x, 0] = f(72) * lightness * root
                out[y, x, 1] = (f(0.38) * (red - green) + f(0.19) * (blue - green)) / root
                out[y, x, 2] = (f(0.15) * (red - blue) + f(0.40) * (green - blue)) / root
