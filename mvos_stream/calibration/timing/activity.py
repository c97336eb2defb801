"""Where and when things move in fixed cameras, as a (time, epipolar plane) picture for each side of a pair.

The two pictures of a pair show the same streaks, moved in time by the lag between the cameras.
"""

from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Sequence

import cv2
import numpy as np

from mvos_stream.calibration.timing.groups import Pair
from mvos_stream.calibration.timing.matching import Match, blurred, correlate
from mvos_stream.calibration.timing.planes import PLANES, rays_of, shared_planes
from mvos_stream.core.arrays import Array
from mvos_stream.core.rig import Rig

MIN_FRAMES = 8
NOISE_LEVELS = 3  # a change counts from here, or from higher in a noisy camera
RAMP_LEVELS = 9  # and no more past this much further, so that contrast matters little
SLACK_PLANES = 4  # for the calibration's error: about 3% of the frame
_SPAN_SECONDS = 1 / 30  # between compared frames, so that all rates see a like change
_FINEST_SECONDS = 1 / 120


class Activity:
    """One camera's motion, by the planes that it shares with each partner."""

    def __init__(self, size: tuple[int, int], fps: float) -> None:
        self.size = size
        self.planes: dict[str, Array] = {}
        self.times: list[float] = []
        self.moving: Array = np.zeros(0, np.intp)  # the flat pixels that moved at the last of `times`
        self._rows: list[Array] = []
        span = max(1, round(fps * _SPAN_SECONDS))
        self._recent: deque[tuple[float, Array, float, Array | None]] = deque(maxlen=span)

    def add(self, seconds: float, grey: Array) -> None:
        """The next frame: uint8, of `size`."""
        level, change = cv2.mean(grey)[0] + 1, None
        if len(self._recent) == self._recent.maxlen:
            then, earlier, earlier_level, earlier_change = self._recent[0]
            change = _change(earlier, grey, level / earlier_level)
            if earlier_change is not None:
                # What moves differs from the frames on both sides. A key frame's jump is on one side only.
                self._count(then, cv2.min(change, earlier_change))
        self._recent.append((seconds, grey, level, change))

    def drain(self) -> list[tuple[float, Array]]:
        """Hand over the times and rows so far, for another's `extend`."""
        rows, self.times, self._rows = list(zip(self.times, self._rows, strict=True)), [], []
        return rows

    def extend(self, rows: Iterable[tuple[float, Array]]) -> None:
        for seconds, row in rows:
            self.times.append(seconds)
            self._rows.append(row)

    def clear(self) -> None:
        self.times, self._rows = [], []
        self._recent.clear()

    @property
    def period(self) -> float:
        return (self.times[-1] - self.times[0]) / (len(self.times) - 1)

    def moving_share(self) -> Array:
        """Of the frame, at each of `times`."""
        return np.array([row[0].sum() / (self.size[0] * self.size[1]) for row in self._rows])

    def picture(self, partner: str, step: float, period: float) -> Array:
        """The streaks, a row every `step` seconds, as blurred as in frames `period` seconds apart."""
        number = list(self.planes).index(partner)
        rows = np.sqrt([row[number, 1:-1] for row in self._rows])
        places = np.interp(np.arange(self.times[0], self.times[-1], step), self.times, np.arange(len(rows)))
        below = np.minimum(places.astype(int), len(rows) - 2)
        share = (places - below).astype(np.float32)[:, None]
        picture = rows[below] * (1 - share) + rows[below + 1] * share
        # What lasts says nothing of time, and what all planes do at once is light or the codec.
        picture -= blurred(picture, max(0.2, 3 * period) / step, 0)
        picture = blurred(picture, max(1 / 60, period / 2) / step, 1)
        picture -= blurred(picture, 0, 6)
        power = picture**2
        return np.asarray(picture / np.sqrt(blurred(power, 0.1 / step, 10) + power.mean() + 1e-3))

    def _count(self, seconds: float, change: Array) -> None:
        noise = max(NOISE_LEVELS, int(3 * cv2.mean(cv2.threshold(change, 8, 0, cv2.THRESH_TRUNC)[1])[0]))
        change = change.ravel()
        self.moving = moving = np.flatnonzero(change > noise)
        weights = np.minimum((change[moving] - noise) / RAMP_LEVELS, 1)
        counts = [np.bincount(planes[moving], weights, PLANES + 2) for planes in self.planes.values()]
        self.times.append(seconds)
        self._rows.append(np.array(counts, np.float32))


def activities_of(
    rig: Rig, pairs: Sequence[Pair], fps: Mapping[str, float], pixels: int
) -> dict[str, Activity]:
    """Empty ones for frames of about this many pixels, for the cameras that share planes with a partner."""
    cameras = {camera.name: camera for camera in rig.cameras if any(camera.name in pair for pair in pairs)}
    activities, rays = {}, {}
    for name, camera in cameras.items():
        width, height = camera.size
        scale = min(1, (pixels / (width * height)) ** 0.5)
        activities[name] = Activity((round(width * scale), round(height * scale)), fps[name])
        rays[name] = rays_of(camera, activities[name].size)
    for one, other in pairs:
        if planes := shared_planes(cameras[one], cameras[other], (rays[one], rays[other])):
            activities[one].planes[other], activities[other].planes[one] = planes
    return {name: activity for name, activity in activities.items() if activity.planes}


def motion_matches(activities: Mapping[str, Activity], lags_a_frame: int = 2) -> Iterator[tuple[Pair, Match]]:
    enough = {
        name: activity
        for name, activity in activities.items()
        if len(activity.times) >= MIN_FRAMES and activity.period > 0
    }
    for one, first in enough.items():
        for other in first.planes:
            if one < other and (second := enough.get(other)):
                period = max(first.period, second.period)
                step = max(period / lags_a_frame, _FINEST_SECONDS)
                pictures = first.picture(other, step, period), second.picture(one, step, period)
                scores, likeness = correlate(*pictures, (max(0.1, period) / step, 4), SLACK_PLANES)
                lags = (
                    first.times[0]
                    - second.times[0]
                    + step * np.arange(1 - len(pictures[1]), len(pictures[0]))
                )
                tolerance = max(0.05, 1.5 * period)
                yield (one, other), Match(lags, scores, likeness, tolerance, max(0.12, 2 * period))


def _change(earlier: Array, later: Array, gain: float) -> Array:
    """In grey levels, less what exposure and flicker explain: a gain, and what a wide area has in common."""
    difference = cv2.addWeighted(later, 1, earlier, -gain, 0, dtype=cv2.CV_16S)
    side = max(later.shape) // 24 * 2 + 3
    local = cv2.absdiff(difference, cv2.blur(difference, (side, side)))
    return cv2.min(cv2.convertScaleAbs(difference), cv2.convertScaleAbs(local))
