"""What surrounds every task on a worker: checks, progress, messages, and an end once the run has gone."""

import logging
import threading
import time
from collections.abc import Callable, Generator, Iterable
from contextlib import closing
from contextvars import ContextVar
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from distributed import get_worker

from mvos_stream.core.errors import InputError
from mvos_stream.core.instant import Instant
from mvos_stream.engine.workers import check_interruption, interruptible
from mvos_stream.jobs.batch.identity import code_digest

TOPIC = "mvos-batch"
SEGMENTING, WRITING = "segmenting", "writing"
BEAT_S = 1.0

type Step = Callable[[], Any]


@dataclass(frozen=True)
class Run:
    token: Path  # a file that is there while the run lasts
    code: str
    tune: Callable[[], None]  # the worker's process


class Outcome(NamedTuple):
    value: Any
    messages: list[tuple[int, str]]  # what was logged, with its level
    error: InputError | OSError | None = None


class Beat(NamedTuple):
    run: str
    key: str
    doing: str
    instants: int
    notice: str  # one that cannot wait for the task's end


class _Task(logging.Handler):
    def __init__(self, run: Run) -> None:
        super().__init__()
        self.messages: list[tuple[int, str]] = []
        self.doing, self.instants = "", 0
        self._run, self._worker, self._due = run, get_worker(), time.monotonic() + BEAT_S
        self._key, self._thread = str(self._worker.get_current_task()), threading.get_ident()

    def emit(self, record: logging.LogRecord) -> None:
        if record.name == "mvos_stream.engine.kernel":  # it is compiling
            self._send(record.getMessage())
        elif record.thread == self._thread or self._worker.state.nthreads == 1:
            self.messages.append((record.levelno, record.getMessage()))

    def beat(self) -> None:
        if time.monotonic() >= self._due:
            self._due = time.monotonic() + BEAT_S
            if not self._run.token.exists():
                raise OSError(f"{self._run.token.parent}: the run has ended, or its folder has gone")
            self._send("")

    def _send(self, notice: str) -> None:
        beat = Beat(self._run.token.name, self._key, self.doing, self.instants, notice)
        self._worker.log_event(TOPIC, list(beat))


_task: ContextVar[_Task] = ContextVar("task")


def perform(step: Step, run: Run) -> Outcome:
    task, log = _Task(run), logging.getLogger("mvos_stream")
    log.setLevel(logging.INFO)
    log.addHandler(task)
    try:
        _check_fit(run)
        run.tune()
        with _task.set(task), interruptible(task.beat):
            return Outcome(step(), task.messages)
    except (InputError, OSError) as error:
        return Outcome(None, task.messages, error)
    finally:
        log.removeHandler(task)


def counted[Item](items: Iterable[Item], doing: str) -> Generator[Item]:
    """One for each instant."""
    task = _task.get()
    task.doing, task.instants = doing, 0
    for item in items:
        check_interruption()
        yield item
        task.instants += 1


def watch(take: Any, doing: str) -> Generator[Instant]:
    with closing(iter(take)) as instants:
        yield from counted(instants, doing)


def _check_fit(run: Run) -> None:
    worker = get_worker().address
    if run.code != code_digest():
        raise InputError(f"the worker {worker} has another version of mvos-stream: install the same on all")
    if not run.token.exists():
        raise InputError(
            f"the worker {worker} does not see {run.token.parent.parent}: "
            "the takes and --out must be on shared storage, at the same paths everywhere"
        )
