"""The colour space of superpixels, words and links: lightness, green to red, and blue to yellow.

It is close to Lab with the darks stretched, at a fraction of the cost. Lightness runs from 29 to 98.
Where a distance takes a `lightness` weight, raising it splits light from shade.
"""

import numpy as np

from mvos_stream.core.arrays import Array, Image
from mvos_stream.engine.features.cells import channels, gather_colours
from mvos_stream.engine.kernel import kernel


@kernel
def tone_of(
    blue: np.float32, green: np.float32, red: np.float32
) -> tuple[np.float32, np.float32, np.float32]:
    f = np.float32
    root = np.sqrt((f(0.1) * blue + f(0.62) * green + f(0.28) * red + f(25)) * f(1 / 150))
    return (
        f(72) * root,
        (f(0.38) * (red - green) + f(0.19) * (blue - green)) / root,
        (f(0.15) * (red - blue) + f(0.40) * (green - blue)) / root,
    )


@kernel
def tones(image: Image, at: Array) -> Array:
    """float32 (3, *at.shape), of the pixels at two-dimensional `at` in the flattened image."""
    out, colours = np.empty((3, *at.shape), np.float32), np.empty(at.size, np.uint32)
    gather_colours(image.ravel(), at.ravel(), colours)
    light, redness, yellowness = out[0].ravel(), out[1].ravel(), out[2].ravel()
    for pixel in range(len(colours)):
        light[pixel], redness[pixel], yellowness[pixel] = tone_of(*channels(colours[pixel]))
    return out


@kernel
def tone_image(image: Image) -> Array:
    """float32 (h, w, 3)."""
    out, f = np.empty(image.shape, np.float32), np.float32
    source, flat = image.ravel(), out.ravel()
    for x in range(len(flat) // 3):
        blue, green, red = f(source[3 * x]), f(source[3 * x + 1]), f(source[3 * x + 2])
        flat[3 * x], flat[3 * x + 1], flat[3 * x + 2] = tone_of(blue, green, red)
    return out


@kernel
def pack_tones(image: Array, at: Array) -> Array:
    """As `tones`, from an image of tones."""
    out, flat = np.empty((3, *at.shape), np.float32), image.ravel()
    for pixel in range(len(at)):
        for cell in range(at.shape[1]):
            for channel in range(3):
                out[channel, pixel, cell] = flat[3 * at[pixel, cell] + channel]
    return out
