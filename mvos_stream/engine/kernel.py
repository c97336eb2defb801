"""The one way kernels are compiled.

Kernels are serial and release the GIL, so views run side by side on a thread pool. A kernel freezes the
constants that it names, and numba's cache would not notice a change in another file: so constants from
elsewhere come in as arguments, as do those that `bench.ablation` switches.
"""

import logging
import zlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

from numba import njit
from numba.core import event
from numba.extending import is_jitted

Function = TypeVar("Function", bound=Callable[..., Any])

# Every fast-math freedom but the two that would delete tests for NaN and infinity.
_FAST_MATH = {"reassoc", "contract", "arcp", "afn", "nsz"}
_OPTIONS: dict[str, Any] = {"fastmath": _FAST_MATH, "error_model": "numpy", "no_cfunc_wrapper": True}


def kernel(function: Function) -> Function:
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


class _CompileNotice(event.Listener):
    """Says once why the first run on a machine is slow."""

    said = False

    def on_start(self, happening: event.Event) -> None:
        if not self.said and happening.data["dispatcher"].py_func.__module__.startswith(__package__):
            self.said = True
            logging.getLogger(__name__).info("Compiling the engine for this machine; later runs skip this.")

    def on_end(self, happening: event.Event) -> None:
        pass


event.register("numba:compile", _CompileNotice())  # type: ignore[no-untyped-call]
