"""From a mask of the working image to one of the frame. Only the outline is read at full size."""

import numpy as np

from mvos_stream.core.arrays import Array, Image, Mask
from mvos_stream.engine.band import marked_pixels
from mvos_stream.engine.features.cells import channels, gather_colours
from mvos_stream.engine.features.grids import bell, count_near
from mvos_stream.engine.features.raster import Raster, flat_frame
from mvos_stream.engine.kernel import kernel
from mvos_stream.engine.patch import Patch

LEAN = 7.0  # how far colour may move the outline from where interpolation puts it
FAINT = 60.0  # squared levels: two sides that differ by less say little
UNEVEN = 4.0  # and so do sides that are uneven in themselves
COVERED = 0.44  # the share of a pixel from which it is subject
ON_RIM = 0.07  # the say of a pixel on the rim in its side's colour, since it is a blend of both
# Where those colours are read, from a pixel of the rim.
STENCIL = np.array([(y, x) for y in range(-2, 3) for x in range(-2, 3) if (y + x) % 2 == 0])
_BLUR = bell(0.6, 1)
_NO_TRUST = np.zeros((0, 0), np.float32)


def enlarge(patch: Patch, raster: Raster, frame: Image) -> Mask:
    out = np.zeros(raster.size[::-1], np.uint8)
    if patch.mask.size:
        back, trust = patch.behind or (patch.image, None)
        known = _NO_TRUST if trust is None else trust, float(patch.behind is not None)
        _enlarge(*patch[:4], back, *known, flat_frame(frame), raster.step, LEAN, out)
    return out


@kernel
def _enlarge(
    top: int, left: int, mask: Mask, small: Image, back: Image, trust: Array, usual_trust: float, frame: Array,
    step: int, lean: float, out: Mask,
) -> None:  # fmt: skip
    """The backdrop has `usual_trust` if `trust` is empty."""
    _fill(mask, top * step, left * step, step, out)
    near = count_near(mask & np.uint8(1), 1)
    rim = ((near > 0) & (near < 9)).view(np.uint8)
    ys, xs = marked_pixels(rim)
    trusts = np.full(len(ys), usual_trust, np.float32)
    for pixel in range(len(ys) if trust.size else 0):
        trusts[pixel] = trust[top + ys[pixel], left + xs[pixel]]
    sides = _sides(ys, xs, top, left, mask, rim, small, back, trusts)
    soft = _lean(ys, xs, top, left, mask, back, frame, out.shape[1], step, sides, np.float32(lean))
    _draw(ys, xs, top, left, step, soft, out)
    height, width = small.shape[0] * step, small.shape[1] * step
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
def _light(colour: np.uint32) -> tuple[np.float32, np.float32, np.float32]:
    """At a gamma of 1.5: a lens blurs in linear light, and a codec and a sharpener do not."""
    (b, g, r), unit = channels(colour), np.float32(1 / 255)
    return b * np.sqrt(b * unit), g * np.sqrt(g * unit), r * np.sqrt(r * unit)


@kernel
def _beside(
    ys: Array, xs: Array, y: int, x: int, shape: tuple[int, int], top: int, left: int, width: int
) -> Array:
    """Where the pixels at an offset are, kept within a box, in a flattened image that holds the box."""
    i, at = np.int32, np.empty(len(ys), np.uint32)
    for pixel in range(len(ys)):
        v, u = (
            min(max(i(ys[pixel] + y), i(0)), i(shape[0] - 1)),
            min(max(i(xs[pixel] + x), i(0)), i(shape[1] - 1)),
        )
        at[pixel] = (top + v) * width + left + u
    return at


