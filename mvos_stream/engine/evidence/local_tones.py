"""The superpixels round a pixel are a mixture model of each side's tones there."""

import numpy as np

from mvos_stream.core.arrays import Array, Image
from mvos_stream.engine.band import Band
from mvos_stream.engine.features.superpixels import Superpixels
from mvos_stream.engine.features.tone import tones
from mvos_stream.engine.kernel import kernel

TOLERANCE = 4.0  # how far a pixel's tone strays from its superpixel's
STRONGEST = 3.0  # log-odds


def add_local_odds(
    band: Band, image: Image, regions: Superpixels, subject: Array, reach: int, weight: float, odds: Array
) -> None:
    """`reach` is in cells, and `odds` per pixel of the band."""
    cells = regions.cells
    _add(
        band.ys, band.xs, band.top, band.left, image, cells.index, cells.corner, cells.at, cells.side,
        regions.tone, regions.centre, regions.area, subject, reach, weight, odds,
    )  # fmt: skip


@kernel
def _add(
    ys: Array, xs: Array, top: int, left: int, image: Image, index: Array, corner: Array, at: Array,
    side: int, means: Array, centres: Array, area: Array, subject: Array, reach: int, weight: float,
    odds: Array,
) -> None:  # fmt: skip
    """All pixels of the cells that the band crosses are worked out, since that vectorises."""
    f, n = np.float32, np.uint32
    lane, chosen, count = np.full(len(area), -1, np.int32), np.empty(len(area) + 1, n), 0
    lanes, rows = np.empty(len(ys), n), np.empty(len(ys), n)
    for pixel in range(len(ys)):
        y, x = n(top + ys[pixel]), n(left + xs[pixel])
        row, column = y // n(side), x // n(side)
        cell = n(index[row, column])
        if lane[cell] < 0:
            lane[cell], chosen[count], count = count, cell, count + 1
        lanes[pixel], rows[pixel] = lane[cell], (y - row * n(side)) * n(side) + x - column * n(side)
    crossed = np.empty((len(at), count), n)
    for pixel in range(len(at)):
        for one in range(count):
            crossed[pixel, one] = at[pixel, chosen[one]]
    tone = tones(image, crossed)
    near = _neighbours(chosen[:count], index, corner, side, means, centres, area, subject, reach)
    per_tone, per_place = f(1 / TOLERANCE**2), f(1 / (1.5 * side) ** 2)
    out = np.empty((len(at), count), f)
    sums = np.empty((4, count), f)
    front, back, front_all, back_all = sums[0], sums[1], sums[2], sums[3]
    for pixel in range(len(at)):
        right, down = f(pixel % side), f(pixel // side)
        sums.fill(0)
        for other in range(len(near)):
            for one in range(count):
                apart = (near[other, 3, one] - right) ** 2 + (near[other, 4, one] - down) ** 2
                lighter = near[other, 0, one] - tone[0, pixel, one]
                redder = near[other, 1, one] - tone[1, pixel, one]
                yellower = near[other, 2, one] - tone[2, pixel, one]
                unlike = (f(1) + (lighter**2 + redder**2 + yellower**2) * per_tone) ** 2
                like = near[other, 5, one] / ((f(1) + apart * per_place) * unlike)
                on, off = max(like, f(0)), max(-like, f(0))
                front[one], front_all[one] = front[one] + on, front_all[one] + on * unlike
                back[one], back_all[one] = back[one] + off, back_all[one] + off * unlike
        for one in range(count):
            on, off = front[one] / (front_all[one] + f(0.3)), back[one] / (back_all[one] + f(0.3))
            root = np.sqrt(np.sqrt((on + f(1e-3)) / (off + f(1e-3))))
            half = (root - f(1)) / (root + f(1))  # the series of the logarithm, which has no vector form
            out[pixel, one] = min(max(f(8) * half + f(8 / 3) * half**3, f(-STRONGEST)), f(STRONGEST))
    for pixel in range(len(ys)):
        odds[pixel] += f(weight) * out[rows[pixel], lanes[pixel]]


@kernel
def _neighbours(
    chosen: Array, index: Array, corner: Array, side: int, means: Array, centres: Array, area: Array,
    subject: Array, reach: int,
) -> Array:  # fmt: skip
    """(neighbour, part, cell): tone, place from the cell's corner, and area, negative for background."""
    f, wide = np.float32, 2 * reach + 1
    near = np.empty((wide * wide, 6, len(chosen)), f)
    for one in range(len(chosen)):
        x, y = corner[0, chosen[one]], corner[1, chosen[one]]
        row, column = y // side - reach, x // side - reach
        for down in range(wide):
            for right in range(wide):
                v, u, slot = row + down, column + right, down * wide + right
                on_grid = 0 <= v < index.shape[0] and 0 <= u < index.shape[1]
                found = index[np.uint32(v), np.uint32(u)] if on_grid else -1
                other = np.uint32(max(found, 0))
                for channel in range(3):
                    near[slot, channel, one] = means[other, channel]
                near[slot, 3, one], near[slot, 4, one] = centres[other, 0] - f(x), centres[other, 1] - f(y)
                near[slot, 5, one] = area[other] * f((2 * subject[other] - 1) * (found >= 0))
    return near
