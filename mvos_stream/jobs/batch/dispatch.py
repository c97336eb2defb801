"""Hands the takes' rounds to Dask, which decides where each task runs and repeats those of a lost worker."""

import logging
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple
from uuid import uuid4

from distributed import Client, Future, KilledWorker, as_completed

from mvos_stream.core.errors import InputError, described
from mvos_stream.jobs.batch.course import Course, Rounds
from mvos_stream.jobs.batch.identity import code_digest
from mvos_stream.jobs.batch.order import WORK
from mvos_stream.jobs.batch.progress import Progress, progress_of
from mvos_stream.jobs.batch.task import TOPIC, Beat, Outcome, Run, perform
from mvos_stream.media.folder_lock import LOCK, locked

_TOKEN = ".mvos-run-"

log = logging.getLogger(__name__)


class Ending(NamedTuple):
    take: str
    report: str  # or what went wrong
    status: int  # as the command's


@dataclass(eq=False)
class _Lane:
    """A take that is under way."""

    course: Course
    rounds: Rounds[str]
    priority: int
    waiting: dict[Future[Any], int] = field(default_factory=dict)  # each task's place in its round
    values: list[Any] = field(default_factory=list)
    frames_left: int | None = None  # once it is planned
    said: set[str] = field(default_factory=set)


@contextmanager
def holding(out: Path, tune: Callable[[], None]) -> Iterator[Run]:
    """Keep other runs out of the folder, and end the tasks that a killed one has left on a cluster."""
    work = out.absolute() / WORK
    try:
        work.mkdir(parents=True, exist_ok=True)
        (work / LOCK).touch()
    except OSError as error:
        raise InputError(f"{out}: cannot write to this folder: {error.strerror}") from None
    with locked(work):
        for earlier in work.glob(f"{_TOKEN}*"):
            earlier.unlink()
        (token := work / f"{_TOKEN}{uuid4().hex}").touch()
        try:
            yield Run(token, code_digest(), tune)
        finally:
            token.unlink(missing_ok=True)


def dispatch(client: Client, run: Run, courses: Sequence[Course]) -> Iterator[Ending]:
    """Each take as it ends. Earlier ones go first, so that they end early and free their storage."""
    with progress_of(len(courses)) as progress:

        def hear(event: tuple[float, list[Any]]) -> None:
            if (beat := Beat(*event[1])).run == run.token.name:
                progress.hear(beat)

        client.subscribe_topic(TOPIC, hear)
        yield from _Dispatcher(client, run, progress).endings(courses)


class _Dispatcher:
    def __init__(self, client: Client, run: Run, progress: Progress) -> None:
        self._client, self._run, self._progress = client, run, progress
        self._lanes: dict[Future[Any], _Lane] = {}
        self._ended = as_completed(with_results=True, raise_errors=False, loop=client.loop)

    def endings(self, courses: Sequence[Course]) -> Iterator[Ending]:
        for number, course in enumerate(courses):
            lane = _Lane(course, course.rounds(), -number)
            self._submit(lane, next(lane.rounds), priority=1)  # all are read first, so bad ones show at once
        for future, outcome in self._ended:
            if future not in self._lanes:  # its take has failed
                continue
            if ending := self._take_in(lane := self._lanes.pop(future), future, outcome):
                self._progress.end_take(lane.frames_left or 0)
                yield ending

    def _take_in(self, lane: _Lane, future: Future[Any], outcome: Any) -> Ending | None:
        place, name = lane.waiting.pop(future), lane.course.order.name
        if future.status == "cancelled" or isinstance(outcome, CancelledError):
            raise OSError("the scheduler was lost, or has cancelled the run: run the command again to go on")
        is_done = isinstance(outcome, Outcome) and not outcome.error
        if frames := self._progress.end_task(str(future.key), is_done):
            lane.frames_left = (lane.frames_left or 0) - frames
        future.release()
        if not isinstance(outcome, Outcome):
            return self._fail(lane, outcome[1].with_traceback(outcome[2]))
        for level, text in outcome.messages:
            if text not in lane.said:
                lane.said.add(text)
                log.log(level, "%s: %s", name, text)
        if outcome.error:
            return self._fail(lane, outcome.error)
        lane.values[place] = outcome.value
        try:
            while not lane.waiting:
                self._submit(lane, lane.rounds.send(lane.values), lane.priority)
        except StopIteration as end:
            return Ending(name, end.value, 0)
        return None

    def _submit(self, lane: _Lane, tasks: Sequence[tuple[Any, int]], priority: int) -> None:
        course = lane.course
        if course.frames and lane.frames_left is None:
            lane.frames_left = course.frames - course.frames_kept
            self._progress.count(course.frames, course.frames_kept)
        lane.values = [None] * len(tasks)
        if not tasks:
            return
        steps, worths = zip(*tasks, strict=True)
        name = steps[0].func.__name__
        futures = self._client.map(perform, steps, run=self._run, key=name, pure=False, priority=priority)
        for place, (future, frames) in enumerate(zip(futures, worths, strict=True)):
            self._lanes[future], lane.waiting[future] = lane, place
            self._progress.expect(str(future.key), frames)
        self._ended.update(futures)

    def _fail(self, lane: _Lane, error: BaseException) -> Ending:
        for future in lane.waiting:
            del self._lanes[future]
            self._progress.end_task(str(future.key), is_done=False)
        self._client.cancel(list(lane.waiting))
        name = lane.course.order.name
        if isinstance(error, KilledWorker):
            return Ending(name, "one of its tasks has lost several workers, which may lack memory", 1)
        if isinstance(error, InputError):
            return Ending(name, str(error), 2)
        if isinstance(error, OSError):
            if error.errno:  # that of an open file names none
                error.filename = error.filename or lane.course.order.root
            return Ending(name, described(error), 1)
        log.error("%s: a fault in mvos", name, exc_info=error)
        return Ending(name, f"{type(error).__name__}: {error}", 1)
