"""Asks a node for its status, over and over, to learn whether it hangs."""

import threading
from pathlib import Path
from typing import Any

from mvos_stream import NodeControl
from mvos_stream.core.errors import InputError

HANG_S = 10
STUCK_S = 120  # on one instant; the slowest search takes seconds
_QUESTION_S, _REST_S = 1.0, 0.25


class Watchdog:
    def __init__(self, address: str, keys: Path | None) -> None:
        self.status: dict[str, Any] | None = None  # the last answer
        self.refusal: InputError | None = None
        self._unanswered = 0  # questions, not seconds, so that a host that slept does not blame its node
        self._closed = threading.Event()
        threading.Thread(target=self._ask, args=(address, keys), name="watchdog", daemon=True).start()

    @property
    def hangs(self) -> bool:
        return self._unanswered * _QUESTION_S >= HANG_S

    @property
    def is_stuck(self) -> bool:
        return self.status is not None and self.status["busy_ms"] > 1000 * STUCK_S

    def close(self) -> None:
        self._closed.set()

    def _ask(self, address: str, keys: Path | None) -> None:
        try:
            with NodeControl(address, keys=keys, timeout=_QUESTION_S) as node:
                while not self._closed.is_set():
                    try:
                        self.status, self._unanswered = node.status(), 0
                        self._closed.wait(_REST_S)
                    except TimeoutError:
                        self._unanswered += 1
        except InputError as error:
            self.refusal = error
