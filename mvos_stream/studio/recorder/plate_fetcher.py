"""A node's plates, fetched for a recorder that must not wait for them."""

import logging
import threading
from collections import deque
from collections.abc import Collection
from hashlib import sha256
from pathlib import Path

from mvos_stream.core.errors import InputError
from mvos_stream.media.signed_png import encode_png
from mvos_stream.wire.control import NodeControl

PATIENCE_S = 5.0

log = logging.getLogger(__name__)


class PlateFetcher:
    def __init__(self, address: str, keys: Path | None, cameras: Collection[str]) -> None:
        self._address, self._keys, self._cameras = address, keys, cameras
        self._revisions: list[object] = []  # the one last fetched, if any
        self._thread: threading.Thread | None = None
        self._digests: dict[str, bytes] = {}
        self._fetched: deque[tuple[str, bytes]] = deque()

    def follow(self, revision: object) -> None:
        """Start a fetch if the node's revision is new, and none is under way."""
        if [revision] != self._revisions and not (self._thread and self._thread.is_alive()):
            self._revisions = [revision]
            thread = threading.Thread(target=self._fetch, name="plates", daemon=True)
            thread.start()
            self._thread = thread

    def new_plates(self, wait: bool) -> dict[str, bytes]:
        """PNG files by camera, each given once. Another thread may call this."""
        if wait and self._thread:
            self._thread.join(PATIENCE_S)
        plates: dict[str, bytes] = {}
        while self._fetched and self._fetched[0][0] not in plates:
            plates.update([self._fetched.popleft()])
        return plates

    def _fetch(self) -> None:
        try:
            with NodeControl(self._address, keys=self._keys, timeout=PATIENCE_S) as node:
                plates = node.plates()
        except (OSError, InputError) as error:
            log.warning("the node's plates could not be fetched: %s", error)
            if isinstance(error, OSError):  # it took seconds, so trying again cannot flood the log
                self._revisions = []
            return
        for name in self._cameras:
            if name in plates and (digest := sha256(plates[name].tobytes()).digest()) != self._digests.get(
                name
            ):
                self._digests[name] = digest
                self._fetched.append((name, encode_png(plates[name])))
