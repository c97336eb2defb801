"""How far each pixel is from the backdrop, and from the backdrop in another light."""

from typing import NamedTuple

import numpy as np

from mvos_stream.core.arrays import Array
from mvos_stream.engine.evidence.backdrop import EDGE_TOLERANCE, Backdrop
from mvos_stream.engine.features.pixels import Pixels
from mvos_stream.engine.features.raster import rows
from mvos_stream.engine.kernel import kernel

WEIGHT = 3.6  # log-odds against a perfect match; three deviations from it say nothing
FRAME_EDGE_TOLERANCE = 0.05  # as EDGE_TOLERANCE, for the frame's own edges
BLEED = 0.05  # levels of tint per level of an edge within three pixels: codecs smear colour
DARKEST_SHADOW = 0.45  # the share of the light that a shadow leaves
SHADOW_TINT = 0.06  # grey levels of tint that a shadow may bring per level of darkening
SHADOW = 2.3  # the deviations that a shadow counts as
BRIGHTER, BRIGHTER_IF_LEARNED = 3.9, 0.6  # log-odds against more light; a learned backdrop holds shadows
TEXTURE, TEXTURE_NOISE = 2.0, 9.7  # log-odds of the backdrop's texture; the noise that hides it
REPLACED = 1.5  # `Change.covered` from which no light explains a pixel


class Change(NamedTuple):
    """Written on the lines that were asked for."""

    altered: Array  # float32 log-odds of subject against the backdrop as it is
    covered: Array  # and against the backdrop in another light
    differs: Array  # bool: by more than noise, shadows included
    replaced: Array  # bool: by more than light can explain


def change(pixels: Pixels, backdrop: Backdrop, lines: Array) -> Change:
    shape, back = pixels.slope.shape, backdrop.pixels
    found = Change(
        *(np.empty(shape, np.float32) for _ in range(2)), *(np.zeros(shape, bool) for _ in range(2))
    )
    brighter = BRIGHTER if backdrop.is_plate else BRIGHTER_IF_LEARNED
    tolerances = np.array(
        [*backdrop.light.noise, EDGE_TOLERANCE, FRAME_EDGE_TOLERANCE, BLEED, WEIGHT], np.float32
    )
    shadows = np.array(
        [DARKEST_SHADOW, SHADOW_TINT, SHADOW, brighter, TEXTURE, TEXTURE_NOISE, REPLACED], np.float32
    )
    _change(
        lines, rows(pixels.image), pixels.slope, rows(back.image), back.slope, tolerances, shadows, *found
    )
    return found


@kernel
def _change(
    lines: Array, image: Array, slope: Array, back: Array, back_slope: Array, tolerances: Array,
    shadows: Array, altered: Array, covered: Array, differs: Array, replaced: Array,
) -> None:  # fmt: skip
    f, n, (height, width) = np.float32, np.uint64, slope.shape
    noise, tint_noise, back_edge, frame_edge, bleed, weight = tolerances
    darkest, shadow_tint, shadow, brighter, texture, grain, replacing = shadows
    ratios, nearby = np.empty(width, np.float32), np.zeros(width, np.float32)
    for line in range(len(lines)):
        y, left, right = lines[line, 0], np.int64(lines[line, 1]), np.int64(lines[line, 2])
        above, below = np.uint32(max(y - 3, 0)), np.uint32(min(y + 3, height - 1))
        for x in range(max(int(left), 3), min(int(right), width - 3)):
            across = f(image[y, n(3 * x + 10)]) - f(image[y, n(3 * x - 8)])
            nearby[n(x)] = max(
                abs(across), abs(f(image[below, n(3 * x + 1)]) - f(image[above, n(3 * x + 1)]))
            )
        for x in range(left, right):
            b, g, r = f(image[y, 3 * x]), f(image[y, 3 * x + 1]), f(image[y, 3 * x + 2])
            back_b, back_g, back_r = f(back[y, 3 * x]), f(back[y, 3 * x + 1]), f(back[y, 3 * x + 2])
            edge = max(back_edge * f(back_slope[y, x]), frame_edge * f(slope[y, x]))
            # The difference is split into light, along the backdrop's colour, and tint, across it.
            power = back_b * back_b + back_g * back_g + back_r * back_r + f(30)
            ratios[x] = ratio = (b * back_b + g * back_g + r * back_r + f(30)) / power
            tint = (b - ratio * back_b) ** 2 + (g - ratio * back_g) ** 2 + (r - ratio * back_r) ** 2
            unit, tolerance = (
                np.sqrt(power * f(1 / 3)) / (noise + edge),
                tint_noise + edge + bleed * nearby[x],
            )
            apart = np.sqrt(((ratio - f(1)) * unit) ** 2 + tint / tolerance**2)
            differs[y, x], altered[y, x] = apart > f(3), weight * (apart * f(1 / 3) - f(1))
            tint /= (tolerance + shadow_tint * abs(back_g - g)) ** 2
            apart = np.sqrt((shadow + max(darkest - ratio, f(0)) * unit) ** 2 + tint)
            covered[y, x] = weight * (apart * f(1 / 3) - f(1)) + (brighter if ratio > f(1) else f(0))
        # A shadow keeps the backdrop's texture, and a subject hides it.
        above, below = np.uint32(max(y - 1, 0)), np.uint32(min(y + 1, height - 1))
        for x in range(left + (left == 0), right - (right == width)):
            after, before, green = n(3 * x + 4), n(3 * x - 2), n(3 * x + 1)
            across, down = (
                f(image[y, after]) - f(image[y, before]),
                f(image[below, green]) - f(image[above, green]),
            )
            flat = across * across + down * down
            across -= ratios[x] * (f(back[y, after]) - f(back[y, before]))
            down -= ratios[x] * (f(back[below, green]) - f(back[above, green]))
            kept = across * across + down * down
            hidden = texture * (kept - flat) / (kept + flat + grain * noise * noise)
            altered[y, x] += hidden
            covered[y, x] += hidden
        for x in range(left, right):
            replaced[y, x] = differs[y, x] & (covered[y, x] > replacing)
