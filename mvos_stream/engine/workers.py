"""Per-view work, spread over the cores."""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

Outcome = TypeVar("Outcome")


class Workers:
    def __init__(self, views: int) -> None:
        self._helpers = min(views, os.cpu_count() or 1) - 1
        self._pool = ThreadPoolExecutor(max(self._helpers, 1), "mvos-view")

    def map(self, job: Callable[..., Outcome], *arguments: Iterable[Any]) -> list[Outcome]:
        """Outcomes in order. The caller works too, which spares a hand-over of the GIL for every view."""
        rows = list(zip(*arguments, strict=True))
        waiting, outcomes = iter(enumerate(rows)), dict[int, Outcome]()

        def work() -> None:
            for number, row in waiting:
                outcomes[number] = job(*row)

        helping = [self._pool.submit(work) for _ in range(self._helpers)]
        try:
            work()
        finally:
            for helper in helping:
                helper.result()
        return [outcomes[number] for number in range(len(rows))]

    def close(self) -> None:
        self._pool.shutdown()
