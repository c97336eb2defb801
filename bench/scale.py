"""What a stage of many cameras costs, live and in a batch, on the synthetic studio with plates."""

import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import click
import cv2
import numpy as np
from distributed import get_task_stream

from bench.dask_cluster import cluster_of, task_seconds
from bench.in_memory import SETTLING_INSTANTS, engine_times, on_one_core
from bench.looped import repeated, write_lap
from bench.table import print_table
from bench.takes import lap_of
from mvos_stream.cli.options import image_size, name_list
from mvos_stream.cli.process import tune_worker
from mvos_stream.core.instant import Instant
from mvos_stream.jobs.batch.plan import ENGINE
from mvos_stream.media.synthetic import Scene
from mvos_stream.wire.runs import encode_as_it_is
from mvos_stream.wire.sender import NETWORK_JPEG_QUALITY

RENDERED = 4  # frames, which are played forth and back


def live_row(scene: Scene, rendered: Sequence[Instant], laps: int) -> dict[str, object]:
    """The engine is timed for an instant, and the rest for one view."""
    order = lap_of(len(rendered)) * laps
    instants = [
        replace(rendered[at], index=n, time_ns=round(n * 1e9 / scene.fps)) for n, at in enumerate(order)
    ]
    settled = slice(min(SETTLING_INSTANTS, len(instants) // 2), None)
    times, stages = engine_times(scene.rig, scene.plates, instants, {})
    quality = [cv2.IMWRITE_JPEG_QUALITY, NETWORK_JPEG_QUALITY]
    jpegs = [cv2.imencode(".jpg", image, quality)[1] for image in rendered[0].images.values()]
    masks = list(scene.truth(0).values())
    return {
        "cameras": scene.cameras,
        "engine on one core, ms": f"{on_one_core(scene.rig, scene.plates, instants, {})[settled].mean():.0f}",
        "on all": f"{times[settled].mean():.0f}",
        "by stage": stages,
        "JPEG kB": f"{np.mean(list(map(len, jpegs))) / 1e3:.0f}",
        "decoding it, ms": _each_ms(lambda jpeg: cv2.imdecode(jpeg, cv2.IMREAD_COLOR), jpegs),
        "mask kB": f"{np.mean([len(encode_as_it_is(mask)[0]) for mask in masks]) / 1e3:.1f}",
        "encoding it, ms": _each_ms(encode_as_it_is, masks),
    }


def _each_ms[Item](work: Callable[[Item], object], items: Sequence[Item]) -> str:
    work(items[0])
    started = time.process_time()
    for item in items:
        work(item)
    return f"{1e3 * (time.process_time() - started) / len(items):.1f}"


def batch_row(scene: Scene, rendered: Sequence[Instant], laps: int) -> dict[str, object]:
    """For one view, from H.264, in two chunks. Segmenting bears their starts and the lead-in."""
    with TemporaryDirectory() as scratch, cluster_of(1) as cluster, ThreadPoolExecutor(1) as thread:
        images, out = [one.images for one in rendered], Path(scratch, "out")
        lap = write_lap(Path(scratch, "lap"), scene.rig, scene.fps, images, scene.plates)
        take, frames = repeated(lap, laps, Path(scratch, "take")), laps * len(lap_of(len(rendered)))
        sizes: dict[Path, int] = {}
        with get_task_stream(cluster.client) as tasks:
            run = thread.submit(cluster.batch, take, "--out", out, "--chunk", -(-frames // 2))
            while not wait([run], 0.5).done:
                with suppress(OSError):  # files come and go
                    sizes |= {path: path.stat().st_size for path in out.glob(".mvos-batch/*/*/chunk-*/*")}
            report = run.result()[1]
        seconds = task_seconds(tasks.data)
        views, engine = (
            frames * scene.cameras,
            max((n for p, n in sizes.items() if p.name == ENGINE), default=0),
        )
        return {
            "cameras": scene.cameras,
            "chunks": report.split(";")[-1].strip(),
            **{f"{name}, ms": f"{1e3 * total / views:.2f}" for name, total in seconds.items()},
            "a worker's peak MB": f"{cluster.worker_peak_mb():.0f}",
            "video kB": f"{_bytes(take, '*.mp4') / views / 1e3:.0f}",
            "masks and table kB": f"{(_bytes(out, '[0-9]*.png') + _bytes(out, '*.csv')) / views / 1e3:.1f}",
            "chunks kB": f"{sum(n for p, n in sizes.items() if p.name != ENGINE) / views / 1e3:.1f}",
            "a stored engine, MB": f"{engine / 1e6:.0f}",
        }


def _bytes(folder: Path, pattern: str) -> int:
    return sum(path.stat().st_size for path in folder.rglob(pattern))


@click.command()
@click.option("--cameras", type=name_list, default="4,16,64,100", show_default=True)
@click.option("--size", type=image_size, default="1280x720", show_default=True)
@click.option("--laps", default=8, show_default=True, help="Of 6 frames, in a batch. Live has three.")
def main(cameras: list[str], size: tuple[int, int], laps: int) -> None:
    tune_worker()

    def row(count: int) -> dict[str, object]:
        scene = Scene(seed=9, cameras=count, size=size, frames=RENDERED)
        rendered = list(scene)
        return live_row(scene, rendered, 3) | batch_row(scene, rendered, laps)

    print_table("Live, and from `chunks` on in a batch", map(row, map(int, cameras)))


if __name__ == "__main__":
    main()
