"""Views that have nothing to say: blank ones, and those that repeat a frame while the others go on."""

from collections.abc import Sequence

import cv2
import numpy as np

from mvos_stream.core.arrays import Image
from mvos_stream.engine.kernel import kernel
from mvos_stream.engine.sheet import Shot

BLANK_LEVELS = 12  # a frame whose pixels all lie within this range shows nothing
MOVED_LEVELS, MOVED_PIXELS = 25, 30
FROZEN_FRAMES = 3  # fewer repeats are a change of frame rate, not a fault


@kernel
def is_blank(image: Image) -> bool:
    """A capped lens or a lost signal."""
    flat = image.ravel()
    for stride in (3 * 1021, 3):  # a few pixels nearly always tell
        for channel in range(3):
            low = high = flat[channel]
            for at in range(channel, len(flat), stride):
                low, high = min(low, flat[at]), max(high, flat[at])
                if high - low >= BLANK_LEVELS:
                    return False
    return True


class Repeats:
    def __init__(self) -> None:
        self._last: dict[str, Image] = {}
        self._counts: dict[str, int] = {}

    def find(self, shots: Sequence[Shot], anyone: bool) -> dict[str, int]:
        """The views that repeat their last frame while a subject moves, and how often they have."""
        known = [shot for shot in shots if shot.name in self._last]
        same = [shot.name for shot in known if _equal(shot.image, self._last[shot.name])]
        others = [shot for shot in known if shot.name not in same]
        if same and anyone and 2 * sum(map(self._moved, others)) > len(others):
            self._counts = {name: self._counts.get(name, 0) + 1 for name in same}
        else:  # a view that is known to be frozen stays so while the subject rests
            self._counts = {
                n: self._counts[n] for n in same if others and self._counts.get(n, 0) >= FROZEN_FRAMES
            }
        self._last |= {shot.name: shot.image for shot in shots}
        return self._counts

    def _moved(self, shot: Shot) -> bool:
        gap = cv2.absdiff(shot.image, self._last[shot.name])
        return bool(np.count_nonzero(gap > MOVED_LEVELS) > MOVED_PIXELS)


@kernel
def _equal(first: Image, second: Image) -> bool:
    """For contiguous images of one size. It stops at the first row that differs."""
    a, b = first.reshape(len(first), -1), second.reshape(len(second), -1)
    for y in range(len(a)):
        differs = False
        for x in range(a.shape[1]):
            differs |= a[y, x] != b[y, x]
        if differs:
            return False
    return True
