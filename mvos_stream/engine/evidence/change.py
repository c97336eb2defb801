"""A pixel that differs from the backdrop by more than noise or a shadow is subject."""

import numpy as np

from mvos_stream.core.arrays import Array
from mvos_stream.engine.evidence.backdrop import EDGE_TOLERANCE, Backdrop
from mvos_stream.engine.features.pixels import Pixels
from mvos_stream.engine.features.raster import rows
from mvos_stream.engine.kernel import kernel

WEIGHT = 3.0  # log-odds against a perfect match
FRAME_EDGE_TOLERANCE = 0.05  # as EDGE_TOLERANCE, for the frame's own edges, which compression smears
DARKEST_SHADOW = 0.4  # the share of the light that a shadow leaves
SHADOW_DEVIATIONS = 2.4  # what a shadow counts as; from 3 on, a pixel leans to subject
GREY_SHADOW_DEVIATIONS = 3.8  # a grey camera has no tint to tell a shadow from a darker subject
SHADOW_TINT = 0.06  # grey levels of tint that a shadow may bring per level of darkening


def change(pixels: Pixels, backdrop: Backdrop, lines: Array) -> tuple[Array, Array]:
    """On `lines`: float32 log-odds, and whether each pixel differs at all, shadows included."""
    odds, differs = np.empty(pixels.slope.shape, np.float32), np.zeros(pixels.slope.shape, bool)
    back = backdrop.pixels
    tolerances = np.array([backdrop.noise, EDGE_TOLERANCE, FRAME_EDGE_TOLERANCE], np.float32)
    deviations = GREY_SHADOW_DEVIATIONS if backdrop.is_grey else SHADOW_DEVIATIONS
    shadows = np.array([DARKEST_SHADOW, deviations, SHADOW_TINT], np.float32)
    _change(
        lines,
        rows(pixels.image),
        pixels.slope,
        rows(back.image),
        back.slope,
        tolerances,
        shadows,
        np.float32(WEIGHT),
        odds,
        differs,
    )
    return odds, differs


@kernel
def _change(
    lines: Array, image: Array, slope: Array, back: Array, back_slope: Array, tolerances: Array,
    shadows: Array, weight: np.float32, odds: Array, differs: Array,
) -> None:  # fmt: skip
    f = np.float32
    noise, back_edge, frame_edge = tolerances[0], tolerances[1], tolerances[2]
    darkest, shadow, shadow_tint = shadows[0], shadows[1], shadows[2]
    for line in range(len(lines)):
        y = lines[line, 0]
        for x in range(np.int64(lines[line, 1]), np.int64(lines[line, 2])):
            b, g, r = f(image[y, 3 * x]), f(image[y, 3 * x + 1]), f(image[y, 3 * x + 2])
            back_b, back_g, back_r = f(back[y, 3 * x]), f(back[y, 3 * x + 1]), f(back[y, 3 * x + 2])
            tolerance = noise + max(back_edge * f(back_slope[y, x]), frame_edge * f(slope[y, x]))
            # The difference is split into light, along the backdrop's colour, and tint, across it.
            power = back_b * back_b + back_g * back_g + back_r * back_r + f(30)
            ratio = (b * back_b + g * back_g + r * back_r + f(30)) / power
            tint = (b - ratio * back_b) ** 2 + (g - ratio * back_g) ** 2 + (r - ratio * back_r) ** 2
            tint /= (tolerance + shadow_tint * max(back_g - g, f(0))) ** 2
            unit = np.sqrt(power * f(1 / 3)) / tolerance
            light = abs(ratio - f(1)) * unit
            differs[y, x] = light * light + tint > f(9)
            if ratio < f(1):
                light = min(light, shadow + max(darkest - ratio, f(0)) * unit)
            odds[y, x] = weight * min(np.sqrt(light * light + tint) * f(1 / 3) - f(1), f(1.2))
