"""How each camera's stream is doing, for the status and the log. The clock comes in as `now`, in seconds."""

import logging
import math
from collections import Counter, defaultdict, deque
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from statistics import fmean, median_low
from typing import Any

from mvos_stream.core.allowance import LOG_PERIOD_S, Allowance
from mvos_stream.core.faults import Fault
from mvos_stream.core.instant import Result
from mvos_stream.studio.node.health import Health
from mvos_stream.studio.node.roster import Roster
from mvos_stream.wire.clock import Offset
from mvos_stream.wire.feed import DEAD_S
from mvos_stream.wire.frames import Moment, View
from mvos_stream.wire.states import TROUBLES, State

RECENT = 60  # rates, skews and agreements are of so many frames

log = logging.getLogger(__name__)


class Rate:
    """Of recent events. It falls to 0 once they stop."""

    def __init__(self) -> None:
        self._times: deque[float] = deque(maxlen=RECENT)

    def add(self, now: float) -> None:
        if len(self._times) > 2 and self.has_stopped(now):  # an outage does not count against what follows
            self._times.clear()
        self._times.append(now)

    @property
    def period_s(self) -> float:
        return (self._times[-1] - self._times[0]) / (len(self._times) - 1) if len(self._times) > 1 else 0.0

    def has_stopped(self, now: float) -> bool:
        return not self._times or now - self._times[-1] > max(DEAD_S, 3 * self.period_s)

    def per_second(self, now: float) -> float:
        return 0.0 if self.has_stopped(now) or not self.period_s else round(1 / self.period_s, 2)


@dataclass
class _Camera:
    frames: int = 0
    dropped: int = 0  # by its publishers
    missing: int = 0  # instants that went without it
    rate: Rate = field(default_factory=Rate)
    skews_ns: deque[int] = field(default_factory=lambda: deque(maxlen=RECENT))
    agreements: deque[float] = field(default_factory=lambda: deque(maxlen=RECENT))
    unused_since: float | None = None  # the arrival of its first frame since one went into an instant
    unused: int = 0
    # Of its newest frame:
    taken_at: float | None = None
    index: int | None = None
    size: tuple[int, int] | None = None
    delay_ns: int = 0
    offset: Offset | None = None
    own_dropped: int = 0
    # For the log:
    said: State = State.LIVE
    log: Allowance = field(default_factory=lambda: Allowance(2, 2 * LOG_PERIOD_S))


class Vitals:
    def __init__(self, roster: Roster) -> None:
        self.unmatched: Counter[str] = Counter()
        self._roster, self._health = roster, Health()
        self._cameras: defaultdict[str, _Camera] = defaultdict(_Camera)
        self._running_since = math.inf

    def add_frame(self, view: View, now: float, now_ns: int | None) -> None:
        """`now_ns` is on the clock of the view's times, or None if those are not live."""
        camera = self._cameras[view.camera]
        camera.frames += 1
        camera.dropped += max(view.dropped - camera.own_dropped, 0)
        camera.rate.add(now)
        camera.unused += 1
        camera.unused_since = now if camera.unused_since is None else camera.unused_since
        camera.taken_at = now if now_ns is None else now - (now_ns - view.capture_ns) / 1e9
        camera.index, camera.size, camera.delay_ns = view.index, view.pixels.size, view.delay_ns
        camera.offset, camera.own_dropped = view.offset, view.dropped

    def add_moment(self, moment: Moment) -> None:
        present = {view.camera: view for view in moment.views}
        for name in self._roster.names:
            camera = self._cameras[name]
            if view := present.get(name):
                camera.skews_ns.append(view.capture_ns - moment.time_ns)
                camera.unused_since, camera.unused = None, 0
            else:
                camera.missing += 1

    def add_result(self, result: Result, now: float) -> None:
        self._health.add(result, now)
        for name, confidence in result.confidence.items():
            self._cameras[name].agreements.append(float(confidence))

    def tick(self, now: float, held: Collection[str], is_live: bool) -> None:
        """Log the cameras that have dropped out of a live run, or come back."""
        self._health.tick(now)
        self._running_since = min(self._running_since, now) if is_live else math.inf
        for name in self._roster.names if now - self._running_since > 2 * DEAD_S else ():
            camera, state = self._cameras[name], self._state(name, now, held)
            if state not in (camera.said, State.FROZEN) and camera.log.spend(now):  # Health speaks of that
                camera.said = state
                if state is State.LIVE:
                    log.info("camera %s is live again", name)
                else:
                    log.warning("camera %s is %s: %s", name, state, TROUBLES[state])

    def report(self, now: float, held: Collection[str], stepped_ns: int) -> dict[str, dict[str, Any]]:
        return {name: self._report(name, now, held, stepped_ns) for name in self._roster.names}

    def _report(self, name: str, now: float, held: Collection[str], stepped_ns: int) -> dict[str, Any]:
        camera = self._cameras[name]
        offset = camera.offset
        return {
            "state": self._state(name, now, held),
            "faults": list(self._health.faults.get(name, ())),
            "frames": camera.frames,
            "dropped": camera.dropped,
            "unmatched": self.unmatched[name],
            "missing": camera.missing,
            "rate": camera.rate.per_second(now),
            "age_ms": None if camera.taken_at is None else round(1000 * (now - camera.taken_at), 1),
            "skew_ms": _ms(median_low(camera.skews_ns)) if camera.skews_ns else None,
            "agreement": _mean(camera.agreements),
            "index": camera.index,
            "size": camera.size,
            "delay_ms": _ms(camera.delay_ns),
            "clock_offset_ms": offset and _ms(-offset.ns - stepped_ns),
            "clock_error_ms": offset and _ms(offset.error_ns),
            "clock_drift_ppm": offset and round(-1e6 * offset.drift, 1) + 0.0,
        }

    def _state(self, name: str, now: float, held: Collection[str]) -> State:
        camera = self._cameras[name]
        if name not in held:
            return State.ABSENT
        if camera.rate.has_stopped(now):
            return State.SILENT
        unused_s = 0.0 if camera.unused_since is None or camera.unused < 3 else now - camera.unused_since
        if unused_s > DEAD_S and all(unused_s > DEAD_S + c.delay_ns / 1e9 for c in self._cameras.values()):
            return State.LATE
        return State.FROZEN if Fault.FROZEN in self._health.faults.get(name, ()) else State.LIVE


def _ms(ns: int) -> float:
    return round(ns / 1e6, 2)


def _mean(values: Iterable[float]) -> float | None:
    return round(fmean(listed), 3) if (listed := list(values)) else None
