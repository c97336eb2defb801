"""A hint, carried on through time: its picture is bent onto each new frame, and counts where the two match.

Every frame is held against that one picture, so errors do not add up.
"""

import math

import cv2
import numpy as np

from mvos_stream.core.arrays import Array, Image, Mask
from mvos_stream.engine.hints.hint import Hint

MARGIN_PX = 14  # round the subject
SMALLEST_PX = 48  # a side on which OpenCV's flow still works
FLOW_PIXELS = 20_000  # the flow is found on a box that is halved until it has about so many
MATCH_LEVELS = 8  # the difference from the picture that halves the say
MATCH_PX = 3  # the side of the window in which that is measured
CARRIED = 0.8  # the say of a hint on a later frame
SPENT = 0.15  # an example ends when no more of its subject than this is found again
SETTLED = 0.01  # the flow is found again once this much more of the subject fails to match

_PER_LEVEL = 4  # differences are kept in a byte
_SAY = (CARRIED / (1 + (np.arange(256) / (_PER_LEVEL * MATCH_LEVELS)) ** 4)).astype(np.float32)

type Box = tuple[slice, slice]


class Example:
    def __init__(self, hint: Hint) -> None:
        self.hint, mask = hint, hint.mask
        self._area = int(np.count_nonzero(mask))
        self._box = rows, columns = _box_round(mask, 0, 0, mask.shape)
        # From a pixel of the box to its place in the hint's whole picture.
        self._shift: Array = np.full((*mask[self._box].shape, 2), (columns.start, rows.start), np.float32)
        self.found = float(self._area > 0)  # the share of its subject that matched after the latest flow
        self.is_carried = False  # whether the latest frame was another than the hint's

    def say(self, image: Image) -> Array | None:
        """float32 log-odds per working pixel, or None once the example is spent."""
        picture = self.hint.shot.image
        self.is_carried = image is not picture
        if not self.is_carried:
            return self.hint.odds
        if self.found < SPENT or min(image.shape[:2]) < SMALLEST_PX:
            return None
        box, now, expected = self._box, image[self._box], _at(picture, self._shift)
        odds, _, found = self._read(now, expected)
        if found < self.found - SETTLED:
            step = _flow(now, expected)
            self._shift = step + _at(self._shift, step)
            odds, subject, self.found = self._read(now, _at(picture, self._shift))
            if self.found:
                self._move_to(_box_round(subject, box[0].start, box[1].start, image.shape))
        said = np.zeros(image.shape[:2], np.float32)
        said[box] = odds
        return said

    def _read(self, now: Image, expected: Image) -> tuple[Array, Mask, float]:
        gap = cv2.transform(cv2.absdiff(now, expected), np.full((1, 3), _PER_LEVEL / 3))
        odds = _at(self.hint.odds, self._shift)
        say = cv2.LUT(cv2.blur(gap, (MATCH_PX, MATCH_PX)), _SAY)
        subject = ((odds > 0) & (say > CARRIED / 2)).view(np.uint8)
        return odds * say, subject, float(np.count_nonzero(subject) / self._area)

    def _move_to(self, box: Box) -> None:
        (top, bottom), (left, right) = (
            (old.start - new.start, new.stop - old.stop) for new, old in zip(box, self._box, strict=True)
        )
        wider = cv2.copyMakeBorder(
            self._shift, max(top, 0), max(bottom, 0), max(left, 0), max(right, 0), cv2.BORDER_REPLICATE
        )
        height, width = (side.stop - side.start for side in box)
        kept = wider[max(-top, 0) :, max(-left, 0) :][:height, :width]
        self._box, self._shift = box, cv2.transform(kept, np.array([[1.0, 0, -left], [0, 1, -top]]))


def _box_round(mask: Mask, top: int, left: int, shape: tuple[int, ...]) -> Box:
    x, y, width, height = cv2.boundingRect(mask)
    return _span(top + y, height, shape[0]), _span(left + x, width, shape[1])


def _span(start: int, length: int, limit: int) -> slice:
    first = max(min(start - MARGIN_PX, limit - SMALLEST_PX), 0)
    return slice(first, min(max(start + length + MARGIN_PX, first + SMALLEST_PX), limit))


def _at(image: Array, shift: Array) -> Array:
    how = cv2.INTER_LINEAR | cv2.WARP_RELATIVE_MAP
    return np.asarray(cv2.remap(image, shift, None, how, borderMode=cv2.BORDER_REPLICATE))


def _flow(now: Image, before: Image) -> Array:
    finder = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_ULTRAFAST)
    height, width = now.shape[:2]
    halvings = min(round(math.log(height * width / FLOW_PIXELS, 4)), int(math.log2(min(height, width) / 24)))
    finder.setFinestScale(max(halvings, 0))
    first, second = (cv2.cvtColor(one, cv2.COLOR_BGR2GRAY) for one in (now, before))
    return np.asarray(finder.calc(first, second, None))  # type: ignore[call-overload]
