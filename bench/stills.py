"""A still scene beside GrabCut, and the paper's method beside the time that the paper reports."""

import time
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from unittest import mock

import click
import cv2
import numpy as np

from bench.references import first_with_truth
from bench.scoring import UNSURE, iou
from bench.table import print_table
from bench.takes import Benchmark, each_take, take_options
from mvos_stream.core.arrays import Image, Mask
from mvos_stream.core.cores import usable_cores
from mvos_stream.core.instant import Instant
from mvos_stream.core.rig import Rig
from mvos_stream.engine.window import Window
from mvos_stream.media.synthetic import Scene
from mvos_stream.segmenter import Segmenter
from mvos_stream.take import Take

GRABCUT_ITERATIONS = 5
PAPER_VIEWS, PAPER_ITERATION_S = 10, 10.0  # as Djelouah et al. report


def beside_grabcut(take: Take) -> dict[str, object]:
    """Our time includes building the `Segmenter`. GrabCut is given each reference's box."""
    instant, references = first_with_truth(take)
    _warm_up(take.rig, "default")
    runs = {
        "": _timed(partial(_segment, take.rig, instant, "default")),
        "GrabCut ": _timed(partial(_grabcuts, instant.images, references)),
    }
    row: dict[str, object] = {"take": take.path.name, "views": _views(take.rig)}
    for who, (masks, wall_s, cpu_s) in runs.items():
        row |= {f"{who}s": f"{wall_s:.2f}", f"{who}CPU s": f"{cpu_s:.2f}"}
        row[f"{who}IoU"] = f"{np.mean([iou(masks[name], truth) for name, truth in references.items()]):.3f}"
    (_, our_s, _), (_, peer_s, _) = runs.values()
    return row | {"speed against GrabCut": f"{peer_s / our_s:.1f}x"}


def paper_iterations(scene: Scene) -> dict[str, object]:
    """The whole instant is charged to its iterations: words, superpixels and the cut on pixels too."""
    instant = scene.instant(0)
    _warm_up(scene.rig, "paper")
    with mock.patch.object(Window, "cut", autospec=True, side_effect=Window.cut) as cut:
        _, wall_s, cpu_s = _timed(partial(_segment, scene.rig, instant, "paper"))
    return {
        "views": _views(scene.rig),
        "s": f"{wall_s:.2f}",
        "CPU s": f"{cpu_s:.2f}",
        "iterations": cut.call_count,
        "s an iteration": f"{wall_s / cut.call_count:.3f}",
        "speed against the paper's figure": f"{PAPER_ITERATION_S * cut.call_count / wall_s:.0f}x",
    }


def _warm_up(rig: Rig, method: str) -> None:
    with Segmenter(rig, method=method) as segmenter:
        segmenter.warm_up()


def _segment(rig: Rig, instant: Instant, method: str) -> Mapping[str, Mask]:
    with Segmenter(rig, method=method) as segmenter:
        return segmenter.push(instant)[0].masks


def _grabcuts(images: Mapping[str, Image], references: Mapping[str, Mask]) -> Mapping[str, Mask]:
    with ThreadPoolExecutor(usable_cores()) as threads:
        masks = threads.map(_grabcut, [images[name] for name in references], references.values())
        return dict(zip(references, masks, strict=True))


def _grabcut(image: Image, reference: Mask) -> Mask:
    left, top, width, height = cv2.boundingRect((reference > UNSURE).view(np.uint8))
    labels = np.full(reference.shape, cv2.GC_BGD, np.uint8)
    labels[top : top + height, left : left + width] = cv2.GC_PR_FGD
    if labels.all():  # it needs some background to start from
        labels[[0, -1]] = cv2.GC_BGD
    background, subject = np.zeros((2, 1, 65))  # its colour models
    box = left, top, width, height
    cv2.grabCut(image, labels, box, background, subject, GRABCUT_ITERATIONS, cv2.GC_INIT_WITH_MASK)
    return np.where(labels == cv2.GC_PR_FGD, np.uint8(255), np.uint8(0))


def _timed[Outcome](work: Callable[[], Outcome]) -> tuple[Outcome, float, float]:
    """The outcome, wall seconds and processor seconds."""
    wall, cpu = time.perf_counter(), time.process_time()
    return work(), time.perf_counter() - wall, time.process_time() - cpu


def _views(rig: Rig) -> str:
    return f"{len(rig.cameras)} x {'x'.join(map(str, rig.cameras[0].size))}"


def _paper_rows() -> Iterator[dict[str, object]]:
    for size in ((640, 360), (1920, 1080)):
        yield paper_iterations(Scene(seed=5, frames=1, cameras=PAPER_VIEWS, size=size))


@click.command(cls=Benchmark)
@take_options
@click.option("--only", type=click.Choice(["grabcut", "paper"]), help="Run one of the two comparisons.")
def main(folder: Path | None, names: list[str] | None, views: int | None, only: str | None) -> None:
    """Time one instant of each take in FOLDER; with no FOLDER, the synthetic still scene. GrabCut is slow."""
    if only != "paper":
        takes = each_take(folder, names or (None if folder else ["still"]), views)
        print_table("A still scene", map(beside_grabcut, takes))
    if only != "grabcut":
        print_table("The paper's method, in the synthetic studio", _paper_rows())


if __name__ == "__main__":
    main()
