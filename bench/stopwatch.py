"""`python -m bench.stopwatch COMMAND...` prints a command's seconds and peak megabytes.

It is a process of its own because a child's peak memory starts from its parent's.
"""

import subprocess
import sys
import time


def _peak_megabytes() -> float:
    if sys.platform == "win32":
        return float("nan")
    import resource

    return resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / (
        2**20 if sys.platform == "darwin" else 2**10
    )


if __name__ == "__main__":
    started = time.perf_counter()
    status = subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL).returncode
    print(time.perf_counter() - started, _peak_megabytes())
    sys.exit(status)
