"""Speed through the command, from files to files, start-up included."""

import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import click

from mvos_stream.take import Take

MVOS = (sys.executable, "-m", "mvos_stream")
CHECKOUT = Path(__file__).parent.parent


def compare(take: Take, **engine: Any) -> dict[str, object]:
    """A table row: `mvos segment` beside a loop that decodes, runs MOG2 and writes."""
    path, cameras = take.path.resolve(), ",".join(take.rig.names)
    with TemporaryDirectory() as out:
        seconds, peak = _run(
            *MVOS, "segment", path, "--out", Path(out, "ours"), "--cameras", cameras, *flags(engine)
        )
        peer_seconds, peer_peak = _run(
            sys.executable, "-m", "bench.mog2", path, Path(out, "peer"), *take.rig.names
        )
    return {
        "frames": len(take),
        "seconds": f"{seconds:.1f}",
        "peak MB": f"{peak:.0f}",
        "MOG2 loop seconds": f"{peer_seconds:.1f}",
        "MOG2 loop peak MB": f"{peer_peak:.0f}",
        "throughput against MOG2": f"{peer_seconds / seconds:.2f}x",
    }


def flags(engine: dict[str, Any]) -> list[str]:
    """The engine's options as a command line."""
    given = {
        key.replace("_", "-"): one for key, one in engine.items() if one is not None and one is not False
    }
    return [f"--{key}" if value is True else f"--{key}={value}" for key, value in given.items()]


def _run(*command: object) -> tuple[float, float]:
    words = [sys.executable, "-m", "bench.stopwatch", *map(str, command)]
    done = subprocess.run(words, capture_output=True, text=True, cwd=CHECKOUT)
    if done.returncode:
        raise click.ClickException(f"{' '.join(words[3:])} failed:\n{done.stderr}")
    seconds, peak = map(float, done.stdout.split())
    return seconds, peak
