"""The model's own process, from the outside.

There torch cannot hold the GIL against a stream, and the model yields the cores to it. Segmenters that name
the same model share one.
"""

import logging
import pickle
import subprocess
import sys
import threading
import weakref
from concurrent.futures import Future
from importlib.util import find_spec
from typing import Any

from mvos_stream.core.errors import InputError
from mvos_stream.engine.hints.advice import Answer, Question

NEEDS = ("torch", "transformers")

log = logging.getLogger(__name__)

_running: weakref.WeakValueDictionary[str, ModelProcess] = weakref.WeakValueDictionary()
_starting = threading.Lock()


class ModelProcess:
    """It ends with its last reference."""

    def __init__(self, source: str) -> None:
        """Waits for the model to load. Raises InputError if it cannot."""
        if missing := [name for name in NEEDS if find_spec(name) is None]:
            raise InputError(
                f"the prior 'sam' needs {' and '.join(missing)}: in a clone of mvos-stream, run "
                'pip install ".[sam]"'
            )
        log.info("loading the model %s, which the first run downloads unless it is a folder", source)
        self._line = _Line(source)
        weakref.finalize(self, self._line.close)
        self._line.open()

    @classmethod
    def shared(cls, source: str) -> ModelProcess:
        with _starting:
            process = _running[source] = _running.get(source) or cls(source)
        return process

    def ask(self, question: Question) -> Future[Answer]:
        answer: Future[Answer] = Future()
        request = pickle.dumps(question)  # now, before the engine or its caller changes any of it
        threading.Thread(
            target=self._line.ask, args=(request, answer), name="mvos-prior", daemon=True
        ).start()
        return answer


class _Line:
    """Pickles go both ways, on the pipes of our own child. One that has died is started again."""

    def __init__(self, source: str) -> None:
        self._source, self._turn, self._is_closed = source, threading.Lock(), False
        self._child: subprocess.Popen[bytes] | None = None

    def open(self) -> None:
        command = [sys.executable, "-P", "-m", "mvos_stream.prior.server"]
        self._child = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self._exchange(pickle.dumps(self._source))

    def ask(self, request: bytes, answer: Future[Answer]) -> None:
        with self._turn:
            try:
                if self._is_closed:
                    raise InputError("the model was closed")
                if self._child is None:
                    self.open()
                answer.set_result(self._exchange(request))
            except Exception as error:
                answer.set_exception(error)

    def close(self) -> None:
        self._is_closed = True
        if child := self._child:
            child.kill()
            child.wait()

    def _exchange(self, request: bytes) -> Any:
        child = self._child
        assert child and child.stdin and child.stdout
        try:
            child.stdin.write(request)
            child.stdin.flush()
            reply = pickle.load(child.stdout)
        except OSError, EOFError, pickle.UnpicklingError:
            child.kill()
            reply = InputError(f"the model's process ended with status {child.wait()}: it may lack memory")
        if isinstance(reply, InputError):
            child.kill()
            child.wait()
            self._child = None
            raise reply
        return reply
