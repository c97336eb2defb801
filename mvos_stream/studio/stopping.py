"""Stop signals, as one KeyboardInterrupt that is never lost and whose clean-up is left in peace.

Python raises it wherever the main thread is. A finalizer or a callback from C cannot pass it on, and prints
it instead; some libraries swallow it, or fail in its wake. So it is raised anew until it ends a block.
"""

import _thread
import ctypes
import signal
import sys
import threading
import time
import traceback
import weakref
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from types import FrameType, TracebackType
from typing import ClassVar

GRACE_S = 10.0  # from a gentle stop to a forced one
_RETRY_S = 0.02
_FRAGILE = (  # as module.function; a stop waits until they return
    "threading.__enter__",
    "threading.__exit__",
    "numba.core.compiler_lock.__enter__",
    "numba.core.compiler_lock.__exit__",
    "numba.core.caching.",
    "numba.core.codegen.",
    "numba.core.serialize.",  # a kernel calls it to return an array, and checks for no error
    "llvmlite.binding.",
)

type _Handler = Callable[..., object]


def interruptible(handler: _Handler | None = None) -> AbstractContextManager[None]:
    """In the block, SIGTERM acts as Ctrl-C. So does SIGINT, which shells turn off for background jobs.

    Catch KeyboardInterrupt outside a block: one that ends inside counts as lost. Blocks may nest.
    With `handler`, each signal calls that instead, and the caller sees to the stop.
    """
    return _catching([signal.SIGINT, signal.SIGTERM], handler)


def reliable_ctrl_c() -> AbstractContextManager[None]:
    """As `interruptible`, but only for SIGINT, and only if that raises KeyboardInterrupt already."""
    is_on = signal.getsignal(signal.SIGINT) is signal.default_int_handler
    return _catching([signal.SIGINT] if is_on else [], None)


@contextmanager
def postponed() -> Iterator[None]:
    """A stop takes effect after the block. Processes started in it, or by its threads, never get Ctrl-C."""
    caught: list[int] = []

    def deliver() -> None:
        if caught:
            signal.raise_signal(caught[0])

    with ExitStack() as stack:
        stack.callback(deliver)
        for number in (signal.SIGINT, signal.SIGTERM):
            stack.callback(signal.signal, number, signal.signal(number, lambda got, _: caught.append(got)))
        if sys.platform != "win32":
            blocked = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
            stack.callback(signal.pthread_sigmask, signal.SIG_SETMASK, blocked)
        yield


@contextmanager
def clean_exit() -> Iterator[None]:
    """For a whole program, so that its exit has no traceback and the status that it chose."""
    try:
        yield
    except SystemExit as end:
        if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
            signal.signal(signal.SIGINT, signal.SIG_DFL)
        if _Stop.was_reported and isinstance(end.code, int):
            ctypes.pythonapi.Py_Exit(end.code)  # the usual exit, but for ending itself by SIGINT
        raise


def signal_main_thread(number: int) -> None:
    """A signal that another thread gets would not wake the main one from a wait."""
    if sys.platform == "win32":
        signal.raise_signal(number)
    else:
        signal.pthread_kill(threading.main_thread().ident or 0, number)


class _Interrupt(KeyboardInterrupt):
    """Unlike its base, it can be referred to weakly."""


