"""An operator at a `Review`: paints, waits, and compares with `mvos segment`."""

from functools import partial

import numpy as np
from engine_kit import RED
from recording_kit import masks_in
from waiting_kit import awaited

from mvos_stream.jobs.review.review import Review
from mvos_stream.jobs.segment import segment_take
from mvos_stream.media.images import write_image
from mvos_stream.media.masks import mask_path

PATIENCE_S = 300  # the kernels may have to be compiled
until = partial(awaited, patience_s=PATIENCE_S, every_s=0.002)


def reviewing(take, folder, **options):
    return Review(take, strokes=folder / "strokes", ignore=folder / "ignore", **options)


def settled(review):
    until(lambda: review.progress().doing in ("done", "failed"))
    return review.progress()


def exported(review):
    until(lambda: not review.export_state().is_running)
    return review.export_state()


def masks_shown(review):
    assert settled(review).is_exact, review.progress()
    frames = [review.frame(index) for index in review.indices]
    assert all(frame.is_current for frame in frames)
    return {(name, f.instant.index): mask.tobytes() for f in frames for name, mask in f.result.masks.items()}


def masks_of_segment(take, folder, out="out", **options):
    given = {part: folder / part for part in ("strokes", "ignore") if any((folder / part).rglob("*.png"))}
    segment_take(take, folder / out, replace=True, **given, **options)
    return masks_in(folder / out)


def paint(review, folder, index, area, camera="cam01"):
    """A background stroke over an area. Returns the file."""
    path = mask_path(folder / "strokes", camera, index)
    path.parent.mkdir(parents=True, exist_ok=True)
    write_image(path, np.where(area[..., None] > 0, RED, 0).astype(np.uint8))
    review.strokes_changed(index)
    return path


def paint_out(review, folder, index, camera="cam01"):
    mask = until(lambda: review.frame(index).result).masks[camera]
    assert mask.any()
    return paint(review, folder, index, mask, camera)


def ignore_top_half(review, folder):
    mask = np.zeros(review.frame(review.indices[-1]).instant.images["cam01"].shape[:2], np.uint8)
    mask[: len(mask) // 2] = 255
    (folder / "ignore").mkdir(exist_ok=True)
    write_image(folder / "ignore/cam01.png", mask)
    review.ignore_changed()
