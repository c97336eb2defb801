"""The colour space of superpixels, words and links."""

import numpy as np

from mvos_stream.core.arrays import Array, Image
from mvos_stream.engine.features.raster import Cells, rows
from mvos_stream.engine.kernel import kernel


def tones(image: Image, cells: Cells) -> Array:
    """float32 (h, w, 3): lightness, green to red, blue to yellow. Only the active cells are written.

    It is close to Lab with the darks stretched, at a fraction of the cost. Lightness runs from 29 to 98.
    Where a distance takes a `lightness` weight, raising it splits light from shade.
    """
    out = np.empty(image.shape, np.float32)
    _tones(cells.lines, rows(image), rows(out))
    return out


@kernel
def _tones(lines: Array, image: Array, out: Array) -> None:
    f = np.float32
    for line in range(len(lines)):
        y, left, right = lines[line, 0], lines[line, 1], lines[line, 2]
        for x in range(np.int64(left), np.int64(right)):
            blue, green, red = f(image[y, 3 * x]), f(image[y, 3 * x + 1]), f(image[y, 3 * x + 2])
            root = np.sqrt((f(0.1) * blue + f(0.62) * green + f(0.28) * red + f(25)) * f(1 / 150))
            out[y, 3 * x] = f(72) * root
            out[y, 3 * x + 1] = (f(0.38) * (red - green) + f(0.19) * (blue - green)) / root
            out[y, 3 * x + 2] = (f(0.15) * (red - blue) + f(0.40) * (green - blue)) / root