class _Stop:
    """What has become of the signals, for the outermost block and all within it."""

    current: ClassVar[_Stop | None] = None
    was_reported: ClassVar[bool] = False  # as uncaught, which Python remembers until it exits

    def __init__(self) -> None:
        self._asked_at: float | None = None
        self._raised: weakref.ref[_Interrupt] | None = None
        self._is_settled = False  # nothing more is to be raised
        self._sending = threading.RLock()

    def on_signal(self, number: int, frame: FrameType | None) -> None:
        now = time.monotonic()
        if self._asked_at is None:
            self._asked_at = now
            # Not `threading`, whose locks the interrupted code may hold.
            _thread.start_new_thread(self._insist, (number,))
        elif sys.exception() and now - self._asked_at < GRACE_S / 2:
            return  # this may be the clean-up after an error that a lost stop caused
        if self._is_due():
            if not (frame and _is_fragile(frame)):
                raise self._new_interrupt()  # in a variable, its own traceback would keep it alive
        elif number == signal.SIGINT and now - self._asked_at > GRACE_S:
            signal.signal(number, signal.SIG_DFL)  # the user's way out of a clean-up that hangs
            signal.raise_signal(number)

    def settle(self) -> None:
        with self._sending:
            self._is_settled = True

    @contextmanager
    def watching(self) -> Iterator[None]:
        """After a stop, hide the errors that Python drops: the stop, and those of what it left half made."""
        hooks = on_unraisable, on_uncaught = sys.unraisablehook, sys.excepthook

        def report(kind: type[BaseException], error: BaseException, trace: TracebackType | None) -> None:
            _Stop.was_reported |= isinstance(error, _Interrupt)
            if not self._hides(error):
                on_uncaught(kind, error, trace)

        sys.excepthook = report  # Cython's finalizers call both hooks
        sys.unraisablehook = lambda dropped: self._hides(dropped.exc_value) or on_unraisable(dropped)
        _Stop.current = self
        try:
            yield
        finally:
            self.settle()
            _Stop.current = None
            sys.unraisablehook, sys.excepthook = hooks

    @contextmanager
    def receiving(self) -> Iterator[None]:
        try:
            yield
        except BaseException as error:
            if self._asked_at is None:
                raise
            is_in_disguise = not self._is_settled and _stands_for_interrupt(error)
            self.settle()
            if is_in_disguise or isinstance(error, KeyboardInterrupt):
                traceback.clear_frames(error.__traceback__)  # so that finalizers run while we keep them quiet
            if is_in_disguise:
                raise KeyboardInterrupt from None
            raise

    def _is_due(self) -> bool:
        """An interrupt that still exists is on its way out, through the clean-up."""
        return not self._is_settled and (self._raised is None or self._raised() is None)

    def _new_interrupt(self) -> _Interrupt:
        interrupt = _Interrupt()
        self._raised = weakref.ref(interrupt)
        return interrupt

    def _insist(self, number: int) -> None:
        while not self._is_settled:
            time.sleep(_RETRY_S)
            with self._sending:
                if self._is_due():
                    signal_main_thread(number)

    def _hides(self, error: BaseException | None) -> bool:
        if self._raised and self._raised() is error:
            self._raised = None  # `sys.last_exc` may keep it alive
        return self._asked_at is not None


@contextmanager
def _catching(numbers: Sequence[int], handler: _Handler | None) -> Iterator[None]:
    if not numbers or threading.current_thread() is not threading.main_thread():
        yield
        return
    stop = _Stop.current or _Stop()

    def hand_over(*arguments: object) -> None:
        assert handler
        stop.settle()
        handler(*arguments)

    with ExitStack() as stack:
        for number in numbers:
            stack.callback(signal.signal, number, signal.getsignal(number))
        if stop is not _Stop.current:
            stack.enter_context(stop.watching())
        with stop.receiving():
            for number in numbers:
                signal.signal(number, hand_over if handler else stop.on_signal)
            yield


def _is_fragile(frame: FrameType) -> bool:
    """Whether an exception here could crash the process, or leave a lock held that the clean-up needs."""
    places = [
        f"{one.f_globals.get('__name__')}.{one.f_code.co_name}" for one, _ in traceback.walk_stack(frame)
    ]
    return places[0].startswith("contextlib.") or any(place.startswith(_FRAGILE) for place in places)


def _stands_for_interrupt(error: BaseException) -> bool:
    """Whether an error after a stop is a library's answer to it, and no failure of the clean-up."""
    if isinstance(error, ImportError | SystemError):  # as extension modules wrap it
        return True
    earlier: BaseException | None = error
    while earlier and not isinstance(earlier, KeyboardInterrupt):
        earlier = earlier.__context__
    return earlier is None
