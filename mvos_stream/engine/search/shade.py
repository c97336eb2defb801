"""The colour space in which the search compares superpixels."""

import numpy as np

from mvos_stream.core.arrays import Array

BLACK, MIDDLE = 18.0, 60.0  # lightness
HUE = 1.4  # the power of lightness that chroma is divided by
LIGHT = 0.44  # the power to which lightness is raised
VIVID = 34.0  # the chroma from which differences shrink


def shades(tone: Array) -> Array:
    """Tones, with differences stretched where they are telling: among dark colours, and among dull ones.

    Black hair and a black wall differ by two grey levels in hue, and light and shade on a red shirt by fifty.
    """
    level = np.maximum(tone[:, :1] - BLACK, 5) / (MIDDLE - BLACK)
    chroma = tone[:, 1:] / level**HUE
    chroma /= np.sqrt(1 + np.sqrt(chroma[:, :1] ** 2 + chroma[:, 1:] ** 2) / VIVID)
    return np.column_stack([(MIDDLE - BLACK) / LIGHT * level**LIGHT, chroma]).astype(np.float32)