@kernel
def _sides(
    ys: Array, xs: Array, top: int, left: int, mask: Mask, rim: Mask, small: Image, back: Image, trust: Array
) -> Array:
    """Rows of the subject's colour, the background's, how much of the backdrop's detail that lacks, and doubt.

    The background's colour is the mean nearby, less the detail that a trusted backdrop shows there.
    """
    f, count, kinds = np.float32, len(ys), (mask & np.uint8(2) | rim).ravel()
    seen, known, kind = np.empty(count, np.uint32), np.empty(count, np.uint32), np.empty(count, np.uint8)
    on, off, behind = np.zeros((5, count), f), np.zeros((5, count), f), np.zeros((5, count), f)
    b, g, r, say = np.empty(count, f), np.empty(count, f), np.empty(count, f), np.empty(count, f)
    for turn in range(len(STENCIL)):
        y, x = STENCIL[turn, 0], STENCIL[turn, 1]
        at = _beside(ys, xs, y, x, mask.shape, 0, 0, mask.shape[1])
        for pixel in range(count):
            kind[pixel] = kinds[at[pixel]]
        at = _beside(ys, xs, y, x, mask.shape, top, left, small.shape[1])
        gather_colours(small.ravel(), at, seen)
        gather_colours(back.ravel(), at, known)
        for pixel in range(count):
            b[pixel], g[pixel], r[pixel] = _light(seen[pixel])
        for side, sums in ((2, on), (0, off)):
            for pixel in range(count):
                say[pixel] = (f(ON_RIM) if kind[pixel] & 1 else f(1)) * f(kind[pixel] & 2 == side)
            for pixel in range(count):
                sums[0, pixel] += say[pixel] * b[pixel]
                sums[1, pixel] += say[pixel] * g[pixel]
                sums[2, pixel] += say[pixel] * r[pixel]
            for pixel in range(count):
                sums[3, pixel] += say[pixel] * g[pixel] ** 2
                sums[4, pixel] += say[pixel]
        for pixel in range(count):
            b[pixel], green, r[pixel] = _light(known[pixel])
            behind[1, pixel] += say[pixel] * green
            behind[3, pixel] += say[pixel] * green**2
            g[pixel] *= green
        for pixel in range(count):
            behind[0, pixel] += say[pixel] * b[pixel]
            behind[2, pixel] += say[pixel] * r[pixel]
            behind[4, pixel] += say[pixel] * g[pixel]
    out = np.empty((8, count), f)
    for pixel in range(count):
        per_on, per_off = f(1) / (on[4, pixel] + f(1e-9)), f(1) / (off[4, pixel] + f(1e-9))
        # Shadow and exposure scale the detail.
        detail = trust[pixel] * (off[1, pixel] * per_off + f(1)) / (behind[1, pixel] * per_off + f(1))
        for channel in range(3):
            out[channel, pixel] = on[channel, pixel] * per_on
            out[3 + channel, pixel] = (off[channel, pixel] - detail * behind[channel, pixel]) * per_off
        squares = off[3, pixel] - detail * (f(2) * behind[4, pixel] - detail * behind[3, pixel])
        spread = squares * per_off - out[4, pixel] ** 2 + on[3, pixel] * per_on - out[1, pixel] ** 2
        doubt = f(FAINT / 200) * (out[1, pixel] + off[1, pixel] * per_off + f(4)) + f(3 * UNEVEN) * max(
            spread, f(0)
        )
        out[6, pixel], out[7, pixel] = detail, doubt if on[4, pixel] * off[4, pixel] else f(1e12)
    return out


