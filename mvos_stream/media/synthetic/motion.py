"""Where a figure is, and when."""

from dataclasses import dataclass

import numpy as np

from mvos_stream.core.arrays import Array

WINGS_RADIUS = 3.95  # just behind the cameras
CROSSING_SECONDS = 1.5  # between the wings and the stage
WALKING_SPEED = 0.65  # metres a second


@dataclass(frozen=True)
class Timeline:
    """One figure's part, in frame numbers. By default it is on stage and moves throughout."""

    enter: int | None = None  # absent before; it then walks in from behind the cameras, in 1.5 s
    leave: int | None = None  # it walks off, and is absent 1.5 s later
    still: tuple[int, int] | None = None  # it does not move from the first of these frames to the second

    def moved(self, index: int) -> int:
        """For how many frames the figure has moved by frame `index`."""
        start, stop = self.still or (0, 0)
        return index - min(max(index - start, 0), stop - start)


@dataclass(frozen=True)
class Placement:
    position: Array  # x, y
    heading: float  # radians from the x axis
    seconds: float  # the figure's own clock, which drives its limbs


@dataclass(frozen=True, eq=False)
class Walk:
    """Laps of a circle, with a way in from the wings and out again."""

    centre: Array
    radius: float
    phase: float  # where on the circle it starts, in radians
    wings: Array
    timeline: Timeline
    fps: float

    def at(self, index: int) -> Placement | None:
        """None while the figure is absent."""
        seconds = self.timeline.moved(index) / self.fps
        if index < (self.timeline.enter or 0) or (self._leaving(seconds) >= 1):
            return None
        position = self._position(seconds)
        ahead = self._position(seconds + 0.1) - self._position(seconds - 0.1)
        return Placement(position, float(np.arctan2(ahead[1], ahead[0])), seconds)

    def _position(self, seconds: float) -> Array:
        angle = self.phase + seconds * WALKING_SPEED / max(self.radius, 0.6)
        on_circle = self.centre + self.radius * np.array([np.cos(angle), np.sin(angle)])
        away = min(max(self._entering(seconds), self._leaving(seconds), 0.0), 1.0)
        return np.asarray(on_circle + (self.wings - on_circle) * away**1.3)

    def _entering(self, seconds: float) -> float:
        return 0.0 if self.timeline.enter is None else 1 - self._crossed(self.timeline.enter, seconds)

    def _leaving(self, seconds: float) -> float:
        return 0.0 if self.timeline.leave is None else self._crossed(self.timeline.leave, seconds)

    def _crossed(self, since: int, seconds: float) -> float:
        return (seconds - self.timeline.moved(since) / self.fps) / CROSSING_SECONDS
