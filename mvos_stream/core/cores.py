"""How many cores there are to work on."""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor


def usable_cores() -> int:
    """Those that this process may run on, where the system says so."""
    return os.process_cpu_count() or 1


def for_each[Item, Outcome](job: Callable[[Item], Outcome], items: Iterable[Item]) -> list[Outcome]:
    """Side by side, a thread a core. The first item's error is the one raised."""
    with ThreadPoolExecutor(usable_cores()) as threads:
        return list(threads.map(job, items))
