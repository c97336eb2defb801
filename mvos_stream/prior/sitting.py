"""One view before the model: the crop that it has looked at, and the masks that it has drawn."""

from typing import NamedTuple

import cv2
import numpy as np

from mvos_stream.core.arrays import Array, Image, Mask
from mvos_stream.engine.hints.hint import SURE
from mvos_stream.engine.patch import around
from mvos_stream.engine.sheet import Shot
from mvos_stream.prior.model import Model, Prompt

MARGIN = 0.15  # of a crop round what it is to show, against that one's longer side
PROMPTS = ((0.0, 0), (0.06, 3), (None, 3))  # as for `Sitting.draw`
DEEP = 0.35  # how deep in a mask a click lies at least, against its deepest pixel
GOOD = 0.8  # the quality from which a mask is believed
SHOWN = 0.98  # the share of a mask that a crop must hold, to serve for it too
CUT_OFF = 0.04  # a mask runs off a crop if it holds this share of a side that is not the frame's


class Candidate(NamedTuple):
    odds: Array  # float16 log-odds per working pixel
    mask: Mask  # of ones
    quality: float  # the IoU that the model expects of it
    runs_off: bool  # whether the crop has cut it short

    @property
    def area(self) -> int:
        return int(np.count_nonzero(self.mask))

    @property
    def is_good(self) -> bool:
        return self.quality > GOOD

    def joined(self, other: Candidate) -> Candidate:
        return self._replace(odds=np.maximum(self.odds, other.odds), mask=self.mask | other.mask)


class Sitting:
    def __init__(self, model: Model, shot: Shot, frame: Image, guess: Mask) -> None:
        self._model, self.shot, self._frame = model, shot, frame
        self.guess = guess  # where the subject is thought to be
        self.candidates = [
            Candidate(np.full(guess.shape, -SURE, np.float16), np.zeros_like(guess), 0.0, False)
        ]
        self.left_open = np.zeros_like(guess)  # what moves, and the model cannot make out
        self._crop = np.s_[0:0, 0:0]  # in the working image
        self._look: object = None

    def shows(self, mask: Mask) -> bool:
        return bool(np.count_nonzero(mask[self._crop]) >= SHOWN * np.count_nonzero(mask))

    def look_at(self, mask: Mask, margin: float = MARGIN) -> None:
        left, top, width, height = cv2.boundingRect(mask)
        room, step = int(margin * max(width, height)) + 2, self.shot.lens.raster.step
        rows, columns = around(top, height, room), around(left, width, room)
        rows, columns = (
            slice(*one.indices(side)[:2]) for one, side in zip((rows, columns), mask.shape, strict=True)
        )
        if (rows, columns) != self._crop:
            self._crop = rows, columns
            frame = self._frame[
                rows.start * step : rows.stop * step, columns.start * step : columns.stop * step
            ]
            self._look = self._model.look(frame)

    def readings(self, mask: Mask) -> list[Candidate]:
        """A tight box cuts off what the mask lacks, a loose one may take in the set, and clicks may slip."""
        return [one for room, clicks in PROMPTS for one in self.draw(mask, room, clicks)]

    def draw(self, mask: Mask, room: float | None, clicks: int) -> list[Candidate]:
        """From clicks in a mask, and unless `room` is None, its box widened by that share of its size."""
        part = np.ascontiguousarray(mask[self._crop])
        if not part.any():
            return []
        (left, top, width, height), size = cv2.boundingRect(part), np.array(part.shape[::-1])
        box = None
        if room is not None:
            corners = np.array([[left, top], [left + width, top + height]]) + room * max(
                width, height
            ) * np.array([[-1], [1]])
            box = np.clip(corners / size, 0, 1).ravel()
        drawn = self._model.draw(self._look, Prompt(box, (_clicks(part, clicks) + 0.5) / size))
        return [self._laid_out(odds, float(quality)) for odds, quality in zip(*drawn, strict=True)]

    def _laid_out(self, drawn: Array, quality: float) -> Candidate:
        (rows, columns), shape = self._crop, self.shot.lens.raster.shape
        odds = np.full(shape, -SURE, np.float16)
        size = columns.stop - columns.start, rows.stop - rows.start
        odds[self._crop] = part = np.clip(cv2.resize(drawn, size, interpolation=cv2.INTER_CUBIC), -SURE, SURE)
        sides = (part[0], part[-1], part[:, 0], part[:, -1])
        is_cut = (rows.start > 0, rows.stop < shape[0], columns.start > 0, columns.stop < shape[1])
        runs_off = any(cut and np.mean(side > 0) > CUT_OFF for side, cut in zip(sides, is_cut, strict=True))
        return Candidate(odds, (odds > 0).view(np.uint8), quality, runs_off)


def share_in(mask: Mask, other: Mask) -> float:
    """Of a mask's pixels; 0 if it has none."""
    return int(np.count_nonzero(mask & other)) / max(int(np.count_nonzero(mask)), 1)


def _clicks(mask: Mask, count: int) -> Array:
    """(count, 2): the x and y of pixels that lie deep in a mask, and far apart."""
    depth = cv2.distanceTransform(np.pad(mask, 1), cv2.DIST_L2, 3)[1:-1, 1:-1]
    ys, xs = np.nonzero(depth >= DEEP * depth.max())
    say, apart, chosen = np.sqrt(depth[ys, xs]), np.full(len(ys), 1e6), []
    for _ in range(count):
        chosen.append(best := (say * apart).argmax())
        apart = np.minimum(apart, np.hypot(xs - xs[best], ys - ys[best]))
    return np.column_stack([xs, ys])[chosen]
