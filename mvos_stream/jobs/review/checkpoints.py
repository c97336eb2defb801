"""Copies of the engine along a take, from which a run goes on as if it had never stopped."""

from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass
from typing import Any

import numpy as np

from mvos_stream.core.instant import Instant, Result
from mvos_stream.jobs.review.settings import Settings
from mvos_stream.segmenter import Segmenter

BUDGET_BYTES = 400 << 20
LEAST_SPACING = 8  # frames
FOR_THE_OPERATOR = 2  # checkpoints for which a pass leaves room


def copied(segmenter: Segmenter) -> tuple[Segmenter, int]:
    """A copy, and the bytes of its own arrays. It shares the threads, and what never changes."""
    memo: dict[int, Any] = {id(part): part for part in segmenter.constants}
    twin = deepcopy(segmenter, memo)
    return twin, sum(part.nbytes for part in memo.values() if isinstance(part, np.ndarray))


@dataclass
class Run:
    """An engine that has had the frames below `next`."""

    segmenter: Segmenter
    settings: Settings
    next: int
    is_rough: bool = False  # it has skipped frames or had other settings, so it is good for previews only
    is_whole: bool = True  # False if a push was broken off

    def push(self, instant: Instant) -> list[Result]:
        self.is_whole = False
        results = self.segmenter.push(instant)
        self.next, self.is_whole = instant.index + 1, True
        return results

    def fork(self, settings: Settings) -> Run:
        segmenter, _ = copied(self.segmenter)
        segmenter.strokes = settings.strokes
        if settings.ignored is not self.settings.ignored:
            segmenter.set_ignore(settings.ignored)
        if settings.options.volume != self.settings.options.volume:
            segmenter.set_volume(settings.options.volume)
        return Run(segmenter, settings, self.next, self.is_rough)


class Checkpoints:
    """Within a budget of memory. The take's start and the last one up to the operator's frame always stay."""

    def __init__(self, frames: range, focus: Callable[[], int]) -> None:
        self._frames, self._focus = frames, focus
        self._runs: dict[int, Run] = {}
        self._bytes: dict[int, int] = {}

    def latest(self, index: int, *, may_be_rough: bool = False) -> Run:
        """Of those that have not had this frame. Fork it to go on."""
        usable = (at for at, run in self._runs.items() if at <= index and (may_be_rough or not run.is_rough))
        return self._runs[max(usable)]

    def is_due(self, run: Run) -> bool:
        room = BUDGET_BYTES / max(self._bytes.values()) - FOR_THE_OPERATOR
        spacing = len(self._frames) / max(room, 1)
        return run.next - self.latest(run.next).next >= max(spacing, LEAST_SPACING)

    def keep(self, run: Run) -> None:
        segmenter, self._bytes[run.next] = copied(run.segmenter)
        self._runs[run.next] = Run(segmenter, run.settings, run.next, run.is_rough)
        while sum(self._bytes.values()) > BUDGET_BYTES and (spare := self._least_missed()) is not None:
            self._remove(spare)

    def forget(self, after: int, until: int, *, only_rough: bool = False) -> None:
        for at, run in list(self._runs.items()):
            if after < at <= until and (run.is_rough or not only_rough):
                self._remove(at)

    def roughen(self) -> None:
        """All but the start, whose engine has had no frame."""
        for at, run in self._runs.items():
            run.is_rough = at > self._frames.start

    def close(self) -> None:
        for at in list(self._runs):
            self._runs[at].segmenter.close()
            self._remove(at)

    def _remove(self, at: int) -> None:
        del self._runs[at], self._bytes[at]

    def _least_missed(self) -> int | None:
        """A rough one, or else the one that leaves the shortest gap."""
        places = [*sorted(self._runs), self._frames.stop]
        needed = self.latest(self._focus(), may_be_rough=True).next
        gaps = [
            (not self._runs[at].is_rough, after - before, at)
            for before, at, after in zip(places, places[1:], places[2:], strict=False)
            if at != needed
        ]
        return min(gaps)[-1] if gaps else None
