"""Telling the user what a recorder did not get."""

import logging
import time
from collections.abc import Callable, Collection

from mvos_stream.core.allowance import LOG_PERIOD_S, Allowance
from mvos_stream.media.coverage import Coverage

log = logging.getLogger(__name__)


class GapLog:
    """Each line covers all that went missing since the line before."""

    def __init__(self, cameras: Collection[str], clock: Callable[[], float] = time.monotonic) -> None:
        self.coverage, self._cameras, self._clock = Coverage(), cameras, clock
        self._unsaid, self._lines = Coverage(), Allowance(1, LOG_PERIOD_S)

    def add(self, index: int, cameras: Collection[str]) -> None:
        self.coverage.add(index, cameras)
        self._unsaid.add(index, cameras)
        expected = [*self._cameras, *self.coverage.views]
        if self._unsaid.missing or self._unsaid.missing_views(expected):
            if not self._lines.spend(self._clock()):
                return
            log.warning("a gap: %s", self._unsaid.describe(expected))
        self._unsaid = Coverage(first=index + 1, last=index)

    def __str__(self) -> str:
        return self.coverage.describe(self._cameras)
