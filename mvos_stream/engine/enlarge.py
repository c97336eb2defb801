"""From a mask of the working image to one of the frame. Only the outline is read at full size."""

import cv2
import numpy as np

from mvos_stream.core.arrays import Array, Image, Mask
from mvos_stream.engine.features.raster import Raster
from mvos_stream.engine.kernel import kernel
from mvos_stream.engine.refine import Patch

LEAN = 5.0  # how far colour may move the outline from where interpolation puts it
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
    f = np.float32
    sides = np.empty((2, 4), np.float32)
    for y in range(mask.shape[0]):
        for x in range(mask.shape[1]):
            if not rim[y, x]:
                continue
            sides.fill(0)
            for v in range(max(y - 2, 0), min(y + 3, mask.shape[0])):
                for u in range(max(x - 2, 0), min(x + 3, mask.shape[1])):
                    side, say = mask[v, u] & 1, f(0.1) if rim[v, u] else f(1)  # the rim is a blend of both
                    for channel in range(3):
                        sides[side, channel] += say * f(small[v, u, channel])
                    sides[side, 3] += say
            contrast = level = f(0)
            for channel in range(3):
                back, front = sides[0, channel] / sides[0, 3], sides[1, channel] / sides[1, 3]
                sides[0, channel] = front - back
                contrast, level = (
                    contrast + (front - back) ** 2,
                    level + (front - back) * (front + back) / f(2),
                )
            scale = f(255 * lean) / (contrast + f(faint / 2))
            for v in range(y * step, (y + 1) * step):
                for u in range(x * step, (x + 1) * step):
                    along = sides[0, 0] * f(frame[v, u, 0]) + sides[0, 1] * f(frame[v, u, 1])
                    along += sides[0, 2] * f(frame[v, u, 2])
                    soft[v, u] = 255 if f(soft[v, u]) + scale * (along - level) > f(127.5) else 0
