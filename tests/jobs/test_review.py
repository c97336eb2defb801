import tempfile
import threading

import numpy as np
import pytest
from engine_kit import iou, rendered
from recording_kit import TINY, stored, write_recording
from review_kit import (
    ignore_top_half,
    masks_of_segment,
    masks_shown,
    paint,
    paint_out,
    reviewing,
    settled,
    until,
)

from mvos_stream.core.errors import InputError
from mvos_stream.core.on_demand import OnDemand
from mvos_stream.jobs.review.review import Progress
from mvos_stream.media.images import write_image
from mvos_stream.media.synthetic import Scene
from mvos_stream.take import Take


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"lookahead": 2, "soft": True},
        {"plate": False, "lookahead": 1},
        {"plate": False, "causal": True},
    ],
    ids=str,
)
def test_the_masks_end_as_those_of_segment_after_strokes_and_undo(
    small_scene, pristine_take, tmp_path, options
):
    take = Take(pristine_take, ["cam01", "cam02"], frames=slice(0, 5))
    with reviewing(take, tmp_path, **options) as review:
        taken_back = paint(review, tmp_path, 2, rendered(small_scene, 2)[1]["cam02"], "cam02")
        paint(review, tmp_path, 3, rendered(small_scene, 3)[1]["cam01"])
        with_both = masks_shown(review)
        taken_back.unlink()
        review.strokes_changed(2)
        assert with_both != masks_shown(review) == masks_of_segment(take, tmp_path, **options)


def test_ignore_masks_and_the_volume_end_as_in_segment(pristine_take, tmp_path):
    take, box = Take(pristine_take, frames=slice(2, 6)), (-1.5, -1.5, 0.0, 1.5, 1.5, 2.0)
    with reviewing(take, tmp_path) as review:
        before, bounds = masks_shown(review), review.bounds
        with pytest.raises(InputError):
            review.set_volume((900, 900, 900, 901, 901, 901))
        assert review.volume is None and review.bounds == bounds and review.progress().is_exact
        ignore_top_half(review, tmp_path)
        review.set_volume(box)
        assert review.volume == review.bounds == box and list(review.ignored) == ["cam01"]
        assert before != masks_shown(review) == masks_of_segment(take, tmp_path, volume=box)
        assert review.indices == range(2, 6) and review.frame(0).instant.index == 2
        (tmp_path / "ignore/cam01.png").unlink()
        review.ignore_changed()
        review.set_volume(None)
        assert before == masks_shown(review)


@pytest.mark.parametrize(
    ("scene", "options"),
    [
        (Scene(cameras=2, size=(64, 48), frames=1), {}),
        (Scene(cameras=2, size=(64, 48), frames=2, moving=True), {}),
        (Scene(cameras=2, size=(48, 32), frames=2), {"method": "paper"}),
    ],
    ids=["still", "moving", "paper"],
)
def test_other_kinds_of_take(scene, options, tmp_path, monkeypatch):
    if len(scene) == 1:
        monkeypatch.setattr("mvos_stream.media.take_parts.ON_DEMAND_BYTES", 0)
    take = Take(scene.write(tmp_path / "take", plates=False))
    with reviewing(take, tmp_path, **options) as review:
        paint(review, tmp_path, len(scene) - 1, scene.render(len(scene) - 1)[1]["cam01"])
        assert masks_shown(review) == masks_of_segment(take, tmp_path, **options)
        frame = review.frame(0)
        assert isinstance(frame.result.masks, OnDemand) == (len(scene) == 1)
        assert bool(frame.instant.poses) == scene.moving


def test_a_recording_with_gaps_and_a_missing_view(tmp_path):
    instants = [stored(5), stored(6, without=("cam02",)), stored(10), stored(11)]
    take = Take(write_recording(tmp_path / "a.mcap", instants, plates=TINY.plates))
    with reviewing(take, tmp_path, lookahead=1) as review:
        assert list(review.indices) == [5, 6, 10, 11]
        assert [review.frame(index).instant.index for index in (99, 9, 7, -1)] == [11, 10, 6, 5]
        settled(review)
        paint(review, tmp_path, 10, TINY.render(10)[1]["cam01"])
        assert masks_shown(review) == masks_of_segment(take, tmp_path, lookahead=1)
        assert list(review.frame(6).result.masks) == ["cam01", "cam03"]


