"""What a run shows for itself at its end. Neither part grows with the length of the take."""

from collections import Counter
from dataclasses import dataclass, field
from math import ceil
from pathlib import Path

import numpy as np

from mvos_stream.core.arrays import Image
from mvos_stream.core.instant import Result
from mvos_stream.core.listing import some_of
from mvos_stream.core.on_demand import OnDemand
from mvos_stream.core.packed import empty_among
from mvos_stream.media.overlay import outlined_views

SHEET_INSTANTS = 5
SHEET_COLUMNS = 4
SHEET_VIEWS = 40  # of more, only some are shown: each must be read again
SOME_VIEWS, LEAST_SURE_VIEWS = 24, 8
LISTED = 12  # cameras that a line names


@dataclass
class Summary:
    out: Path
    cameras: tuple[str, ...]
    calibration: Path | None = None
    frames: int = 0
    seconds: float = 0.0
    empty: Counter[str] = field(default_factory=Counter)  # masks with no subject, by camera
    least_sure: tuple[float, int, str] | None = None  # confidence, frame, camera
    sheet: Path | None = None
    suspect_frames: int = 0
    suspects: list[str] = field(default_factory=list)  # the few ranges that are printed
    suspect_list: Path | None = None
    out_of_step: list[str] = field(default_factory=list)  # a message for each camera that is

    def add(self, result: Result) -> None:
        self.frames += 1
        self.empty.update(empty_among(result.masks))
        rated = [(confidence, result.index, name) for name, confidence in result.confidence.items()]
        self.least_sure = min(filter(None, [self.least_sure, *rated]), default=None)

    def __str__(self) -> str:
        by_camera = some_of([f"{name}: {count}" for name, count in sorted(self.empty.items())], LISTED)
        suspect = f"{self.suspect_frames}, listed in {self.suspect_list}" if self.suspect_frames else "none"
        lines = {
            "frames": f"{self.frames} in {self.seconds:.1f} s ({self.frames / self.seconds:.1f} a second)",
            "cameras": f"{len(self.cameras)} ({some_of(self.cameras, LISTED)})",
            "calibration": self.calibration,
            "empty masks": f"{self.empty.total()} ({by_camera})" if self.empty else "0",
            "lowest confidence": self.least_sure and "{:.2f} (frame {}, {})".format(*self.least_sure),
            "masks": self.out,
            "contact sheet": self.sheet,
            "suspect frames": suspect,
        }
        table = [f"{label + ':':<19}{value}" for label, value in lines.items() if value]
        return "\n".join(table + [f"  {line}" for line in self.suspects] + self.out_of_step)


class ContactSheet:
    """Outlines on the views, at a few instants spread over a take of about `length` frames."""

    def __init__(self, length: int, views: int) -> None:
        # From the first frame, but short of the last: a video's length may be overstated.
        self._wanted = {int(share * length) for share in np.linspace(0, 0.95, SHEET_INSTANTS)}
        views = views if views <= SHEET_VIEWS else SOME_VIEWS
        self._columns = ceil(views / ceil(views / SHEET_COLUMNS))
        self._place = 0  # a recording's frame numbers start anywhere, and have gaps
        self._blocks: list[Image] = []

    def add(self, result: Result, ready: Image | None = None) -> None:
        """`ready` is its `block`, if that was made while the frames were at hand."""
        if self._place in self._wanted:
            self._blocks.append(self.block(result) if ready is None else ready)
        self._place += 1

    def shows(self, place: int) -> bool:
        return place in self._wanted

    def block(self, result: Result) -> Image:
        caption = f"frame {result.index}"
        if len(names := _shown(result)) < len(result.frames):
            caption += f", one of {len(result.frames)} views"
        frames = OnDemand(names, result.frames.__getitem__)
        return outlined_views(frames, result.masks, caption, self._columns)

    def picture(self) -> Image:
        return np.vstack(self._blocks)


def _shown(result: Result) -> list[str]:
    """Every view; or of many, the least sure first, and then others evenly."""
    names = list(result.frames)
    if len(names) <= SHEET_VIEWS:
        return names
    unsure = sorted(names, key=lambda name: result.confidence.get(name, 1.0))[:LEAST_SURE_VIEWS]
    rest, count = [name for name in names if name not in unsure], SOME_VIEWS - len(unsure)
    return unsure + [rest[number * len(rest) // count] for number in range(count)]
