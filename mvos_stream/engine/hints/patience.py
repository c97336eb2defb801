"""When the model is worth its seconds: at the start, and then only while confidence is down."""

import numpy as np

from mvos_stream.core.arrays import Mask

TOLERATED = 0.09  # the doubt that is usual: the outline's own pixels are always in some
SMOOTHING = 0.3  # per instant
FEWEST_INSTANTS = 5  # between two questions
SOONEST_S, LATEST_S = 0.5, 60.0  # and the take's time between them, which doubles while answers add little
ADDS_LITTLE = 0.9  # the IoU with the engine's own mask, in every view


class Patience:
    def __init__(self) -> None:
        self._doubt, self._gap_s = 0.0, SOONEST_S
        self._is_fresh = True  # nothing has been asked since the start, or the last search
        self._instants, self._waited_s = 0, 0.0

    def has_run_out(self, doubt: float | None, elapsed_s: float) -> bool:
        """Call it at every instant that has a subject. One that was searched has no `doubt`."""
        self._instants, self._waited_s = self._instants + 1, self._waited_s + elapsed_s
        if doubt is None:
            self._is_fresh = True
        else:
            self._doubt += SMOOTHING * (doubt - self._doubt)
        has_waited = self._instants >= FEWEST_INSTANTS and self._waited_s >= self._gap_s
        return self._is_fresh or (has_waited and self._doubt > TOLERATED)

    def note_question(self) -> None:
        self._is_fresh, self._instants, self._waited_s = False, 0, 0.0

    def note_answer(self, agreement: float) -> None:
        self._gap_s = min(2 * self._gap_s, LATEST_S) if agreement > ADDS_LITTLE else SOONEST_S


def overlap(first: Mask, second: Mask) -> float:
    return int(np.count_nonzero(first & second)) / max(int(np.count_nonzero(first | second)), 1)
