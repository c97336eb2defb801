"""What a calibration file says, in OpenCV's conventions, before it is matched with any footage."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from mvos_stream.core.arrays import Array
from mvos_stream.core.camera import Pose

type Size = tuple[int, int]  # width, height


@dataclass(frozen=True, eq=False)
class View:
    """One calibrated camera or photograph."""

    name: str  # as the file has it, so any text: maybe a path with an extension
    size: Size | None  # None if the file stores none
    K: Array | Callable[[Size], Array]  # a function where the file gives it relative to an unstored size
    pose: Pose
    dist: Array = field(default_factory=lambda: np.zeros(5))
    model: str = "pinhole"
    aliases: tuple[str, ...] = ()  # other names that its footage may go by


@dataclass(frozen=True, eq=False)
class Calibration:
    path: Path  # the file that was read, or the folder if there were several
    format: str  # as users call it
    views: tuple[View, ...]
    units: str = "unknown"
    up: Array | None = None
    floor: float | None = None
    of_photographs: bool = False  # each view is one image, calibrated as stored: EXIF orientation aside
    slots: int | None = None  # if views have no names: how many sorted images their numbers refer to
