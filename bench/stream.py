"""Speed through the stream: `mvos replay` into `mvos node` into a subscriber, all on this machine."""

import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import takewhile
from typing import Any

import click
import numpy as np

from bench.commands import MVOS, flags
from mvos_stream.media.take import PLATES, Take
from mvos_stream.wire.subscriber import MaskSubscriber

ANY_PORT = "tcp://127.0.0.1:*"
PATIENCE_S = 120


def measure(take: Take, **engine: Any) -> dict[str, object]:
    """A table row: the lossless rate, then what the second lap of a live loop delivers, and how late."""
    cameras = f"--cameras={','.join(take.rig.names)}"
    plates = [f"--background={take.path / PLATES}"] if take.backgrounds else []
    addresses = (f"--frames={ANY_PORT}", f"--masks={ANY_PORT}")
    with _running("node", f"--rig={take.rig_path}", cameras, *addresses, *plates, *flags(engine)) as node:
        ready = node.stdout.readline().split() if node.stdout else []
        if not ready:
            raise click.ClickException(f"mvos node did not start on {take.path}")
        bound = dict(word.split("=") for word in ready[1:])
        replay = ("replay", str(take.path), cameras, f"--to={bound['frames']}")
        with (
            MaskSubscriber(bound["masks"], timeout=PATIENCE_S) as results,
            _running(*replay, "--lossless") as source,
        ):
            arrivals = [time.perf_counter() for _ in results]
            results.close()
            source.wait(PATIENCE_S)
        lap = len(arrivals)
        with MaskSubscriber(bound["masks"], timeout=PATIENCE_S) as results, _running(*replay, "--loop"):
            two_laps = takewhile(lambda result: result.index < 2 * lap, results)
            ages_ms = [(time.time_ns() - result.time_ns) / 1e6 for result in two_laps if result.index >= lap]
    median, late = np.percentile(ages_ms or [np.nan], [50, 99])
    return {
        "lossless instants/s": f"{(lap - 1) / (arrivals[-1] - arrivals[0]):.1f}",
        "live fps": f"{take.fps:g}",
        "delivered": f"{len(ages_ms) / lap:.0%}",
        "median latency ms": f"{median:.0f}",
        "99th percentile ms": f"{late:.0f}",
    }


@contextmanager
def _running(*arguments: str) -> Iterator[subprocess.Popen[str]]:
    with subprocess.Popen([*MVOS, *arguments], stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process
        finally:
            process.terminate()
