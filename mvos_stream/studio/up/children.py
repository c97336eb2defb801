"""An `mvos` command as a child process that cannot outlive its parent.

The child's standard input is a lifeline: nothing is sent on it, and the child stops when it closes. The
parent closes it to ask for a gentle stop, and the system closes it when the parent dies.
"""

import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import IO

from mvos_stream.studio.stopping import GRACE_S, signal_main_thread


def start_command(
    arguments: Sequence[str | Path],
    *,
    folder: Path | None = None,
    environment: Mapping[str, str] | None = None,
    errors: IO[bytes] | int = subprocess.STDOUT,
) -> subprocess.Popen[str]:
    """Start `mvos ARGUMENTS` in `folder`. Its output is a pipe, and so by default are its `errors`."""
    python = {
        # With -P, it imports the package that we did, and never one that lies in its working folder.
        "PYTHONPATH": os.pathsep.join(str(Path(entry).absolute()) for entry in sys.path),
        "PYTHONUNBUFFERED": "1",
        "PYTHONIOENCODING": "utf-8",
    }
    return subprocess.Popen(
        [sys.executable, "-P", "-m", "mvos_stream", "--supervised", *arguments],
        cwd=folder,
        env={**os.environ, **python, **(environment or {})},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=errors,
        encoding="utf-8",
        errors="replace",
        # Ctrl-C reaches the parent alone, which stops its children in order. Each system ignores the other's.
        start_new_session=True,
        creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
    )


def hold_lifeline() -> None:
    """In the child: act as on SIGTERM when standard input closes, and exit by force if that is not enough."""
    lifeline = os.dup(0)
    with Path(os.devnull).open("rb") as nothing:
        os.dup2(nothing.fileno(), 0)  # on Windows, our read would block any library that looks at the input

    def stop_when_cut() -> None:
        os.read(lifeline, 1)
        signal_main_thread(signal.SIGTERM)
        time.sleep(GRACE_S)
        os._exit(1)

    threading.Thread(target=stop_when_cut, name="lifeline", daemon=True).start()
