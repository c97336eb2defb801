"""Superpixels by fast-slic, an optional extra. No other module imports it.

It numbers its pieces anew and lets them wander. The engine needs what `superpixels` gives: superpixel i
belongs to cell i, and a pixel to one of the four cells nearest to it. So the pieces are tied back to cells.
"""

from functools import lru_cache
from typing import Any

import cv2
import numpy as np

from mvos_stream.core.arrays import Array, Image
from mvos_stream.core.errors import InputError
from mvos_stream.engine.features.cells import Cells
from mvos_stream.engine.kernel import kernel

# It has no wheel, and its source does not declare all that its build needs.
INSTALL = "pip install cython numpy pip setuptools wheel && pip install --no-build-isolation fast-slic"
COMPACTNESS, ROUNDS = 10.0, 3
SMALLEST = 0.1  # in cells: a smaller piece joins its neighbour
ROW_STRIDE = 3  # a round reads every so-many-th row


def architecture() -> str:
    """The fastest variant that was built. Raises InputError if fast-slic is not installed."""
    try:
        from fast_slic import supported_archs
    except ImportError as error:
        raise InputError(
            f"fast-slic cannot be imported ({error}). Install it with `{INSTALL}`, which needs a C++ "
            "compiler; with uv, put `uv` before each `pip install`"
        ) from None
    return next((name for name in ("x64/avx2", "arm/neon") if name in supported_archs), "standard")


def seeded(shape: tuple[int, ...], side: int) -> Any:
    """A `SlicModel` on one thread, with a cluster in the middle of each cell of an image."""
    model = _template(shape[0], shape[1], side).copy()
    model.arch_name, model.num_threads, model.convert_to_lab = architecture().encode(), 1, True
    return model


def labels_of(image: Image, cells: Cells) -> Array:
    """As `Superpixels.labels`, for a BGR working image. Only the box of the active cells is read."""
    labels = np.full(image.shape[:2], -1, np.int16)
    if not len(cells):
        return labels
    left, top = cells.corner.min(1).tolist()
    right, bottom = np.minimum(cells.corner.max(1) + cells.side, cells.shape[::-1]).tolist()
    rgb, side = cv2.cvtColor(image[top:bottom, left:right], cv2.COLOR_BGR2RGB), cells.side
    index = cells.index[top // side : -(-bottom // side), left // side : -(-right // side)].copy()
    model = seeded(rgb.shape, side)
    pieces = model.iterate(rgb, ROUNDS, COMPACTNESS, SMALLEST, ROW_STRIDE).view(np.uint16)
    y, x = np.array([cluster["yx"] for cluster in model.clusters], np.int64).T
    cell_of = np.full(index.size, -1, np.int32)  # per piece: the cell whose cluster ended on it
    cell_of[pieces[y, x]] = index.ravel()
    tied = np.empty(pieces.shape, np.int16)
    _tie(rgb, pieces, cell_of, index, side, tied)
    labels[top:bottom, left:right] = tied
    return labels


@lru_cache(64)
def _template(height: int, width: int, side: int) -> Any:
    from fast_slic import SlicModel

    ys, xs = (
        [(start + min(start + side, end)) // 2 for start in range(0, end, side)] for end in (height, width)
    )
    model = SlicModel(len(ys) * len(xs), architecture())
    model.clusters = [{"yx": (y, x), "color": (0, 0, 0), "num_members": 0} for y in ys for x in xs]
    # The setter leaves each cluster's `is_active` uninitialised. A run of no rounds sets it, and moves none.
    model.num_threads = 1
    model.iterate(np.zeros((height, width, 3), np.uint8), 0, COMPACTNESS, SMALLEST, ROW_STRIDE)
    return model


@kernel
def _tie(image: Array, pieces: Array, cell_of: Array, index: Array, side: int, labels: Array) -> None:
    """A pixel goes to its piece's cell if that is one of its four, or else to the likest of those."""
    sums = np.zeros((index.max() + 1, 4), np.float32)
    rows, columns = _two_nearest(pieces.shape[0], side), _two_nearest(pieces.shape[1], side)
    for y in range(pieces.shape[0]):
        for x in range(pieces.shape[1]):
            cell, own = cell_of[pieces[y, x]], index[rows[y, 0], columns[x, 0]]
            near = cell == own or cell == index[rows[y, 0], columns[x, 1]]
            near |= cell == index[rows[y, 1], columns[x, 0]] or cell == index[rows[y, 1], columns[x, 1]]
            labels[y, x] = -1
            if own >= 0 and cell >= 0 and near:
                labels[y, x] = cell
                for channel in range(3):
                    sums[cell, channel] += image[y, x, channel]
                sums[cell, 3] += 1
    for y in range(pieces.shape[0]):
        for x in range(pieces.shape[1]):
            if labels[y, x] < 0 and index[rows[y, 0], columns[x, 0]] >= 0:
                labels[y, x], least = index[rows[y, 0], columns[x, 0]], np.inf
                for rival in range(4):
                    cell, gap = index[rows[y, rival & 1], columns[x, rival >> 1]], 0.0
                    if cell >= 0 and sums[cell, 3]:
                        for channel in range(3):
                            gap += (sums[cell, channel] / sums[cell, 3] - image[y, x, channel]) ** 2
                        if gap < least:
                            labels[y, x], least = cell, gap


@kernel
def _two_nearest(length: int, side: int) -> Array:
    """Per pixel along one axis: its own cell, and the nearer of those beside it."""
    cells = np.empty((length, 2), np.uint32)
    for at in range(length):
        beside = at // side + (1 if at % side >= side // 2 else -1)
        cells[at, 0], cells[at, 1] = at // side, min(max(beside, 0), (length - 1) // side)
    return cells
