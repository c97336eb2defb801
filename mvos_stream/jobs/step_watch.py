"""Notices, while a take is segmented, the cameras that are clearly out of step with the others."""

from collections import Counter
from collections.abc import Mapping
from typing import TYPE_CHECKING

import cv2
import numpy as np

from mvos_stream.calibration.timing.activity import MIN_FRAMES, Activity, activities_of, motion_matches
from mvos_stream.calibration.timing.groups import Group, Pair, join, pairs_of
from mvos_stream.calibration.timing.matching import Match
from mvos_stream.core.arrays import Array, Mask
from mvos_stream.core.instant import Result

if TYPE_CHECKING:
    from mvos_stream.take import Take

SPELL_INSTANTS = 900  # judged together, then forgotten
ALLOWED_FRAMES, ALLOWED_SECONDS = 2.5, 0.04  # a camera is out of step past both
_PIXELS = 112 * 63
_MAX_FPS = 30  # of faster takes, instants are left out
_MIN_FPS = 12  # in slower takes, views that are in step may match too faintly to be told from chance
_MOVING_SHARE = 0.1  # of a mask's pixels, for the subject to be moving
_OWN_SHARE = 0.3  # of all that moves in the view, for noise and bystanders not to drown the subject
_BUSY_INSTANTS = 18  # of a moving subject, for a match to be expected
_TRACE_SCORE, _CLEAR_SCORE = 2.8, 4.5  # views in step reach these even if too unlike for a sure match
_REST_INSTANTS = 3 * SPELL_INSTANTS  # after a spell that has placed every camera
_BUSY_EVERY = 3  # instants

type Glance = tuple[dict[str, list[tuple[float, Array]]], list[str]]  # each view's rows, and the busy views


class StepWatch:
    """Give it results with their frames, in order, then call `finish`. It judges fixed cameras only."""

    def __init__(self, take: Take) -> None:
        stride = max(1, round(take.fps / _MAX_FPS))
        self._gap_ns = (stride - 0.5) * 1e9 / take.fps
        self._fps = take.fps
        self._allowed = max(ALLOWED_FRAMES / take.fps, ALLOWED_SECONDS)
        self._advice = "run mvos sync" if take.clips else "check its clock and its delay"
        self._activities: dict[str, Activity] = {}
        if len(take) >= 2 * MIN_FRAMES:
            pairs = pairs_of([camera for camera in take.rig.cameras if not camera.poses])
            rates = dict.fromkeys(take.rig.names, take.fps / stride)
            self._activities = activities_of(take.rig, pairs, rates, _PIXELS)
        self._looks, self._instants, self._resting, self._due_ns = 0, 0, 0, -np.inf
        self._busy = Counter[str]()  # instants of this spell at which the view's subject moved
        self._lags: dict[str, float] = {}  # as first found
        self._unmatched = Counter[str]()  # spells in which it matched nothing, less those in step

    def add(self, result: Result) -> None:
        if self._is_due(result) and not self._rests():
            self._count(self._look(result))

    def glance(self, result: Result) -> Glance | None:
        """In place of `add`, for a part of a take: what another watch needs of this instant."""
        if not self._is_due(result):
            return None
        busy = self._look(result)
        return {name: activity.drain() for name, activity in self._activities.items()}, busy

    def add_glance(self, glance: Glance | None) -> None:
        if glance and not self._rests():
            rows, busy = glance
            for name, activity in self._activities.items():
                activity.extend(rows[name])
            self._count(busy)

    def finish(self) -> list[str]:
        """A message for each camera that is clearly out of step."""
        self._judge_spell()
        messages = []
        for name in self._activities:
            if lag := self._lags.get(name):
                way = "early" if lag > 0 else "late"
                messages.append(
                    f"camera {name} is out of step: it shows things about {abs(lag):.2f} s "
                    f"({abs(lag) * self._fps:.0f} frames) too {way}; {self._advice}"
                )
            elif self._unmatched[name] > 0:
                messages.append(
                    f"camera {name} is out of step, by more than can be told here, or wrongly calibrated: "
                    f"its motion matches no other camera's at the same time; {self._advice}"
                )
        return messages

    def _is_due(self, result: Result) -> bool:
        if not self._activities or result.time_ns < self._due_ns:
            return False
        self._due_ns = result.time_ns + self._gap_ns
        return True

    def _rests(self) -> bool:
        """Through this instant."""
        resting, self._resting = self._resting, max(self._resting - 1, 0)
        return bool(resting)

    def _look(self, result: Result) -> list[str]:
        """Returns the views whose subject moves, at every few looks."""
        busy = []
        for name, activity in self._activities.items():
            if name in result.masks and name not in result.poses:
                small = cv2.resize(result.frames[name], activity.size, interpolation=cv2.INTER_NEAREST)
                # The instant's time, not the frame's: it is the frames of one instant that must agree.
                activity.add(result.time_ns / 1e9, cv2.cvtColor(small, cv2.COLOR_BGR2GRAY))
                if self._looks % _BUSY_EVERY == 0 and _subject_moves(activity, result.masks[name]):
                    busy.append(name)
        self._looks += 1
        return busy

    def _count(self, busy: list[str]) -> None:
        self._busy.update(busy * _BUSY_EVERY)
        self._instants += 1
        if self._instants == SPELL_INSTANTS:
            self._judge_spell()

    def _judge_spell(self) -> None:
        matches = dict(motion_matches(self._activities, lags_a_frame=1))
        if matches:
            offsets = join([{name: 0.0} for name in self._activities], matches, "motion").offsets
            self._lags = self._outliers(offsets) | self._lags
            in_step = {name for name in self._activities if self._is_in_step(name, matches)}
            busy = {name for name, count in self._busy.items() if count >= _BUSY_INSTANTS}
            expected = {name for pair in matches if busy.issuperset(pair) for name in pair}
            expected = expected if self._fps >= _MIN_FPS else set()
            self._unmatched.subtract(in_step)
            self._unmatched.update(expected - in_step - offsets.keys())
            if offsets.keys() == self._activities.keys():
                self._resting = _REST_INSTANTS
        for activity in self._activities.values():
            activity.clear()
        self._instants, self._busy = 0, Counter()

    def _outliers(self, offsets: Group) -> Group:
        """Their offsets from the camera that most others are in step with."""

        def far_from(zero: float) -> Group:
            return {name: at - zero for name, at in offsets.items() if abs(at - zero) > self._allowed}

        return min(map(far_from, offsets.values()), key=len, default={})

    def _is_in_step(self, name: str, matches: Mapping[Pair, Match]) -> bool:
        """Clearly so with one partner, or faintly with all."""
        own, near = (
            [match for pair, match in matches.items() if name in pair],
            np.linspace(-1, 1, 11) * self._allowed,
        )
        now = [float(match.score_at(near).max()) for match in own]
        fair = [score * (score >= 0.6 * match.peak().score) for score, match in zip(now, own, strict=True)]
        return bool(fair) and (max(fair) >= _CLEAR_SCORE or sum(fair) / len(fair) >= _TRACE_SCORE)


def _subject_moves(activity: Activity, mask: Mask) -> bool:
    subject = cv2.resize(mask, activity.size, interpolation=cv2.INTER_NEAREST).ravel()
    area, inside = np.count_nonzero(subject), np.count_nonzero(subject[activity.moving])
    return bool(inside > max(4, _MOVING_SHARE * int(area), _OWN_SHARE * len(activity.moving)))
