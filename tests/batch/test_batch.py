"""`mvos batch` beside `mvos segment`, on a cluster that all these tests share."""

import os
import shutil
from dataclasses import replace

import numpy as np
import pytest
from batch_kit import WALK, Cluster, by_frame, chunks_in, overlap, segmented
from command_kit import mvos
from exports_kit import MOVING, rows_of
from folder_kit import contents
from footage_kit import write_video
from recording_kit import TINY, stored, write_recording

from mvos_stream.exports.formats import OTHER_SPELLINGS
from mvos_stream.media.images import read_image, write_image
from mvos_stream.media.synthetic import Timeline

ALL_FORMATS = ["--format", ",".join(OTHER_SPELLINGS), "--format", "{camera}/{source_frame:04d}"]
SMALL = replace(WALK, size=(96, 64), frames=8)


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with Cluster(tmp_path_factory.mktemp("dask"), 2) as cluster:
        yield cluster


@pytest.fixture(scope="module")
def takes(tmp_path_factory):
    folder = tmp_path_factory.mktemp("takes")
    WALK.write(folder / "walk")
    replace(WALK, timelines=(Timeline(still=(12, 26)),)).write(folder / "pause")
    replace(WALK, timelines=(Timeline(still=(0, 99)),)).write(folder / "statue")
    SMALL.write(folder / "small")
    return folder


@pytest.fixture
def small(takes, tmp_path):
    return shutil.copytree(takes / "small", tmp_path / "small")


def filmed(scene, folder, lacking=()):
    """With B-frames and few key frames. The first camera drops the frames `lacking`."""
    scene.write(folder)
    shutil.rmtree(folder / "images")
    instants = list(scene)
    for place, name in enumerate(scene.rig.names):
        kept = [one for one in instants if place or one.index not in lacking]
        path, images = folder / "videos" / f"{name}.mp4", [one.images[name] for one in kept]
        write_video(path, images, [one.index for one in kept], round(scene.fps), g="7", bf="2", crf="12")
    return folder


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("walk", ()),
        ("pause", ("--lookahead", 2)),
        ("pause", ("--no-plate",)),
        ("pause", ("--no-plate", "--causal")),
        ("statue", ("--no-plate",)),
    ],
)
def test_chunks_leave_no_seam(cluster, takes, tmp_path, name, options):
    cluster.batch(takes / name, "--out", tmp_path, "--chunk", 10, *options)
    ours, theirs = by_frame(tmp_path / name), by_frame(segmented(takes / name, *options))
    truth = by_frame(takes / name / "truth")
    assert ours.keys() == theirs.keys()
    scores = np.array([[overlap(run[index], truth[index]) for index in truth] for run in (ours, theirs)])
    assert scores[1].mean() > 0.7 and abs(scores[0].mean() - scores[1].mean()) < 0.005
    for index in range(1, len(truth)):
        steps = [overlap(run[index - 1], run[index]) for run in (ours, theirs)]
        assert steps[0] > steps[1] - 0.015


def test_a_rough_seam_is_mended_from_the_chunk_before(cluster, takes, tmp_path):
    """The hint is too early for the last chunk's lead-in, and too late for the opening."""
    take, blank = takes / "statue", np.zeros(WALK.size[::-1], np.uint8)
    for name, truth in WALK.truth(0).items():
        (tmp_path / "hints" / name).mkdir(parents=True)
        half = np.where(np.arange(len(truth))[:, None] < np.nonzero(truth)[0].mean(), truth, blank)
        write_image(tmp_path / "hints" / name / "000011.png", half)
    options = "--no-plate", "--causal", "--hints", tmp_path / "hints"
    done = cluster.batch(take, "--out", tmp_path, "--chunk", 10, *options)
    assert "1 redone for a smooth seam" in done.stdout
    assert contents(tmp_path / "statue") == contents(segmented(take, *options))


def test_strokes_last_through_every_later_chunk(cluster, takes, tmp_path):
    take, name = takes / "walk", WALK.rig.names[0]
    (tmp_path / "strokes/walk" / name).mkdir(parents=True)
    red = np.zeros((*WALK.size[::-1], 3), np.uint8)
    red[..., 2] = WALK.truth(3)[name]
    write_image(tmp_path / "strokes/walk" / name / "000003.png", red)
    options = "--out", tmp_path, "--chunk", 7, "--strokes", tmp_path / "strokes"
    cluster.batch(take, takes / "small", *options)
    stroked = contents(segmented(take, "--strokes", tmp_path / "strokes/walk"))
    assert contents(tmp_path / "walk") == stroked != contents(segmented(take))
    assert contents(tmp_path / "small") == contents(segmented(takes / "small"))


