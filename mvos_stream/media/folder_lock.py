"""Keeps a second run out of a folder."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from mvos_stream.core.errors import InputError

LOCK = ".mvos-lock"


@contextmanager
def locked(folder: Path, patience_s: float = 0.2) -> Iterator[None]:
    """SQLite's is the standard library's one lock that works on every system and dies with its process."""
    with closing(sqlite3.connect(folder / LOCK, timeout=patience_s, check_same_thread=False)) as lock:
        try:
            lock.executescript("PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE")
        except sqlite3.Error as error:
            if error.sqlite_errorcode == sqlite3.SQLITE_BUSY:
                raise InputError(f"{folder}: another run is writing to it: choose another --out") from None
            raise OSError(f"{folder}: cannot lock the folder: {error}") from None
        yield
