"""Which instants and views a run has, and which it lacks. It does not grow with the run's length."""

from collections.abc import Iterable
from dataclasses import dataclass, field

LISTED_GAPS = 10


@dataclass
class Coverage:
    count: int = 0
    first: int = 0
    last: int = -1  # with none counted yet, the number before `first` if that is known
    gap_count: int = 0
    gaps: list[tuple[int, int]] = field(default_factory=list)  # the first few: their first and last numbers
    views: dict[str, int] = field(default_factory=dict)  # how many of the instants hold each camera

    def add(self, index: int, cameras: Iterable[str]) -> None:
        """Indices must rise."""
        if self.last < 0:
            self.first = index
        elif index > self.last + 1:
            self.gap_count += 1
            self.gaps = [*self.gaps, (self.last + 1, index - 1)][:LISTED_GAPS]
        self.count, self.last = self.count + 1, index
        for name in cameras:
            self.views[name] = self.views.get(name, 0) + 1

    @property
    def missing(self) -> int:
        return self.last + 1 - self.first - self.count

    def missing_views(self, expected: Iterable[str] = ()) -> dict[str, int]:
        """Of the cameras that were seen or `expected`."""
        lacking = {name: self.count - self.views.get(name, 0) for name in [*expected, *self.views]}
        return {name: count for name, count in lacking.items() if count}

    def describe(self, expected: Iterable[str] = ()) -> str:
        text = f"frames {self.first} to {self.last}, {self.missing} missing"
        if self.gaps:
            ranges = [str(first) if first == last else f"{first}-{last}" for first, last in self.gaps]
            rest = self.gap_count - len(ranges)
            text += f" ({', '.join(ranges)}{f' and {rest} more gaps' * bool(rest)})"
        if views := self.missing_views(expected):
            text += f"; views missing: {', '.join(f'{count} of {name}' for name, count in views.items())}"
        return text
