"""Timing in this process."""

import time
from collections.abc import Callable, Iterable

import numpy as np

from mvos_stream.core.arrays import Array


def milliseconds[Item](work: Callable[[Item], object], items: Iterable[Item]) -> Array:
    """The wall time of the work on each item."""
    stamps = [time.perf_counter()]
    for item in items:
        work(item)
        stamps.append(time.perf_counter())
    return np.diff(stamps) * 1e3
