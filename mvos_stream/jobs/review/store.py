"""Results, compressed, in a temporary file."""

import pickle
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from mvos_stream.core.instant import Instant, Result
from mvos_stream.core.on_demand import OnDemand
from mvos_stream.core.packed import Packed, PackedMasks

SAMPLES_KEPT = 300


def packed(result: Result) -> bytes:
    masks = {name: Packed(mask) for name, mask in result.masks.items()}
    samples = result.samples[:: len(result.samples) // SAMPLES_KEPT + 1].copy()
    return pickle.dumps((replace(result, masks={}, frames={}, samples=samples), masks))


def unpacked(content: bytes, instant: Instant) -> Result:
    """Only for what `packed` made in this process."""
    stored: tuple[Result, dict[str, Packed]] = pickle.loads(content)
    result, packed_masks = stored
    masks = PackedMasks(packed_masks)
    is_large = isinstance(instant.images, OnDemand)
    return replace(result, masks=masks if is_large else dict(masks), frames=instant.images)


class Store:
    """Byte strings by key. The space of a removed one is used again. Threads may call it at once."""

    def __init__(self) -> None:
        # With no name, SQLite makes a private file, and deletes it on closing.
        self._file = sqlite3.connect("", isolation_level=None, check_same_thread=False)
        self._file.execute("PRAGMA journal_mode = OFF")
        self._file.execute("CREATE TABLE items (key INTEGER PRIMARY KEY, content BLOB)")
        self._lock = threading.Lock()
        self._last_key = self._kept_until = 0
        self._unwanted: list[int] = []

    def add(self, content: bytes) -> int:
        """Keys start at 1."""
        with self._lock:
            self._last_key += 1
            self._file.execute("INSERT INTO items VALUES (?, ?)", (self._last_key, content))
            return self._last_key

    def __getitem__(self, key: int) -> bytes:
        with self._lock:
            return bytes(self._file.execute("SELECT content FROM items WHERE key = ?", (key,)).fetchone()[0])

    def remove(self, key: int) -> None:
        with self._lock:
            if key <= self._kept_until:
                self._unwanted.append(key)
            else:
                self._file.execute("DELETE FROM items WHERE key = ?", (key,))

    @contextmanager
    def keeping(self) -> Iterator[None]:
        """Whatever it holds now stays readable through the block. One such block at a time."""
        self._kept_until = self._last_key
        try:
            yield
        finally:
            with self._lock:
                self._kept_until, unwanted, self._unwanted = 0, self._unwanted, []
            for key in unwanted:
                self.remove(key)

    def close(self) -> None:
        with self._lock:
            self._file.close()
