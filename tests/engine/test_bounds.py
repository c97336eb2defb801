"""numba checks no index unless it is asked to, and then only in what it compiles anew."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import mvos_stream


@pytest.mark.timeout(1600)
def test_every_kernel_is_tested_and_stays_in_bounds(tmp_path):
    tests = Path(__file__).parents[1]
    files = [
        *tests.glob("*/test_*kernels*.py"),
        tests / "engine/test_graph.py",
        tests / "engine/test_odd_input.py",
    ]
    done = subprocess.run(
        [sys.executable, "-m", "pytest", "-q", "-x", "-p", "no:cacheprovider", *files],
        env=os.environ | {"NUMBA_BOUNDSCHECK": "1", "NUMBA_OPT": "1", "NUMBA_CACHE_DIR": str(tmp_path)},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout[-4000:]
    kernels = {
        f"{source.stem}.{name}"
        for source in Path(mvos_stream.__file__).parent.rglob("*.py")
        for name in re.findall(r"^@kernel\ndef (\w+)", source.read_text(encoding="utf-8"), re.MULTILINE)
    }
    untested = kernels - {".".join(index.name.split(".")[:2]) for index in tmp_path.rglob("*.nbi")}
    assert kernels and not untested, f"no test runs {sorted(untested)}"
