"""numba checks no index unless it is asked to, and then only in what it compiles anew."""

import os
import subprocess
import sys
from pathlib import Path


def test_every_kernel_stays_in_bounds(tmp_path):
    tests = Path(__file__).parents[1]
    files = [
        *tests.glob("*/test_*kernels*.py"),
        tests / "engine/test_graph.py",
        tests / "engine/test_odd_input.py",
    ]
    done = subprocess.run(
        [sys.executable, "-m", "pytest", "-q", "-x", "-p", "no:cacheprovider", *files],
        env=os.environ | {"NUMBA_BOUNDSCHECK": "1", "NUMBA_CACHE_DIR": str(tmp_path)},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout[-4000:]
    assert any(tmp_path.rglob("*.nbi"))
