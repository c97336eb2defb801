"""`python -m` in a process that is forked from one with the engine loaded, which spares seconds a start.

Such a process skips Python's own start and exit. Pass `fresh` to test those; `mvos up` and `mvos demo` start
their children from nothing anyway.
"""

import multiprocessing
import os
import runpy
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path

import dask.config


def start_module(words, *, cwd=None, errors=None, fresh=False):
    """A `Popen` or its like. Its output is a pipe of text, and so are its errors unless they go to a file."""
    words = list(map(str, words))
    if sys.platform == "linux" and not fresh:
        return _Forked(words, cwd, errors)
    command, pipe = [sys.executable, "-m", *words], subprocess.PIPE
    return subprocess.Popen(command, stdout=pipe, stderr=errors or pipe, text=True, cwd=cwd)


def warm_context():
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["warm_template"])
    return context


class _Forked:
    def __init__(self, words, cwd, errors):
        self.args = words
        self.stdout, out = _pipe()
        self.stderr, err = (None, os.dup(errors.fileno())) if errors else _pipe()
        with Connection(out) as out, Connection(err) as err:  # as such, they can be handed over
            settings = words, Path(cwd or ".").absolute(), dict(os.environ), out, err
            self._process = warm_context().Process(target=_run, args=settings)
            self._process.start()
        self.pid = self._process.pid

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for pipe in filter(None, (self.stdout, self.stderr)):
            pipe.close()
        self.wait()

    @property
    def returncode(self):
        return self._process.exitcode

    def poll(self):
        return self.returncode

    def wait(self, timeout=None):
        self._process.join(timeout)
        if self.returncode is None:
            raise subprocess.TimeoutExpired(self.args, timeout)
        return self.returncode

    def communicate(self, timeout=None):
        with ThreadPoolExecutor(2) as readers:
            texts = [readers.submit(pipe.read) for pipe in (self.stdout, self.stderr)]
            if wait(texts, timeout).not_done:
                self.kill()
                raise subprocess.TimeoutExpired(self.args, timeout)
        self.wait(timeout)
        return [text.result() for text in texts]

    def send_signal(self, number):
        if self.returncode is None:
            with suppress(ProcessLookupError):
                os.kill(self.pid, number)

    def terminate(self):
        self.send_signal(signal.SIGTERM)

    def kill(self):
        self.send_signal(signal.SIGKILL)


def _pipe():
    ours, theirs = os.pipe()
    return os.fdopen(ours), theirs


def _run(words, cwd, environment, out, err):
    for number, end in enumerate((out, err), 1):
        with end:
            os.dup2(end.fileno(), number)
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(environment)
    dask.config.refresh()  # it has read the template's environment
    sys.argv = words
    runpy.run_module(words[0], run_name="__main__", alter_sys=True)
