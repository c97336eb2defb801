"""Warnings that may come at every frame."""

import logging

log = logging.getLogger(__name__)


class Notice:
    """Logs the 1st, 2nd, 4th, ... time, so that a lasting fault cannot fill the log."""

    def __init__(self) -> None:
        self._count = 0

    def __call__(self, text: str) -> None:
        self._count += 1
        if self._count.bit_count() == 1:
            log.warning("%s%s", text, f" ({self._count} so far)" * (self._count > 1))
