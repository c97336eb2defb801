"""Where the set itself changes: shadows, and clutter such as screens, reflections and passers-by.

Change says less there. What is seen beside the subject is taken to go on behind it.
"""

import cv2
import numpy as np

from mvos_stream.core.arrays import Array, Mask
from mvos_stream.engine.evidence.change import Change
from mvos_stream.engine.features.raster import Cells
from mvos_stream.engine.kernel import kernel

SPREAD = 1.5  # cells
SUSPECT, BEYOND, SMALL = 0.1, 0.6, 10
LOOSE = 0.3
MEMORY_S = 3.0
CLUTTER, LEAST_CLUTTER = 1.2, 0.002  # the same against clutter
NOT_A_SHADOW = 1.5  # `Change.covered` from which a pixel is clutter


class Unrest:
    def __init__(self, grid: tuple[int, int]) -> None:
        self.clutter = np.zeros(grid, np.float32)  # shares of the set's pixels, per cell
        self._history = np.zeros((*grid, 2), np.float32)
        self.suspected = np.zeros(grid, np.float32)
        self.unchanged = np.zeros(grid, np.float32)
        self.refuted = np.zeros(grid, bool)  # cells whose rays the other views find empty

    def odds(self) -> Array:
        """float32 log-odds against clutter, per cell."""
        return np.asarray(-CLUTTER * np.log(self.clutter + LEAST_CLUTTER))

    def observe(self, found: Change, cells: Cells, subject: Mask, refuted: Array, idle_is_same: bool, elapsed_s: float) -> None:
        """`refuted` is per cell of the grid. Only there is a covered pixel known to be no subject."""
        seen = np.zeros((*refuted.shape, 3), np.float32)
        _observe(cells.boxes, cells.side, found.covered, found.differs, subject, NOT_A_SHADOW, seen)
        same, loose, masked = cv2.split(seen)
        same += (cells.index < 0) & idle_is_same
        self.unchanged = cv2.blur(same, (3, 3))
        # Clutter that the other views refute in one place goes on as far as the change does.
        count, parts = cv2.connectedComponents((loose + masked > 0.2).view(np.uint8))
        certain = (loose + masked) * refuted
        share = np.bincount(parts.ravel(), certain.ravel()) / (np.bincount(parts.ravel(), (loose + masked).ravel()) + SMALL)
        share[0] = 0
        suspected = np.minimum(share / SUSPECT, 1).astype(np.float32)[parts] ** 2
        self.refuted, self.suspected = refuted, suspected
        clutter = np.maximum(certain, loose * np.maximum(suspected, LOOSE))
        same, clutter = cv2.split(cv2.GaussianBlur(cv2.merge([same, clutter]), (0, 0), SPREAD))
        self._history *= np.exp(-elapsed_s / MEMORY_S)
        self._history += cv2.merge([same + clutter + 0.01, clutter])
        self.clutter = np.maximum(clutter / (same + clutter + 0.01), self._history[..., 1] / self._history[..., 0])
        self.clutter = np.maximum(self.clutter, BEYOND * cv2.dilate(suspected, np.ones((3, 3))))


@kernel
def _observe(boxes: Array, side: int, covered: Array, differs: Array, subject: Mask, level: float, seen: Array) -> None:
    """Per cell, the shares of its pixels that are unchanged, and covered: off the mask, and on it."""
    for box in range(len(boxes)):
        same = loose = masked = 0
        for y in range(np.int64(boxes[box, 0]), np.int64(boxes[box, 1])):
            for x in range(np.int64(boxes[box, 2]), np.int64(boxes[box, 3])):
                is_set, is_covered = subject[y, x] == 0, differs[y, x] & (covered[y, x] > level)
                same += is_set & ~differs[y, x]
                loose += is_set & is_covered
                masked += ~is_set & is_covered
        for kind, count in enumerate((same, loose, masked)):
            seen[boxes[box, 0] // side, boxes[box, 2] // side, kind] = count / side**2
