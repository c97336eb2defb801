"""From a mask of the working image to one of the frame. Only the outline is read at full size."""

import cv2
import numpy as np

from mvos_stream.core.arrays import Array, Image, Mask
from mvos_stream.engine.features.raster import Raster
from mvos_stream.engine.kernel import kernel
from mvos_stream.engine.refine import Patch

LEAN = 7.0  # how far colour may move the outline from where interpolation puts it
FAINT = 60.0  # squared levels: two sides that differ by less say little
UNEVEN = 4.0  # and so do sides that are uneven in themselves
COVERED = 0.44  # the share of a pixel from which it is subject
GAMMA = 1.5  # a lens blurs in linear light, a codec and a sharpener do not: this lies between
_OFF, _ON = 113, 142  # the two labels in a picture that leaves room for colour to push past them


def enlarge(patch: Patch, raster: Raster, frame: Image) -> Mask:
    out, step = np.zeros(raster.size[::-1], np.uint8), raster.step
    if not patch.mask.size:
        return out
    soft = cv2.resize((patch.mask & (_ON - _OFF)) + np.uint8(_OFF), None, fx=step, fy=step)
    box = tuple(slice(part.start * step, part.stop * step) for part in patch.box)
    pixels = frame[box].copy()
    rim: Array = cv2.morphologyEx(patch.mask, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
    small = Raster((0, 0), step, patch.mask.shape).shrink(pixels)
    back, trust = (small, np.zeros(rim.shape, np.float32)) if patch.behind is None else patch.behind
    light = (255 * (np.arange(256) / 255) ** GAMMA).astype(np.float32)
    constants = np.array([LEAN * (_ON - _OFF), FAINT, UNEVEN, COVERED], np.float32)
    _lean(pixels, small, back, trust, patch.mask, rim, step, light, constants, soft)
    if step > 1:
        soft = cv2.GaussianBlur(soft, (3, 3), 0.6)
    out[box] = cv2.threshold(soft, 127, 255, cv2.THRESH_BINARY)[1]
    height, width = (side * step for side in raster.shape)
    out[height:], out[:, width:] = out[height - 1], out[:, width - 1 : width]  # what shrinking left over
    return out


@kernel
def _colour(image: Image, light: Array, y: int | np.uint64, x: int | np.uint64) -> tuple[float, float, float]:
    return light[image[y, x, 0]], light[image[y, x, 1]], light[image[y, x, 2]]


@kernel
def _lean(
    frame: Image, small: Image, back: Image, trust: Array, mask: Mask, rim: Mask, step: int, light: Array,
    constants: Array, soft: Array,
) -> None:  # fmt: skip
    """Each pixel on the rim leans by how much of it the subject covers, given the colours on both sides.

    The background's colour is the mean nearby, plus the detail that a trusted backdrop shows at the pixel.
    """
    f, n, (height, width) = np.float32, np.uint64, mask.shape
    lean, faint, uneven, covered = constants[0], constants[1], constants[2], constants[3]
    for y in range(height):
        for x in range(width):
            if not rim[y, x]:
                continue
            on_b = on_g = on_r = on_squares = on = off_b = off_g = off_r = off_squares = off = f(0)
            set_b = set_g = set_r = set_squares = product = f(0)
            for v in range(n(max(y - 2, 0)), n(min(y + 3, height))):
                for u in range(n(max(x - 2, 0)), n(min(x + 3, width))):
                    say = f(0.07) if rim[v, u] else f(1)  # the rim is a blend of both sides
                    b, g, r = _colour(small, light, v, u)
                    if mask[v, u]:
                        on_b, on_g, on_r, on = on_b + say * b, on_g + say * g, on_r + say * r, on + say
                        on_squares += say * g * g
                    else:
                        off_b, off_g, off_r = off_b + say * b, off_g + say * g, off_r + say * r
                        off, off_squares, seen = off + say, off_squares + say * g * g, g
                        b, g, r = _colour(back, light, v, u)
                        set_b, set_g, set_r = set_b + say * b, set_g + say * g, set_r + say * r
                        set_squares, product = set_squares + say * g * g, product + say * g * seen
            on_b, on_g, on_r = on_b / on, on_g / on, on_r / on
            detail = trust[y, x] * (off_g + off) / (set_g + off)  # shadow and exposure scale it
            off_b, off_g = (off_b - detail * set_b) / off, (off_g - detail * set_g) / off
            off_r = (off_r - detail * set_r) / off
            spread = (off_squares - detail * (f(2) * product - detail * set_squares)) / off - off_g * off_g
            spread = max(spread + on_squares / on - on_g * on_g, f(0))
            doubt = faint * (on_g + off_g + detail * set_g / off + f(4)) * f(1 / 200) + f(3) * uneven * spread
            for v in range(y * step, (y + 1) * step):
                down = (f(v - y * step) + f(0.5)) / f(step) - f(0.5)
                row = n(min(max(y + (1 if down > 0 else -1), 0), height - 1))
                for u in range(x * step, (x + 1) * step):
                    right = (f(u - x * step) + f(0.5)) / f(step) - f(0.5)
                    column = n(min(max(x + (1 if right > 0 else -1), 0), width - 1))
                    back_b, back_g, back_r = off_b, off_g, off_r
                    for at_y, at_x, share in (
                        (n(y), n(x), f(1) - abs(down) - abs(right)),
                        (row, n(x), abs(down)),
                        (n(y), column, abs(right)),
                    ):
                        b, g, r = _colour(back, light, at_y, at_x)
                        back_b, back_g = back_b + detail * share * b, back_g + detail * share * g
                        back_r += detail * share * r
                    b, g, r = _colour(frame, light, n(v), n(u))
                    to_b, to_g, to_r = on_b - back_b, on_g - back_g, on_r - back_r
                    contrast = to_b * to_b + to_g * to_g + to_r * to_r
                    along = to_b * (b - back_b) + to_g * (g - back_g) + to_r * (r - back_r)
                    push = lean * min(max((along - covered * contrast) / (contrast + doubt), f(-0.5)), f(0.5))
                    soft[n(v), n(u)] = min(max(f(soft[n(v), n(u)]) + push + f(0.5), f(0)), f(255))
