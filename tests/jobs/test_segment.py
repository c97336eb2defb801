import gc
import shutil
import tracemalloc
from importlib.metadata import version

import cv2
import numpy as np
import pytest
from command_kit import mvos

from mvos_stream.core.instant import Result
from mvos_stream.jobs.segment import segment_take
from mvos_stream.jobs.summary import Summary
from mvos_stream.media.images import read_image
from mvos_stream.media.masks import MaskFolder, mask_path
from mvos_stream.media.overlay import OUTLINE_BGR
from mvos_stream.media.synthetic import Scene
from mvos_stream.segmenter import Segmenter
from mvos_stream.take import Take


def contents(out):
    return {path.relative_to(out).as_posix(): path.read_bytes() for path in out.rglob("*") if path.is_file()}


def test_the_command_writes_the_segmenters_masks_a_sheet_and_a_summary(run_mvos, video_take, tmp_path):
    out = tmp_path / "masques d'été"
    done = run_mvos("segment", video_take, "--out", out, "--cameras", "cam01, cam03", "--lookahead", "2")
    assert done.returncode == 0, done.stderr
    take = Take(video_take, ["cam01", "cam03"])
    with Segmenter(take.rig, take.backgrounds, lookahead=2) as segmenter:
        for result in segmenter.run(take):
            for name, mask in result.masks.items():
                assert mask.any()
                stored = read_image(mask_path(out, name, result.index), cv2.IMREAD_UNCHANGED)
                np.testing.assert_array_equal(stored, mask)
    assert len(list(out.glob("*/*"))) == 2 * 8
    sheet = read_image(out / "contact-sheet.png")
    assert (sheet == OUTLINE_BGR).all(axis=2).reshape(5, 270, 2, 480).any(axis=(1, 3)).all()
    assert "8/8" in done.stderr
    assert "8 in" in done.stdout and "2 (cam01, cam03)" in done.stdout


def test_earlier_results_outlive_a_refusal_and_a_failure(take_folder, tmp_path):
    out = tmp_path / "out"
    segment_take(Take(take_folder), out)
    before = contents(out)
    assert "--replace" in mvos("segment", take_folder, "--out", out, status=2).stderr
    (take_folder / "images/cam03/000006.png").write_bytes(b"no image")
    failed = mvos("segment", take_folder, "--out", out, "--replace", status=2)
    assert "000006.png: unreadable" in failed.stderr.splitlines()[-1]
    assert contents(out) == before
    mvos("segment", take_folder, "--out", out, "--replace", "--cameras", "cam01,cam02", status=0)
    assert {name for name in before if "cam03" not in name} == set(contents(out))


@pytest.mark.parametrize(
    ("frames", "settings", "learnt"),
    [
        (3, {}, []),
        (3, {"plate": False}, [0, 1, 2]),
        (3, {"plate": False, "causal": True}, []),
        (1, {"plate": False}, []),
    ],
)
def test_a_take_is_read_first_only_if_that_helps(tmp_path, monkeypatch, frames, settings, learnt):
    seen = []
    monkeypatch.setattr(Segmenter, "learn", lambda _, instants: seen.extend(each.index for each in instants))
    take = Take(Scene(cameras=2, size=(128, 96), frames=frames).write(tmp_path / "take"))
    assert segment_take(take, tmp_path / "out", **settings).frames == frames
    assert seen == learnt


def test_a_write_that_fails_at_the_very_end_fails_the_run(pristine_take, tmp_path, monkeypatch):
    def write(_, camera, index, mask):
        if index == 7:
            raise OSError("disk full")

    monkeypatch.setattr(MaskFolder, "write_mask", write)
    with pytest.raises(OSError, match="disk full"):
        segment_take(Take(pristine_take), tmp_path)


def test_memory_does_not_grow_with_the_take(take_folder, tmp_path, monkeypatch):
    for path in list(take_folder.glob("images/*/*.png")):
        for lap in range(1, 15):
            shutil.copy(path, path.with_stem(f"{int(path.stem) + 8 * lap:06d}"))
    held, add = {}, Summary.add

    def watch(summary, result):
        add(summary, result)
        if result.index in (30, 110):
            gc.collect()
            held[result.index] = tracemalloc.get_traced_memory()[0]
        elif result.index == 1:  # by now the kernels are compiled, which tracing would slow
            tracemalloc.start()

    monkeypatch.setattr(Summary, "add", watch)
    try:
        segment_take(Take(take_folder), tmp_path / "out")
    finally:
        tracemalloc.stop()
    masks_between = 80 * 3 * 256 * 160
    assert held[110] - held[30] < 0.75 * masks_between  # two rows of the contact sheet are in this


def test_the_summary_counts_empty_masks_and_finds_the_lowest_confidence(tmp_path):
    summary, empty, full = Summary(tmp_path, ("a", "b"), seconds=0.5), np.zeros((2, 2)), np.ones((2, 2))
    summary.add(Result(0, 0, {"a": full, "b": empty}, {"a": 0.9, "b": 0.25}, {}))
    summary.add(Result(1, 0, {"a": full, "b": empty}, {"a": 0.5, "b": 1.0}, {}))
    for text in ("2 in 0.5 s (4.0 a second)", "2 (b: 2)", "0.25 (frame 0, b)"):
        assert text in str(summary)


def test_help_and_version(run_mvos):
    assert version("mvos-stream") in run_mvos("--version").stdout
    listed = run_mvos("--help").stdout
    for name in ("demo", "segment", "node", "replay", "record"):
        assert f"\n  {name} " in listed
        assert run_mvos(name, "--help").stdout.startswith(f"Usage: mvos {name}")
    assert run_mvos("segmnet").returncode == 2
