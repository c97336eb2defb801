"""The folder that a run writes to, whatever the format. Files in it are named by relative paths with /."""

import os
import re
import shutil
import threading
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import lru_cache
from itertools import count
from pathlib import Path, PurePosixPath
from typing import BinaryIO, NoReturn, Self

from mvos_stream.core.errors import InputError
from mvos_stream.media import ledger
from mvos_stream.media.files import name_key, written_whole
from mvos_stream.media.folder_lock import LOCK, locked

_STAGING = ".mvos-incoming"
_DRIVE = re.compile(r".:")
MAX_PART_BYTES = 240  # of one folder's or file's name: 255, less what `written_whole` adds


def stays_inside(name: str) -> bool:
    """Whether a name leads to a visible file below its folder, on every system."""
    parts = name.replace("\\", "/").split("/")
    are_plain = all(part.strip(". ") and not part.casefold().startswith(".mvos-") for part in parts)
    return are_plain and "\0" not in name and not _DRIVE.match(name)


class OutFolder:
    """Holds `out` for one run, from entering the `with` block to leaving it.

    With `replace`, earlier results stay as they are until the block ends well, or until `commit`.
    """

    def __init__(
        self,
        out: str | os.PathLike[str],
        replace: bool = False,
        claims: Iterable[str] = (),
        inputs: Iterable[Path] = (),
    ) -> None:
        """`claims` are the files and folders that the run will make. `inputs` are those that it reads."""
        self.path, self._replace = Path(out), replace
        self._claims, self._inputs = tuple(claims), {path.resolve() for path in inputs}
        self._root, self._staging = self.path.resolve(), self.path / _STAGING
        self._target = self.path
        self._earlier: set[str] = set()
        self._under_way: set[str] = set()
        self.used: set[str] = set()  # the names at its top that this run has written to
        self._guard, self._is_as_listed = threading.Lock(), ledger.Verifier()
        self._holds = lru_cache(1024)(self._leads_inside)
        self._check()

    def __enter__(self) -> Self:
        try:
            self.path.mkdir(parents=True, exist_ok=True)
            (self.path / LOCK).touch()
        except (PermissionError, FileExistsError, NotADirectoryError) as error:
            raise InputError(f"{self.path}: cannot write to this folder: {error.strerror}") from None
        with ExitStack() as stack:
            stack.enter_context(locked(self.path))
            self._check()  # another run may have come and gone since
            self._clear_leftovers()
            stack.callback(shutil.rmtree, self._staging, ignore_errors=True)
            if self._earlier:
                self._staging.mkdir()
                self._target = self._staging
            else:
                (self.path / ledger.LEDGER).unlink(missing_ok=True)
            self._release = stack.pop_all()
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        with self._release:
            if failure is None:
                self.commit()

    def check_free(self, name: str) -> None:
        """Refuse a name that leads out of the folder, or that someone else's file has."""
        self._check_inside(name)
        if os.path.lexists(self.path / name) and name not in self._earlier:
            self._refuse(name)

    def put(self, name: str, content: bytes, *, signed: bool = False) -> None:
        """Write a whole file. Threads may call it at once. `signed` content says itself that it is ours."""
        with self._reserved(name) as path, written_whole(path) as partial:
            if not signed:
                self._note(name, ledger.fingerprint(content))
            partial.write_bytes(content)

    @contextmanager
    def growing(self, name: str) -> Iterator[BinaryIO]:
        """A file that gets its name when the block ends well. Until then, or after a kill, it is unfinished.

        No `commit` may come in between.
        """
        with self._reserved(name) as path:
            marks = (f"unfinished-{number}" if number > 1 else "unfinished" for number in count(1))
            names = (str(PurePosixPath(name).with_suffix(f".{mark}{path.suffix}")) for mark in marks)
            interim = next(each for each in names if not os.path.lexists(self.path / each))
            self._note(interim, None)
            with (self._target / interim).open("xb") as file:
                yield file
            self._note(name, ledger.fingerprint(self._target / interim))
            (self._target / interim).replace(path)

    def mark_unfinished(self, batch: str) -> None:
        """So that this batch knows them for its own, should it leave files behind."""
        ledger.note_unfinished(self._target, batch)

    def adopt(self, other: Path) -> None:
        """Move in the files that another `OutFolder` has made as a part of this run."""
        with self._guard:
            ledger.note_all(self._target, ledger.listed(other))
        self._move_in(other, "")

    def commit(self) -> None:
        """Let this run's files take the place of the earlier results now. No write may be under way."""
        if self._target == self.path:
            return
        self._earlier = set(self._earlier_results())  # the user may have been at work meanwhile
        for name in self._staged():
            self.check_free(name)
        for name in self._earlier:
            (self.path / name).unlink()
        homes = map(Path, {name.rpartition("/")[0] for name in self._earlier})
        for folder in sorted(
            {each for home in homes for each in (home, *home.parents)} - {Path()}, reverse=True
        ):
            with suppress(OSError):  # it goes with its last file, unless the user keeps others there
                (self.path / folder).rmdir()
        (self.path / ledger.LEDGER).unlink(missing_ok=True)
        with suppress(FileNotFoundError):
            (self._staging / ledger.LEDGER).replace(self.path / ledger.LEDGER)
        for name in self._staged():
            (self.path / name).parent.mkdir(parents=True, exist_ok=True)
            (self._staging / name).replace(self.path / name)
        self._target, self._earlier, self._is_as_listed = self.path, set(), ledger.Verifier()

    def _check(self) -> None:
        if not self.path.exists():
            return
        if not self.path.is_dir():
            raise InputError(f"{self.path}: it is a file, and the masks need a folder")
        for name in (LOCK, _STAGING, ledger.LEDGER):
            if (self.path / name).is_symlink():
                self._refuse(name)
        self._earlier = set(self._earlier_results())
        for path in self._inputs:
            if path.is_relative_to(self._root) and path.relative_to(self._root).as_posix() in self._earlier:
                raise InputError(f"{self.path}: this run reads {path.name} from it: choose another --out")
        for name in self._in_the_way():
            self.check_free(name)
        if self._earlier and not self._replace:
            raise InputError(
                f"{self.path}: it already holds earlier results: choose another --out, or pass --replace"
            )

    def _in_the_way(self) -> Iterator[str]:
        """Each claimed file, and a file of each claimed folder that is someone else's."""
        for claim in self._claims:
            self._check_inside(claim, is_folder=True)
            if not (self.path / claim).is_dir():
                yield claim
            elif not any(name.startswith(f"{claim}/") for name in self._earlier):
                files = (path for path in (self.path / claim).rglob("[!.]*") if not path.is_dir())
                yield from (path.relative_to(self.path).as_posix() for path in files)

    def _earlier_results(self) -> Iterator[str]:
        for name, mark in ledger.listed(self.path):
            if self._is_inside(name) and self._is_as_listed(self.path / name, mark):
                yield name

    def _clear_leftovers(self) -> None:
        """What a killed run had under way."""
        shutil.rmtree(self._staging, ignore_errors=True)
        unwritten = {name for name, _ in ledger.listed(self.path)} - self._earlier
        for folder in {PurePosixPath(name).parent for name in unwritten if self._is_inside(name)}:
            for path in (self.path / folder).glob(".*.*.part"):
                if str(folder / path.name[1:].rsplit(".", 2)[0]) in unwritten:
                    path.unlink()

    def _move_in(self, folder: Path, prefix: str) -> None:
        for path in list(folder.iterdir()):
            name = prefix + path.name
            if name in (LOCK, ledger.LEDGER):
                continue
            self.used.add(name.partition("/")[0])
            if path.is_dir() and (self._target / name).is_dir():
                self._move_in(path, f"{name}/")
            elif path.is_dir() and not os.path.lexists(self._target / name):  # whole, in one step
                shutil.move(path, self._target / name)
            else:
                with self._reserved(name) as place:
                    shutil.move(path, place)

    def _staged(self) -> Iterator[str]:
        paths = (path for path in self._staging.rglob("*") if path.is_file() and path.name != ledger.LEDGER)
        return (path.relative_to(self._staging).as_posix() for path in paths)

    @contextmanager
    def _reserved(self, name: str) -> Iterator[Path]:
        """Where to write a file, which no other thread then gets."""
        path, key = self._target / name, name_key(name)
        with self._guard:
            self._check_inside(name)
            if key in self._under_way or os.path.lexists(path):
                raise InputError(f"{self.path}: {name} is there already, and mvos will not overwrite it")
            if self._target != self.path:
                self.check_free(name)
            self._under_way.add(key)
            self.used.add(name.partition("/")[0])
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            yield path
        finally:
            self._under_way.remove(key)

    def _note(self, name: str, mark: str | None) -> None:
        with self._guard:
            ledger.note(self._target, name, mark)

    def _is_inside(self, name: str) -> bool:
        """Only its folder is resolved: a file that is a link is never ours, and never written through."""
        return stays_inside(name) and self._holds(name.rpartition("/")[0])

    def _leads_inside(self, folder: str) -> bool:
        return Path(os.path.realpath(self._root / folder)).is_relative_to(self._root)

    def _check_inside(self, name: str, is_folder: bool = False) -> None:
        if any(len(os.fsencode(part)) > MAX_PART_BYTES for part in name.split("/")):
            raise InputError(f"{self.path}: a name in {name!r} is longer than {MAX_PART_BYTES} bytes")
        if not self._is_inside(name) or (is_folder and not self._holds(name)):
            raise InputError(f"{self.path}: {name!r} leads out of the folder, by its name or through a link")

    def _refuse(self, name: str) -> NoReturn:
        raise InputError(
            f"{self.path}: it already holds {name}, which mvos did not write and will not replace: "
            "choose another --out"
        )
