"""What passes between the operator's threads and the worker's."""

import threading
import time
from dataclasses import dataclass
from typing import NamedTuple

from mvos_stream.jobs.review.settings import Settings
from mvos_stream.jobs.review.timeline import END, Timeline

REST_S = 0.15  # on one frame, before the worker turns to it


class Interrupted(Exception):
    """The work is no longer wanted."""


class Change(NamedTuple):
    first_stroked: int = END
    is_everywhere: bool = False  # of the ignore masks or the volume

    def spares(self, stop: int) -> bool:
        """Whether an engine that has had the frames below `stop` is still right."""
        return not self.is_everywhere and stop <= self.first_stroked


@dataclass(frozen=True)
class Progress:
    doing: str  # "starting", "learning", "segmenting", "done" or "failed"
    share: float  # of that step, 0 to 1
    current_until: int | None  # the last frame number up to which all masks take in the last change
    is_exact: bool  # all masks are those that `mvos segment` gives with these settings
    error: str | None  # when it has failed; a later change tries again


class Orders:
    def __init__(self, settings: Settings, timeline: Timeline) -> None:
        self.lock = threading.Condition()
        self.settings, self._timeline = settings, timeline
        self.pending: Change | None = Change(is_everywhere=True)
        self.is_stopped = False
        self.focus, self._rests_at = timeline.indices[0], 0.0
        self.visit = 0  # counts the operator's moves
        self._doing, self._share = "starting", 0.0
        self._error: str | None = None

    def look_at(self, index: int) -> None:
        with self.lock:
            if index != self.focus:
                self.focus, self._rests_at = index, time.monotonic() + REST_S
                self.visit += 1
                self.lock.notify()

    def change(self, settings: Settings, stroked: int | None = None) -> None:
        """The strokes of one frame have changed, or else something that bears on all frames."""
        with self.lock:
            pending, self.settings, self._rests_at = self.pending or Change(), settings, 0.0
            if stroked is None:
                self.pending = pending._replace(is_everywhere=True)
                self._timeline.outdate(0, END)
            else:
                self.pending = pending._replace(first_stroked=min(stroked, pending.first_stroked))
                self._timeline.outdate(
                    self._timeline.around(stroked, settings.options.lookahead, 0)[0], stroked
                )
                self.focus = stroked
            if self._doing != "starting":
                self._doing, self._error = "segmenting", None
                self._share = self._timeline.current_count() / len(self._timeline.indices)
            self.lock.notify()

    def stop(self) -> None:
        with self.lock:
            self.is_stopped = True
            self.lock.notify()

    def progress(self) -> Progress:
        with self.lock:
            current = self._timeline.indices[: self._timeline.current_count()]
            until = current[-1] if current else None
            return Progress(self._doing, self._share, until, self._doing == "done", self._error)

    # The rest is the worker's side.

    @property
    def is_resting(self) -> bool:
        return time.monotonic() >= self._rests_at

    def accept(self) -> tuple[Settings, Change]:
        with self.lock:
            change, self.pending = self.pending or Change(), None
            self._timeline.admit()
            return self.settings, change

    def check(self) -> None:
        if self.pending is not None or self.is_stopped:
            raise Interrupted

    def check_for(self, stop: int) -> None:
        """As `check`, unless the frames below `stop` are worth finishing first."""
        if self.is_stopped or ((change := self.pending) and not change.spares(stop)):
            raise Interrupted

    def report(self, doing: str, share: float, error: str | None = None) -> None:
        with self.lock:
            if self.pending is None:
                self._doing, self._share, self._error = doing, share, error

    def wait_for_rest(self, besides: int | None) -> None:
        """Until the operator rests on a frame, on another visit than this one."""
        with self.lock:
            self.check()
            while self.visit == besides or not self.is_resting:
                self.lock.wait(None if self.visit == besides else self._rests_at - time.monotonic())
                self.check()
