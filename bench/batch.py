"""`mvos batch`: what a second worker gains, what the scheduler costs, a worker's memory, and the seams."""

import os
import sys
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp

import click
import cv2
import numpy as np
from distributed import get_task_stream

from bench.commands import MVOS
from bench.dask_cluster import cluster_of, cpu_seconds, task_seconds, timed
from bench.looped import lap_from, repeated
from bench.resident import memory_mb
from bench.scoring import Scorer
from bench.table import print_table
from bench.takes import Benchmark, each_take, take_options
from mvos_stream.cli.process import tune_worker
from mvos_stream.core.arrays import Mask
from mvos_stream.engine.hints.patience import overlap
from mvos_stream.jobs.batch.course import Course, Rounds
from mvos_stream.jobs.batch.dispatch import dispatch, holding
from mvos_stream.jobs.batch.order import Order, Wishes
from mvos_stream.jobs.batch.plan import Plan, Stored
from mvos_stream.media.images import read_image
from mvos_stream.media.masks import mask_path
from mvos_stream.take import Take

type Rows = Iterator[dict[str, object]]


def speed_row(take: Path, scratch: Path, options: list[str], peers: bool) -> dict[str, object]:
    def out() -> str:
        return mkdtemp(dir=scratch)

    def on(workers: int) -> tuple[float, float, str]:
        with cluster_of(workers) as cluster, get_task_stream(cluster.client) as tasks:
            seconds, report = cluster.batch(take, "--out", out(), *options)
        return seconds, sum(task_seconds(tasks.data).values()), report

    opened, (one, work_alone, _), (two, work_shared, report) = Take(take), on(1), on(2)
    commands = {
        "local cluster, s": [*MVOS, "batch", take, "--out", out(), *options],
        "mvos segment, s": [*MVOS, "segment", take, "--out", out(), *options],
        "MOG2 loop, s": [sys.executable, "-m", "bench.mog2", take, out(), *opened.rig.names],
    }
    return {
        "plates": bool(opened.backgrounds) and not options,
        "frames": len(opened),
        "chunks": report.split(";")[-1].strip(),
        "one worker, s": f"{one:.1f}",
        "two, s": f"{two:.1f}",
        "gain": f"{one / two:.2f}x",
        # The tasks are the same, so this is the machine's doing: a shared cache, or a change in its speed.
        "the tasks' time on two": f"{work_shared / work_alone:.2f}x",
        "two are busy": f"{work_shared / two / 2:.0%}",
    } | {label: f"{timed(*words)[0]:.1f}" for label, words in commands.items() if peers}


