"""One camera's recent frames, as the matcher sees them. The clock comes in as `now`, in seconds."""

from collections import deque
from dataclasses import dataclass, field
from statistics import median_low

from mvos_stream.wire.frames import Moment, View

DEAD_S = 1.0  # a camera that has missed every instant for this long is not waited for
# How far from an instant a frame may be, in periods. A camera in step has no business a period away, whereas
# one that runs out of phase needs room for jitter, or an instant would fall between two of its frames.
REACH, REACH_OUT_OF_PHASE, OUT_OF_PHASE = 0.6, 0.8, 0.3
_LEANING = 0.08
_UNKNOWN_PERIOD_NS = 150_000_000  # generous, since a first frame is often slow to come
_TOGETHER_NS = 2_000_000  # stamps this close are of one moment at any frame rate


@dataclass(frozen=True, eq=False)
class Frame:
    view: View
    arrived_at: float
    index: int | None  # None if it is matched by time

    @property
    def time_ns(self) -> int:
        return self.view.time_ns


def lead(first: Frame | View, second: Frame | View | Moment) -> int:
    """Positive if the first comes after the second, negative if before."""
    if first.index is not None and second.index is not None:
        return first.index - second.index
    return first.time_ns - second.time_ns


@dataclass(eq=False)
class Feed:
    waiting: deque[Frame] = field(default_factory=deque)
    latest: Frame | None = None
    period_ns: int = _UNKNOWN_PERIOD_NS
    skew_ns: float = 0.0  # how long after their instants its recent frames were taken
    is_slow: bool = False  # it has frames for some instants only
    stale: bool = False  # its latest frame is older than the last instant
    rewound: bool = False  # by its own count or clock it is, since that went back
    miscounting_since: float | None = None
    absent_since: float | None = None
    _gaps_ns: deque[int] = field(default_factory=lambda: deque(maxlen=31))

    @property
    def has_rate(self) -> bool:
        return len(self._gaps_ns) >= 2

    @property
    def is_numbered(self) -> bool:
        return self.latest is not None and self.latest.index is not None

    @property
    def delay_s(self) -> float:
        return self.latest.view.delay_ns / 1e9 if self.latest else 0.0

    def is_alive(self, now: float) -> bool:
        return self.absent_since is None or now - self.absent_since < DEAD_S

    def time(self, view: View) -> None:
        """Learn the period from the frame that follows the latest. Dropped frames do not lengthen it."""
        if self.latest and lead(view, before := self.latest.view) > 0 and view.time_ns > before.time_ns:
            self._gaps_ns.append(
                (view.time_ns - before.time_ns) // (1 + max(view.dropped - before.dropped, 0))
            )
            self.period_ns = max(median_low(self._gaps_ns), 1)

    def reach_ns(self, tick_ns: int) -> float:
        """`tick_ns` is the time between instants: a slow camera's frame belongs to the nearest only."""
        period_ns = min(self.period_ns, tick_ns)
        is_out_of_phase = abs(self.skew_ns) > OUT_OF_PHASE * period_ns and not self.is_slow
        return period_ns * (REACH_OUT_OF_PHASE if is_out_of_phase else REACH)

    def side_of(self, frame: Frame, anchor: Frame, tick_ns: int) -> int:
        """-1, 0 or 1: whether this camera's frame comes before the anchor's instant, in it, or after it."""
        ahead = lead(frame, anchor)
        reach = self.reach_ns(tick_ns) if frame.index is None or anchor.index is None else 0
        return (ahead > (reach * 0.5 if self.lags else reach)) - (ahead < -reach)

    def nearest(self, anchor: Frame, tick_ns: int) -> Frame | None:
        """Near a tie it keeps to the earlier frame: once it has taken the later, it has none to spare."""
        aim_ns = anchor.time_ns - _LEANING * self.period_ns * (self.skew_ns < -OUT_OF_PHASE * self.period_ns)
        fitting = [frame for frame in self.waiting if self.side_of(frame, anchor, tick_ns) == 0]
        return min(fitting, key=lambda frame: abs(frame.time_ns - aim_ns), default=None)

    @property
    def lags(self) -> bool:
        """Whether its frames have long been nearer to the instants after theirs. One gap mends that."""
        return self.skew_ns > (0.5 + _LEANING) * self.period_ns

    def follow(self, skew_ns: int | None) -> None:
        """Note how far its frame was from an instant; None if it had none."""
        if skew_ns is None:
            self.skew_ns -= self.period_ns * self.lags
        else:  # a change of side is followed at once
            self.skew_ns += (skew_ns - self.skew_ns) / (1 if skew_ns * self.skew_ns < 0 else 8)

    def is_sure_of(self, frame: Frame, anchor: Frame) -> bool:
        """Whether no frame to come can be nearer, or show that this one is too far."""
        early_ns = anchor.time_ns - frame.time_ns
        if (frame.index is not None and anchor.index is not None) or abs(early_ns) <= _TOGETHER_NS:
            return True
        return self.has_rate and (frame is not self.latest or early_ns <= self.period_ns / 2)
