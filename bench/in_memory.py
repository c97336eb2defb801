"""Speed through Python, on frames that are already decoded."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from typing import Any

import cv2
import numpy as np

from bench.mog2 import Mog2
from bench.timing import milliseconds
from mvos_stream.core.arrays import Array, Image
from mvos_stream.core.instant import Instant
from mvos_stream.core.laps import spent_since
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
    ours, stages = engine_times(rig, plates, instants, engine)
    row: dict[str, object] = {
        "views": f"{len(rig.cameras)} x {'x'.join(map(str, rig.cameras[0].size))}",
        "instants": len(instants),
        "first ms": f"{ours[0]:.0f}",
    }
    figures = ["-"] * 7  # a still scene has a first instant only
    if len(instants) > 1:
        settled = slice(_settling(instants), None)
        ours = ours[settled]
        peer = min((_mog2(plates, instants, threaded)[settled] for threaded in (False, True)), key=np.mean)
        figures = [f"{value:.1f}" for value in (ours.mean(), ours.max(), peer.mean(), peer.max())]
        gain = on_one_core(rig, plates, instants, engine)[settled].mean() / ours.mean()
        figures += [f"{peer.mean() / ours.mean():.2f}x", f"{gain:.2f}x", stages]
    columns = (
        *("mean ms", "worst ms", "MOG2 mean ms", "MOG2 worst ms", "throughput against MOG2"),
        *("against one core", "ms by stage"),
    )
    return row | dict(zip(columns, figures, strict=True))


def _settling(instants: Sequence[Instant]) -> int:
    return min(SETTLING_INSTANTS, len(instants) // 2)


def engine_times(
    rig: Rig, plates: Mapping[str, Image], instants: Sequence[Instant], engine: dict[str, Any]
) -> tuple[Array, str]:
    """Each instant's time, and the mean of each stage's once settled."""
    first, rest = instants[: _settling(instants)], instants[_settling(instants) :]
    with Segmenter(rig, plates or None, **engine) as segmenter:
        segmenter.warm_up()
        times, before = milliseconds(segmenter.push, first), segmenter.stage_seconds
        times = np.append(times, milliseconds(segmenter.push, rest))
        spent = spent_since(before, segmenter.stage_seconds)
    return times, ", ".join(f"{name} {1e3 * total / len(rest):.1f}" for name, total in spent.items() if total)


def on_one_core(
    rig: Rig, plates: Mapping[str, Image], instants: Sequence[Instant], engine: dict[str, Any]
) -> Array:
    """NaN where the system cannot hold a process to one."""
    if not hasattr(os, "sched_setaffinity"):
        return np.full(len(instants), np.nan)
    cores, usual = os.sched_getaffinity(0), cv2.getNumThreads()
    os.sched_setaffinity(0, {min(cores)})
    cv2.setNumThreads(1)
    try:
        return engine_times(rig, plates, instants, engine)[0]
    finally:
        os.sched_setaffinity(0, cores)
        cv2.setNumThreads(usual)


def _mog2(plates: Mapping[str, Image], instants: Sequence[Instant], thread_per_camera: bool) -> Array:
    """On OpenCV's own threads, or with those off and a thread per camera."""
    subtractors = {name: Mog2(plates.get(name)) for name in instants[0].images}
    usual = cv2.getNumThreads()
    cv2.setNumThreads(1 if thread_per_camera else -1)
    try:
        with ThreadPoolExecutor(len(subtractors)) as threads:
            spread: Callable[..., Iterable[object]] = threads.map if thread_per_camera else map
            return milliseconds(
                lambda instant: list(spread(Mog2.subtract, subtractors.values(), instant.images.values())),
                instants,
            )
    finally:
        cv2.setNumThreads(usual)
