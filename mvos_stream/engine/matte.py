"""From a hard mask to an alpha matte: along the outline, the share of each pixel that the subject covers.

A pixel's colour is placed between the subject's and the background's colours near it. That estimate and
the one from the outline's shape are weighed by their variances, so shape takes over where the colours
are alike or busy. Widths follow the blur that the frame itself shows across the outline.
"""

from math import ceil, exp, hypot, sqrt

import cv2
import numpy as np

from mvos_stream.core.arrays import Array, Image, Mask
from mvos_stream.engine.kernel import kernel

MOST_BLUR_PX = 3.0  # a standard deviation, like every blur here
MARGIN_PX = 16  # a matte reads and writes no further than this from its mask
NOISE = 20.0  # squared grey levels
DOUBT = 0.08  # the variance of what shape says on the outline; raise it to lean on colour
_SHARP_PX = 0.6  # what a sharp edge measures, from the pixels' own width
_STAIRS_PX = 0.9  # smooths the steps of a hard outline away
_PROFILE_PX = 5  # to each side of the outline, for measuring blur


def matte(mask: Mask, frame: Image) -> Mask:
    """0 to 255 near the outline of `mask`, and as `mask` elsewhere."""
    frame, mask = np.array(frame, order="C"), np.array(mask, order="C")  # so one compiled kernel serves all
    blur_px = edge_blur(mask, frame)
    outline = cv2.morphologyEx(mask, cv2.MORPH_GRADIENT, cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3)))
    depth = cv2.distanceTransform(cv2.bitwise_not(outline), cv2.DIST_L1, 3, dstType=cv2.CV_8U)

    to_edge_px = np.arange(256) + 0.5  # by depth
    band = to_edge_px[to_edge_px <= 1.5 + 2 * blur_px]
    doubts = DOUBT * (0.05 + np.exp(-0.5 * (band / hypot(_STAIRS_PX, blur_px)) ** 2))
    # Blended pixels speak for their side only where it is too thin to have pure ones.
    purity = np.minimum((to_edge_px + 0.5) / (1.5 + 1.5 * blur_px), 1) ** 10
    spread_px = 1 + blur_px / 2
    nearness = cv2.getGaussianKernel(2 * ceil(2 * spread_px + 0.5) + 1, spread_px).ravel()
    toe = 0.04 / (1 + 2 * blur_px**2)  # noise must not veil the pure pixels beside a sharp edge

    out, shape = mask.copy(), feather(mask, blur_px)
    tables = (table.astype(np.float32) for table in (doubts, purity, nearness))
    _unmix(frame, mask, shape, depth, tuple(tables), NOISE, toe, out)
    return out


def feather(mask: Mask, blur_px: float = 0.0) -> Mask:
    """The coverage that the outline's shape alone suggests."""
    smooth = cv2.GaussianBlur(mask, (0, 0), hypot(_STAIRS_PX, blur_px))
    gain = 1 + exp(-2 * blur_px**2)  # makes a sharp edge steep again
    return np.asarray(cv2.addWeighted(smooth, gain, smooth, 0, 127.5 * (1 - gain)), np.uint8)


def edge_blur(mask: Mask, frame: Image) -> float:
    """The frame's blur across the outline in pixels, from the share of the contrast in its steepest step."""
    steepest, contrast = _steps(frame, mask, _PROFILE_PX)
    if steepest <= 0:
        return 0.0
    width_px = contrast / steepest / sqrt(2 * np.pi)
    return min(sqrt(max(width_px**2 - _SHARP_PX**2, 0)), MOST_BLUR_PX)


