"""Folders of numbered images, one folder per camera."""

import logging
from collections import Counter
from collections.abc import Mapping
from itertools import pairwise
from pathlib import Path

from mvos_stream.core.errors import InputError
from mvos_stream.media.files import DIGITS, files_in
from mvos_stream.media.images import IMAGE_SUFFIXES

log = logging.getLogger(__name__)


class ImageSequence:
    """One camera's images, in natural order."""

    def __init__(self, folder: Path) -> None:
        self.path = folder
        self.names = _without_strays(folder, [path.name for path in files_in(folder, IMAGE_SUFFIXES)])
        if not self.names:
            raise InputError(f"{folder}: the frames are missing: the folder holds no image")
        self.steps = [after - before for before, after in pairwise(_frame_numbers(self.names))]
        if 0 in self.steps:
            first, second = self.names[self.steps.index(0) :][:2]
            raise InputError(f"{folder}: {first} and {second} have the same frame number: remove one")

    def __len__(self) -> int:
        return len(self.names)

    @property
    def holes(self) -> list[int]:
        """The places after which a numbering that goes by ones skips."""
        return [place for place, step in enumerate(self.steps) if step > 1] if 1 in self.steps else []

    def describe_hole(self, place: int) -> str:
        missing = _frame_numbers(self.names)[place] + 1
        before, after = self.names[place : place + 2]
        return f"{self.path}: frame {missing:06d} is missing, between {before} and {after}"


def check_in_step(sequences: Mapping[str, ImageSequence]) -> None:
    """Frames pair up by their place, so one that a camera lacks would shift all that follow."""
    for name, sequence in sequences.items():
        for place in sequence.holes:
            step = sequence.steps[place : place + 1]
            if any(other.steps[place : place + 1] != step for other in sequences.values()):
                raise InputError(f"camera {name}: {sequence.describe_hole(place)}")
    longest = max(sequences.values(), key=len)
    for name, sequence in sequences.items():
        if len(sequence) < len(longest):
            present = set(sequence.names)
            lacking = [file for file in longest.names if file not in present]
            what = lacking[0] if len(lacking) == len(longest) - len(sequence) else "a frame"
            raise InputError(
                f"camera {name}: {sequence.path}: {what} is missing: "
                f"it holds {len(sequence)} frames, and {longest.path.name} holds {len(longest)}"
            )


def _without_strays(folder: Path, names: list[str]) -> list[str]:
    """Leave out the likes of preview.jpg and "000003 copy.jpg", if most names follow one pattern."""
    kept = [name for name in names if DIGITS.search(Path(name).stem)] or names
    patterns = [DIGITS.sub("0", Path(name).stem.casefold()) for name in kept]
    for usual, count in Counter(patterns).most_common(1):
        if 2 * count > len(kept):
            kept = [name for name, pattern in zip(kept, patterns, strict=True) if pattern == usual]
    if strays := sorted(set(names) - set(kept)):
        log.warning("%s: left out, as not named like the frames: %s", folder, ", ".join(strays[:5]))
    return kept


def _frame_numbers(names: list[str]) -> list[int]:
    """The one number that changes from name to name, as in take2_0041_cam3.jpg; else the names' places."""
    rows = [[int(digits) for digits in DIGITS.findall(Path(name).stem)] for name in names]
    if len({len(row) for row in rows}) == 1 and rows[0]:
        changing = [list(column) for column in zip(*rows, strict=True) if len(set(column)) > 1]
        if len(changing) <= 1:
            return changing[0] if changing else [rows[0][-1]] * len(rows)
    return list(range(len(names)))
