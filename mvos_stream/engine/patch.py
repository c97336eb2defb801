"""A mask of the working image, kept only in a box round the subject."""

from typing import NamedTuple

import numpy as np

from mvos_stream.core.arrays import Array, Image, Mask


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
