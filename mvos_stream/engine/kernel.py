"""The one way kernels are compiled.

Kernels are serial and release the GIL, so views run side by side on a thread pool. numba's cache
watches only a kernel's own file: what a kernel calls stays in that file, and constants from
elsewhere come in as arguments.
"""

import logging
from collections.abc import Callable
from typing import Any, TypeVar, cast

from numba import njit
from numba.core import event

Function = TypeVar("Function", bound=Callable[..., Any])

# Every fast-math freedom but the two that would delete tests for NaN and infinity.
_FAST_MATH = {"reassoc", "contract", "arcp", "afn", "nsz"}


def kernel(function: Function) -> Function:
    return cast(Function, njit(cache=True, nogil=True, fastmath=_FAST_MATH, error_model="numpy")(function))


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
