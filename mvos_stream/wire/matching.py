"""Which live frames belong to one instant: by frame number where given, else by capture time.

Order of arrival counts for nothing. The clock comes in as `now`, in seconds.
"""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from statistics import median_low

from mvos_stream.core.rig import Rig
from mvos_stream.wire.defaults import DEADLINE_S
from mvos_stream.wire.frames import Moment, View

DEAD_S = 1.0  # a camera that has missed every instant for this long is not waited for
TOLERANCE = 0.6  # of a camera's period: just over half, so that jitter leaves no instant between two frames
_UNKNOWN_PERIOD_NS = 150_000_000  # generous, since a first frame is often slow to come
_MAX_WAITING = 64


@dataclass
class _Feed:
    """One camera's recent frames."""

    waiting: deque[tuple[View, float]] = field(default_factory=deque)  # each with its time of arrival
    gaps_ns: deque[int] = field(default_factory=lambda: deque(maxlen=9))
    latest: View | None = None
    stale: bool = False  # its latest frame is older than the last instant
    rewound: bool = False  # and that is because its count or its clock went back
    absent_since: float | None = None

    @property
    def period_ns(self) -> int:
        return median_low(self.gaps_ns) if self.gaps_ns else _UNKNOWN_PERIOD_NS

    def is_alive(self, now: float) -> bool:
        return self.absent_since is None or now - self.absent_since < DEAD_S

    def side_of(self, view: View, anchor: View) -> int:
        """-1, 0 or 1: whether this camera's view comes before the anchor's instant, in it, or after it."""
        if view.index is not None and anchor.index is not None:
            ahead, tolerance = view.index - anchor.index, 0.0
        else:
            ahead, tolerance = view.time_ns - anchor.time_ns, TOLERANCE * self.period_ns
        return (ahead > tolerance) - (ahead < -tolerance)


def _lead(view: View, other: View | Moment) -> int:
    """Positive if the view comes after the other, negative if before."""
    if view.index is not None and other.index is not None:
        return view.index - other.index
    return view.time_ns - other.time_ns


class Matcher:
    """Matches the frames of one run. Each frame is used once, and indices rise."""

    def __init__(self, rig: Rig, deadline_s: float = DEADLINE_S) -> None:
        self.unmatched = 0  # frames that came too late, or fitted no instant
        self._feeds = {name: _Feed() for name in rig.names}
        self._period_ns = 1e9 / rig.fps if rig.fps else None
        self._deadline_s = deadline_s
        self._last: Moment | None = None
        self._last_was_counted = False
        self._stale_since: float | None = None

    def add(self, view: View, now: float) -> None:
        feed = self._feeds[view.camera]
        lead = 1 if feed.latest is None else _lead(view, feed.latest)
        if feed.latest is not None and lead > 0 and view.time_ns > feed.latest.time_ns:
            feed.gaps_ns.append(view.time_ns - feed.latest.time_ns)
        feed.latest, feed.absent_since = view, None
        feed.stale = self._last is not None and _lead(view, self._last) <= 0
        feed.rewound = feed.stale and (feed.rewound or lead < 0)
        while feed.waiting and _lead(view, feed.waiting[-1][0]) <= 0:
            feed.waiting.pop()
            self.unmatched += 1
        if feed.stale:
            self.unmatched += 1
            self._stale_since = now if self._stale_since is None else self._stale_since
            return
        feed.waiting.append((view, now))
        if len(feed.waiting) > _MAX_WAITING:
            feed.waiting.popleft()
            self.unmatched += 1

    def restart(self, now: float) -> list[View]:
        """Call after `add`. If the source has started anew, the first frames of its new run; else none."""
        heard = [feed for feed in self._feeds.values() if feed.latest and feed.is_alive(now)]
        stale = [feed.latest for feed in heard if feed.latest and feed.stale]
        most_went_back = 2 * sum(feed.rewound for feed in heard) > len(heard)
        only_stale_frames_come = self._stale_since is not None and now - self._stale_since > DEAD_S
        numbers_undercut_our_count = self._last_was_counted and any(view.index is not None for view in stale)
        return stale if most_went_back or only_stale_frames_come or numbers_undercut_our_count else []

    def due(self, now: float) -> Iterator[Moment]:
        """The instants that are complete or past their deadline, oldest first."""
        while oldest := self._anchor():
            anchor, arrived = oldest
            views = self._nearest(anchor)
            absent = [feed for name, feed in self._feeds.items() if name not in views]
            awaited = [feed for feed in absent if self._may_yet_come(feed, anchor, now)]
            if any(now - arrived < self._patience_s(feed, anchor) for feed in awaited):
                return
            for feed in awaited:
                feed.absent_since = now if feed.absent_since is None else feed.absent_since
            if sum(feed.latest is not None for feed in awaited) > len(views):
                # A few cameras that run ahead must not make all the others late.
                self._feeds[anchor.camera].waiting.popleft()
                self.unmatched += 1
            else:
                yield self._emit(anchor, views)

    def _anchor(self) -> tuple[View, float] | None:
        """The waiting frame that sets the next instant."""
        heads = [feed.waiting[0] for feed in self._feeds.values() if feed.waiting]
        if numbered := [head for head in heads if head[0].index is not None]:
            return min(numbered, key=lambda head: head[0].index or 0)
        # The same camera leads whenever it can. If the earliest frame led, cameras at spread phases
        # would never all fall within half a period of it.
        earliest_ns = min((view.time_ns for view, _ in heads), default=0)
        for view, arrived in heads:
            if view.time_ns - earliest_ns <= self._feeds[view.camera].period_ns:
                return view, arrived
        return None

    def _nearest(self, anchor: View) -> dict[str, View]:
        views = {}
        for name, feed in self._feeds.items():
            if fitting := [view for view, _ in feed.waiting if feed.side_of(view, anchor) == 0]:
                views[name] = min(fitting, key=lambda view: abs(view.time_ns - anchor.time_ns))
        return views

    def _may_yet_come(self, feed: _Feed, anchor: View, now: float) -> bool:
        has_passed = feed.latest is not None and feed.side_of(feed.latest, anchor) > 0
        return feed.is_alive(now) and not feed.rewound and not has_passed

    def _patience_s(self, feed: _Feed, anchor: View) -> float:
        numbered = anchor.index is not None and (feed.latest is None or feed.latest.index is not None)
        return self._deadline_s + (0 if numbered else TOLERANCE * feed.period_ns / 1e9)

    def _emit(self, anchor: View, views: dict[str, View]) -> Moment:
        index = self._count(anchor) if anchor.index is None else anchor.index
        self._last = Moment(index, anchor.time_ns, ())  # without the views, whose pixels it would keep alive
        self._last_was_counted, self._stale_since = anchor.index is None, None
        arrived_at = min(
            at for name, used in views.items() for view, at in self._feeds[name].waiting if view is used
        )
        for name, feed in self._feeds.items():
            used = views.get(name)
            while feed.waiting and (
                _lead(feed.waiting[0][0], self._last) <= 0 or (used and _lead(feed.waiting[0][0], used) <= 0)
            ):
                self.unmatched += feed.waiting.popleft()[0] is not used
        return Moment(index, anchor.time_ns, list(views.values()), arrived_at)

    def _count(self, anchor: View) -> int:
        if self._last is None:
            return 0
        period_ns = self._period_ns or self._feeds[anchor.camera].period_ns
        return self._last.index + max(1, round((anchor.time_ns - self._last.time_ns) / period_ns))
