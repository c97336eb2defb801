"""The one way kernels are compiled.

Kernels are serial and release the GIL, so views run side by side on a thread pool. A kernel freezes the
constants that it names, and numba's cache would not notice a change in another file: so constants from
elsewhere come in as arguments, as do those that `bench.ablation` switches.
"""

import gc
import logging
import zlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, cast

from numba import njit
from numba.core import event
from numba.extending import is_jitted

# Every fast-math freedom but the two that would delete tests for NaN and infinity.
_FAST_MATH = {"reassoc", "contract", "arcp", "afn", "nsz"}
_OPTIONS: dict[str, Any] = {"fastmath": _FAST_MATH, "error_model": "numpy", "no_cfunc_wrapper": True}


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    # The cache files go by this name, so a change in an imported kernel compiles its callers anew.
    imported = [
        f"{one.py_func.__qualname__} {_checksum(one.py_func.__code__.co_filename)}"
        for one in function.__globals__.values()
        if is_jitted(one) and one.py_func.__module__ != function.__module__
    ]
    function.__qualname__ += f".{zlib.crc32(' '.join(imported).encode()):x}"
    return cast(Function, njit(cache=True, nogil=True, **_OPTIONS)(function))


@cache
def _checksum(path: str) -> int:
    return zlib.crc32(Path(path).read_bytes())


class _Compiling(event.Listener):
    """Says once why the first run on a machine is slow, and holds off the garbage collector meanwhile.

    That would go through the compiler's objects over and over. numba compiles on one thread at a time.
    """

    def __init__(self) -> None:
        self._said = False
        self._pausing: object = None  # the dispatcher whose end lets the collector go on

    def on_start(self, happening: event.Event) -> None:
        dispatcher = happening.data["dispatcher"]
        if not dispatcher.py_func.__module__.startswith(__package__):
            return
        if not self._said:
            self._said = True
            logging.getLogger(__name__).info(
                "Compiling the engine for this machine, which takes a minute or two; later runs skip this."
            )
        if gc.isenabled():
            gc.disable()
            self._pausing = dispatcher

    def on_end(self, happening: event.Event) -> None:
        if happening.data["dispatcher"] is self._pausing:
            self._pausing = None
            gc.enable()


event.register("numba:compile", _Compiling())  # type: ignore[no-untyped-call]
