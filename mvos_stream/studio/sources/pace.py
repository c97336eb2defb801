"""When each instant of a live replay is due. The clock comes in as `now`, in seconds."""

import logging

_JUDGED_OVER_S = 1.0
_NOTABLE_SHARE = 0.1  # of that time, lost

log = logging.getLogger(__name__)


class Pace:
    """The take's own frame rate, put off whenever its frames cannot be had in time."""

    def __init__(self, fps: float, now: float, now_ns: int) -> None:
        self.period_s = 1 / fps
        self.lost_s = 0.0
        self._started_at, self._start_ns = now, now_ns
        self._judged_at, self._lost_before_s = now, 0.0
        self._warned = False

    def due_at(self, take_ns: int) -> float:
        return self._started_at + self.lost_s + take_ns / 1e9

    def is_stale(self, take_ns: int, now: float) -> bool:
        """Whether the instant after this one is due already."""
        return now >= self.due_at(take_ns) + self.period_s

    def stamp(self, take_ns: int, now: float) -> int:
        """The Unix time of an instant that goes out now.

        A stale one puts the rest of the take off. A video's frames cannot be skipped without decoding
        them, so a replay that decodes too slowly would never catch up.
        """
        if self.is_stale(take_ns, now):
            self.lost_s += now - self.due_at(take_ns)
        self._judge(now)
        return self._start_ns + round(self.lost_s * 1e9) + take_ns

    def _judge(self, now: float) -> None:
        if self._warned or now - self._judged_at < _JUDGED_OVER_S:
            return
        share = (self.lost_s - self._lost_before_s) / (now - self._judged_at)
        self._judged_at, self._lost_before_s = now, self.lost_s
        if share > _NOTABLE_SHARE:
            self._warned = True
            log.warning(
                "only about %.0f of the take's %.4g instants a second can be read and sent, so it plays "
                "in slow motion: send fewer --cameras, or replay from another machine",
                *(max(1 - share, 0) / self.period_s, 1 / self.period_s),
            )
