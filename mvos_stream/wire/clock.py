"""Clocks: one that never steps, and what round trips tell of another host's."""

import time
from collections import deque
from dataclasses import dataclass

import numpy as np

KEPT_PROBES = 300
SURE_NS, SURE_PROBES = 2_000_000, 16  # an estimate serves once it is so exact, or rests on so many
MAX_DRIFT = 0.01
_SLACK_NS = 5_000_000  # a probe that misses the estimate by more shows that a clock has jumped
_USUAL_DRIFT = 1e-3  # so large a drift is believed once it gains as much in fit as the jitter could
_READING_NS = 200_000
_SMALLEST_STEP_NS = max(1_000_000, round(2e9 * time.get_clock_info("time").resolution))


class SteadyClock:
    """It starts at Unix time, and ignores whatever is done to the system's clock afterwards."""

    def __init__(self) -> None:
        self._zero_ns = self._stepped_ns = 0
        while (zero_ns := self._gap_ns()) is None:
            pass
        self._zero_ns = zero_ns

    def now_ns(self) -> int:
        return time.perf_counter_ns() + self._zero_ns

    def stepped_ns(self) -> int:
        """Unix time less this clock: exactly 0 until the system's clock is set."""
        gap_ns = self._gap_ns()
        if gap_ns is not None and abs(gap_ns - self._stepped_ns) > _SMALLEST_STEP_NS:
            self._stepped_ns = gap_ns
        return self._stepped_ns

    def _gap_ns(self) -> int | None:
        """None if the thread was held up between its readings."""
        before, unix, after = self.now_ns(), time.time_ns(), self.now_ns()
        return unix - (before + after) // 2 if after - before < _READING_NS else None


@dataclass(frozen=True)
class Offset:
    """The other clock less ours."""

    ns: int
    error_ns: int  # the most that it can be off
    drift: float = 0.0  # how fast it grows, in seconds a second
    at_ns: int = 0  # when it held, on our clock

    def at(self, now_ns: int) -> int:
        return self.ns + round(self.drift * (now_ns - self.at_ns))


class OffsetFit:
    """A round trip bounds the offset from both sides. The estimate is the line that clears all bounds best.

    So the quickest way out and the quickest way back need not belong to one probe, which under jitter
    is far closer than the quickest round trip.
    """

    def __init__(self) -> None:
        self._probes: deque[tuple[int, int, int]] = deque(maxlen=KEPT_PROBES)
        self._offset: Offset | None = None

    def __len__(self) -> int:
        return len(self._probes)

    def add(self, sent_ns: int, theirs_ns: int, back_ns: int) -> Offset | None:
        """The estimate, or None while it is too rough to match frames by."""
        low, high = theirs_ns - back_ns, theirs_ns - sent_ns
        if known := self._offset:
            slack_ns = _SLACK_NS + known.error_ns
            if not low - slack_ns <= known.at(back_ns) <= high + slack_ns:
                self._probes.clear()
        self._probes.append((back_ns, low, high))
        self._offset = self._fit()
        return self._offset if self._offset.error_ns <= SURE_NS or len(self._probes) >= SURE_PROBES else None

    def _fit(self) -> Offset:
        now_ns, base_ns, _ = self._probes[-1]
        ages, lows, highs = (np.array(self._probes) - (now_ns, base_ns, base_ns)).T.astype(float)
        least_ns, most_ns = base_ns + round(lows.max()), base_ns + round(highs.min())
        if least_ns <= 0 <= most_ns:  # it may be one clock, whose stamps should come back untouched
            return Offset(0, max(-least_ns, most_ns))
        centre, reach = 0.0, MAX_DRIFT
        noise_ns = (highs - lows).std() / len(ages) ** 0.5
        for _ in range(6):  # the clearance is concave in the drift, so the grid may close in on its best
            drifts = centre + np.linspace(-reach, reach, 11)
            tilt = np.outer(drifts, ages)
            low, high = (lows - tilt).max(1), (highs - tilt).min(1)
            best = int(np.argmax(high - low - noise_ns * np.abs(drifts) / _USUAL_DRIFT))
            centre, reach = float(drifts[best]), reach / 5
        middle, half = (high[best] + low[best]) / 2, abs(high[best] - low[best]) / 2
        return Offset(base_ns + round(middle), round(half), centre, now_ns)
