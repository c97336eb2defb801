"""A camera's frames as image files."""

import logging
from collections import Counter
from collections.abc import Generator, Iterable, Mapping, Sequence
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import Self

import numpy as np

from mvos_stream.core.arrays import Array, Image
from mvos_stream.core.errors import InputError
from mvos_stream.core.rig import DEFAULT_FPS
from mvos_stream.media.files import DIGITS, IMAGE_SUFFIXES, JPEG_SUFFIXES, files_in
from mvos_stream.media.images import bits_filled, frame_size, read_frame

log = logging.getLogger(__name__)


class ImageSequence:
    is_video = False

    def __init__(self, folder: Path, names: Sequence[str], numbers: Sequence[int] = ()) -> None:
        """`names` are below the folder, in order. Without `numbers`, the frames' are taken from them."""
        self.folder, self.names = folder, list(names)
        self.path = folder / names[0] if len(names) == 1 else folder
        self.numbers = list(numbers) or _frame_numbers(self.names)
        self.upright = True
        self.fps = DEFAULT_FPS  # files have none, so whoever knows better sets it
        self.ticks: Sequence[int] | None = None  # each frame's time in periods, if not its place
        if 0 in self.steps:
            first, second = self.names[self.steps.index(0) :][:2]
            raise InputError(f"{folder}: {first} and {second} have the same frame number: remove one")

    @classmethod
    def in_folder(cls, folder: Path) -> Self:
        names = _without_strays(folder, [path.name for path in files_in(folder, IMAGE_SUFFIXES)])
        if not names:
            raise InputError(f"{folder}: the frames are missing: the folder holds no image")
        return cls(folder, names)

    def __len__(self) -> int:
        return len(self.names)

    @property
    def times(self) -> Array:
        return np.array(range(len(self)) if self.ticks is None else self.ticks, np.float64) / self.fps

    @property
    def size(self) -> tuple[int, int]:
        return frame_size(self.file(0), self.upright)

    def file(self, number: int) -> Path:
        return self.folder / self.names[number]

    def frame(self, number: int) -> Image:
        return read_frame(self.file(number), self.upright, self.bits)

    def frames(self, numbers: Iterable[int] | None = None) -> Generator[Image]:
        yield from map(self.frame, range(len(self)) if numbers is None else numbers)

    @cached_property
    def bits(self) -> int | None:
        """Judged once, so that a darker frame is not scaled differently."""
        if len(self) == 1 or self.names[0].lower().endswith(JPEG_SUFFIXES):
            return None
        return bits_filled(map(self.file, (0, len(self) // 2, len(self) - 1)))

    @property
    def steps(self) -> list[int]:
        return [after - before for before, after in pairwise(self.numbers)]

    @property
    def holes(self) -> list[int]:
        """The places after which a numbering that goes by ones skips."""
        steps = self.steps
        return [place for place, step in enumerate(steps) if step > 1] if 1 in steps else []

    def describe_hole(self, place: int) -> str:
        before, after = self.names[place : place + 2]
        return f"{self.folder}: frame {self.numbers[place] + 1:06d} is missing, between {before} and {after}"


def check_in_step(sequences: Mapping[str, ImageSequence], same_start: bool) -> None:
    """Frames pair up by their place, so one that a camera lacks would shift all that follow."""
    remedy = "pass --match number to pair frames by the numbers in their names, or --match order"
    steps = {name: sequence.steps for name, sequence in sequences.items()}
    for name, sequence in sequences.items():
        for place in sequence.holes:
            if any(place < len(other) and other[place] != steps[name][place] for other in steps.values()):
                raise InputError(f"camera {name}: {sequence.describe_hole(place)}: {remedy}")
    for sequence in [each for each in sequences.values() if each.holes][:1]:
        hole = sequence.describe_hole(sequence.holes[0])
        log.warning("%s, in every camera: masks are numbered by their place, from 0", hole)
    longest = max(sequences.values(), key=len)
    for name, sequence in sequences.items():
        if (
            same_start
            and len(sequence) < len(longest)
            and sequence.numbers != longest.numbers[: len(sequence)]
        ):
            present = set(sequence.names)
            lacking = [file for file in longest.names if file not in present]
            what = lacking[0] if len(lacking) == len(longest) - len(sequence) else "a frame"
            raise InputError(
                f"camera {name}: {sequence.folder}: {what} is missing: it holds {len(sequence)} frames, "
                f"and {longest.folder.name} holds {len(longest)}, numbered differently: {remedy}"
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