def test_a_stroke_outdates_the_frames_that_it_can_reach_and_no_other(pristine_take, tmp_path):
    with reviewing(Take(pristine_take, frames=slice(0, 6)), tmp_path, lookahead=1) as review:
        settled(review)
        stamps = list(map(review.stamp, review.indices))
        with review._orders.lock:  # holds the worker back
            paint_out(review, tmp_path, 3)
            assert [review.frame(index).is_current for index in review.indices] == [True] * 2 + [False] * 4
            assert review.progress() == Progress("segmenting", 2 / 6, 1, False, None)
            outdated = list(map(review.stamp, review.indices))
        assert settled(review) == Progress("done", 1, 5, True, None)
        versions = zip(stamps, outdated, map(review.stamp, review.indices), strict=True)
        assert [len(set(each)) for each in versions] == [1] * 2 + [3] * 4
        review.strokes_changed(7)  # outside the range
        assert settled(review).current_until == 5


def test_damage_stops_the_pass_but_not_the_operator(tmp_path):
    """It also shows previews, since no pass can come to the frames after the damage."""
    scene = Scene(cameras=3, size=(128, 96), frames=14)
    damaged = scene.write(tmp_path / "take") / "images/cam02/000002.png"
    sound = damaged.read_bytes()
    damaged.write_bytes(b"no image")
    take = Take(tmp_path / "take")
    with reviewing(take, tmp_path) as review:
        progress = settled(review)
        assert (progress.doing, progress.current_until, progress.is_exact) == ("failed", 1, False)
        assert "000002.png" in progress.error and review.frame(1).result.masks["cam01"].any()
        with pytest.raises(InputError, match=r"000002\.png"):
            review.frame(2)

        def preview():
            return until(lambda: (frame := review.frame(13)).is_current and frame).result.masks["cam01"]

        first = preview()
        assert iou(first, scene.render(13)[1]["cam01"]) > 0.6 and first[:48].any()
        ignore_top_half(review, tmp_path)
        assert not preview()[:48].any() and (area := np.count_nonzero(preview()))
        paint_out(review, tmp_path, 13)
        assert np.count_nonzero(preview()) < area / 2 and settled(review).doing == "failed"
        damaged.write_bytes(sound)
        review.strokes_changed(13)
        assert masks_shown(review) == masks_of_segment(take, tmp_path)


@pytest.mark.parametrize(
    ("file", "size", "cause"),
    [
        ("strokes/cam01/000001.png", (9, 9), "size"),
        ("strokes/cam01/000099.png", (160, 256), "the take's frames are 0 to 7"),
        ("strokes/other/000001.png", (160, 256), "no such camera"),
        ("ignore/cam01.png", (9, 9), "size"),
    ],
)
def test_bad_files_are_refused_at_once(pristine_take, tmp_path, file, size, cause):
    (tmp_path / file).parent.mkdir(parents=True)
    write_image(tmp_path / file, np.zeros((*size, 3), np.uint8))
    with pytest.raises(InputError, match=cause) as refusal:
        reviewing(Take(pristine_take), tmp_path)
    assert str(tmp_path) in str(refusal.value)


def test_leaving_in_mid_pass_leaves_no_thread_and_no_file(video_take, tmp_path, monkeypatch):
    (temporary := tmp_path / "temporary").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(temporary))
    before = set(threading.enumerate())
    with reviewing(Take(video_take), tmp_path) as review:
        paint_out(review, tmp_path, 0)
        ignore_top_half(review, tmp_path)
        assert any(temporary.iterdir())
    assert not any(temporary.iterdir())
    until(lambda: set(threading.enumerate()) <= before)
