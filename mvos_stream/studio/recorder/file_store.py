"""One run of a node, into one recording."""

import logging
import os
from collections.abc import Callable, Collection
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from itertools import count
from pathlib import Path
from tempfile import TemporaryFile

from mvos_stream.core.errors import InputError
from mvos_stream.core.rig import Rig
from mvos_stream.media.recording.layout import StoredInstant
from mvos_stream.media.recording.writer import RecordingWriter
from mvos_stream.studio.recorder.gaps import GapLog

log = logging.getLogger(__name__)


def check_new_recording(path: Path) -> None:
    if os.path.lexists(path):
        raise InputError(
            f"{path}: it exists, and a recording is never replaced, even with --replace: choose another --out"
        )
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        TemporaryFile(dir=path.parent).close()
    except OSError as error:
        raise InputError(f"{path.parent}: cannot write to this folder: {error.strerror}") from None


class FileStore:
    """A `Store` that writes to `out`, or to the first free name after it: NAME-002.mcap and so on."""

    def __init__(
        self,
        out: Path,
        rig: Rig | None,
        cameras: Collection[str],
        new_plates: Callable[[bool], dict[str, bytes]],
    ) -> None:
        """`new_plates(wait)` gives the PNG files that it has not given before."""
        for number in count(1):
            self.path = out if number == 1 else out.with_stem(f"{out.stem}-{number:03d}")
            if not self.path.is_dir():  # Windows has another error for these
                with suppress(FileExistsError):
                    self._writer = RecordingWriter(self.path, rig)
                    break
        self._gaps, self._new_plates = GapLog(cameras), new_plates
        self._syncer = ThreadPoolExecutor(1, "sync")  # a slow sync must not keep data from the system
        self._syncing: Future[None] | None = None
        self._is_synced = True
        log.info("a run began: writing it to %s", self.path)

    def write(self, instant: StoredInstant) -> None:
        self._writer.write(instant)
        self._gaps.add(instant.index, instant.views)
        self._is_synced = False

    def flush(self) -> None:
        self._write_plates(wait=False)
        self._writer.flush()
        if self._syncing and self._syncing.done():
            self._syncing.result()
            self._syncing = None
        if not self._syncing and not self._is_synced:
            self._syncing, self._is_synced = self._syncer.submit(self._writer.sync), True

    def finish(self) -> None:
        self.flush()
        self._write_plates(wait=True)
        self._writer.finish()
        if self._syncing:
            self._syncing.result()
        if self._gaps.coverage.count:
            log.info("wrote %d instants to %s: %s", self._gaps.coverage.count, self.path, self._gaps)

    def close(self) -> None:
        self._syncer.shutdown()
        self._writer.close()

    def _write_plates(self, wait: bool) -> None:
        if self._gaps.coverage.count and (plates := self._new_plates(wait)):
            self._writer.write_plates(plates)
            self._is_synced = False