def test_every_format_is_segments_own_from_videos_with_gaps(cluster, tmp_path):
    """The lead-in reaches back to the opening, so the masks are the very same, and so each seek is exact."""
    take = filmed(replace(SMALL, frames=12), tmp_path / "film", lacking=(4, 9))
    options = *ALL_FORMATS, "--soft", "--grow", 1, "--lookahead", 1, "--frames", "1-11"
    cluster.batch(take, "--out", tmp_path / "out", "--chunk", 4, *options)
    assert contents(tmp_path / "out/film") == contents(segmented(take, *options))
    mvos("segment", take, "--out", tmp_path / "out/film", "--frames", "0", "--replace", status=0)
    assert len(contents(tmp_path / "out/film")) == 6  # it knew all the others for ours


def test_every_format_is_segments_own_from_moving_cameras(cluster, tmp_path):
    take = replace(MOVING, frames=5).write(tmp_path / "hand", suffix=".jpg")
    cluster.batch(take, "--out", tmp_path / "out", "--chunk", 2, *ALL_FORMATS)
    assert contents(tmp_path / "out/hand") == contents(segmented(take, *ALL_FORMATS))


def test_a_recording_keeps_its_numbers_across_gaps(cluster, tmp_path):
    numbers = [*range(100, 106), *range(130, 134)]
    instants = [stored(index, without=TINY.rig.names[:1] * (index == 103)) for index in numbers]
    take = write_recording(tmp_path / "Show.mcap", instants, plates=TINY.plates)
    options = "--format", "png,davis,alpha-video"
    cluster.batch(take, "--out", tmp_path / "out", "--chunk", 4, *options)
    ours, theirs = tmp_path / "out/Show", segmented(take, *options)
    assert rows_of(ours) == rows_of(theirs) and contents(ours).keys() == contents(theirs).keys()
    sheets = [read_image(folder / "contact-sheet.png") for folder in (ours, theirs)]
    assert sheets[0].shape == sheets[1].shape
    assert all(contents(ours)[name] == data for name, data in contents(theirs).items() if ".jpg" in name)


@pytest.mark.parametrize(
    "options",
    [
        ("--method", "paper", "--frames", "0-2"),
        ("--start", "empty", "--no-plate"),
        ("--cameras", "cam01,cam03"),
    ],
)
def test_other_options_act_as_in_segment(cluster, takes, tmp_path, options):
    cluster.batch(takes / "small", "--out", tmp_path, "--chunk", 2, *options)
    assert contents(tmp_path / "small") == contents(segmented(takes / "small", *options))


def test_a_camera_that_is_out_of_step_is_named_across_chunks(cluster, tmp_path):
    scene = replace(WALK, size=(160, 100), frames=45, fps=30)
    take = scene.write(tmp_path / "late")
    for name in scene.rig.names:
        frames = sorted((take / "images" / name).iterdir())
        early = 6 * (name == "cam02")
        for path in frames[:early] + frames[early + 39 :]:
            path.unlink()
    options = "--match", "order"
    done = cluster.batch(take, "--out", tmp_path / "out", "--chunk", 13, *options)
    assert "late: Warning: camera cam02 is out of step" in done.stderr


def test_a_bad_take_is_reported_and_the_others_finish(cluster, takes, small, tmp_path):
    (small / "images/cam02/000006.png").write_bytes(b"not a picture")
    still = replace(SMALL, frames=1).write(tmp_path / "still")
    options = "--out", tmp_path / "out", "--chunk", 3
    done = cluster.batch(tmp_path / "nowhere", small, still, *options, status=2)
    assert "Error: nowhere: " in done.stderr and "Error: small: " in done.stderr
    assert "cam02/000006.png" in done.stderr.replace(os.sep, "/") and "2 of 3 takes failed" in done.stderr
    assert "3 of 3 takes" in done.stderr and "Traceback" not in done.stderr
    assert [path.name for path in (tmp_path / "out").glob("[!.]*")] == ["still"]
    assert contents(tmp_path / "out/still") == contents(segmented(still))

    assert chunks_in(tmp_path / "out")
    refused = cluster.batch(small, *options, "--grow", 2, status=2)
    assert "an unfinished run of this take with other --grow" in refused.stderr
    shutil.copy(takes / "small/images/cam02/000006.png", small / "images/cam02")
    done = cluster.batch(small, still, *options)
    assert "so it starts anew" in done.stderr and done.stdout.count("earlier run") == 1
    assert contents(tmp_path / "out/small") == contents(segmented(takes / "small"))


