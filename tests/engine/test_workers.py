"""Work spread over the cores, and the cache of kernels that call across files."""

import os
import subprocess
import sys
import threading
from contextlib import closing

import pytest

from mvos_stream.engine.workers import Workers


@pytest.fixture(params=[1, 3])
def workers(request, monkeypatch):
    monkeypatch.setattr("mvos_stream.engine.workers.usable_cores", lambda: request.param)
    with closing(Workers(5)) as made:
        yield made


def test_outcomes_keep_their_order(workers):
    assert workers.map(pow, range(5), [2] * 5) == [0, 1, 4, 9, 16]
    assert workers.map(pow, [], []) == []
    piped = workers.pipe(lambda x: 2 * x, lambda x, doubled: x + doubled, range(4), costs=[1, 9, 0, 5])
    assert piped == [(0, 0), (2, 3), (4, 6), (6, 9)]


def test_the_costliest_start_first_and_second_steps_last():
    done = []
    with closing(Workers(1)) as alone:
        alone.pipe(done.append, lambda name, _: done.append(name.upper()), "abc", costs=[1, 3, 2])
    assert "".join(done) == "bcaBCA"


def test_jobs_run_side_by_side(monkeypatch):
    monkeypatch.setattr("mvos_stream.engine.workers.usable_cores", lambda: 2)
    both = threading.Barrier(2, timeout=60)
    with closing(Workers(2)) as workers:
        assert sorted(workers.map(lambda _: both.wait(), "ab")) == [0, 1]


def test_a_failure_reaches_the_caller(workers):
    with pytest.raises(ZeroDivisionError):
        workers.pipe(lambda x: x, lambda x, _: 1 / x, [2, 0, 1], costs=[1, 1, 1])
    assert workers.map(abs, [-1]) == [1]


def test_a_cached_kernel_follows_a_change_in_one_that_it_imports(tmp_path):
    head = "from mvos_stream.engine.kernel import kernel\n"
    (tmp_path / "outer.py").write_text(
        f"{head}from inner import one\n@kernel\ndef two():\n    return 2 * one()\n"
    )
    for value in (1, 10):
        (tmp_path / "inner.py").write_text(f"{head}@kernel\ndef one():\n    return {value}\n")
        program = [sys.executable, "-B", "-c", "import outer; print(outer.two())"]
        assert int(subprocess.check_output(program, cwd=tmp_path)) == 2 * value


def test_the_first_run_says_that_it_compiles_and_leaves_the_garbage_collector_on(tmp_path):
    program = """
import gc, logging, numpy
from mvos_stream.engine.features.grids import count_near
logging.basicConfig(level=logging.INFO)
print(count_near(numpy.ones((3, 3), "u1"), 1).max(), gc.isenabled())
"""
    cache = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    for notices in (1, 0):
        done = subprocess.run([sys.executable, "-c", program], env=cache, capture_output=True, text=True)
        assert done.stdout.split() == ["9", "True"] and done.stderr.count("Compiling the engine") == notices
