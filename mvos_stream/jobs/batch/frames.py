"""A take's frames for results that were stored without them. Most formats never ask for one."""

import threading
from collections.abc import Generator, Iterable, Mapping

from mvos_stream.core.arrays import Image
from mvos_stream.core.errors import InputError
from mvos_stream.core.instant import Instant
from mvos_stream.core.on_demand import OnDemand
from mvos_stream.take import Take

READ_THROUGH = 8  # frames; to one that is further on, it seeks


class FrameFinder:
    """Threads may use it at once."""

    def __init__(self, take: Take) -> None:
        self._take, self._turn = take, threading.Lock()
        self._onwards: Generator[Instant] | None = None
        self._latest: Instant | None = None

    def at(self, index: int, cameras: Iterable[str]) -> Mapping[str, Image]:
        return OnDemand(cameras, lambda name: self._instant(index).images[name])

    def close(self) -> None:
        if self._onwards:
            self._onwards.close()
        self._onwards = self._latest = None

    def _instant(self, index: int) -> Instant:
        with self._turn:
            if not (self._onwards and self._latest and 0 <= index - self._latest.index <= READ_THROUGH):
                self.close()
                self._onwards = iter(self._take.within(range(index, self._take.indices.stop)))
            if not (self._latest and self._latest.index == index):
                self._latest = next((one for one in self._onwards if one.index == index), None)
            if self._latest is None:
                raise InputError(f"{self._take.path}: frame {index} has gone since it was segmented")
            return self._latest
