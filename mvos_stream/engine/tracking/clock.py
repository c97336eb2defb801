"""The subject's own time. It slows down with the subject, so that a slow one is not learned as background."""

from dataclasses import dataclass

SLOWEST = 0.01  # of real time
FULL_PACE = 14.0  # the clock keeps real time when each of the subject's pixels changes this often a second
LONGEST_STEP_S = 0.1  # across a longer gap nothing was seen, so no more is learned


@dataclass
class Clock:
    elapsed_s: float = 0.0  # real seconds since the instant before
    step_s: float = 0.0  # the same in the subject's time
    now_s: float = 0.0
    pace: float = SLOWEST
    _pace_before: float = 1.0

    @property
    def liveliness(self) -> float:
        """From 0, for a scene that is as good as still, to nearly 1. A key frame's flicker does not count."""
        return min(self.pace, self._pace_before) - SLOWEST

    def tick(self, elapsed_s: float) -> None:
        self.elapsed_s, self.step_s = elapsed_s, min(elapsed_s, LONGEST_STEP_S) * self.pace
        self.now_s += self.step_s

    def follow(self, moved: float, watched: float) -> None:
        """Set the pace by how many of the subject's pixels just moved. With none watched, time is real."""
        rate = moved / watched / self.elapsed_s if watched else FULL_PACE
        # Squared, since a subject that only gestures uncovers far less than it moves.
        self._pace_before, self.pace = self.pace, min(max((rate / FULL_PACE) ** 2, SLOWEST), 1.0)
