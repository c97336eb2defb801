"""Waiting with a deadline."""

import time


def awaited(condition, patience_s, every_s):
    """What the condition gives once it holds."""
    deadline = time.monotonic() + patience_s
    while not (outcome := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(every_s)
    return outcome
