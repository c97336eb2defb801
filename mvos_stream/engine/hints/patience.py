"""When the model is worth its seconds: at the start, and then only while confidence is down."""

import numpy as np

from mvos_stream.core.arrays import Mask

TOLERATED = 0.09  # the doubt that is usual: the outline's own pixels are always in some
SMOOTHING = 0.3  # per instant
SOONEST, LATEST = 10, 10_000  # instants between two questions; the gap doubles while the answers add little
ADDS_LITTLE = 0.9  # the IoU with the engine's own mask, in every view


class Patience:
    def __init__(self) -> None:
        self._doubt, self._gap = 0.0, SOONEST
        self._since: int | None = None  # instants since the last question

    def has_run_out(self, doubt: float | None, anyone: bool) -> bool:
        """Call it at every instant. A search, which has no `doubt`, starts anew."""
        if doubt is None:
            self._since = None
        else:
            self._doubt += SMOOTHING * (doubt - self._doubt)
        if self._since is None:
            return anyone
        self._since += 1
        return anyone and self._since >= self._gap and self._doubt > TOLERATED

    def note_question(self) -> None:
        self._since = 0

    def note_answer(self, agreement: float) -> None:
        self._gap = min(2 * self._gap, LATEST) if agreement > ADDS_LITTLE else SOONEST


def overlap(first: Mask, second: Mask) -> float:
    return float(np.count_nonzero(first & second) / max(np.count_nonzero(first | second), 1))
