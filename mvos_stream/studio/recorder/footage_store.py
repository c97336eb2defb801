"""One run of a node without a rig, into take folders. A take holds one set of cameras throughout."""

import logging
from collections.abc import Callable, Collection, Mapping
from pathlib import Path

from mvos_stream.media.footage import FootageFolder
from mvos_stream.media.recording.layout import StoredInstant
from mvos_stream.studio.recorder.gaps import GapLog

JOINING_NS = 3 * 10**9  # a camera that joins a take this young has it start over
GONE_NS = 2 * 10**9  # a camera that has been missing for this long is not waited for

log = logging.getLogger(__name__)


class FootageStore:
    """A `Store` that keeps the instants that hold every camera: those `chosen`, or else those that send."""

    def __init__(
        self, path: Path, next_path: Callable[[], Path], chosen: Collection[str], expected: Collection[str]
    ) -> None:
        self.path, self._next_path, self._chosen = path, next_path, chosen
        self.kept = 0  # instants, in the takes that are closed
        self._gaps = GapLog(expected)
        self._folder = FootageFolder(path, ())
        self._sizes: dict[str, tuple[int, int]] = {}  # of the take's cameras
        self._seen_ns: dict[str, int] = {}
        self._began_ns = self._now_ns = 0  # the stream's time, which here never goes back
        self._last_ns: int | None = None

    def write(self, instant: StoredInstant) -> None:
        self._gaps.add(instant.index, instant.views)
        self._now_ns += (
            0 if self._last_ns is None else min(max(instant.time_ns - self._last_ns, 0), GONE_NS // 4)
        )
        self._last_ns = instant.time_ns
        self._seen_ns |= dict.fromkeys(instant.views, self._now_ns)
        sizes = {
            name: size
            for name, size in self._sizes.items()
            if self._chosen or self._now_ns - self._seen_ns[name] < GONE_NS
        } | {name: view.size for name, view in instant.views.items()}
        if sizes != self._sizes:
            self._start_take(sizes)
        if sizes and {*sizes, *self._chosen} <= instant.views.keys():
            if not self._folder.count:
                log.info("writing the footage of %s to %s", ", ".join(self._folder.cameras), self.path)
            self._folder.write(instant)

    def flush(self) -> None:
        """Each instant is handed to the system as it is written."""

    def finish(self) -> None:
        self._end_take()
        count = self._gaps.coverage.count
        log.info("the run had %d instants: %s", count, self._gaps)
        if count > self.kept:
            log.warning("%d instants were left out, as they did not hold every camera", count - self.kept)

    def close(self) -> None:
        self._folder.close()

    def _start_take(self, sizes: Mapping[str, tuple[int, int]]) -> None:
        if self._sizes.items() <= sizes.items() and self._now_ns - self._began_ns < JOINING_NS:
            self._folder.discard()
        elif self._folder.count:
            changed = sorted({name for name, _ in self._sizes.items() ^ sizes.items()})
            log.warning("%s came, went or changed size, so a new take begins", ", ".join(changed))
            self._end_take()
            self.path = self._next_path()
        self._folder = FootageFolder(self.path, sorted(sizes))
        self._sizes, self._began_ns = dict(sizes), self._now_ns

    def _end_take(self) -> None:
        self._folder.close()
        if self._folder.count:
            self.kept += self._folder.count
            log.info("wrote %d instants to %s", self._folder.count, self.path)
