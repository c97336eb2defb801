"""How far each pixel is from the backdrop, and from the backdrop in another light."""

from typing import NamedTuple

import numpy as np

from mvos_stream.core.arrays import Array
from mvos_stream.engine.evidence.backdrop import EDGE_TOLERANCE, Backdrop
from mvos_stream.engine.features.pixels import Pixels
from mvos_stream.engine.features.raster import rows
from mvos_stream.engine.kernel import kernel

WEIGHT = 3.6  # log-odds against a perfect match
FRAME_EDGE_TOLERANCE = 0.05  # as EDGE_TOLERANCE, for the frame's own edges, which compression smears
BLEED, RINGING = 0.05, 0.006  # tolerance in tint and in light, per level of an edge nearby: codecs smear it
TINT_EDGE = 1.0  # the share of both tolerances that tint gets
DARKEST_SHADOW = 0.45  # the share of the light that a shadow leaves
SHADOW_TINT = 0.06  # grey levels of tint that a shadow may bring per level of darkening
SHADOW = 2.3  # the deviations that a shadow counts as; from 3 on, a pixel leans to subject
BRIGHTER = 3.9  # and how much less that counts for one that is only brighter
BRIGHTER_IF_LEARNED = 0.6  # a learned backdrop holds shadows, which leave
TEXTURE, TEXTURE_NOISE = 2.0, 9.7  # log-odds of the backdrop's texture; the noise that hides it


class Change(NamedTuple):
    """Written on the lines that were asked for."""

    altered: Array  # float32 log-odds of subject against the backdrop as it is
    covered: Array  # and against the backdrop in another light
    differs: Array  # bool: by more than noise, shadows included


def change(pixels: Pixels, backdrop: Backdrop, lines: Array) -> Change:
    shape, back = pixels.slope.shape, backdrop.pixels
    found = Change(np.empty(shape, np.float32), np.empty(shape, np.float32), np.zeros(shape, bool))
    tolerances = np.array([backdrop.light.noise.light, EDGE_TOLERANCE, FRAME_EDGE_TOLERANCE, WEIGHT, backdrop.light.noise.tint, TINT_EDGE, BLEED, RINGING], np.float32)
    shadows = np.array([DARKEST_SHADOW, SHADOW_TINT, SHADOW, BRIGHTER if backdrop.is_plate else BRIGHTER_IF_LEARNED, TEXTURE, TEXTURE_NOISE], np.float32)
    _change(lines, rows(pixels.image), pixels.slope, rows(back.image), back.slope, tolerances, shadows, *found)
    return found


@kernel
def _change(
    lines: Array, image: Array, slope: Array, back: Array, back_slope: Array, tolerances: Array,
    shadows: Array, altered: Array, covered: Array, differs: Array,
) -> None:  # fmt: skip
    f, (height, width) = np.float32, slope.shape
    noise, back_edge, frame_edge = tolerances[0], tolerances[1], tolerances[2]
    weight, tint_noise, tint_edge = tolerances[3], tolerances[4], tolerances[5]
    darkest, shadow_tint, shadow, brighter = shadows[0], shadows[1], shadows[2], shadows[3]
    texture, grain = shadows[4], shadows[5] * noise * noise
    bleed, ringing = tolerances[6], tolerances[7]
    ratios, nearby = np.empty(width, np.float32), np.zeros(width, np.float32)
    for line in range(len(lines)):
        y, left, right = lines[line, 0], np.int64(lines[line, 1]), np.int64(lines[line, 2])
        above, below = np.uint32(max(y - 3, 0)), np.uint32(min(y + 3, height - 1))
        for x in range(max(left, 3), min(right, width - 3)):
            across = f(image[y, np.uint64(3 * x + 10)]) - f(image[y, np.uint64(3 * x - 8)])
            nearby[x] = max(abs(across), abs(f(image[below, np.uint64(3 * x + 1)]) - f(image[above, np.uint64(3 * x + 1)])))
        for x in range(left, right):
            b, g, r = f(image[y, 3 * x]), f(image[y, 3 * x + 1]), f(image[y, 3 * x + 2])
            back_b, back_g, back_r = f(back[y, 3 * x]), f(back[y, 3 * x + 1]), f(back[y, 3 * x + 2])
            edge = max(back_edge * f(back_slope[y, x]), frame_edge * f(slope[y, x]))
            tolerance, tint_tolerance = noise + edge + ringing * nearby[x], tint_noise + tint_edge * edge + bleed * nearby[x]
            # The difference is split into light, along the backdrop's colour, and tint, across it.
            power = back_b * back_b + back_g * back_g + back_r * back_r + f(30)
            ratios[x] = ratio = (b * back_b + g * back_g + r * back_r + f(30)) / power
            tint = ((b - ratio * back_b) ** 2 + (g - ratio * back_g) ** 2 + (r - ratio * back_r) ** 2)
            unit = np.sqrt(power * f(1 / 3)) / tolerance
            apart = np.sqrt(((ratio - f(1)) * unit) ** 2 + tint / tint_tolerance**2)
            differs[y, x], altered[y, x] = apart > f(3), weight * (apart * f(1 / 3) - f(1))
            tint /= (tint_tolerance + shadow_tint * abs(back_g - g)) ** 2
            apart = np.sqrt((shadow + max(darkest - ratio, f(0)) * unit) ** 2 + tint)
            covered[y, x] = weight * (apart * f(1 / 3) - f(1)) + (brighter if ratio > f(1) else f(0))
        # A shadow keeps the backdrop's texture, and a subject hides it.
        above, below = np.uint32(max(y - 1, 0)), np.uint32(min(y + 1, height - 1))
        for x in range(left + (left == 0), right - (right == width)):
            after, before = np.uint64(3 * x + 4), np.uint64(3 * x - 2)
            across, down = f(image[y, after]) - f(image[y, before]), f(image[below, 3 * x + 1])
            down -= f(image[above, 3 * x + 1])
            flat = across * across + down * down
            across -= ratios[x] * (f(back[y, after]) - f(back[y, before]))
            down -= ratios[x] * (f(back[below, 3 * x + 1]) - f(back[above, 3 * x + 1]))
            kept = across * across + down * down
            hidden = texture * (kept - flat) / (kept + flat + grain)
            altered[y, x] += hidden
            covered[y, x] += hidden
