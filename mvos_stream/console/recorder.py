"""`mvos record`, started and stopped from the page. It is a process of its own, so it outlasts any page."""

import logging
import threading
import time
from datetime import datetime
from pathlib import Path

from mvos_stream.console.station import Json
from mvos_stream.core.errors import InputError
from mvos_stream.core.listing import some_of
from mvos_stream.studio.up.children import start_command
from mvos_stream.studio.up.plan import Recordings

LISTED = 4  # files

log = logging.getLogger(__name__)


class Recorder:
    def __init__(self, address: str, keys: Path | None, folder: Path, has_rig: bool) -> None:
        """Without a rig it writes footage, which `mvos calib solve` takes."""
        self.path = Recordings(folder, ".mcap" if has_rig else "").unused_path(datetime.now())
        words = ["record", f"--from={address}", f"--out={self.path}", *([f"--keys={keys}"] if keys else [])]
        self._process, self._began_at = start_command(words), time.monotonic()
        self._last_words, self._was_stopped = "", False
        self._reader = threading.Thread(target=self._read, name="recorder", daemon=True)
        self._reader.start()

    @property
    def is_running(self) -> bool:
        return self._reader.is_alive()

    @property
    def newest_file(self) -> Path | None:
        return files[-1] if (files := self._written()) and files[-1].is_file() else None

    @property
    def failure(self) -> str | None:
        if self.is_running or not self._process.returncode or (self._was_stopped and not self.path.exists()):
            return None
        return f"The recording to {self.path} broke off: {self._last_words or 'the recorder was killed'}"

    def state(self) -> Json:
        return {
            "path": str(self.path),
            "running": self.is_running,
            "begun": self.path.exists(),
            "seconds": time.monotonic() - self._began_at,
        }

    def stop(self) -> str:
        assert self._process.stdin
        self._was_stopped = True
        self._process.stdin.close()
        self._reader.join()  # it exits by force if it must
        if not self.path.exists():
            raise InputError("nothing was recorded: no frames came")
        if self.failure:
            raise InputError(self.failure)
        return f"The recording is in {some_of([str(path) for path in self._written()], LISTED)}."

    def _written(self) -> list[Path]:
        """Each run of the node gets a file of its own."""
        later = sorted(self.path.parent.glob(f"{self.path.stem}-[0-9]*.mcap"))
        return [self.path, *later] if self.path.exists() else []

    def _read(self) -> None:
        assert self._process.stdout
        with self._process:
            for line in self._process.stdout:
                log.info("[record] %s", line.rstrip())
                if line.startswith("Error: "):
                    self._last_words = line.removeprefix("Error: ").strip()
