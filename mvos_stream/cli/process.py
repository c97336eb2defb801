"""Settings of the whole process. The command may make them; the library leaves them to its host."""

import ctypes
import gc
import os
import platform
from collections.abc import Iterator
from contextlib import contextmanager

from mvos_stream.core.cores import usable_cores

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8  # from glibc's malloc.h


def spare_blas_threads() -> None:
    """Call it before numpy loads. Our matrices are small, and OpenBLAS's idle threads spin on every core."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


def spare_opencv_threads(views: int | None = None) -> None:
    """With a view for every core, OpenCV's own threads only spin while they wait for one."""
    import cv2

    if views is None or views >= usable_cores():
        cv2.setNumThreads(1)


def reuse_freed_memory() -> None:
    """Call it before any thread starts.

    glibc gives each thread a heap that no other can draw on, and hands freed frames back to the system,
    which must clear them again for the next. One heap that keeps them is both smaller and faster.
    """
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_M_ARENA_MAX, 1)
        mallopt(_M_MMAP_THRESHOLD, 32 << 20)  # the most it allows, and more than a 4K frame
        mallopt(_M_TRIM_THRESHOLD, 256 << 20)


def tune_worker() -> None:
    """For a Dask worker, whose threads run already. It spreads its work over the cores by itself."""
    reuse_freed_memory()
    spare_opencv_threads()
    os.environ.pop("MALLOC_TRIM_THRESHOLD_", None)  # Dask's, which would slow down the prior's process


@contextmanager
def loading() -> Iterator[None]:
    """For heavy imports. What they make stays for good, so the garbage collector need never look at it."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


def spare_last_collection() -> None:
    """Python would go through all of numba's objects as it exits. No file of ours waits for that to close."""
    gc.freeze()
