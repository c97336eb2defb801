"""Where the set itself changes: screens, reflections and passers-by. There only colour tells the subject.

Clutter is learned where the other views refute it, and taken to go on as far as the change does.
"""

import cv2
import numpy as np

from mvos_stream.core.arrays import Array, Mask
from mvos_stream.engine.evidence.change import Change
from mvos_stream.engine.features.pixels import LATTICE_WORDS
from mvos_stream.engine.features.raster import Cells
from mvos_stream.engine.kernel import kernel

WEIGHT, LEAST = 1.2, 0.002  # log-odds against clutter per log of its share nearby; that share on a calm set
SPREAD = 1.5  # cells
MEMORY_S = 3.0  # a screen rests between its pictures
CHANGED = 0.2  # the share of a cell that joins it to a changed region
SUSPECT, SMALL = 0.1, 10  # a region is suspect once this share of it, plus so many cells, is refuted
BEYOND = 0.6  # the share of clutter that all of a suspect region is taken to have
LOOSE = 0.3  # what change off the mask counts, against change that is refuted


class Clutter:
    """Its arrays are per cell of the grid."""

    def __init__(self, grid: tuple[int, int]) -> None:
        self.unchanged: Array = np.zeros(grid, np.float32)  # the share of the pixels round each cell
        self.odds: Array = _odds(np.zeros(grid, np.float32))  # against clutter
        self._history = np.zeros((*grid, 2), np.float32)  # how much set was seen, and how much clutter
        self._refuted: Array = np.zeros(grid, bool)
        self._suspected: Array = np.zeros(grid, np.float32)

    def words(self, words: Array, cells: Cells, differs: Array, subject: Mask) -> Array:
        """Word counts of the clutter in this very frame, since a screen cuts to new colours at any time."""
        counts = np.zeros(LATTICE_WORDS, np.float32)
        _count(
            words, cells.boxes, cells.side, differs, subject, self._refuted, self._suspected, LOOSE, counts
        )
        return counts

    def observe(
        self,
        change: Change,
        cells: Cells,
        subject: Mask,
        refuted: Array,
        idle_is_same: bool,
        elapsed_s: float,
    ) -> None:
        """`refuted` marks the cells whose rays the other views find empty."""
        same, loose, masked = shares = np.zeros((3, *refuted.shape), np.float32)
        _shares(cells.boxes, cells.side, change.differs, change.replaced, subject, shares)
        same += (cells.index < 0) & idle_is_same
        self.unchanged, self._refuted = cv2.blur(same, (3, 3)), refuted
        certain = (loose + masked) * refuted
        self._suspected = _suspicion(loose + masked, certain)
        clutter = np.maximum(certain, loose * np.maximum(self._suspected, LOOSE))
        now = cv2.GaussianBlur(cv2.merge([same + clutter + 0.01, clutter]), (0, 0), SPREAD)
        self._history *= np.float32(np.exp(-elapsed_s / MEMORY_S))
        self._history += now
        share = np.maximum(now[..., 1] / now[..., 0], self._history[..., 1] / self._history[..., 0])
        self.odds = _odds(np.maximum(share, BEYOND * cv2.dilate(self._suspected, np.ones((3, 3), np.uint8))))


def _odds(share: Array) -> Array:
    return np.asarray(-WEIGHT * np.log(share + LEAST))


def _suspicion(changed: Array, certain: Array) -> Array:
    """Per cell, 0 to 1, by how much of its changed region is certain to be clutter."""
    if not certain.any():
        return certain
    regions = np.asarray(cv2.connectedComponents((changed > CHANGED).view(np.uint8))[1], np.int32)
    inside = regions > 0
    refuted, size = (np.bincount(regions[inside], part[inside], 1) for part in (certain, changed))
    return np.asarray(np.minimum(refuted / (size + SMALL) / SUSPECT, 1).astype(np.float32).take(regions) ** 2)


@kernel
def _shares(boxes: Array, side: int, differs: Array, replaced: Array, subject: Mask, shares: Array) -> None:
    """Per cell, the shares of its pixels that are unchanged, replaced off the mask, and replaced on it."""
    for box in range(len(boxes)):
        same = loose = masked = 0
        for y in range(np.int64(boxes[box, 0]), np.int64(boxes[box, 1])):
            for x in range(np.int64(boxes[box, 2]), np.int64(boxes[box, 3])):
                is_set = subject[y, x] == 0
                same += is_set & ~differs[y, x]
                loose += is_set & replaced[y, x]
                masked += ~is_set & replaced[y, x]
        for kind, count in enumerate((same, loose, masked)):
            shares[kind, boxes[box, 0] // side, boxes[box, 2] // side] = count / side**2


@kernel
def _count(
    words: Array, boxes: Array, side: int, differs: Array, subject: Mask, refuted: Array, suspected: Array,
    loose: float, counts: Array,
) -> None:  # fmt: skip
    for box in range(len(boxes)):
        row, column = boxes[box, 0] // side, boxes[box, 2] // side
        on_mask = suspected[row, column] * refuted[row, column]
        off_mask = max(on_mask, suspected[row, column] * loose)
        if off_mask > 0.01:
            for y in range(np.int64(boxes[box, 0]), np.int64(boxes[box, 1])):
                for x in range(np.int64(boxes[box, 2]), np.int64(boxes[box, 3])):
                    counts[words[y, x]] += differs[y, x] * (on_mask if subject[y, x] else off_mask)