@kernel
def _lean(
    ys: Array, xs: Array, top: int, left: int, mask: Mask, back: Image, frame: Array, width: int, step: int,
    sides: Array, lean: np.float32,
) -> Array:  # fmt: skip
    """float32 (step, step, pixels): the interpolated mask, from -0.5 to 0.5, pushed by the frame's colours."""
    f, count, labels, reach = np.float32, len(ys), mask.ravel(), int(step > 1)
    soft, colours = np.empty((step, step, count), f), np.empty(count, np.uint32)
    near, known = (
        np.empty((3, 3, count), f),
        np.empty((3, 3, 3, count), f),
    )  # the mask and backdrop round each
    for y in range(1 - reach, 2 + reach):
        for x in range(1 - reach, 2 + reach):
            at, row = _beside(ys, xs, y - 1, x - 1, mask.shape, 0, 0, mask.shape[1]), near[y, x]
            for pixel in range(count):
                row[pixel] = f(labels[at[pixel]] & 1) - f(0.5)
            if y == 1 or x == 1:
                gather_colours(
                    back.ravel(), _beside(ys, xs, y - 1, x - 1, mask.shape, top, left, back.shape[1]), colours
                )
                b, g, r = known[y, x, 0], known[y, x, 1], known[y, x, 2]
                for pixel in range(count):
                    b[pixel], g[pixel], r[pixel] = _light(colours[pixel])
    at, behind = np.empty(count, np.uint32), np.empty((3, count), f)
    for v in range(step):
        for u in range(step):
            down, right = f((v + 0.5) / step - 0.5), f((u + 0.5) / step - 0.5)
            y, x = 1 + (down > 0) - (down < 0), 1 + (right > 0) - (right < 0)
            down, right, out = abs(down), abs(right), soft[v, u]
            for pixel in range(count):
                at[pixel] = ((top + ys[pixel]) * step + v) * width + (left + xs[pixel]) * step + u
            gather_colours(frame, at, colours)
            for channel in range(3):
                own, below, beside = known[1, 1, channel], known[y, 1, channel], known[1, x, channel]
                for pixel in range(count):
                    mixed = (
                        own[pixel] + down * (below[pixel] - own[pixel]) + right * (beside[pixel] - own[pixel])
                    )
                    behind[channel, pixel] = sides[3 + channel, pixel] + sides[6, pixel] * mixed
            own, below, beside, across = near[1, 1], near[y, 1], near[1, x], near[y, x]
            for pixel in range(count):
                upper = own[pixel] + right * (beside[pixel] - own[pixel])
                out[pixel] = upper + down * (below[pixel] + right * (across[pixel] - below[pixel]) - upper)
            for pixel in range(count):
                back_b, back_g, back_r = behind[0, pixel], behind[1, pixel], behind[2, pixel]
                to_b, to_g, to_r = (
                    sides[0, pixel] - back_b,
                    sides[1, pixel] - back_g,
                    sides[2, pixel] - back_r,
                )
                (blue, green, red), contrast = _light(colours[pixel]), to_b * to_b + to_g * to_g + to_r * to_r
                along = to_b * (blue - back_b) + to_g * (green - back_g) + to_r * (red - back_r)
                push = (along - f(COVERED) * contrast) / (contrast + sides[7, pixel])
                out[pixel] += lean * min(max(push, f(-0.5)), f(0.5))
    return soft


@kernel
def _draw(ys: Array, xs: Array, top: int, left: int, step: int, soft: Array, out: Mask) -> None:
    """Write the rim's pixels. Where they were enlarged, a slight blur first takes the noise out of `soft`."""
    f, n, count, flat, wide = np.float32, np.uint32, len(ys), out.ravel(), step + 2
    first_y, first_x, levels = np.empty(count, n), np.empty(count, n), np.empty(count, np.uint8)
    for pixel in range(count):
        first_y[pixel], first_x[pixel] = (top + ys[pixel]) * step, (left + xs[pixel]) * step
    corner = _beside(first_y, first_x, 0, 0, out.shape, 0, 0, out.shape[1])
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
                at, row = _beside(first_y, first_x, v - 1, u - 1, out.shape, 0, 0, out.shape[1]), near[v, u]
                for pixel in range(count):
                    levels[pixel] = flat[at[pixel]]
                for pixel in range(count):
                    level = levels[pixel]
                    row[pixel] = (f(level) - f(127.5)) * (
                        f(1 / 255) if (level == 0) | (level == 255) else f(1 / 30)
                    )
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
