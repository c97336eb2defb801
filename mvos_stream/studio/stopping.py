"""A clean exit for the commands that run on."""

import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def interruptible(handler: Callable[..., object] = signal.default_int_handler) -> Iterator[None]:
    """In the block, SIGTERM acts as Ctrl-C. So does SIGINT, which shells turn off for background jobs."""
    before = {each: signal.signal(each, handler) for each in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield
    finally:
        for each, earlier in before.items():
            signal.signal(each, earlier)
