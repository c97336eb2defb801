"""The colours of a stroked part against those round it, as smoothed histograms of superpixels' tones."""

import cv2
import numpy as np

from mvos_stream.core.arrays import Array
from mvos_stream.engine.features.grids import bell

LEVELS, HUES = 28, 17
SHADES = LEVELS * HUES * HUES
DARKEST, PER_LEVEL = 29.0, 2.5
GREYISH, PER_HUE = 6.0, 2.9  # chroma is binned finely up to the first, and then by its logarithm
SAME_VIEW, ACROSS_VIEWS = (0.8, 0.6), (1.8, 0.8)  # how far a surface strays, in levels and in hues
BORROWED = 12.0  # what the colours of all views count in one view, in cells of its own
LEAST_BORROWED = 0.5  # and their least share
FEW = 5.0  # cells: so few examples are half believed
UNHEARD = 6e-5  # the chance of a shade that was never counted
UNCHANGED = 5.0  # the most log-odds of `change_odds`
STRONGEST = 3.5  # log-odds


def shades_of(tone: Array) -> Array:
    level = np.clip((tone[:, 0] - DARKEST) / PER_LEVEL, 0, LEVELS - 1).astype(np.intp)
    hues = np.clip(PER_HUE * np.arcsinh(tone[:, 1:] / GREYISH) + HUES / 2, 0, HUES - 1).astype(np.intp)
    return np.asarray((level * HUES + hues[:, 0]) * HUES + hues[:, 1])


def counted(camera: Array, shade: Array, weight: Array, cameras: int) -> Array:
    """float32 (cameras, SHADES)."""
    counts = np.bincount(camera * SHADES + shade, weight, cameras * SHADES)
    return counts.astype(np.float32).reshape(cameras, SHADES)


def smoothed(counts: Array, strays: tuple[float, float]) -> Array:
    """Of each row."""
    along_levels, along_hues, none = bell(strays[0], round(2 * strays[0])), bell(strays[1], 1), bell(1, 0)
    # One camera's lightest level runs into the next one's darkest, so each is filtered on its own.
    rows = [
        cv2.sepFilter2D(row.reshape(LEVELS, -1), -1, along_hues, along_levels, borderType=cv2.BORDER_CONSTANT)
        for row in counts
    ]
    return np.asarray(cv2.sepFilter2D(np.reshape(rows, (-1, HUES)), -1, none, along_hues)).reshape(
        counts.shape
    )


def chances(counts: Array) -> Array:
    """Per camera, the chance of each shade. A view with few examples goes by those of all views."""
    sizes = counts.sum(1, keepdims=True)
    pooled = smoothed(counts.sum(0, keepdims=True), ACROSS_VIEWS) / (sizes.sum() + np.float32(FEW))
    borrowed = BORROWED + LEAST_BORROWED * sizes
    return np.asarray((smoothed(counts, SAME_VIEW) + borrowed * pooled) / (sizes + borrowed))


def colour_odds(part: Array, rest: Array, camera: Array, shade: Array) -> Array:
    """Per superpixel, from two tables of `chances`."""
    return np.asarray(
        np.clip(
            np.log((part[camera, shade] + UNHEARD) / (rest[camera, shade] + UNHEARD)), -STRONGEST, STRONGEST
        )
    )


def change_odds(changed: Array, part: Array) -> Array:
    """Per superpixel: a part that differs from the backdrop does not go on where nothing does.

    Both are shares of changed pixels, and `part` is the part's.
    """
    return np.asarray(
        -UNCHANGED * np.maximum(part - 0.3, 0) * np.maximum(1 - changed / (0.7 * part + 1e-6), 0)
    )
