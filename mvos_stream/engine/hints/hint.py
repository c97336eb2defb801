"""A hint: what someone else takes for subject in one view at one instant."""

from typing import NamedTuple

import cv2
import numpy as np

from mvos_stream.core.arrays import Array, Mask
from mvos_stream.engine.features.grids import grow
from mvos_stream.engine.features.raster import Raster
from mvos_stream.engine.sheet import Shot

SURE = 6.0  # the log-odds of a hint that has no doubt
DOUBTED = 2.0  # up to these, a hint teaches no colours, and the other views may still overrule it
FIRM = 4.0  # from these, it overrules what has been learned
LEANING = 1.0  # towards the engine's own mask, where a hint says nothing
NEAR_PX = 4  # so near a hint's mask, more subject is a difference of outline
SOFTEN_PX = 1.0  # a mask's outline is taken to be off by about this much, so the picture may move it

_LEVELS = np.arange(256) / 255
_ODDS = np.clip(np.log((_LEVELS + 1e-3) / (1.001 - _LEVELS)), -SURE, SURE).astype(np.float32)
_ODDS[127:129] = 0


class Hint(NamedTuple):
    shot: Shot  # which may be of an earlier instant
    odds: Array  # float32 log-odds per working pixel
    by_model: bool = False
    is_vetted: bool = False  # whether the hints of the other views have confirmed it

    @property
    def mask(self) -> Mask:
        return (self.odds > 0).view(np.uint8)

    @property
    def possible(self) -> Mask:
        """The mask, and what the hint leaves open."""
        return (self.odds >= 0).view(np.uint8)

    def completed(self, subject: Mask) -> Hint:
        """Leaning to the engine's own `subject` where it leaves that open."""
        return self._replace(odds=np.where((self.odds == 0) & (subject > 0), np.float32(LEANING), self.odds))

    def sparing(self, subject: Mask) -> Hint:
        """Leaving open what the engine has found away from its mask."""
        return self._replace(
            odds=np.where((subject > 0) & (grow(self.mask, NEAR_PX) == 0), np.float32(0), self.odds)
        )


def hint_odds(chances: Mask, raster: Raster) -> Array:
    """From an image of the frame's size, in which 255 is surely subject, 0 surely not, and 128 unknown."""
    height, width = raster.shape
    whole_blocks = chances[: height * raster.step, : width * raster.step]
    small = cv2.resize(whole_blocks, (width, height), interpolation=cv2.INTER_AREA)
    return np.asarray(cv2.GaussianBlur(cv2.LUT(small, _ODDS), (0, 0), SOFTEN_PX))
