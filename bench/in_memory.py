"""Speed through Python, on frames that are already decoded."""

import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from typing import Any

import cv2
import numpy as np

from bench.mog2 import Mog2
from mvos_stream.core.arrays import Array, Image
from mvos_stream.core.instant import Instant
from mvos_stream.core.rig import Rig
from mvos_stream.segmenter import Segmenter

MAX_FRAME_BYTES = 1500 << 20
SETTLING_INSTANTS = 10  # left out of the mean and the worst, for both methods


def compare(
    rig: Rig, plates: Mapping[str, Image], source: Iterable[Instant], most: int, **engine: Any
) -> dict[str, object]:
    """A table row: milliseconds an instant, all views together. The engine learns nothing ahead."""
    instant_bytes = sum(3 * camera.size[0] * camera.size[1] for camera in rig.cameras)
    instants = list(islice(source, max(1, min(most, MAX_FRAME_BYTES // instant_bytes))))
    with Segmenter(rig, plates or None, **engine) as segmenter:
        segmenter.warm_up()
        ours = _milliseconds(segmenter.push, instants)
    row: dict[str, object] = {
        "views": f"{len(rig.cameras)} x {'x'.join(map(str, rig.cameras[0].size))}",
        "instants": len(instants),
        "first ms": f"{ours[0]:.0f}",
    }
    figures = ["-"] * 5  # a still scene has a first instant only
    if len(instants) > 1:
        settled = slice(min(SETTLING_INSTANTS, len(instants) // 2), None)
        ours = ours[settled]
        peer = min((_mog2(plates, instants, threaded)[settled] for threaded in (False, True)), key=np.mean)
        figures = [f"{value:.1f}" for value in (ours.mean(), ours.max(), peer.mean(), peer.max())]
        figures.append(f"{peer.mean() / ours.mean():.2f}x")
    columns = ("mean ms", "worst ms", "MOG2 mean ms", "MOG2 worst ms", "throughput against MOG2")
    return row | dict(zip(columns, figures, strict=True))


def _mog2(plates: Mapping[str, Image], instants: Sequence[Instant], thread_per_camera: bool) -> Array:
    """On OpenCV's own threads, or with those off and a thread per camera."""
    subtractors = {name: Mog2(plates.get(name)) for name in instants[0].images}
    usual = cv2.getNumThreads()
    cv2.setNumThreads(1 if thread_per_camera else -1)
    try:
        with ThreadPoolExecutor(len(subtractors)) as threads:
            spread: Callable[..., Iterable[object]] = threads.map if thread_per_camera else map
            return _milliseconds(
                lambda instant: list(spread(Mog2.subtract, subtractors.values(), instant.images.values())),
                instants,
            )
    finally:
        cv2.setNumThreads(usual)


def _milliseconds(work: Callable[[Instant], object], instants: Sequence[Instant]) -> Array:
    stamps = [time.perf_counter()]
    for instant in instants:
        work(instant)
        stamps.append(time.perf_counter())
    return np.diff(stamps) * 1e3
