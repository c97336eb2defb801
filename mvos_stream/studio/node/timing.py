"""Where the node's time goes: each stage's mean and worst over some instants."""

from collections.abc import Iterable, Mapping


class Timing:
    def __init__(self, instants: Iterable[Mapping[str, float]] = ()) -> None:
        self._count = 0
        self._total_s: dict[str, float] = {}
        self._worst_s: dict[str, float] = {}
        for seconds in instants:
            self.add(seconds)

    def add(self, seconds: Mapping[str, float]) -> None:
        """One instant's seconds by stage. A stage that it skipped counts as 0."""
        self._count += 1
        for stage, spent in seconds.items():
            self._total_s[stage] = self._total_s.get(stage, 0.0) + spent
            self._worst_s[stage] = max(self._worst_s.get(stage, 0.0), spent)

    def stages(self) -> dict[str, dict[str, float]]:
        return {
            stage: {
                "mean_ms": round(1000 * total_s / self._count, 2),
                "worst_ms": round(1000 * self._worst_s[stage], 2),
            }
            for stage, total_s in self._total_s.items()
        }

    def __str__(self) -> str:
        stages = self.stages().items()
        return ", ".join(f"{stage} {ms['mean_ms']:.1f}/{ms['worst_ms']:.1f}" for stage, ms in stages)
