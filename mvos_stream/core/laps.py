"""Where the time goes, stage by stage."""

from collections import defaultdict
from collections.abc import Mapping
from time import perf_counter


class Laps:
    """Sums wall time by stage. Use one from one thread at a time."""

    def __init__(self) -> None:
        self.seconds: dict[str, float] = defaultdict(float)
        self._last = perf_counter()

    def start(self) -> None:
        self._last = perf_counter()

    def end(self, stage: str) -> None:
        """Charge `stage` with the time since `start`, or since the stage before it ended."""
        before, self._last = self._last, perf_counter()
        self.seconds[stage] += self._last - before


def spent_since(before: Mapping[str, float], after: Mapping[str, float]) -> dict[str, float]:
    """What running totals by stage have gained."""
    return {stage: total - before.get(stage, 0.0) for stage, total in after.items()}
