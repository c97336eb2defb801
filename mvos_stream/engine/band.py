"""The pixels that the last cut may change: a band along the outline of the subject's superpixels."""

from typing import NamedTuple

import numpy as np

from mvos_stream.core.arrays import Array, Mask
from mvos_stream.engine.features.grids import count_near
from mvos_stream.engine.kernel import kernel

WIDEST_PX = 7  # the pixels within reach of one are counted in a byte
DOUBTED_BIAS = -0.5  # below this, none of a subject superpixel's pixels is sure
_ACTIVE, _SUBJECT, _ALLOWED, _DOUBTED = 1, 2, 4, 8


class Band(NamedTuple):
    top: int
    left: int
    mask: Mask  # the superpixels' labels in a box, as 0 or 1
    ys: Array  # uint32 per pixel of the band, in the box, in raster order
    xs: Array
    inside: Array  # float32: how far it lies inside the outline, from -1 to 1


@kernel
def find_band(
    labels: Array, evidence: Array, corner: Array, side: int, subject: Array, allowed: Array, bias: Array,
    reach: int, sure: float, dispute: float,
) -> tuple[int, int, Mask, Array, Array, Array]:  # fmt: skip
    """The fields of a `Band`, for a `subject` of at least one superpixel.

    It holds the pixels within `reach` of the outline, less those whose neighbours all have `sure` log-odds of
    their label. It also takes in gaps and limbs that are too thin for superpixels, wherever the log-odds
    against the label pass `dispute`; limbs only in superpixels that are `allowed`.
    """
    f, u = np.float32, np.uint8
    (height, width), room = labels.shape, side + reach + 2
    top, bottom, left, right = height, 0, width, 0
    states = np.zeros(len(subject) + 1, u)  # the first is for idle cells
    for cell in range(len(subject)):
        states[cell + 1] = _ACTIVE + _ALLOWED * allowed[cell]
        if subject[cell]:
            states[cell + 1] += _SUBJECT + _DOUBTED * (bias[cell] < DOUBTED_BIAS)
            top = min(top, max(corner[1, cell] - room, 0))
            bottom = min(corner[1, cell] + side + room, height)  # cells are in raster order
            left = min(left, max(corner[0, cell] - room, 0))
            right = max(right, min(corner[0, cell] + side + room, width))
    shape = bottom - top, right - left
    state, odds = np.empty(shape[0] * shape[1], u), np.empty(shape[0] * shape[1], f)
    for y in range(shape[0]):
        owners, source = labels[top + y, left:], evidence[top + y, left:]
        state_row, odds_row = state[y * shape[1] :], odds[y * shape[1] :]
        for x in range(shape[1]):
            state_row[x] = states[np.uint32(owners[x] + 1)]
        for x in range(shape[1]):
            odds_row[x] = source[x]
    mask, flags = np.empty(len(state), u), np.empty(len(state), u)
    for spot in range(len(state)):
        own = state[spot]
        is_subject = own & _SUBJECT > 0
        agreement = odds[spot] if is_subject else -odds[spot]
        doubted = (own & _ACTIVE > 0) & ((agreement < f(sure)) | (own & _DOUBTED > 0))
        disputed = (own & (_SUBJECT | _ALLOWED) > 0) & (agreement < f(-dispute))
        mask[spot], flags[spot] = is_subject, doubted + 16 * disputed  # counted side by side, up to 9 each
    near, flags = count_near(mask.reshape(shape), reach).ravel(), count_near(flags.reshape(shape), 1).ravel()
    whole = u((2 * reach + 1) ** 2)
    for spot in range(len(state)):
        on_outline = (near[spot] > 0) & (near[spot] < whole)
        flags[spot] = (state[spot] > 0) & ((on_outline & (flags[spot] > 0)) | (flags[spot] >= 16))
    ys, xs = marked_pixels(flags.reshape(shape))
    inside = np.empty(len(ys), f)
    for pixel in range(len(ys)):
        inside[pixel] = f(near[ys[pixel] * np.uint32(shape[1]) + xs[pixel]]) * f(2 / whole) - f(1)
    return top, left, mask.reshape(shape), ys, xs, inside


@kernel
def marked_pixels(marked: Array) -> tuple[Array, Array]:
    """The uint32 y and x of the ones among uint8 zeros."""
    total = count = 0
    for one in marked.ravel():
        total += one
    ys, xs = np.empty(total + 1, np.uint32), np.empty(total + 1, np.uint32)
    for y in range(len(marked)):
        start = count
        for x in range(marked.shape[1]):
            xs[np.uint32(count)] = x
            count += marked[y, x]
        for pixel in range(start, count):
            ys[np.uint32(pixel)] = y
    return ys[:total], xs[:total]


@kernel
def at_offset(
    ys: Array, xs: Array, y: int, x: int, shape: tuple[int, int], top: int, left: int, width: int
) -> Array:
    """Where the pixels at an offset are, kept within a box, in a flattened image that holds the box."""
    i, at = np.int32, np.empty(len(ys), np.uint32)
    for pixel in range(len(ys)):
        v = min(max(i(ys[pixel] + y), i(0)), i(shape[0] - 1))
        u = min(max(i(xs[pixel] + x), i(0)), i(shape[1] - 1))
        at[pixel] = (top + v) * width + left + u
    return at