def test_changes_to_a_finished_take_are_noticed(cluster, small, tmp_path):
    def again(*more, status=0):
        return cluster.batch(small, "--out", tmp_path / "out", "--chunk", 4, *more, status=status).output

    again()
    first = contents(tmp_path / "out/small")
    (tmp_path / "out/small/notes.txt").write_text("mine")
    assert "done by an earlier run" in again() and "done by an earlier run" in again("--replace")
    assert "with other --format and --window" in again("--window", 3, "--format", "coco", status=2)
    for file, change in [
        ("background/cam01.png", "plates"),
        ("images/cam03/000002.png", "footage"),
    ]:
        shutil.copy(small / "images/cam01/000005.png", small / file)
        assert change in again(status=2).rpartition("with other")[2]
    (tmp_path / "out/small/notes.txt").unlink()
    assert contents(tmp_path / "out/small") == first

    again("--replace", "--frames", "0-4")
    assert contents(tmp_path / "out/small") == contents(segmented(small, "--frames", "0-4"))
    (tmp_path / "out/small/cam01/000001.png").unlink()
    assert "already holds earlier results" in again("--frames", "0-4", status=2)
    shutil.rmtree(tmp_path / "out/small")
    assert "earlier run" not in again() and len(by_frame(tmp_path / "out/small")) == 8


@pytest.mark.parametrize("chunk", [4, 8])
def test_a_replacement_that_fails_loses_nothing_and_allows_nothing(cluster, small, tmp_path, chunk):
    options = small, "--out", tmp_path / "out", "--chunk", chunk
    (tmp_path / "out/small").mkdir(parents=True)
    (tmp_path / "out/small/notes.txt").write_text("mine")
    cluster.batch(*options)
    (tmp_path / "out/small/notes.txt").write_text("mine, and longer")
    first = contents(tmp_path / "out/small")
    cluster.batch(*options, "--replace", "--volume", "100,100,100,101,101,101", status=2)
    assert "with other --grow" in cluster.batch(*options, "--grow", 2, status=2).stderr
    assert "done by an earlier run" in cluster.batch(*options).stdout
    assert contents(tmp_path / "out/small") == first
    shutil.rmtree(tmp_path / "out/.mvos-batch")
    assert "already holds earlier results" in cluster.batch(*options, status=2).stderr


def test_only_its_own_unfinished_files_are_replaced_unasked(cluster, takes, small, tmp_path):
    frame, out = "images/cam02/000006.png", tmp_path / "out"

    def fail_midway():
        (small / frame).write_bytes(b"not a picture")
        cluster.batch(small, "--out", out, status=2)
        shutil.copy(takes / "small" / frame, small / frame)
        assert 0 < len(by_frame(out / "small")) < 8

    fail_midway()
    cluster.batch(small, "--out", out)
    assert contents(out / "small") == contents(segmented(takes / "small"))
    shutil.rmtree(out / "small")
    fail_midway()
    mvos("segment", small, "--out", out / "small", "--frames", "0-1", "--replace", status=0)
    cluster.batch(small, "--out", out, status=2)
    assert len(by_frame(out / "small")) == 2


def test_a_users_files_in_the_way_are_kept(cluster, takes, tmp_path):
    (tmp_path / "small/cam01").mkdir(parents=True)
    (tmp_path / "small/cam01/000001.png").write_text("mine")
    done = cluster.batch(takes / "small", "--out", tmp_path, "--chunk", 4, "--replace", status=2)
    assert "mvos did not write" in done.stderr and not chunks_in(tmp_path)
    (tmp_path / "small/cam01/000001.png").rename(tmp_path / "small/cam01/notes.txt")
    cluster.batch(takes / "small", "--out", tmp_path, "--chunk", 4)
    assert contents(tmp_path / "small") == contents(segmented(takes / "small")) | {"cam01/notes.txt": b"mine"}


def test_plates_that_are_not_used_are_not_read(cluster, small, tmp_path):
    (small / "background/cam01.png").write_bytes(b"")
    cluster.batch(small, "--out", tmp_path / "out", "--no-plate", "--frames", "0")
    assert by_frame(tmp_path / "out/small").keys() == {0}


def test_paths_are_the_callers_and_not_the_workers(cluster, small, tmp_path, monkeypatch):
    (small / "background").rename(tmp_path / "plates")
    monkeypatch.chdir(small)
    cluster.batch(".", "--out", "../out", "--chunk", 4, "--background", "../plates")
    assert by_frame(tmp_path / "out/small").keys() == set(range(8))
