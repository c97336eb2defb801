"""The list of the files that a run wrote, so that a later run never takes anyone else's for its own.

After a line with the version, a line is `[name, fingerprint]` in JSON. It is written before its file
appears. A file that is still growing has no fingerprint. The last line `{"unfinished": NAME}`, if any, names
the batch that has yet to finish these files; any other run starts a new list.
"""

import json
import zlib
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from stat import S_ISREG

from mvos_stream.core.errors import InputError

LEDGER, VERSION = ".mvos-files", 1
_CHECKED_BYTES = 1 << 20  # with the size, enough to tell that a file was edited or replaced


def fingerprint(content: bytes | Path) -> str:
    if isinstance(content, bytes):
        return f"{len(content)}:{zlib.crc32(memoryview(content)[:_CHECKED_BYTES]):08x}"
    with content.open("rb") as file:
        return f"{content.stat().st_size}:{zlib.crc32(file.read(_CHECKED_BYTES)):08x}"


def note(folder: Path, name: str, mark: str | None) -> None:
    """Add a file to a folder's list. One thread at a time."""
    note_all(folder, [(name, mark)])


def note_unfinished(folder: Path, batch: str | None) -> None:
    note_all(folder, [{"unfinished": batch}])


def note_all(folder: Path, entries: Iterable[object]) -> None:
    with (folder / LEDGER).open("a", encoding="ascii") as file:
        file.write("" if file.tell() else json.dumps({"version": VERSION}) + "\n")
        file.writelines(json.dumps(entry) + "\n" for entry in entries)


def listed(folder: Path) -> Iterator[tuple[str, str | None]]:
    """Names and fingerprints."""
    for entry in _entries(folder):
        match entry:
            case [str(name), str() | None as mark]:
                yield name, mark
            case {"version": version} if version != VERSION:
                raise InputError(f"{folder}: a later release of mvos wrote it: choose another --out")


def unfinished_by(folder: Path) -> object:
    marks = [one["unfinished"] for one in _entries(folder) if isinstance(one, dict) and "unfinished" in one]
    return marks[-1] if marks else None


def _entries(folder: Path) -> Iterator[object]:
    """A line that a kill cut short names no file, so it is passed over."""
    if not (folder / LEDGER).is_file():
        return
    with (folder / LEDGER).open("rb") as file:
        for line in file:
            entry = None
            with suppress(ValueError, RecursionError):
                entry = json.loads(line)
            yield entry


class Verifier:
    """Tells whether files are as listed. One that has not changed since it was last found so is not read."""

    def __init__(self) -> None:
        self._found: set[int] = set()

    def __call__(self, path: Path, mark: str | None) -> bool:
        try:
            status = path.lstat()
        except OSError:
            return False
        state = hash((str(path), mark, status.st_ino, status.st_size, status.st_mtime_ns))
        if S_ISREG(status.st_mode) and (state in self._found or mark in (None, fingerprint(path))):
            self._found.add(state)
            return True
        return False
