"""A stop signal ends a command wherever it lands. Each case is a process that signals itself."""

import signal
import subprocess
import sys

import pytest
from streaming_kit import PATIENCE_S

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="it sends POSIX signals")

PROGRAM = """
import ctypes, functools, operator, os, signal, sys, threading, time
from contextlib import suppress
import click
from mvos_stream.cli.main import main
from mvos_stream.studio import stopping

def stop(how=signal.{how}):
    signal.raise_signal(how)

class Finalized:
    def __del__(self):
        stop()

def in_pyzmq():
    # Only C runs from the signal to the frame's end, so its finalizer is the first to check for one.
    import zmq
    send = functools.partial(getattr(ctypes.CDLL(None), "raise"), signal.{how})
    list(map(operator.call, [send, [zmq.Frame(b"")].clear]))

def swallowed():
    with suppress(BaseException):
        stop()

def disguised():
    Finalized()
    raise RuntimeError("no compiled object yet")

def wrapped():
    try:
        stop()
    except KeyboardInterrupt as error:
        raise ImportError("initialization failed") from error

class HalfMade:
    def __init__(self):
        stop()
    def __del__(self):
        self.handle

def in_llvms_lock():
    from llvmlite import binding
    once = [stop]
    binding.ffi.register_lock_callback(lambda: once and once.pop()(), lambda: None)
    try:
        binding.get_process_triple()
        time.sleep(5)
    finally:
        helper = threading.Thread(target=binding.get_process_triple, daemon=True)
        helper.start(), helper.join(5)
        assert not helper.is_alive()

def in_a_kernel():
    import numba, numpy
    send, how = getattr(ctypes.CDLL(None), "raise"), int(signal.{how})
    send.argtypes, send.restype = [ctypes.c_int], ctypes.c_int
    @numba.njit
    def kernel(array):
        send(how)
        return array[1:], array[2:]
    first, second = kernel(numpy.zeros(3))

def work():
    try:
        {landing}
        time.sleep(5)
        print("ran on")
    finally:
        {clean_up}
        print("closed")

@click.command()
def runs_on():
    with suppress(KeyboardInterrupt), stopping.interruptible():
        work()

signal.signal(signal.SIGINT, signal.default_int_handler)
main.get_command = lambda _, name: runs_on if name == "runs-on" else click.Command(name, callback=work)
main()
"""
LANDINGS = [
    "Finalized()",
    "in_pyzmq()",
    "ctypes.CFUNCTYPE(None)(stop)()",
    "swallowed()",
    "disguised()",
    "wrapped()",
    "HalfMade()",
]


def outcome(command, how, landing, clean_up="time.sleep(0.1)"):
    program = PROGRAM.format(how=how, landing=landing, clean_up=clean_up)
    done = subprocess.run(
        [sys.executable, "-c", program, command], capture_output=True, text=True, timeout=PATIENCE_S
    )
    return done.returncode, done.stdout.strip(), done.stderr.strip()


@pytest.mark.parametrize("landing", LANDINGS)
def test_a_stop_is_never_lost(landing):
    assert outcome("runs-on", "SIGTERM", landing) == (0, "closed", "")
    assert outcome("ends", "SIGINT", landing) == (1, "closed", "Aborted!")


def test_a_stop_leaves_no_lock_held():
    assert outcome("runs-on", "SIGTERM", "in_llvms_lock()") == (0, "closed", "")


def test_a_stop_does_not_crash_a_kernel_that_returns_arrays():
    assert outcome("ends", "SIGINT", "in_a_kernel()") == (1, "closed", "Aborted!")


def test_more_signals_do_not_cut_the_clean_up_short():
    assert outcome("runs-on", "SIGTERM", "stop()", "stop(), stop(signal.SIGINT)") == (0, "closed", "")


def test_a_clean_up_that_fails_says_so():
    status, _, errors = outcome("runs-on", "SIGTERM", "stop()", "raise OSError(28, 'the disk is full')")
    assert (status, errors) == (1, "Error: the disk is full")


def test_ctrl_c_ends_a_clean_up_that_has_outlasted_its_grace():
    assert outcome("runs-on", "SIGINT", "stop()", "stopping.GRACE_S = 0; stop()") == (-signal.SIGINT, "", "")


def test_without_a_stop_a_finalizers_error_is_shown():
    assert "AttributeError" in outcome("runs-on", "SIGTERM", "HalfMade.__new__(HalfMade); stop()")[2]
