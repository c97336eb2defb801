"""A recording in `Take`, `segment` and `replay`."""

from contextlib import closing
from dataclasses import replace
from itertools import islice
from types import SimpleNamespace

import numpy as np
import pytest
from recording_kit import PERIOD_NS, SKEW_NS, START_NS, TINY, masks_in, stored, upside_down, write_recording
from streaming_kit import SCENE

from mvos_stream import InputError, Recording, Take
from mvos_stream.jobs.segment import segment_take
from mvos_stream.media.images import read_image, write_image
from mvos_stream.studio.sources.replay import _instants
from mvos_stream.wire.pixels import Pixels

MOVING = replace(TINY, moving=True)


def sent(take, count):
    with closing(_instants(take, True, SimpleNamespace(encode=Pixels.of))) as instants:
        return list(islice(instants, count))


def test_instants_keep_their_numbers_times_and_missing_views(tmp_path):
    instants = [stored(5), stored(6, ("cam01", "cam02")), stored(9, ("cam02",), suffix=".png")]
    path = write_recording(tmp_path / "a.McAp", instants, replace(TINY.rig, fps=None))
    take = Take(path)
    assert (len(take), take.indices, take.fps) == (3, range(5, 10), 25)
    assert [(each.index, each.time_ns, len(each.images)) for each in take] == [
        (index, START_NS + index * PERIOD_NS, views) for index, views in [(5, 3), (6, 1), (9, 2)]
    ]
    assert np.array_equal(list(take)[2].images["cam03"], TINY.instant(9).images["cam03"])
    assert [each.index for each in Take(path, ["cam01", "cam02"])] == [5, 9]


@pytest.mark.parametrize("finish", [True, False])
def test_any_frame_is_found_in_any_order_and_one_read_before_without_those_ahead_of_it(tmp_path, finish):
    numbers = [index for index in range(7, 90) if index % 5]
    path = write_recording(tmp_path / "a.mcap", map(stored, numbers), finish=finish)
    take, recording = Take(path), Recording(path)
    for index in np.random.default_rng(0).permutation(range(95)).tolist():
        found = [(each.index, each.time_ns) for each in take.instants([index])]
        assert found == [(index, START_NS + index * PERIOD_NS)] * (index in numbers)
    assert [each.index for each in recording.instants(80)] == numbers
    again = [each.index for each in recording.instants(80)]
    assert again == numbers[-len(again) :] and 60 < again[0] <= 81


def test_a_camera_that_was_not_recorded_is_left_out_unless_it_is_asked_for(tmp_path):
    path = write_recording(tmp_path / "a.mcap", [stored(0, ("cam02",))])
    assert Take(path).rig.names == ("cam01", "cam03")
    with pytest.raises(InputError, match="camera cam02: its frames are missing"):
        Take(path, ["cam01", "cam02"])


def test_a_rig_can_be_given_and_must_fit(tmp_path, take_folder):
    path, rig = write_recording(tmp_path / "a.mcap", [stored(3)], rig=None), tmp_path / "rig.json"
    with pytest.raises(InputError, match=r"without a rig.*--rig"):
        Take(path)
    shouted = tuple(replace(camera, name=camera.name.upper()) for camera in TINY.rig.cameras)
    replace(TINY.rig, cameras=shouted).save(rig)
    assert list(next(iter(Take(path, rig=rig))).images) == ["CAM01", "CAM02", "CAM03"]
    (take_folder / "cameras.json").replace(rig)
    assert len(list(Take(take_folder, rig=rig))) == 8
    with pytest.raises(InputError, match="has size 64x48, but the calibration is for 256x160"):
        Take(path, rig=rig)


def test_recorded_poses_hold_unless_a_given_rig_lists_its_own(tmp_path):
    path = write_recording(tmp_path / "a.mcap", [stored(14, scene=MOVING)], MOVING.rig)  # of a second lap
    assert np.array_equal(next(iter(Take(path))).poses["cam01"].t, MOVING.rig["cam01"].poses[2].t)
    MOVING.rig.save(rig := tmp_path / "rig.json")
    with pytest.raises(InputError, match="12 poses, which go by frame number"):
        Take(path, rig=rig)
    (longer := replace(MOVING, frames=15, seed=1).rig).save(rig)
    assert np.array_equal(next(iter(Take(path, rig=rig))).poses["cam01"].t, longer["cam01"].poses[14].t)


def test_a_loop_keeps_gaps_and_skew_and_rises_past_a_clock_that_was_set_back(tmp_path):
    instants = [stored(5), stored(6), stored(9), replace(stored(10), time_ns=START_NS)]
    views = sent(Take(write_recording(tmp_path / "a.mcap", instants, replace(TINY.rig, fps=25))), 9)
    indices = [each[0].index for each in views]
    assert indices == [5, 6, 9, 10, 11, 12, 15, 16, 17]
    assert [each[0].time_ns for each in views] == [(index - 5) * PERIOD_NS for index in indices]
    assert views[4][1].capture_ns - views[4][1].time_ns == SKEW_NS
    assert views[4][1].pixels.data == stored(5).views["cam02"].frame


def test_a_folders_jpeg_is_sent_untouched_unless_exif_turns_it(tmp_path):
    TINY.rig.save(tmp_path / "cameras.json")
    for name, view in stored(0).views.items():
        (tmp_path / "images" / name).mkdir(parents=True)
        jpeg = upside_down(view.frame) if name == "cam02" else view.frame
        (tmp_path / "images" / name / "0.JPG").write_bytes(jpeg)
    take = Take(tmp_path)
    (views,) = sent(take, 1)
    assert [view.pixels.encoding for view in views] == ["jpeg", "raw", "jpeg"]
    assert all(np.array_equal(view.pixels.decode(), next(iter(take)).images[view.camera]) for view in views)


def test_segment_names_masks_and_takes_strokes_by_the_recorded_numbers(tmp_path, caplog):
    lacking = {100: ("cam01",), 101: (), 102: (), 110: ("cam02", "cam03"), 111: ()}
    instants = [stored(index, without, SCENE) for index, without in lacking.items()]
    path = write_recording(tmp_path / "a.mcap", instants, SCENE.rig, SCENE.plates)
    before, strokes = path.read_bytes(), tmp_path / "strokes" / "cam01"
    strokes.mkdir(parents=True)
    for index in (101, 105):
        write_image(strokes / f"{index}.png", np.full((120, 160, 3), (0, 0, 255), np.uint8))
    for _ in range(2):
        segment_take(Take(path), tmp_path, strokes=strokes.parent, replace=True)
    masks = masks_in(tmp_path)
    assert masks.keys() == {(name, each.index) for each in instants for name in each.views}
    assert any(masks["cam02", 100]) and not any(masks["cam01", 101])
    assert "strokes of frame 105 were not used" in caplog.text
    assert read_image(tmp_path / "contact-sheet.png").shape == (5 * 270, 3 * 480, 3)
    (strokes / "105.png").rename(strokes / "0.png")
    with pytest.raises(InputError, match="frame 0, but the take's frames are 100 to 111"):
        segment_take(Take(path), tmp_path / "out", strokes=strokes.parent)
    for out in (path, path / "masks"):
        with pytest.raises(InputError):
            segment_take(Take(path), out, replace=True)
    assert path.read_bytes() == before
