"""A studio left running: `python -m bench.soak`. Memory, rate and latency by stretch of time. Linux only.

A node, four cameras, a recorder and a subscriber run throughout. The status is asked for every second by
a new client, since clients that come and go are where leaks hide.
"""

import time
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import click
import numpy as np

from bench.resident import memory_mb
from bench.studio.rehearsal import Rehearsal
from bench.studio.trials import go_live
from bench.table import print_table
from mvos_stream.media.synthetic import Scene

STRETCHES = 6


def soak(studio: Rehearsal, seconds: float) -> Iterator[dict[str, object]]:
    node, cameras = go_live(studio)
    recorder = studio.start("mvos_stream", "record", "--from", studio.masks, "--out", studio.folder / "masks")
    began_at = time.monotonic()
    for stretch in range(1, STRETCHES + 1):
        del studio.seen[:-1]
        while time.monotonic() < began_at + seconds * stretch / STRETCHES:
            studio.status()
            time.sleep(1)
        seen = studio.seen[:]
        arrivals = np.array([each.at for each in seen])
        median, late = 1000 * np.percentile([each.latency_s for each in seen], [50, 99])
        yield {
            "minute": f"{seconds * stretch / STRETCHES / 60:g}",
            "instants/s": f"{(len(seen) - 1) / np.ptp(arrivals):.1f}",
            "median ms": f"{median:.0f}",
            "99th percentile ms": f"{late:.0f}",
            "longest pause ms": f"{1000 * np.diff([*arrivals, time.monotonic()]).max():.0f}",
            "IoU": f"{np.mean([iou for each in seen for iou in each.iou.values()]):.3f}",
            "node MB": f"{memory_mb(node.pid):.0f}",
            "camera MB": f"{memory_mb(cameras[0].pid):.0f}",
            "recorder MB": f"{memory_mb(recorder.pid):.0f}",
            "node's open files": len(list(Path(f"/proc/{node.pid}/fd").iterdir())),
        }
    click.echo(f"\nThe node's log:\n{studio.log('node')}")


@click.command(help=__doc__)
@click.option("--minutes", type=click.FloatRange(0.1), default=30)
def main(minutes: float) -> None:
    with TemporaryDirectory() as folder:
        take = Scene(size=(1280, 720), frames=61).write(Path(folder, "take"), suffix=".jpg")
        with Rehearsal(take) as studio:
            print_table("Four 720p JPEG cameras at 30 fps", soak(studio, 60 * minutes))


if __name__ == "__main__":
    main()
