"""How long the operator of `mvos console TAKE` waits, without the page. It reads Linux's /proc for memory."""

import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

import click
import cv2
import numpy as np

from bench.resident import memory_mb
from bench.table import print_table
from bench.takes import Benchmark, each_take, take_options
from bench.timing import milliseconds
from mvos_stream.cli.process import reuse_freed_memory, spare_blas_threads, spare_opencv_threads
from mvos_stream.core.arrays import Array
from mvos_stream.jobs.review.review import Review
from mvos_stream.media.images import write_image
from mvos_stream.media.masks import mask_path
from mvos_stream.take import Take

STEPS = 20
PLACES = (0.8, 0.3, 0.6)  # of the take, where the operator jumps to and paints
RED = (0, 0, 255)


def _until(review: Review, condition: Callable[[], object]) -> None:
    while not condition():
        if error := review.progress().error:
            raise RuntimeError(error)
        time.sleep(0.005)


def _stroke_ms(review: Review, folder: Path, index: int, rest_s: float) -> float:
    """From the file's being written to the frame with its new masks. The stroke is then taken back."""
    _until(review, lambda: review.progress().is_exact)
    result = review.frame(index).result
    assert result is not None
    name, mask = next(iter(result.masks.items()))
    left, top, width, height = cv2.boundingRect(mask)
    strokes, row = np.zeros((*mask.shape, 3), np.uint8), top + height // 4
    cv2.line(strokes, (left, row), (left + width, row), RED, max(len(mask) // 100, 1))
    (path := mask_path(folder, name, index)).parent.mkdir(parents=True, exist_ok=True)
    write_image(path, strokes)
    time.sleep(rest_s)
    started = time.perf_counter()
    review.strokes_changed(index)
    stamp = review.stamp(index)
    if not review.frame(index).is_current:
        _until(review, lambda: review.stamp(index) != stamp and review.frame(index).is_current)
    waited_ms = (time.perf_counter() - started) * 1e3
    path.unlink()
    review.strokes_changed(index)
    return waited_ms


def _usual_and_worst(values: Array | list[float]) -> str:
    return f"{np.median(values):.0f} / {np.max(values):.0f}"


def _measure(path: Path, cameras: list[str], rest_s: float) -> dict[str, object]:
    reuse_freed_memory()
    spare_opencv_threads(len(cameras))
    take, row, started = Take(path, cameras), dict[str, object](), time.perf_counter()
    with (
        TemporaryDirectory() as scratch,
        Review(take, strokes=Path(scratch, "strokes"), ignore=Path(scratch, "ignore")) as review,
    ):
        _until(review, lambda: review.progress().current_until is not None)
        row["first mask s"] = f"{time.perf_counter() - started:.1f}"
        _until(review, lambda: review.progress().is_exact)
        row["exact s"] = f"{time.perf_counter() - started:.1f}"
        indices = review.indices
        places = [indices[int(share * len(indices))] for share in PLACES]
        walks = {"jump": places, "forward": indices[:STEPS], "back": indices[: -STEPS - 1 : -1]}
        for name, walk in walks.items():
            review.frame(walk[0] if name != "jump" else indices[0])
            row[f"{name} ms"] = _usual_and_worst(milliseconds(review.frame, walk))
        for name, seconds in (("rested", rest_s), ("just jumped", 0)):
            waits = [_stroke_ms(review, Path(scratch, "strokes"), index, seconds) for index in places]
            row[f"stroke, {name} ms"] = _usual_and_worst(waits)
    return row | {"peak MB": round(memory_mb("self", "VmHWM"))}


def _row(take: Take, rest_s: float) -> dict[str, object]:
    views = f"{len(take.rig.cameras)} x {'x'.join(map(str, take.rig.cameras[0].size))}"
    with ProcessPoolExecutor(1, get_context("spawn")) as fresh:
        figures = fresh.submit(_measure, take.path, list(take.rig.names), rest_s).result()
    return {"take": take.path.name, "views": views, "frames": len(take)} | figures


@click.command(cls=Benchmark, context_settings={"show_default": True})
@take_options
@click.option("--rest", type=click.FloatRange(0), default=2.0, help="Seconds on a frame before a stroke.")
def main(folder: Path | None, names: list[str] | None, views: int | None, rest: float) -> None:
    """Review the takes in FOLDER; with no FOLDER, synthetic ones. Each has a process of its own."""
    spare_blas_threads()
    rows = (_row(take, rest) for take in each_take(folder, names, views))
    print_table("Waits of a review; milliseconds are the median / the worst", rows)


if __name__ == "__main__":
    main()
