"""Strokes as users paint them: blue marks subject, red marks background."""

import numpy as np

from mvos_stream.core.arrays import Image, Mask


def marks_of(strokes: Image) -> tuple[Mask, Mask]:
    """Where a BGR image marks subject, and where background."""
    blue, green, red = np.moveaxis(strokes, 2, 0).astype(np.int16, order="C")
    subject, background = (
        np.uint8(255) * ((own > 150) & (own > 2 * rival) & (own > green + 50))
        for own, rival in ((blue, red), (red, blue))
    )
    return np.asarray(subject, np.uint8), np.asarray(background, np.uint8)


def strokes_of(subject: Mask, background: Mask) -> Image:
    return np.dstack([subject, np.zeros_like(subject), background])
