"""What stands behind `mvos console TAKE`."""

import threading
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self

from mvos_stream.core.arrays import Mask
from mvos_stream.core.errors import InputError
from mvos_stream.core.instant import Instant, Result
from mvos_stream.core.options import Options
from mvos_stream.exports.formats import read_formats
from mvos_stream.jobs.review.exporting import Exporting, ExportState
from mvos_stream.jobs.review.footage import Footage, frame_numbers
from mvos_stream.jobs.review.orders import Orders, Progress
from mvos_stream.jobs.review.settings import Settings, StrokeCopies, ignored_in
from mvos_stream.jobs.review.store import Store, unpacked
from mvos_stream.jobs.review.timeline import Standing, Timeline
from mvos_stream.jobs.review.worker import Worker
from mvos_stream.jobs.segment import is_worth_learning, segmenter_for
from mvos_stream.jobs.suspects import SuspectRange
from mvos_stream.take import Take

__all__ = ["ExportState", "Frame", "Progress", "Review", "SuspectRange"]

STOP_S = 3.0  # the most that leaving waits for the worker, which cannot break off a kernel's compiling


@dataclass(frozen=True)
class Frame:
    instant: Instant  # its images are shared, so draw on copies
    result: Result | None  # None if it has no masks yet
    is_current: bool  # False while its masks predate the last change
    stamp: int


class Review:
    """Segments a take in the background, within a `with` block. Threads may call it at once."""

    def __init__(
        self,
        take: Take,
        *,
        strokes: Path,
        ignore: Path,
        hints: Path | None = None,
        causal: bool = False,
        plate: bool = True,
        **options: Any,
    ) -> None:
        """`strokes` and `ignore` are folders as for `mvos segment`, which may be missing or empty.

        `options` are the fields of `Options`. Bad input raises InputError, here and after a change.
        """
        self._take, self._ignore = take, ignore
        with ExitStack() as stack:
            # It is given no frames: it judges options and boxes.
            self._judge = stack.enter_context(segmenter_for(take, plate=plate, hints=hints, **options))
            copies = stack.enter_context(TemporaryDirectory(prefix="mvos-", ignore_cleanup_errors=True))
            self._strokes = StrokeCopies(take, strokes, Path(copies))
            settings = Settings(
                Options(**options), plate, self._strokes.read(), ignored_in(ignore, take), self._judge.hints
            )
            self._store = Store()
            stack.callback(self._store.close)
            self._timeline = Timeline(frame_numbers(take), take.rig.names, self._store)
            self._footage = Footage(take, self._timeline)
            stack.callback(self._footage.close)
            self._held = stack.pop_all()
        self._learns = not causal and is_worth_learning(self._judge, take)
        self._orders = Orders(settings, self._timeline)
        self._changing, self._starting_export = threading.Lock(), threading.Lock()
        self._export: Exporting | None = None
        worker = Worker(take, self._orders, self._timeline, self._footage, self._learns)
        self._thread = threading.Thread(target=worker.work, name="review", daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        with self._held:
            self._orders.stop()
            if self._export:
                self._export.close()
            self._thread.join(STOP_S)

    @property
    def indices(self) -> Sequence[int]:
        """The frame numbers, rising. Those that prove to be missing are taken out."""
        return self._timeline.indices

    @property
    def volume(self) -> tuple[float, ...] | None:
        return self._orders.settings.options.volume

    @property
    def bounds(self) -> tuple[float, ...]:
        return self._judge.bounds

    @property
    def ignored(self) -> Mapping[str, Mask]:
        return self._orders.settings.ignored

    def stamp(self, index: int) -> int:
        """It changes whenever `frame(index)` would give something else."""
        return self._timeline.stamp(index)

    def frame(self, index: int) -> Frame:
        """The nearest frame, to which the worker then turns. Raises InputError if its images are damaged."""
        self._orders.look_at(self._timeline.nearest(index))
        instant = self._footage.instant(index)
        content, standing, stamp = self._timeline.read(instant.index)
        result = None if content is None else unpacked(content, instant)
        return Frame(instant, result, standing >= Standing.PREVIEW, stamp)

    def strokes_changed(self, index: int) -> None:
        """That frame's files were written or removed."""
        with self._changing:
            settings = self._orders.settings
            others = {number: strokes for number, strokes in settings.strokes.items() if number != index}
            strokes = {**others, **self._strokes.read(index)}
            self._orders.change(replace(settings, strokes=strokes), self._timeline.nearest(index))

    def ignore_changed(self) -> None:
        with self._changing:
            self._orders.change(replace(self._orders.settings, ignored=ignored_in(self._ignore, self._take)))

    def set_volume(self, box: tuple[float, ...] | None) -> None:
        """Raises InputError, and changes nothing, for a box that is refused."""
        with self._changing:
            self._judge.set_volume(box)
            self._orders.change(replace(self._orders.settings, options=self._judge.options))

    def progress(self) -> Progress:
        return self._orders.progress()

    def suspects(self) -> list[SuspectRange]:
        """Of the masks as they are now, in the order that they begin."""
        return self._timeline.suspects()

    def start_export(self, out: Path, formats: Sequence[str], *, replace: bool = False) -> None:
        """As `mvos segment` with the present settings. Raises InputError if it is refused."""
        with self._starting_export:
            if (state := self.export_state()) and state.is_running:
                raise InputError(f"an export to {state.out} is under way: wait for it, or cancel it")
            export = Exporting(self._take, out, read_formats(formats), replace)
            with self._orders.lock:
                if self.progress().is_exact:
                    export.start_from_store(self._orders.settings, self._store, self._timeline.keys())
                else:
                    export.start_anew(self._orders.settings, self._learns)
            export.await_checks()
            self._export = export

    def cancel_export(self) -> None:
        if self._export:
            self._export.cancel()

    def export_state(self) -> ExportState | None:
        """Of the last export."""
        return self._export.state if self._export else None
