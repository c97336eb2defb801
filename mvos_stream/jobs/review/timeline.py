"""The frames of a take, and how far each one's masks can be trusted."""

import sys
import threading
from collections.abc import Iterable, Sequence
from enum import IntEnum
from itertools import count

import numpy as np

from mvos_stream.core.arrays import Array
from mvos_stream.core.faults import Fault
from mvos_stream.core.instant import Result
from mvos_stream.jobs.review.store import Store, packed
from mvos_stream.jobs.suspects import UNSURE, SuspectRange, suspicions

END = sys.maxsize  # past every frame number
_REASONS = (*Fault, UNSURE)


class Standing(IntEnum):
    WANTED = 0  # it has no masks, or a change bears on it directly
    STALE = 1  # an earlier frame has changed
    PREVIEW = 2  # made out of turn, with the last change
    CURRENT = 3


class Timeline:
    """It holds some tens of bytes a frame, and the results are in `store`. Threads may call it at once."""

    def __init__(self, indices: Sequence[int], cameras: Sequence[str], store: Store) -> None:
        self._cameras, self._store, self._lock = list(cameras), store, threading.RLock()
        views = (len(cameras),)
        columns = [("standing", "u1"), ("stamp", "i8"), ("key", "i8")]
        self._rows: Array = np.zeros(
            len(indices), [*columns, ("reasons", "u1", views), ("sure", "f4", views)]
        )
        self._use(np.array(indices, np.int64))
        self._stamps = count(1)
        self._refused_from = END
        self._suspects: list[SuspectRange] | None = None

    def nearest(self, index: int) -> int:
        with self._lock:
            return int(self._numbers[self._place(index)])

    def around(self, index: int, before: int, after: int) -> list[int]:
        """The nearest frame's number, with up to so many on each side."""
        with self._lock:
            place = self._place(index)
            return list(self.indices[max(place - before, 0) : place + after + 1])

    def between(self, start: int, stop: int) -> Sequence[int]:
        with self._lock:
            return self.indices[self._span(start, stop)]

    def drop(self, start: int, stop: int) -> None:
        """The take has turned out to lack these frames. One always stays."""
        with self._lock:
            if 0 < len(self.between(start, stop)) < len(self.indices):
                span = self._span(start, stop)
                self._rows, self._suspects = np.delete(self._rows, span), None
                self._use(np.delete(self._numbers, span))
                self._rows["stamp"] = next(self._stamps)  # their numbers now stand for other frames

    def stamp(self, index: int) -> int:
        with self._lock:
            return int(self._rows["stamp"][self._place(index)])

    def standing(self, index: int) -> Standing:
        with self._lock:
            return Standing(self._rows["standing"][self._place(index)])

    def read(self, index: int) -> tuple[bytes | None, Standing, int]:
        """A frame's packed result, its standing and its stamp."""
        with self._lock:
            key = int(self._rows["key"][self._place(index)])
            return self._store[key] if key else None, self.standing(index), self.stamp(index)

    def keys(self) -> list[int]:
        """In the store, of all frames in order."""
        with self._lock:
            return list(self._rows["key"].tolist())

    def current_count(self) -> int:
        """Of the frames before the first that is not current."""
        with self._lock:
            return int(np.argmin(np.append(self._rows["standing"] == Standing.CURRENT, False)))

    def put(self, results: Iterable[Result], standing: Standing) -> None:
        for result in results:
            content = packed(result)
            with self._lock:
                if result.index < self._refused_from:
                    self._put(result, content, standing)

    def outdate(self, first: int, last: int) -> None:
        """A change bears on these frames, and so on later ones. Until `admit`, they take no result."""
        with self._lock:
            standing, onwards = self._rows["standing"], self._span(first, END)
            self._rows["stamp"][onwards][standing[onwards] >= Standing.PREVIEW] = next(self._stamps)
            standing[onwards] = np.minimum(standing[onwards], Standing.STALE)
            standing[self._span(first, last + 1)] = Standing.WANTED
            self._refused_from = min(self._refused_from, first)

    def admit(self) -> None:
        """Results take in all changes from now on."""
        self._refused_from = END

    def suspects(self) -> list[SuspectRange]:
        """In the order that they begin."""
        with self._lock:
            if self._suspects is None:
                found = (span for view in range(len(self._cameras)) for span in self._suspects_of(view))
                self._suspects = sorted(found, key=lambda span: (span.first, span.camera))
            return list(self._suspects)

    def _suspects_of(self, view: int) -> Iterable[SuspectRange]:
        reasons, sure = self._rows["reasons"][:, view], self._rows["sure"][:, view]
        for bit, reason in enumerate(_REASONS):
            if not (holds := reasons & (1 << bit) > 0).any():
                continue
            starts, stops = np.flatnonzero(np.diff(holds, prepend=False, append=False)).reshape(-1, 2).T
            lowest = np.minimum.reduceat(np.where(holds, sure, 1), starts).astype(float).round(3)
            spans = (self._numbers[starts].tolist(), self._numbers[stops - 1].tolist(), lowest.tolist())
            for first, last, confidence in zip(*spans, strict=True):
                yield SuspectRange(self._cameras[view], first, last, reason, confidence)

    def _put(self, result: Result, content: bytes, standing: Standing) -> None:
        row = self._rows[self._place(result.index)]
        key, was_current = int(row["key"]), row["standing"] >= Standing.PREVIEW
        is_new = not key or self._store[key] != content
        if is_new:
            row["key"], row["reasons"] = self._store.add(content), 0
            if key:
                self._store.remove(key)
            for camera, reason, confidence in suspicions(result):
                row["reasons"][view := self._cameras.index(camera)] |= 1 << _REASONS.index(reason)
                row["sure"][view] = confidence
            self._suspects = None
        if is_new or not was_current:
            row["stamp"] = next(self._stamps)
        row["standing"] = standing

    def _use(self, numbers: Array) -> None:
        whole = range(numbers[0], numbers[-1] + 1)
        self._numbers = numbers
        self.indices: Sequence[int] = whole if len(whole) == len(numbers) else tuple(numbers.tolist())

    def _span(self, start: int, stop: int) -> slice:
        return slice(*np.searchsorted(self._numbers, [min(start, END), min(stop, END)]).tolist())

    def _place(self, index: int) -> int:
        index = min(max(index, self.indices[0]), self.indices[-1])
        place = int(np.searchsorted(self._numbers, index))
        return place - (place > 0 and index - self.indices[place - 1] <= self.indices[place] - index)
