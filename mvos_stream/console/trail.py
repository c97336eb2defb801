"""A live subject moves while a stroke is drawn, so each point follows it from the picture it was put on."""

from collections import deque
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import cv2
import numpy as np

from mvos_stream.core.arrays import Array
from mvos_stream.wire.preview import Preview, Tile, shrunk

PICTURES = 120  # of the view under the pen: eight seconds or more
BEFORE_THE_PEN = 3  # instants of all views, since the page says only afterwards where the pen came down
FLOW_WIDTH = 384
SMALLEST_SIDE = 32  # the flow needs room for its patches


class _Picture(NamedTuple):
    frame: int
    grey: Array


class Trail:
    """The pictures that one page was shown."""

    def __init__(self) -> None:
        self._recent: deque[Preview] = deque(maxlen=BEFORE_THE_PEN)
        self._followed: tuple[int, str] | None = None  # run and camera
        self._pictures: deque[_Picture] = deque(maxlen=PICTURES)

    def add(self, preview: Preview, under_pen: str | None) -> None:
        self._recent.append(preview)
        if under_pen is not None:
            self._pictures = self._with_recent(preview.run, under_pen, self._recent)
            self._followed = preview.run, under_pen

    def carried(self, camera: str, points: Array, seen_on: Sequence[int], newest: Preview) -> Array:
        """Where points are in the newest picture. `seen_on` gives the frame that each was put on."""
        if camera not in newest.tiles:
            return points
        pictures = self._with_recent(newest.run, camera, [*self._recent.copy(), newest])
        height, width = pictures[-1].grey.shape
        scale, frames = width / newest.tiles[camera].size[0], np.array(seen_on)
        finder = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_FAST)
        finder.setFinestScale(1)  # or an arm would move with the wall behind it
        points = points.copy()
        for before, after in pairwise(pictures) if min(height, width) >= SMALLEST_SIDE else ():
            if (due := frames < after.frame).any() and before.frame >= min(frames.min(), pictures[-2].frame):
                flow = finder.calc(
                    cv2.resize(before.grey, (width, height)), cv2.resize(after.grey, (width, height)), None
                )  # type: ignore[call-overload]
                x, y = np.clip(points[due] * scale, 0, (width - 1, height - 1)).astype(int).T
                points[due] += flow[y, x] / scale
        return points

    def _with_recent(self, run: int, camera: str, previews: Sequence[Preview]) -> deque[_Picture]:
        """A copy, since the orders' thread reads while the page's adds."""
        pictures = self._pictures.copy() if self._followed == (run, camera) else deque(maxlen=PICTURES)
        for one in previews:
            if one.run == run and camera in one.tiles and (not pictures or one.index > pictures[-1].frame):
                pictures.append(_Picture(one.index, _grey(one.tiles[camera])))
        return pictures


def _grey(tile: Tile) -> Array:
    return cv2.cvtColor(shrunk(tile.pixels.decode(), FLOW_WIDTH), cv2.COLOR_BGR2GRAY)
