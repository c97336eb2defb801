"""Per-view work, spread over the cores."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from typing import Any, Self

from mvos_stream.core.cores import usable_cores

Job = Callable[[], object]

FULL_SIZE = 4  # jobs at once that each hold a frame which is read on demand

_check: ContextVar[Job] = ContextVar("check", default=lambda: None)


@contextmanager
def interruptible(check: Job) -> Iterator[None]:
    """Call `check` before each job that this thread hands out. If it raises, the engine is of no more use."""
    token = _check.set(check)
    try:
        yield
    finally:
        _check.reset(token)


def check_interruption() -> None:
    """For a thread that waits on something other than jobs."""
    _check.get()()


class Workers:
    def __init__(self, views: int) -> None:
        self._views, self._helpers = views, min(views, usable_cores()) - 1
        self._pool = ThreadPoolExecutor(max(self._helpers, 1), "mvos-view")

    def __deepcopy__(self, _: object) -> Self:
        """Copies of an engine share its threads."""
        return self

    def __reduce__(self) -> tuple[type[Self], tuple[int]]:
        """An engine that is stored gets threads to suit the machine that loads it."""
        return type(self), (self._views,)

    def map[Outcome](
        self, job: Callable[..., Outcome], *arguments: Iterable[Any], at_once: int | None = None
    ) -> list[Outcome]:
        """Outcomes in order. No more jobs than `at_once` run together."""
        rows, outcomes = list(zip(*arguments, strict=True)), dict[int, Outcome]()

        def run(number: int) -> None:
            outcomes[number] = job(*rows[number])

        self._do(deque(partial(run, number) for number in range(len(rows))), at_once)
        return [outcomes[number] for number in range(len(rows))]

    def pipe[Outcome, Later](
        self,
        first: Callable[..., Outcome],
        then: Callable[..., Later],
        *arguments: Iterable[Any],
        costs: Sequence[float],
    ) -> list[tuple[Outcome, Later]]:
        """As `map`, in two steps: `then` takes the same arguments and the outcome of `first`.

        The costliest start first, and second steps wait until all have started, so the cores end together.
        """
        rows, outcomes = list(zip(*arguments, strict=True)), dict[int, tuple[Outcome, Later]]()

        def begin(number: int) -> None:
            jobs.append(partial(end, number, first(*rows[number])))

        def end(number: int, outcome: Outcome) -> None:
            outcomes[number] = outcome, then(*rows[number], outcome)

        order = sorted(range(len(rows)), key=costs.__getitem__, reverse=True)
        jobs: deque[Job] = deque(partial(begin, number) for number in order)
        self._do(jobs)
        return [outcomes[number] for number in range(len(rows))]

    def _do(self, jobs: deque[Job], at_once: int | None = None) -> None:
        """The caller works too, which spares a hand-over of the GIL."""
        check = _check.get()

        def work() -> None:
            while True:
                try:
                    job = jobs.popleft()
                except IndexError:
                    return
                try:
                    check()
                    job()
                except BaseException:
                    jobs.clear()  # or an error, or Ctrl-C, would wait for hundreds of photographs
                    raise

        helpers = min(self._helpers, len(jobs) - 1, (at_once or len(jobs)) - 1)
        helping = [self._pool.submit(work) for _ in range(helpers)]
        try:
            work()
        finally:
            for helper in helping:
                if not helper.cancel():
                    helper.result()

    def close(self) -> None:
        self._pool.shutdown()
