"""A mask of the working image, kept only in a box round the subject."""

from typing import NamedTuple

import cv2
import numpy as np

from mvos_stream.core.arrays import Array, Image, Mask
from mvos_stream.engine.features.grids import grow

MARGIN_PX = 3  # of a mended patch round its mask


class Behind(NamedTuple):
    """What a view would show without the subject."""

    image: Image
    trust: Array | None  # float32 per pixel, 0 to 1; a plate has none


class Patch(NamedTuple):
    top: int
    left: int
    mask: Mask
    image: Image  # the whole working image that it was cut from
    behind: Behind | None = None

    @property
    def box(self) -> tuple[slice, slice]:
        return np.s_[self.top : self.top + self.mask.shape[0], self.left : self.left + self.mask.shape[1]]


NO_PATCH = Patch(0, 0, np.zeros((0, 0), np.uint8), np.zeros((0, 0, 3), np.uint8))


class Mend(NamedTuple):
    """What strokes change in a view: bool images of a box in the working image."""

    box: tuple[slice, slice]
    added: Array
    removed: Array

    def applied(self, patch: Patch, image: Image) -> Patch:
        whole = np.zeros(image.shape[:2], np.uint8)
        whole[patch.box] = patch.mask
        whole[self.box][self.removed], whole[self.box][self.added] = 0, 255
        left, top, width, height = cv2.boundingRect(whole)
        if not width:
            return NO_PATCH
        rows, columns = around(top, height, MARGIN_PX), around(left, width, MARGIN_PX)
        behind = patch.behind
        if behind is not None and self.added.any():  # what had to be added may be in the backdrop
            trust = np.ones(whole.shape, np.float32) if behind.trust is None else behind.trust.copy()
            trust[self.box][grow(self.added, 2) > 0] = 0
            behind = Behind(behind.image, trust)
        return Patch(rows.start, columns.start, whole[rows, columns].copy(), image, behind)


def around(start: int, length: int, margin: int) -> slice:
    return slice(max(int(start) - margin, 0), int(start + length) + margin)
