"""From a mask of the working image to one of the frame. Only the outline is read at full size."""

import numpy as np

from mvos_stream.core.arrays import Array, Image, Mask
from mvos_stream.engine.band import at_offset, marked_pixels
from mvos_stream.engine.features.grids import bell, count_near
from mvos_stream.engine.features.raster import Raster, flat_frame
from mvos_stream.engine.kernel import kernel
from mvos_stream.engine.patch import Patch
from mvos_stream.engine.rim import coverage, side_colours

LEAN = 7.0  # how far colour may move the outline from where interpolation puts it
_BLUR = bell(0.6, 1)
_NO_TRUST = np.zeros((0, 0), np.float32)


def enlarge(patch: Patch, raster: Raster, frame: Image) -> Mask:
    out = np.zeros(raster.size[::-1], np.uint8)
    if patch.mask.size:
        back, trust = patch.behind or (patch.image, None)
        trusts = _NO_TRUST if trust is None else trust
        usual_trust = float(patch.behind is not None)
        _enlarge(*patch[:4], back, trusts, usual_trust, flat_frame(frame), raster.step, LEAN, out)
    return out


@kernel
def _enlarge(
    top: int, left: int, mask: Mask, small: Image, back: Image, trust: Array, usual_trust: float,
    frame: Array, step: int, lean: float, out: Mask,
) -> None:  # fmt: skip
    """The backdrop has `usual_trust` if `trust` is empty."""
    _fill(mask, top * step, left * step, step, out)
    near = count_near(mask & np.uint8(1), 1)
    rim = ((near > 0) & (near < 9)).view(np.uint8)
    ys, xs = marked_pixels(rim)
    trusts = np.full(len(ys), usual_trust, np.float32)
    for pixel in range(len(ys) if trust.size else 0):
        trusts[pixel] = trust[top + ys[pixel], left + xs[pixel]]
    sides = side_colours(ys, xs, top, left, mask, rim, small, back, trusts)
    soft = coverage(ys, xs, top, left, mask, back, frame, out.shape[1], step, sides, np.float32(lean))
    height, width = small.shape[0] * step, small.shape[1] * step
    _draw(ys, xs, top, left, step, soft, (height, width), out)
    for y in range(top * step, (top + len(mask)) * step):  # what shrinking left over
        for x in range(width, out.shape[1]):
            out[y, x] = out[y, width - 1]
    for y in range(height, len(out)):
        for x in range(out.shape[1]):
            out[y, x] = out[height - 1, x]


@kernel
def _fill(mask: Mask, top: int, left: int, step: int, out: Mask) -> None:
    """Each pixel of the mask as a block."""
    edges = np.empty(mask.shape[1] + 2, np.uint32)
    for y in range(len(mask)):
        count, last = 0, np.uint8(0)
        for x in range(mask.shape[1]):
            edges[np.uint32(count)] = x
            count, last = count + (mask[y, x] != last), mask[y, x]
        edges[count] = mask.shape[1]
        for edge in range(0, count, 2):
            for v in range(top + y * step, top + (y + 1) * step):
                out[v, left + edges[edge] * step : left + edges[edge + 1] * step].fill(255)


@kernel
def _draw(
    ys: Array, xs: Array, top: int, left: int, step: int, soft: Array, filled: tuple[int, int], out: Mask
) -> None:
    """Write the rim's pixels. Where they were enlarged, a slight blur first takes the noise out of `soft`.

    The blur stays within `filled`, the shape of `out` without what shrinking left over.
    """
    f, n = np.float32, np.uint32
    count, flat, wide = len(ys), out.ravel(), step + 2
    first_y, first_x, levels = np.empty(count, n), np.empty(count, n), np.empty(count, np.uint8)
    for pixel in range(count):
        first_y[pixel], first_x[pixel] = (top + ys[pixel]) * step, (left + xs[pixel]) * step
    corner = at_offset(first_y, first_x, 0, 0, out.shape, 0, 0, out.shape[1])
    if step > 1:
        # The blocks' neighbours are found through `out`, where levels from 1 to 254 stand for soft values.
        near = np.empty((wide, wide, count), f)
        for v in range(step):
            for u in range(step):
                block, row = flat[v * out.shape[1] + u :], near[v + 1, u + 1]
                for pixel in range(count):
                    row[pixel] = soft[v, u, pixel]
                    levels[pixel] = np.int32(min(max(soft[v, u, pixel] * f(30) + f(128), f(1)), f(254)))
                for pixel in range(count):
                    block[corner[pixel]] = levels[pixel]
        for v in range(wide):
            for u in range(0, wide, 1 if v == 0 or v == wide - 1 else wide - 1):
                at, row = at_offset(first_y, first_x, v - 1, u - 1, filled, 0, 0, out.shape[1]), near[v, u]
                for pixel in range(count):
                    levels[pixel] = flat[at[pixel]]
                for pixel in range(count):
                    level = levels[pixel]
                    unit = f(1 / 255) if (level == 0) | (level == 255) else f(1 / 30)
                    row[pixel] = (f(level) - f(127.5)) * unit
        for v in range(step):
            for u in range(step):
                for pixel in range(count):
                    total = f(0)
                    for y in range(3):
                        for x in range(3):
                            total += _BLUR[y] * _BLUR[x] * near[v + y, u + x, pixel]
                    soft[v, u, pixel] = total
    for v in range(step):
        for u in range(step):
            block = flat[v * out.shape[1] + u :]
            for pixel in range(count):
                block[corner[pixel]] = 255 * (soft[v, u, pixel] > 0)