@kernel
def _steps(frame: Image, mask: Mask, reach: int) -> tuple[float, float]:
    """Sums of the steepest step and of the whole one, each times the whole, over square crossings."""
    steepest = contrast = 0.0
    for y in range(reach, mask.shape[0] - reach):
        above, row = mask[y - 1], mask[y]
        for x in range(reach, mask.shape[1] - reach):
            if row[x] == row[x - 1] and row[x] == above[x]:
                continue
            for dy, dx in ((0, 1), (1, 0)):
                top, left, last = y - reach * dy, x - reach * dx, 2 * reach - 1
                bottom, right = top + last * dy, left + last * dx
                if (
                    mask[y, x] == mask[y - dy, x - dx]
                    or mask[top, left] == mask[bottom, right]
                    or mask[y + dy - dx, x + dx - dy] != mask[y + dy + dx, x + dx + dy]
                    or mask[y - 2 * dy - dx, x - 2 * dx - dy] != mask[y - 2 * dy + dx, x - 2 * dx + dy]
                ):
                    continue  # no edge, a thin part, or a slant, which would pass for blur
                b = np.float64(frame[bottom, right, 0]) - frame[top, left, 0]
                g = np.float64(frame[bottom, right, 1]) - frame[top, left, 1]
                r = np.float64(frame[bottom, right, 2]) - frame[top, left, 2]
                whole, step, before = b * b + g * g + r * r, 0.0, np.inf
                for place in range(last + 1):
                    v, u = top + place * dy, left + place * dx
                    level = b * frame[v, u, 0] + g * frame[v, u, 1] + r * frame[v, u, 2]
                    step, before = max(step, level - before), level
                steepest, contrast = steepest + min(step, whole), contrast + whole
    return steepest, contrast


@kernel
def _unmix(
    frame: Image,
    mask: Mask,
    shape: Mask,
    depth: Array,
    tables: tuple[Array, ...],
    noise: float,
    toe: float,
    out: Mask,
) -> None:
    """`doubts` and `purity` are by depth, and the band is as deep as `doubts` is long."""
    doubts, purity, nearness = tables
    f, (height, width), reach = np.float32, mask.shape, len(nearness) // 2
    for y in range(height):
        for x in range(width):
            if depth[y, x] >= len(doubts):
                continue
            # Colours are taken from this pixel's own, so that float32 keeps their variances.
            own_b, own_g, own_r = f(frame[y, x, 0]), f(frame[y, x, 1]), f(frame[y, x, 2])
            on = on_b = on_g = on_r = on_2 = off = off_b = off_g = off_r = off_2 = f(0)
            for v in range(np.uint64(max(y - reach, 0)), np.uint64(min(y + reach + 1, height))):
                row_say = nearness[np.uint64(np.int64(v) - y + reach)]
                for u in range(np.uint64(max(x - reach, 0)), np.uint64(min(x + reach + 1, width))):
                    say = row_say * nearness[np.uint64(np.int64(u) - x + reach)] * purity[depth[v, u]]
                    b, g, r = f(frame[v, u, 0]) - own_b, f(frame[v, u, 1]) - own_g, f(frame[v, u, 2]) - own_r
                    square = b * b + g * g + r * r
                    if mask[v, u]:
                        on_b, on_g, on_r = on_b + say * b, on_g + say * g, on_r + say * r
                        on, on_2 = on + say, on_2 + say * square
                    else:
                        off_b, off_g, off_r = off_b + say * b, off_g + say * g, off_r + say * r
                        off, off_2 = off + say, off_2 + say * square
            alpha = shape[y, x] / 255
            if on > 0 and off > 0:
                on_b, on_g, on_r = on_b / on, on_g / on, on_r / on
                off_b, off_g, off_r = off_b / off, off_g / off, off_r / off
                on_variance = on_2 / on - (on_b * on_b + on_g * on_g + on_r * on_r)
                off_variance = off_2 / off - (off_b * off_b + off_g * off_g + off_r * off_r)
                variance = noise + alpha * on_variance + (1 - alpha) * off_variance
                b, g, r = on_b - off_b, on_g - off_g, on_r - off_r
                contrast, along = b * b + g * g + r * r, -(b * off_b + g * off_g + r * off_r)
                doubt = doubts[depth[y, x]]
                alpha += doubt * (along - alpha * contrast) / (doubt * contrast + variance)
            out[y, x] = np.uint8(255 * min(max((alpha - toe) / (1 - 2 * toe), 0.0), 1.0) + 0.5)
