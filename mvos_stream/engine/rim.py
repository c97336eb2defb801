"""How much of each of the frame's pixels the subject covers, along the rim of a mask of the working image.

`ys` and `xs` are the rim's pixels in the mask, which lies at `top` and `left` and holds 0 or 255.
"""

import numpy as np

from mvos_stream.core.arrays import Array, Image, Mask
from mvos_stream.engine.band import at_offset
from mvos_stream.engine.features.cells import channels, gather_colours
from mvos_stream.engine.kernel import kernel

FAINT = 60.0  # squared levels: two sides that differ by less say little
UNEVEN = 4.0  # and so do sides that are uneven in themselves
COVERED = 0.44  # the share of a pixel from which it is subject
ON_RIM = 0.07  # the say of a pixel on the rim in its side's colour, since it is a blend of both
# Where those colours are read, from a pixel of the rim.
STENCIL = np.array([(y, x) for y in range(-2, 3) for x in range(-2, 3) if (y + x) % 2 == 0])


@kernel
def _light(colour: np.uint32) -> tuple[np.float32, np.float32, np.float32]:
    """At a gamma of 1.5: a lens blurs in linear light, and a codec and a sharpener do not."""
    (b, g, r), unit = channels(colour), np.float32(1 / 255)
    return b * np.sqrt(b * unit), g * np.sqrt(g * unit), r * np.sqrt(r * unit)


@kernel
def side_colours(
    ys: Array, xs: Array, top: int, left: int, mask: Mask, rim: Mask, small: Image, back: Image, trust: Array
) -> Array:
    """float32 (8, pixels): the subject's colour, the background's, the weight of detail, and doubt.

    The background's colour is the mean nearby, less the detail that a trusted backdrop shows there.
    """
    f, count, kinds = np.float32, len(ys), (mask & np.uint8(2) | rim).ravel()
    seen, known, kind = np.empty(count, np.uint32), np.empty(count, np.uint32), np.empty(count, np.uint8)
    # Weighted sums of blue, green, red and green squared; then of the weights, or of seen times known green.
    on, off, behind = np.zeros((5, count), f), np.zeros((5, count), f), np.zeros((5, count), f)
    b, g, r, say = np.empty(count, f), np.empty(count, f), np.empty(count, f), np.empty(count, f)
    for turn in range(len(STENCIL)):
        y, x = STENCIL[turn, 0], STENCIL[turn, 1]
        at = at_offset(ys, xs, y, x, mask.shape, 0, 0, mask.shape[1])
        for pixel in range(count):
            kind[pixel] = kinds[at[pixel]]
        at = at_offset(ys, xs, y, x, mask.shape, top, left, small.shape[1])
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
        brightness = out[1, pixel] + off[1, pixel] * per_off + f(4)
        doubt = f(FAINT / 200) * brightness + f(3 * UNEVEN) * max(spread, f(0))
        out[6, pixel], out[7, pixel] = detail, doubt if on[4, pixel] * off[4, pixel] else f(1e12)
    return out


@kernel
def coverage(
    ys: Array, xs: Array, top: int, left: int, mask: Mask, back: Image, frame: Array, width: int, step: int,
    sides: Array, lean: np.float32,
) -> Array:  # fmt: skip
    """float32 (step, step, pixels): the interpolated mask, -0.5 to 0.5, pushed by the frame's colours."""
    f, count, labels, reach = np.float32, len(ys), mask.ravel(), int(step > 1)
    soft, colours = np.empty((step, step, count), f), np.empty(count, np.uint32)
    near = np.empty((3, 3, count), f)  # the mask round each pixel
    known = np.empty((3, 3, 3, count), f)  # and the backdrop, without the corners
    for y in range(1 - reach, 2 + reach):
        for x in range(1 - reach, 2 + reach):
            at, row = at_offset(ys, xs, y - 1, x - 1, mask.shape, 0, 0, mask.shape[1]), near[y, x]
            for pixel in range(count):
                row[pixel] = f(labels[at[pixel]] & 1) - f(0.5)
            if y == 1 or x == 1:
                at = at_offset(ys, xs, y - 1, x - 1, mask.shape, top, left, back.shape[1])
                gather_colours(back.ravel(), at, colours)
                b, g, r = known[y, x, 0], known[y, x, 1], known[y, x, 2]
                for pixel in range(count):
                    b[pixel], g[pixel], r[pixel] = _light(colours[pixel])
    at, behind = np.empty(count, np.uint32), np.empty((3, count), f)
    for v in range(step):
        for u in range(step):
            down, right = f((v + 0.5) / step - 0.5), f((u + 0.5) / step - 0.5)
            y = 2 if down > 0 else 0 if down < 0 else 1
            x = 2 if right > 0 else 0 if right < 0 else 1
            down, right, out = abs(down), abs(right), soft[v, u]
            for pixel in range(count):
                at[pixel] = ((top + ys[pixel]) * step + v) * width + (left + xs[pixel]) * step + u
            gather_colours(frame, at, colours)
            for channel in range(3):
                own, below, beside = known[1, 1, channel], known[y, 1, channel], known[1, x, channel]
                for pixel in range(count):
                    mixed = own[pixel] + down * (below[pixel] - own[pixel])
                    mixed += right * (beside[pixel] - own[pixel])
                    behind[channel, pixel] = sides[3 + channel, pixel] + sides[6, pixel] * mixed
            own, below, beside, across = near[1, 1], near[y, 1], near[1, x], near[y, x]
            for pixel in range(count):
                upper = own[pixel] + right * (beside[pixel] - own[pixel])
                out[pixel] = upper + down * (below[pixel] + right * (across[pixel] - below[pixel]) - upper)
            for pixel in range(count):
                back_b, back_g, back_r = behind[0, pixel], behind[1, pixel], behind[2, pixel]
                to_b = sides[0, pixel] - back_b
                to_g = sides[1, pixel] - back_g
                to_r = sides[2, pixel] - back_r
                blue, green, red = _light(colours[pixel])
                contrast = to_b * to_b + to_g * to_g + to_r * to_r
                along = to_b * (blue - back_b) + to_g * (green - back_g) + to_r * (red - back_r)
                push = (along - f(COVERED) * contrast) / (contrast + sides[7, pixel])
                out[pixel] += lean * min(max(push, f(-0.5)), f(0.5))
    return soft
