"""What `mvos segment` writes, on a thread, with the settings of one moment."""

import threading
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from mvos_stream.core.errors import InputError
from mvos_stream.core.instant import Instant, Result
from mvos_stream.engine.workers import interruptible
from mvos_stream.jobs.excerpt import Excerpt
from mvos_stream.jobs.review.orders import Interrupted
from mvos_stream.jobs.review.settings import Settings
from mvos_stream.jobs.review.store import Store, unpacked
from mvos_stream.jobs.review.worker import in_words
from mvos_stream.jobs.segment import TakeOutput
from mvos_stream.take import Take

CANCELLED = "the export was cancelled"
CHECKS_S = 2.0  # some formats first check every file's name, which takes longer for thousands of frames
CLOSING_S = 30.0  # videos have to be finished

Job = Callable[[TakeOutput], object]


@dataclass(frozen=True)
class ExportState:
    out: Path
    done: int  # frames; if the background has to be learned first, that counts for a share of them
    total: int
    is_running: bool
    error: str | None


class Exporting:
    """Call one of the `start` methods, and then `await_checks`."""

    def __init__(self, take: Take, out: Path, formats: Sequence[str], replaces: bool) -> None:
        self._take, self._output = take, partial(TakeOutput, take, out, formats, replaces)
        self.state = ExportState(out, 0, len(take), True, None)
        self._held, self._is_checked = ExitStack(), threading.Event()
        self._refusal: InputError | None = None
        self._is_cancelled, self._steps, self._all_steps = False, 0, len(take)

    def start_from_store(self, settings: Settings, store: Store, keys: Sequence[int]) -> None:
        """`keys` are those of every frame's exact result."""

        def stored(instants: Iterable[Instant]) -> Iterator[Result]:
            return (unpacked(store[key], instant) for instant, key in zip(instants, keys, strict=True))

        self._held.enter_context(store.keeping())
        self._start(lambda output: output.write(stored, settings.strokes, self._watch))

    def start_anew(self, settings: Settings, learns: bool) -> None:
        def segment(output: TakeOutput) -> None:
            with settings.segmenter(self._take) as segmenter:
                output.segment(segmenter, not learns, self._watch)

        self._all_steps += len(Excerpt(self._take, settings.hints or ())) * learns
        self._start(segment)

    def await_checks(self) -> None:
        """Raises the InputError that refuses it. One that comes later is in `state`."""
        if self._is_checked.wait(CHECKS_S) and self._refusal:
            raise self._refusal

    def cancel(self) -> None:
        """As with Ctrl-C, the files so far stay."""
        self._is_cancelled = True

    def close(self) -> None:
        self.cancel()
        if self._is_checked.is_set():  # or it has written nothing, and now never will
            self._thread.join(CLOSING_S)

    def _start(self, job: Job) -> None:
        self._thread = threading.Thread(target=self._run, args=[job], name="export", daemon=True)
        self._thread.start()

    def _run(self, job: Job) -> None:
        try:
            with self._held, interruptible(self._check):
                output = self._output()
                self._check()
                with output.export:
                    self._is_checked.set()
                    job(output)
            self.state = replace(self.state, total=self.state.done, is_running=False)
        except Exception as error:
            if isinstance(error, InputError) and not self._is_checked.is_set():
                self._refusal = error
            words = CANCELLED if isinstance(error, Interrupted) else in_words(error)
            self.state = replace(self.state, is_running=False, error=words)
            self._is_checked.set()

    def _watch(self, take: Take | Excerpt, _doing: str) -> Generator[Instant]:
        with closing(iter(take)) as instants:
            for instant in instants:
                self._check()
                yield instant
                self._steps += 1
                self.state = replace(self.state, done=self._steps * len(self._take) // self._all_steps)

    def _check(self) -> None:
        if self._is_cancelled:
            raise Interrupted
