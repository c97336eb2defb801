"""How far each pixel is from the backdrop, and from the backdrop in another light."""

from typing import NamedTuple

import numpy as np

from mvos_stream.core.arrays import Array
from mvos_stream.engine.evidence.backdrop import EDGE_TOLERANCE, Known
from mvos_stream.engine.features.cells import channels
from mvos_stream.engine.features.pixels import Pixels
from mvos_stream.engine.kernel import kernel

WEIGHT = 3.6  # log-odds against a perfect match; three deviations from it say nothing
FRAME_EDGE_TOLERANCE = 0.05  # as EDGE_TOLERANCE, for the frame's own edges
BLEED, BLEED_PX = 0.05, 3  # levels of tint per level of an edge within this reach: codecs smear colour
DARKEST_SHADOW = 0.45  # the share of the light that a shadow leaves
SHADOW_TINT = 0.06  # grey levels of tint that a shadow may bring per level of darkening
SHADOW = 2.3  # the deviations that a shadow counts as
BRIGHTER, BRIGHTER_IF_LEARNED = 3.9, 0.6  # log-odds against more light; a learned backdrop holds shadows
TEXTURE, TEXTURE_NOISE = 2.0, 9.7  # log-odds of the backdrop's texture; the noise that hides it
REPLACED = 1.5  # `Change.covered` from which no light explains a pixel


class Change(NamedTuple):
    """Packed (see `Cells`)."""

    altered: Array  # float32 log-odds of subject against the backdrop as it is
    covered: Array  # and against the backdrop in another light
    differs: Array  # bool: by more than noise, shadows included
    replaced: Array  # bool: by more than light can explain


def change(pixels: Pixels, known: Known) -> Change:
    """`pixels` have a halo of BLEED_PX, and the backdrop's a halo of one."""
    back = known.pixels
    if len(pixels.green) - 2 * BLEED_PX != len(back.green) - 2:
        raise ValueError(f"Read the frame's pixels with a halo of {BLEED_PX}, and the backdrop's with 1.")
    brighter = BRIGHTER if known.trust is None else BRIGHTER_IF_LEARNED
    constants = *known.noise, EDGE_TOLERANCE, WEIGHT, SHADOW, brighter, TEXTURE
    return Change(
        *_change(pixels.colour, pixels.green, pixels.slope, back.colour, back.green, back.slope, constants)
    )


@kernel
def _change(
    colour: Array, green: Array, slope: Array, back: Array, back_green: Array, back_slope: Array,
    constants: tuple[float, ...],
) -> tuple[Array, Array, Array, Array]:  # fmt: skip
    f, side, count = np.float32, len(back_green) - 2, slope.shape[1]
    noise, tint_noise, back_edge = f(constants[0]), f(constants[1]), f(constants[2])
    weight, shadow, brighter, texture = f(constants[3]), f(constants[4]), f(constants[5]), f(constants[6])
    ratios, nearby, hidden = np.empty(count, f), np.empty(count, f), np.empty(count, f)
    altered, covered = np.empty(slope.shape, f), np.empty(slope.shape, f)
    differs, replaced = np.empty(slope.shape, np.bool_), np.empty(slope.shape, np.bool_)
    for pixel in range(len(slope)):
        y, x = pixel // side + BLEED_PX, pixel % side + BLEED_PX
        left, right = green[y, x - BLEED_PX], green[y, x + BLEED_PX]
        above, below = green[y - BLEED_PX, x], green[y + BLEED_PX, x]
        for cell in range(count):
            nearby[cell] = max(abs(f(right[cell]) - f(left[cell])), abs(f(below[cell]) - f(above[cell])))
        for cell in range(count):
            (b, g, r), (back_b, back_g, back_r) = channels(colour[pixel, cell]), channels(back[pixel, cell])
            edge = back_edge * f(back_slope[pixel, cell])
            edge = max(edge, f(FRAME_EDGE_TOLERANCE) * f(slope[pixel, cell]))
            # The difference is split into light, along the backdrop's colour, and tint, across it.
            power = back_b * back_b + back_g * back_g + back_r * back_r + f(30)
            ratios[cell] = ratio = (b * back_b + g * back_g + r * back_r + f(30)) / power
            tint = (b - ratio * back_b) ** 2 + (g - ratio * back_g) ** 2 + (r - ratio * back_r) ** 2
            unit = np.sqrt(power * f(1 / 3)) / (noise + edge)
            tolerance = tint_noise + edge + f(BLEED) * nearby[cell]
            apart = np.sqrt(((ratio - f(1)) * unit) ** 2 + tint / tolerance**2)
            differs[pixel, cell], altered[pixel, cell] = apart > f(3), weight * (apart * f(1 / 3) - f(1))
            tint /= (tolerance + f(SHADOW_TINT) * abs(back_g - g)) ** 2
            apart = np.sqrt((shadow + max(f(DARKEST_SHADOW) - ratio, f(0)) * unit) ** 2 + tint)
            covered[pixel, cell] = weight * (apart * f(1 / 3) - f(1)) + (brighter if ratio > f(1) else f(0))
        # A shadow keeps the backdrop's texture, and a subject hides it.
        left, right, above, below = green[y, x - 1], green[y, x + 1], green[y - 1, x], green[y + 1, x]
        y, x = pixel // side + 1, pixel % side + 1
        back_left, back_right = back_green[y, x - 1], back_green[y, x + 1]
        back_above, back_below = back_green[y - 1, x], back_green[y + 1, x]
        for cell in range(count):
            across, down = f(right[cell]) - f(left[cell]), f(below[cell]) - f(above[cell])
            flat = across * across + down * down
            across -= ratios[cell] * (f(back_right[cell]) - f(back_left[cell]))
            down -= ratios[cell] * (f(back_below[cell]) - f(back_above[cell]))
            kept = across * across + down * down
            hidden[cell] = texture * (kept - flat) / (kept + flat + f(TEXTURE_NOISE) * noise * noise)
        for cell in range(count):
            altered[pixel, cell] += hidden[cell]
            covered[pixel, cell] = against_light = covered[pixel, cell] + hidden[cell]
            replaced[pixel, cell] = differs[pixel, cell] & (against_light > f(REPLACED))
    return altered, covered, differs, replaced
