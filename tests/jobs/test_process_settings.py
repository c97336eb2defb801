"""The command tunes its process; the library leaves its host's alone."""

import os
import subprocess
import sys

from folder_kit import content

STATE = "(os.environ.get('OPENBLAS_NUM_THREADS'), gc.get_freeze_count() > frozen, gc.isenabled())"
LIBRARY = """
from mvos_stream import Take
from mvos_stream.jobs.segment import segment_take
import cv2
threads = cv2.getNumThreads()
segment_take(Take(sys.argv[1]), pathlib.Path(sys.argv[2]))
assert cv2.getNumThreads() == threads
"""
COMMAND = """
from mvos_stream.cli.main import main
main(["segment", sys.argv[1], "--out", sys.argv[2]], standalone_mode=False)
"""


def state_after(program, take, out, **variables):
    environment = {key: value for key, value in os.environ.items() if key != "OPENBLAS_NUM_THREADS"}
    code = f"import gc, os, pathlib, sys\nfrozen = gc.get_freeze_count()\n{program}\nprint({STATE})"
    done = subprocess.run(
        [sys.executable, "-c", code, take, out], capture_output=True, text=True, env=environment | variables
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.splitlines()[-1]


def test_only_the_command_tunes_its_process_and_the_masks_are_the_same(pristine_take, tmp_path):
    assert state_after(LIBRARY, pristine_take, tmp_path / "library") == "(None, False, True)"
    assert state_after(COMMAND, pristine_take, tmp_path / "command") == "('1', True, True)"
    library, command = (
        [content(path) for path in sorted(tmp_path.glob(f"{name}/*/*.png"))]
        for name in ("library", "command")
    )
    assert len(library) == 24 and library == command


def test_the_users_number_of_blas_threads_holds(pristine_take, tmp_path):
    assert state_after(COMMAND, pristine_take, tmp_path, OPENBLAS_NUM_THREADS="2") == "('2', True, True)"
