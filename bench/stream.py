"""Speed through the stream: `mvos replay` into `mvos node` into a subscriber, all on this machine."""

import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import click
import numpy as np

from bench.commands import MVOS, flags
from mvos_stream.media.take_parts import PLATES
from mvos_stream.take import Take
from mvos_stream.wire.subscriber import MaskSubscriber

ANY_PORT = "tcp://127.0.0.1:*"
PATIENCE_S = 120


def measure(take: Take, **engine: Any) -> dict[str, object]:
    """A table row: the lossless rate, then what the second lap of a live loop delivers, and how late."""
    cameras = f"--cameras={','.join(take.rig.names)}"
    plates = [f"--background={take.path / PLATES}"] if take.backgrounds else []
    with running_node(f"--rig={take.rig_path}", cameras, *plates, *flags(engine)) as (frames, masks):
        replay = ("replay", str(take.path), cameras, f"--to={frames}")
        with MaskSubscriber(masks, timeout=PATIENCE_S) as results, running(*replay, "--lossless") as source:
            arrivals = [time.perf_counter() for _ in results]
            results.close()
            source.wait(PATIENCE_S)
        lap = len(arrivals)
        with MaskSubscriber(masks, timeout=PATIENCE_S) as results, running(*replay, "--loop"):
            live = watch(results, range(lap, 2 * lap))
    rate = (lap - 1) / (arrivals[-1] - arrivals[0])
    return {"lossless instants/s": f"{rate:.1f}", "live fps": f"{take.fps:g}"} | live


def watch(results: MaskSubscriber, indices: range) -> dict[str, object]:
    """Table cells: how many of these live instants come, how fast and how late.

    `dropped` is all that did not come, whether the source, the node or the subscriber left them out.
    A source that plays in slow motion drops nothing, so read the rate too.
    """
    arrivals, ages_ms = [], []
    for result in results:
        if result.index >= indices.start:
            arrivals.append(time.perf_counter())  # with the first one past the end, which closes the span
            if result.index >= indices.stop:
                break
            ages_ms.append((time.time_ns() - result.time_ns) / 1e6)
    median, late = np.percentile(ages_ms or [np.nan], [50, 99])
    rate = (len(arrivals) - 1) / (arrivals[-1] - arrivals[0]) if len(arrivals) > 1 else np.nan
    return {
        "live instants/s": f"{rate:.1f}",
        "delivered": f"{len(ages_ms) / len(indices):.0%}",
        "dropped": f"{len(indices) - len(ages_ms)} of {len(indices)}",
        "median latency ms": f"{median:.0f}",
        "99th percentile ms": f"{late:.0f}",
    }


@contextmanager
def running_node(*options: str) -> Iterator[tuple[str, str]]:
    """A ready `mvos node`: its addresses for frames and for masks."""
    with running("node", f"--frames={ANY_PORT}", f"--masks={ANY_PORT}", *options) as node:
        ready = node.stdout.readline().split() if node.stdout else []
        if not ready:
            raise click.ClickException(f"mvos node {' '.join(options)} did not start")
        bound = dict(word.split("=") for word in ready[1:])
        yield bound["frames"], bound["masks"]


@contextmanager
def running(*arguments: str) -> Iterator[subprocess.Popen[str]]:
    with subprocess.Popen([*MVOS, *arguments], stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process
        finally:
            process.terminate()
