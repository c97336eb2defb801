"""The frames of a run that deserve a look. The full list goes to disk as it grows."""

import csv
from collections.abc import Iterator
from dataclasses import dataclass
from tempfile import SpooledTemporaryFile

from mvos_stream.core.faults import WORDING, Fault
from mvos_stream.core.instant import Result

LOW_CONFIDENCE = 0.7
UNSURE = "low-confidence"  # the reason of a view that has no fault to explain it
PRINTED_RANGES = 10
_BYTES_IN_MEMORY, _BUFFER_BYTES = 1 << 16, 1 << 13


@dataclass
class SuspectRange:
    """The fields are the columns of the stored list."""

    camera: str
    first: int
    last: int
    reason: str
    lowest_confidence: float

    def __str__(self) -> str:
        frames = f"frame {self.first}" if self.first == self.last else f"frames {self.first}-{self.last}"
        if isinstance(self.reason, Fault):
            return f"{frames}, {self.camera}: {WORDING[self.reason].trouble} ({self.reason})"
        return f"{frames}, {self.camera}: low confidence, down to {self.lowest_confidence:.2f}"


def suspicions(result: Result) -> Iterator[tuple[str, str, float]]:
    """The camera, the reason and the rounded confidence, for each reason that a view is suspect."""
    for camera, confidence in result.confidence.items():
        for reason in result.faults.get(camera) or [UNSURE] * bool(confidence < LOW_CONFIDENCE):
            yield camera, reason, round(float(confidence), 3)


class Suspects:
    """Give it results in order, then call `finish`."""

    def __init__(self) -> None:
        self.frames = 0  # with at least one suspect view
        self._ranges = 0
        self._open: dict[tuple[str, str], SuspectRange] = {}
        self._longest: list[SuspectRange] = []
        self._rows = SpooledTemporaryFile(  # noqa: SIM115
            _BYTES_IN_MEMORY, "w+", buffering=_BUFFER_BYTES, encoding="utf-8", newline=""
        )

    def add(self, result: Result) -> None:
        earlier, self._open = self._open, {}
        for camera, reason, confidence in suspicions(result):
            span = earlier.pop((camera, reason), None) or SuspectRange(camera, result.index, 0, reason, 1.0)
            span.last = result.index
            span.lowest_confidence = min(span.lowest_confidence, confidence)
            self._open[camera, reason] = span
        self.frames += bool(self._open)
        for span in earlier.values():
            self._store(span)

    def finish(self) -> Iterator[str]:
        """The full list as lines of CSV, in the order that the ranges ended."""
        for span in self._open.values():
            self._store(span)
        self._open = {}
        self._rows.seek(0)
        return iter(self._rows)

    def lines(self) -> list[str]:
        """The longest ranges, in the order that they began."""
        shown = [str(span) for span in sorted(self._longest, key=lambda span: (span.first, span.camera))]
        rest = self._ranges - len(shown)
        return shown + [f"and {rest} more, none of them longer"] * bool(rest)

    def close(self) -> None:
        self._rows.close()

    def _store(self, span: SuspectRange) -> None:
        csv.writer(self._rows, lineterminator="\n").writerow(vars(span).values())
        self._ranges += 1
        by_length = sorted([*self._longest, span], key=lambda span: span.first - span.last)
        self._longest = by_length[:PRINTED_RANGES]
