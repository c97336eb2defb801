"""What `mvos segment` writes, on a thread, with the settings of one moment."""

import threading
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from pathlib import Path

from mvos_stream.core.instant import Instant, Result
from mvos_stream.engine.workers import interruptible
from mvos_stream.jobs.review.orders import Interrupted
from mvos_stream.jobs.review.settings import Settings
from mvos_stream.jobs.review.store import Store, unpacked
from mvos_stream.jobs.review.worker import in_words
from mvos_stream.jobs.segment import TakeOutput, learn_ahead
from mvos_stream.take import Take

CANCELLED = "the export was cancelled"


@dataclass(frozen=True)
class ExportState:
    out: Path
    done: int  # frames; if the background has to be learned first, that counts for half of them
    total: int
    is_running: bool
    error: str | None


class Exporting:
    def __init__(self, take: Take, out: Path, formats: Sequence[str], replaces: bool) -> None:
        """Takes hold of `out`, or raises InputError. Then call one of the `start` methods."""
        self._take, self._output = take, TakeOutput(take, out, formats, replaces)
        self._held = ExitStack()
        self._held.enter_context(self._output.export)
        self.state = ExportState(out, 0, len(take), True, None)
        self._is_cancelled, self._steps, self._passes = False, 0, 1

    def start_from_store(self, settings: Settings, store: Store, keys: Sequence[int]) -> None:
        """`keys` are those of every frame's exact result."""

        def stored(instants: Iterable[Instant]) -> Iterator[Result]:
            return (unpacked(store[key], instant) for instant, key in zip(instants, keys, strict=True))

        self._held.enter_context(store.keeping())
        self._start(lambda: self._output.write(stored, settings.strokes, self._watch))

    def start_anew(self, settings: Settings, learns: bool) -> None:
        def segment() -> None:
            with settings.segmenter(self._take) as segmenter:
                if learns:
                    learn_ahead(segmenter, self._take, self._watch)
                self._output.write(segmenter.run, settings.strokes, self._watch)

        self._passes += learns
        self._start(segment)

    def cancel(self) -> None:
        """As with Ctrl-C, the files so far stay."""
        self._is_cancelled = True

    def _start(self, job: Callable[[], object]) -> None:
        self.thread = threading.Thread(target=self._run, args=[job], name="export", daemon=True)
        self.thread.start()

    def _run(self, job: Callable[[], object]) -> None:
        try:
            with self._held, interruptible(self._check):
                job()
            self.state = replace(self.state, total=self.state.done, is_running=False)
        except Exception as error:
            words = CANCELLED if isinstance(error, Interrupted) else in_words(error)
            self.state = replace(self.state, is_running=False, error=words)

    def _watch(self, take: Take, _doing: str) -> Generator[Instant, None, None]:
        with closing(iter(take)) as instants:
            for instant in instants:
                self._check()
                yield instant
                self._steps += 1
                self.state = replace(self.state, done=self._steps // self._passes)

    def _check(self) -> None:
        if self._is_cancelled:
            raise Interrupted
