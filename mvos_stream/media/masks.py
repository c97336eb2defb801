"""The folder that a run writes its masks to: DIR/<camera>/<6-digit frame>.png."""

import os
import re
import shutil
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from itertools import chain
from pathlib import Path
from typing import Self

from mvos_stream.core.arrays import Array, Image
from mvos_stream.core.camera import check_camera_name
from mvos_stream.core.errors import InputError
from mvos_stream.core.instant import Result
from mvos_stream.media.files import DIGITS, files_in, folders_in, name_key, written_whole
from mvos_stream.media.images import IMAGE_SUFFIXES
from mvos_stream.media.signed_png import encode_signed, is_signed

SHEET, SUSPECTS = "contact-sheet.png", "suspect-frames.csv"
_SUSPECTS_HEADER = (
    "camera,first_frame,last_frame,reason,lowest_confidence"  # also how the list is known as ours
)
_LOCK, _STAGING = ".mvos-lock", ".mvos-incoming"
_MASK_NAME = re.compile(r"[0-9]{6,}\.png")


def mask_path(folder: Path, camera: str, index: int) -> Path:
    return folder / camera / f"{index:06d}.png"


class MaskFolder:
    """Holds `out` for one run, from entering the `with` block to leaving it.

    With `replace`, earlier results stay as they are until the block ends well, or until `commit`.
    """

    def __init__(self, out: str | os.PathLike[str], names: Iterable[str], replace: bool = False) -> None:
        self.path, self._names, self._replace = Path(out), tuple(names), replace
        for name in self._names:
            check_camera_name(name)
        self._staging = self.path / _STAGING
        self._target = self.path
        self._check()

    def __enter__(self) -> Self:
        try:
            self.path.mkdir(parents=True, exist_ok=True)
            (self.path / _LOCK).touch()
        except (PermissionError, FileExistsError, NotADirectoryError) as error:
            raise InputError(f"{self.path}: cannot write to this folder: {error.strerror}") from None
        with ExitStack() as stack:
            stack.enter_context(_locked(self.path))
            self._check()  # another run may have come and gone since
            self._clear_leftovers()
            stack.callback(self._clear_leftovers)
            self._target = self._staging if any(self._earlier_results()) else self.path
            self._release = stack.pop_all()
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        with self._release:
            if failure is None:
                self.commit()

    def write(self, result: Result) -> None:
        """When this returns, the result's files are whole and in place. Threads may call it at once."""
        for name, mask in result.masks.items():
            if name not in self._names:
                raise InputError(f"{self.path}: a mask came for camera {name!r}, which is not in the rig")
            _write(mask_path(self._target, name, result.index), mask)

    def write_sheet(self, picture: Image) -> Path:
        """Store the run's contact sheet; returns the path that it has once the run is committed."""
        _write(self._target / SHEET, picture)
        return self.path / SHEET

    def write_suspects(self, lines: Iterable[str]) -> Path:
        """As `write_sheet`, for the rows of the list of suspect frames."""
        self._target.mkdir(exist_ok=True)
        with written_whole(self._target / SUSPECTS) as partial, partial.open("w", encoding="utf-8") as file:
            file.write(f"{_SUSPECTS_HEADER}\n")
            file.writelines(lines)
        return self.path / SUSPECTS

    def commit(self) -> None:
        """Let this run's files take the place of the earlier results now. No write may be under way."""
        if self._target == self.path:
            return
        for path in self._earlier_results():
            path.unlink()
            if path.parent != self.path:
                with suppress(OSError):  # it goes with its last file, unless the user keeps others there
                    path.parent.rmdir()
        for path in chain(self._staging.rglob("*.png"), self._staging.glob(SUSPECTS)):
            final = self.path / path.relative_to(self._staging)
            final.parent.mkdir(exist_ok=True)
            path.replace(final)
        self._target = self.path

    def _check(self) -> None:
        if not self.path.exists():
            return
        if not self.path.is_dir():
            raise InputError(f"{self.path}: it is a file, and the masks need a folder")
        for path in self._files_in_the_way():
            if not _is_ours(path):
                raise InputError(
                    f"{self.path}: it already holds {path.relative_to(self.path)}, which mvos did not write "
                    "and will not replace: choose another --out"
                )
        if not self._replace and any(self._earlier_results()):
            raise InputError(
                f"{self.path}: it already holds earlier results: choose another --out, or pass --replace"
            )

    def _files_in_the_way(self) -> Iterator[Path]:
        """What this run might overwrite, or what would pass for one of its masks."""
        cameras = {name_key(name) for name in self._names}
        for folder in folders_in(self.path):
            if name_key(folder.name) in cameras:
                yield from (path for path in files_in(folder, IMAGE_SUFFIXES) if DIGITS.fullmatch(path.stem))
        yield from (path for name in (SHEET, SUSPECTS, *self._names) if (path := self.path / name).is_file())

    def _earlier_results(self) -> Iterator[Path]:
        cameras = {name_key(name) for name in self._names}
        for folder in folders_in(self.path):
            if name_key(folder.name) in cameras or not folder.is_symlink():  # a link may lead to another run
                masks = (path for path in folder.glob("*.png") if _MASK_NAME.fullmatch(path.name))
                yield from filter(is_signed, masks)
        yield from filter(_is_ours, [self.path / SHEET, self.path / SUSPECTS])

    def _clear_leftovers(self) -> None:
        """What a failed or killed run had under way."""
        shutil.rmtree(self._staging, ignore_errors=True)
        for name in self._names:
            for path in (self.path / name).glob(".*.png.*.part"):
                path.unlink()
        for name in (SHEET, SUSPECTS):
            for path in self.path.glob(f".{name}.*.part"):
                path.unlink()


def _is_ours(path: Path) -> bool:
    if path.name != SUSPECTS or not path.is_file():
        return is_signed(path)
    with path.open(encoding="utf-8", errors="replace") as file:
        return file.read(len(_SUSPECTS_HEADER) + 1) == f"{_SUSPECTS_HEADER}\n"


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    """SQLite's is the standard library's one lock that works on every system and dies with its process."""
    with closing(sqlite3.connect(folder / _LOCK, timeout=0.2, check_same_thread=False)) as lock:
        try:
            lock.executescript("PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE")
        except sqlite3.Error as error:
            if error.sqlite_errorcode == sqlite3.SQLITE_BUSY:
                raise InputError(f"{folder}: another run is writing to it: choose another --out") from None
            raise OSError(f"{folder}: cannot lock the folder: {error}") from None
        yield


def _write(path: Path, image: Array) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with written_whole(path) as partial:
        partial.write_bytes(encode_signed(image))