def memory_rows(lap: Path, laps: int, scratch: Path) -> Rows:
    for count in (laps, 10 * laps, 30 * laps):
        take = repeated(lap, count, scratch / f"memory-{count}")
        with cluster_of(2) as cluster:
            seconds, _ = cluster.batch(take, "--out", take / "out", "--chunk", len(Take(lap)) * laps // 2)
            peak = cluster.worker_peak_mb()
        yield {"frames": len(Take(take)), "seconds": f"{seconds:.1f}", "a worker's peak MB": f"{peak:.0f}"}


class IdleCourse(Course):
    """The rounds of a take whose chunks and seams take no time."""

    def __init__(self, order: Order, chunks: int) -> None:
        super().__init__(order)
        cameras = tuple(f"cam{number:02d}" for number in range(64))
        self._plan = Plan(order, order.home, range(600 * chunks), 600, 600, 15, cameras, None)

    def rounds(self) -> Rounds[str]:
        from bench.batch import nothing  # by a name that workers can import

        plan, self.frames = self._plan, len(self._plan.frames)
        for frames in (plan.chunk_frames, 0):
            yield [(partial(nothing, plan, chunk, 0, (0, 0)), frames) for chunk in range(plan.chunks)]
        return ""


def nothing(*_: object) -> Stored:
    return Stored(0, False)


def scheduler_rows(chunks: int, scratch: Path) -> Rows:
    order = Order("idle", scratch, scratch, Wishes({}, {}, ["png"]))
    for count in (chunks // 10, chunks):
        with cluster_of(2) as cluster, holding(scratch, tune_worker) as run:
            list(dispatch(cluster.client, run, [IdleCourse(order, 2)]))  # so that all is imported
            pids, started = (cluster.scheduler, os.getpid()), time.perf_counter()
            before = list(map(cpu_seconds, pids))
            (ending,) = dispatch(cluster.client, run, [IdleCourse(order, count)])
            seconds, (scheduler, client) = (
                time.perf_counter() - started,
                np.subtract(list(map(cpu_seconds, pids)), before),
            )
            assert not ending.status, ending.report
            yield {
                "chunks": count,
                "seconds": f"{seconds:.1f}",
                "scheduler's CPU s": f"{scheduler:.1f}",
                "its peak MB": f"{memory_mb(cluster.scheduler, 'VmHWM'):.0f}",
                "command's CPU s": f"{client:.1f}",
            }


def seam_rows(takes: Iterator[Take], scratch: Path) -> Rows:
    with cluster_of(2) as cluster:
        for take in (take for take in takes if len(take) >= 8):
            chunk, cameras = -(-len(take) // 4), ",".join(take.rig.names)
            for options in [[], ["--no-plate"]] if take.backgrounds else [[]]:
                out, words = (
                    Path(mkdtemp(dir=scratch)),
                    [take.path.absolute(), "--cameras", cameras, *options],
                )
                timed(*MVOS, "segment", *words, "--out", out / "whole")
                _, report = cluster.batch(*words, "--out", out / "cut", "--chunk", chunk)
                row = {"take": take.path.name, "plates": bool(take.backgrounds) and not options}
                row["chunks"] = report.split(";")[-1].strip()
                yield row | compared(take, (out / "whole", out / "cut" / take.path.name), chunk)


def compared(take: Take, folders: tuple[Path, Path], chunk: int) -> dict[str, object]:
    """A jump is how much less a chunk's first masks overlap the masks before them than in `segment`."""
    scorers, agreements, jumps = [Scorer(take.path, take.rig.names, False) for _ in folders], [], []
    before: list[dict[str, Mask]] = []
    for index in take.indices:
        if not all(runs := [_masks(take, folder, index) for folder in folders]):
            continue
        for scorer, masks in zip(scorers, runs, strict=True):
            scorer.add(index, masks)
        agreements.append(_overlap(*runs))
        if before and not index % chunk:
            jumps.append(_overlap(before[0], runs[0]) - _overlap(before[1], runs[1]))
        before = runs
    whole, cut = (scorer.figures()["iou"] for scorer in scorers)
    return {
        "segment's IoU": f"{whole:.4f}",
        "batch's": f"{cut:.4f}",
        "between them": f"{np.mean(agreements):.4f}",
        "worst jump": f"{max(jumps):.4f}",
    }


def _masks(take: Take, folder: Path, index: int) -> dict[str, Mask]:
    paths = {name: mask_path(folder, name, index) for name in take.rig.names}
    return {name: read_image(path, cv2.IMREAD_GRAYSCALE) for name, path in paths.items() if path.exists()}


def _overlap(first: dict[str, Mask], second: dict[str, Mask]) -> float:
    pairs = ((first[name], second[name]) for name in first.keys() & second.keys())
    return float(np.mean([overlap(*pair) if any(map(np.any, pair)) else 1.0 for pair in pairs]))


@click.command(cls=Benchmark)
@take_options
@click.option("--only", type=click.Choice(["speed", "memory", "scheduler", "seams"]))
@click.option("--laps", default=8, show_default=True, help="Times that the take is played forth and back.")
@click.option("--no-plate", is_flag=True, help="For the speed.")
@click.option("--peers/--no-peers", default=True, help="Also time the local cluster, segment and MOG2, once.")
@click.option("--repeats", default=3, show_default=True, help="Of the runs on one worker and on two.")
@click.option("--chunks", default=10_000, show_default=True, help="For the scheduler's cost.")
def main(
    folder: Path | None, names: list[str] | None, views: int | None, only: str | None, laps: int,
    no_plate: bool, peers: bool, repeats: int, chunks: int,
) -> None:  # fmt: skip
    """Speed and memory are measured on the first take, whose cameras must be fixed."""
    with TemporaryDirectory() as temporary:
        scratch, takes = Path(temporary), each_take(folder, names, views)
        if only in (None, "speed", "memory"):
            lap = lap_from(next(takes), scratch / "lap")
        if only in (None, "speed"):
            take = repeated(lap, laps, scratch / "long")
            options = ["--no-plate"] * no_plate
            print_table(
                "Workers", (speed_row(take, scratch, options, peers and not n) for n in range(repeats))
            )
        if only in (None, "memory"):
            print_table("Memory", memory_rows(lap, max(1, laps // 8), scratch))
        if only in (None, "scheduler"):
            print_table("Scheduler", scheduler_rows(chunks, scratch))
        if only in (None, "seams"):
            print_table("Seams", seam_rows(each_take(folder, names, views), scratch))


if __name__ == "__main__":
    main()
