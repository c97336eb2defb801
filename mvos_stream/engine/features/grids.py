"""Small image operations for kernels to call. From Python, OpenCV does the same."""

import cv2
import numpy as np

from mvos_stream.core.arrays import Array
from mvos_stream.engine.kernel import kernel


def grow(marked: Array, radius: int) -> Array:
    """A uint8 copy of a grid in which each entry is the largest within `radius`."""
    return cv2.dilate(marked.view(np.uint8), np.ones((2 * radius + 1,) * 2, np.uint8))


def cells_near(marked: Array, side: int) -> Array:
    """bool per cell of an image: whether a marked pixel lies in it, or near."""
    return np.asarray(grow(marked, side + 2)[::side, ::side] > 0)


def bell(deviation: float, radius: int) -> Array:
    """The float32 taps of a Gaussian."""
    return np.asarray(cv2.getGaussianKernel(2 * radius + 1, deviation), np.float32).ravel()


@kernel
def filtered(grid: Array, taps: Array) -> Array:
    """A separable, symmetric filter, in the grid's own type. The border's entries go on outwards."""
    (height, width), reach = grid.shape, len(taps) // 2
    stride = width + 2 * reach
    # As one long row, so that every pass is a single vector loop.
    padded = np.empty((height + 2 * reach) * stride, grid.dtype)
    for y in range(height + 2 * reach):
        source, row = grid[min(max(y - reach, 0), height - 1)], padded[y * stride + reach :]
        for x in range(width):
            row[x] = source[x]
        for x in range(reach):
            padded[y * stride + x], row[width + x] = source[0], source[width - 1]
    down = _convolved(padded, taps, stride)
    across, out = _convolved(down, taps, 1), np.empty(grid.shape, grid.dtype)
    for y in range(height):
        row = across[y * stride :]
        for x in range(width):
            out[y, x] = row[x]
    return out


@kernel
def _convolved(values: Array, taps: Array, stride: int) -> Array:
    """With taps `stride` apart, wherever all of them fall on `values`."""
    reach = len(taps) // 2
    out = np.empty(len(values) - 2 * reach * stride, values.dtype)
    middle, weight = values[reach * stride :], taps[reach]
    for place in range(len(out)):
        out[place] = weight * middle[place]
    for tap in range(reach):
        before, after, weight = values[tap * stride :], values[(2 * reach - tap) * stride :], taps[tap]
        for place in range(len(out)):
            out[place] += weight * (before[place] + after[place])
    return out


@kernel
def count_near(marked: Array, radius: int) -> Array:
    """uint8: how many entries of a grid of uint8 ones and zeros are set within `radius`, of at most 7."""
    return filtered(marked, np.ones(2 * radius + 1, np.uint8))


@kernel
def components(marked: Array, diagonal: bool) -> tuple[Array, int]:
    """The connected parts of a uint8 grid, and the number of labels, as from `cv2.connectedComponents`.

    Labels are uint32: 0 if unmarked, and from 1 in raster order. Runs along rows are joined by union-find.
    """
    height, width = marked.shape
    runs = np.empty((marked.size // 2 + height + 1, 4), np.int32)  # row, start, end, parent
    count = above = 0  # `above` is the first run of the row before that may still touch one
    for y in range(height):
        x, first = 0, count
        while x < width:
            start = x
            while x < width and marked[y, np.uint64(x)]:
                x += 1
            if x > start:
                runs[count, 0], runs[count, 1], runs[count, 2], runs[count, 3] = y, start, x, count
                while above < first and runs[above, 2] + diagonal <= start:
                    above += 1
                other, own = above, count
                while other < first and runs[other, 1] < x + diagonal:
                    root = other
                    while runs[root, 3] != root:
                        grandparent = runs[runs[root, 3], 3]
                        runs[root, 3] = grandparent
                        root = grandparent
                    runs[max(root, own), 3] = min(root, own)  # so a parent comes before its children
                    own = min(root, own)
                    other += 1
                count += 1
            x += 1
        above = first
    parts, number, found = np.zeros(marked.shape, np.uint32), np.empty(count, np.uint32), 1
    for run in range(count):
        parent = runs[run, 3]
        number[run] = found if parent == run else number[parent]
        found += parent == run
        for x in range(np.uint32(runs[run, 1]), np.uint32(runs[run, 2])):
            parts[runs[run, 0], x] = number[run]
    return parts, found
