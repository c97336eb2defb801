"""A hint, carried on through time: its picture is bent onto each new frame, and counts where the two match.

Every frame is held against that one picture, so errors do not add up.
"""

import math

import cv2
import numpy as np

from mvos_stream.core.arrays import Array, Image
from mvos_stream.engine.hints.hint import Hint

MARGIN_PX = 14  # round the subject
SMALLEST_PX = 48  # a side on which OpenCV's flow still works
FLOW_PIXELS = 20_000  # the flow is found on a box that is halved until it has about so many
MATCH_LEVELS, MATCH_PX = (
    8.0,
    5,
)  # the difference from the picture that halves the say, in a window of this side
CARRIED = 0.8  # the say of a hint on a later frame
SPENT = 0.15  # an example ends when no more of its subject than this is found again
SETTLED = 0.01  # the flow is found again once this much more of the subject fails to match
REFINE = 0

Box = tuple[slice, slice]


class Example:
    def __init__(self, hint: Hint) -> None:
        self._hint, self._area = hint, int(np.count_nonzero(hint.mask))
        self.is_vetted = hint.is_vetted
        self._box = rows, columns = _box_round(hint.mask, 0, 0, hint.mask.shape)
        # From a pixel of the box to its place in the hint's whole picture.
        self._shift = np.full((*hint.odds[self._box].shape, 2), (columns.start, rows.start), np.float32)
        self._found = float(self._area > 0)  # the share of its subject that was found after the last flow
        self._is_still = True

    def say(self, image: Image) -> Array | None:
        """float32 log-odds per working pixel, or None once the example is spent."""
        self.is_carried = image is not self._hint.shot.image
        if not self.is_carried:
            return self._hint.odds
        if self._found < SPENT or min(image.shape[:2]) < SMALLEST_PX:
            return None
        now, (rows, columns) = image[self._box], self._box
        expected = _at(self._hint.shot.image, self._shift)
        odds, subject, found = self._read(now, expected) if self._is_still else (None, None, -1.0)
        said = np.zeros(image.shape[:2], np.float32)
        if found < self._found - SETTLED:
            step = _flow(now, expected)
            self._shift = step + _at(self._shift, step)
            self._is_still = (
                found < 0 and np.abs(step[::8, ::8]).mean() < 0.2 or found > self._found - 3 * SETTLED
            )
            odds, subject, self._found = self._read(now, _at(self._hint.shot.image, self._shift))
            if self._found:
                self._move_to(_box_round(subject, rows.start, columns.start, image.shape))
        said[rows, columns] = odds
        return said

    def _read(self, now: Image, expected: Image) -> tuple[Array, Array, float]:
        gap = cv2.blur(cv2.transform(cv2.absdiff(now, expected), np.full((1, 3), 4 / 3)), (MATCH_PX,) * 2)
        say = (CARRIED / (1 + (np.arange(256) / (4 * MATCH_LEVELS)) ** 4)).astype(np.float32)
        odds = _at(self._hint.odds, self._shift)
        subject = ((odds > 0) & (gap < 4 * MATCH_LEVELS)).view(np.uint8)
        return odds * cv2.LUT(gap, say), subject, np.count_nonzero(subject) / self._area

    def _move_to(self, box: Box) -> None:
        (top, bottom), (left, right) = (
            (old.start - new.start, new.stop - old.stop) for new, old in zip(box, self._box, strict=True)
        )
        wider = cv2.copyMakeBorder(
            self._shift, *(max(one, 0) for one in (top, bottom, left, right)), cv2.BORDER_REPLICATE
        )
        height, width = (side.stop - side.start for side in box)
        self._shift = cv2.subtract(wider[max(-top, 0) :, max(-left, 0) :][:height, :width], (left, top, 0, 0))
        self._box = box


def _box_round(mask: Array, top: int, left: int, shape: tuple[int, ...]) -> Box:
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
    finder.setFinestScale(max(round(math.log(now[..., 0].size / FLOW_PIXELS, 4)), 0))
    finder.setVariationalRefinementIterations(REFINE)
    return np.asarray(finder.calc(*(cv2.cvtColor(one, cv2.COLOR_BGR2GRAY) for one in (now, before)), None))
