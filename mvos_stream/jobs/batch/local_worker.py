"""What each worker of our own cluster does as it starts."""

import signal
from importlib import import_module


def dask_setup(_worker: object) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches it too, but the command sees to the stop
    import_module("mvos_stream.jobs.batch.course")  # now, or all but one would do it once work is waiting
