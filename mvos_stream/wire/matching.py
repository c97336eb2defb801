"""Which live frames belong to one instant: by frame number where given, else by capture time.

Order of arrival counts for nothing. The clock comes in as `now`, in seconds.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from statistics import median_high

from mvos_stream.wire.defaults import DEADLINE_S
from mvos_stream.wire.feed import DEAD_S, Feed, Frame, lead
from mvos_stream.wire.frames import Moment, View

MAX_WAITING = 512  # frames of one camera; the deadline and the longest delay keep it far lower
SLOW = 1.34  # a camera whose period is so much longer than most does not set the pace: 24 fps among 30 does
MISCOUNT_S = 2.0  # a number that is this far from the others' is not of their count
_PROVEN_S = 0.5  # for so long, or the others may just be about to follow


class Matcher:
    """Matches the frames of one run. Each frame is used once, and indices rise."""

    def __init__(
        self,
        cameras: Iterable[str],
        fps: float | None = None,
        deadline_s: float = DEADLINE_S,
        unmatched: Counter[str] | None = None,
    ) -> None:
        """Cameras beyond those named may join at any time."""
        self.unmatched = Counter() if unmatched is None else unmatched  # too late, or fitting no instant
        self._feeds = defaultdict(Feed, {name: Feed() for name in cameras})
        self._period_ns = 1e9 / fps if fps else None
        self._deadline_s = deadline_s
        self._last: Moment | None = None
        self._last_anchor: Feed | None = None
        self._pacer: Feed | None = None  # the camera whose frames set the instants, when none is numbered
        self._last_was_counted = False
        self._stale_since: float | None = None

    def add(self, view: View, now: float) -> None:
        feed, last = self._feeds[view.camera], self._last
        went_back = feed.latest is not None and lead(view, feed.latest.view) < 0
        feed.rewound = last is not None and lead(view, last) <= 0 and (feed.rewound or went_back)
        feed.time(view)
        frame = Frame(view, now, None if self._miscounts(feed, view, now) else view.index)
        feed.latest, feed.absent_since = frame, None
        feed.stale = last is not None and lead(frame, last) <= 0
        while feed.waiting and lead(frame, feed.waiting[-1]) <= 0:
            feed.waiting.pop()
            self.unmatched[view.camera] += 1
        if feed.stale:
            self.unmatched[view.camera] += 1
            self._stale_since = now if self._stale_since is None else self._stale_since
            return
        feed.waiting.append(frame)
        if len(feed.waiting) > MAX_WAITING or self._is_far_ahead(feed.waiting[0], now):
            feed.waiting.popleft()
            self.unmatched[view.camera] += 1

    def leave(self, camera: str) -> None:
        """Its publisher has gone, so it is not waited for."""
        self._feeds[camera].absent_since = -math.inf

    def restart(self, now: float) -> list[View]:
        """Call after `add`. If the source has started anew, the first frames of its new run; else none."""
        if self._stale_since is None:
            return []
        heard = [feed for feed in self._feeds.values() if feed.latest and feed.is_alive(now)]
        stale = [feed.latest for feed in heard if feed.latest and feed.stale]
        most_went_back = 2 * sum(feed.rewound and feed.stale for feed in heard) > len(heard)
        only_stale_frames_come = now - self._stale_since > DEAD_S
        numbers_undercut_our_count = self._last_was_counted and any(each.index is not None for each in stale)
        if most_went_back or only_stale_frames_come or numbers_undercut_our_count:
            return [frame.view for frame in stale]
        return []

    def due(self, now: float) -> Iterator[Moment]:
        """The instants that are complete or past their deadline, oldest first."""
        while anchor := self._anchor():
            tick_ns, waited_s = self._feeds[anchor.view.camera].period_ns, now - anchor.arrived_at
            chosen, awaited = {}, []
            for feed in self._feeds.values():
                if frame := feed.nearest(anchor, tick_ns):
                    chosen[feed] = frame
                if (
                    feed.is_sure_of(frame, anchor)
                    if frame
                    else not self._may_come(feed, anchor, tick_ns, now)
                ):
                    continue
                if waited_s < self._patience_s(feed, anchor, tick_ns):
                    return
                awaited += [] if frame else [feed]
            for feed in awaited:
                feed.absent_since = now if feed.absent_since is None else feed.absent_since
            if sum(feed.latest is not None for feed in awaited) > len(chosen):
                # A few cameras that run ahead must not make all the others late.
                self._feeds[anchor.view.camera].waiting.remove(anchor)
                self.unmatched[anchor.view.camera] += 1
            else:
                yield self._emit(anchor, chosen)

    def _miscounts(self, feed: Feed, view: View, now: float) -> bool:
        """Whether a camera has lost the others' count, as by a restart, and is to be matched by time."""
        is_off = False
        if view.index is not None and view.offset is not None:
            is_off = feed.rewound or (
                self._last is not None
                and not self._last_was_counted
                and abs(view.index - self._last.index) * feed.period_ns
                > abs(view.time_ns - self._last.time_ns) + MISCOUNT_S * 1e9
            )
        if not is_off:
            feed.miscounting_since = None
        elif feed.miscounting_since is None:
            feed.miscounting_since = now
        return feed.miscounting_since is not None and now - feed.miscounting_since > _PROVEN_S

    def _anchor(self) -> Frame | None:
        """The waiting frame that sets the next instant."""
        heads = [feed.waiting[0] for feed in self._feeds.values() if feed.waiting]
        if numbered := [head for head in heads if head.index is not None]:
            return min(numbered, key=lambda head: head.index or 0)
        # One camera sets the pace whenever it can. If the earliest frame led, cameras at spread phases
        # would never all fall within half a period of it.
        firsts = {feed: frame for feed in self._feeds.values() if (frame := self._first_after_last(feed))}
        earliest_ns = min((frame.time_ns for frame in firsts.values()), default=0)
        for feed in sorted(firsts, key=lambda feed: feed is not self._pacer):
            if firsts[feed].time_ns - earliest_ns <= 0.8 * feed.period_ns:
                return firsts[feed]
        return None

    def _first_after_last(self, feed: Feed) -> Frame | None:
        """Its first frame that is not a leftover, as a fast camera has between two instants."""
        from_ns = -math.inf
        if self._last and self._pacer and feed is not self._last_anchor:
            from_ns = self._last.time_ns + self._pacer.period_ns * (0.5 if feed is self._pacer else 0.7)
        return next((frame for frame in feed.waiting if frame.time_ns >= from_ns), None)

    def _may_come(self, feed: Feed, anchor: Frame, tick_ns: int, now: float) -> bool:
        if not feed.is_alive(now) or (feed.rewound and feed.stale):
            return False
        if feed.latest is None:
            return True
        if feed.is_slow and not feed.is_numbered:
            return feed.latest.time_ns + 0.8 * feed.period_ns < anchor.time_ns + feed.reach_ns(tick_ns)
        return feed.side_of(feed.latest, anchor, tick_ns) <= 0

    def _patience_s(self, feed: Feed, anchor: Frame, tick_ns: int) -> float:
        numbered = anchor.index is not None and (feed.latest is None or feed.is_numbered)
        return self._deadline_s + feed.delay_s + (0 if numbered else feed.reach_ns(tick_ns) / 1e9)

    def _is_far_ahead(self, frame: Frame, now: float) -> bool:
        """Whether it has waited for the others so long that its stamp or number must be wrong."""
        overdue_s = now - frame.arrived_at - self._deadline_s - DEAD_S
        return overdue_s > 0 and all(overdue_s > feed.delay_s for feed in self._feeds.values())

    def _emit(self, anchor: Frame, chosen: dict[Feed, Frame]) -> Moment:
        index = self._count(anchor) if anchor.index is None else anchor.index
        self._last = Moment(index, anchor.time_ns, ())  # without the views, whose pixels it would keep alive
        self._last_anchor = self._feeds[anchor.view.camera]
        self._last_was_counted, self._stale_since = anchor.index is None, None
        for name, feed in self._feeds.items():
            used = chosen.get(feed)
            feed.follow(used.time_ns - anchor.time_ns if used else None)
            while feed.waiting and (
                lead(feed.waiting[0], self._last) <= 0 or (used and lead(feed.waiting[0], used) <= 0)
            ):
                self.unmatched[name] += feed.waiting.popleft() is not used
        self._choose_pacer()
        arrived_at = min(frame.arrived_at for frame in chosen.values())
        return Moment(index, anchor.time_ns, [frame.view for frame in chosen.values()], arrived_at)

    def _choose_pacer(self) -> None:
        """The slowest camera of ordinary rate: only then has every other a fresh frame for each instant."""
        able = [f for f in self._feeds.values() if f.has_rate and not f.stale and f.absent_since is None]
        usual_ns = median_high([feed.period_ns for feed in able] or [0])
        for feed in self._feeds.values():
            feed.is_slow = feed in able and feed.period_ns > SLOW * usual_ns
        able = [feed for feed in able if not feed.is_slow]
        slowest_ns = max((feed.period_ns for feed in able), default=0)
        if self._pacer not in able or self._pacer.period_ns < 0.9 * slowest_ns:
            self._pacer = next((feed for feed in able if feed.period_ns >= 0.95 * slowest_ns), None)

    def _count(self, anchor: Frame) -> int:
        if self._last is None:
            return 0
        period_ns = self._period_ns or (self._pacer or self._feeds[anchor.view.camera]).period_ns
        return self._last.index + max(1, round((anchor.time_ns - self._last.time_ns) / period_ns))
