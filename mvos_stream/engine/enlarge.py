"""From a mask of the working image to one of the frame. Only the outline is read at full size."""

import cv2
import numpy as np

from mvos_stream.core.arrays import Array, Image, Mask
from mvos_stream.engine.features.raster import Raster
from mvos_stream.engine.kernel import kernel
from mvos_stream.engine.refine import Patch

LEAN = 8.0  # how far colour may move the outline from where interpolation puts it
FAINT = 200.0  # squared grey levels: two sides that differ by less say little


def enlarge(patch: Patch, raster: Raster, frame: Image) -> Mask:
    out, step = np.zeros(raster.size[::-1], np.uint8), raster.step
    if not patch.mask.size:
        return out
    soft = cv2.resize(patch.mask, None, fx=step, fy=step)
    box = tuple(slice(part.start * step, part.stop * step) for part in patch.box)
    pixels = frame[box].copy()
    rim: Array = cv2.morphologyEx(patch.mask, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
    small = Raster((0, 0), step, patch.mask.shape).shrink(pixels)
    _lean(pixels, small, patch.mask, rim, step, LEAN, FAINT, soft)
    out[box] = cv2.threshold(soft, 127, 255, cv2.THRESH_BINARY)[1]
    height, width = (side * step for side in raster.shape)
    out[height:], out[:, width:] = out[height - 1], out[:, width - 1 : width]  # what shrinking left over
    return out


@kernel
def _lean(
    frame: Image, small: Image, mask: Mask, rim: Mask, step: int, lean: float, faint: float, soft: Array
) -> None:
    """Pixels on the rim lean to the nearer of the subject's and the background's colour there."""
    f, (height, width) = np.float32, mask.shape
    for y in range(height):
        for x in range(width):
            if not rim[y, x]:
                continue
            on_b = on_g = on_r = on = off_b = off_g = off_r = off = f(0)
            for v in range(np.uint64(max(y - 2, 0)), np.uint64(min(y + 3, height))):
                for u in range(np.uint64(max(x - 2, 0)), np.uint64(min(x + 3, width))):
                    say = f(1) - f(0.9 / 255) * f(rim[v, u])  # the rim is a blend of both sides
                    front = say * f(mask[v, u] & 1)
                    back, b, g, r = say - front, f(small[v, u, 0]), f(small[v, u, 1]), f(small[v, u, 2])
                    on_b, on_g, on_r, on = on_b + front * b, on_g + front * g, on_r + front * r, on + front
                    off_b, off_g, off_r, off = (
                        off_b + back * b,
                        off_g + back * g,
                        off_r + back * r,
                        off + back,
                    )
            off_b, off_g, off_r = off_b / off, off_g / off, off_r / off
            b, g, r = on_b / on - off_b, on_g / on - off_g, on_r / on - off_r
            contrast = b * b + g * g + r * r
            level = b * off_b + g * off_g + r * off_r + contrast / f(2)
            scale = f(255 * lean) / (contrast + f(faint / 2))
            for v in range(np.uint64(y * step), np.uint64((y + 1) * step)):
                for u in range(np.uint64(x * step), np.uint64((x + 1) * step)):
                    along = b * f(frame[v, u, 0]) + g * f(frame[v, u, 1]) + r * f(frame[v, u, 2])
                    soft[v, u] = 255 if f(soft[v, u]) + scale * (along - level) > f(127.5) else 0
