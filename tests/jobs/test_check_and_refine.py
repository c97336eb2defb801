"""`mvos check` and `mvos calib refine`, on a small synthetic take with faults put into its files."""

import re
import shutil
import tempfile
from dataclasses import replace

import cv2
import numpy as np
import pytest
from command_kit import mvos

from mvos_stream import Rig
from mvos_stream.calibration.silhouettes.moves import moved_camera
from mvos_stream.core.box import read_box
from mvos_stream.media.synthetic import Scene

SCENE = Scene(seed=2, size=(320, 200), frames=14, fps=10)
NAMES = SCENE.rig.names


@pytest.fixture(scope="module")
def healthy(tmp_path_factory):
    folder = SCENE.write(tmp_path_factory.mktemp("check") / "take", suffix=".bmp")
    shutil.rmtree(folder / "truth")
    return folder


@pytest.fixture
def take(healthy, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    return shutil.copytree(healthy, tmp_path / "take")


def faults(run):
    assert run.exit_code == 1, run.output
    return " | ".join(re.findall("^Fault: (.*)", run.output, re.MULTILINE))


def recalibrate(take, **changed):
    cameras = [changed.get(camera.name, camera) for camera in SCENE.rig.cameras]
    replace(SCENE.rig, cameras=cameras).save(take / "cameras.json")


def knocked(name, *degrees):
    return moved_camera(SCENE.rig[name], np.append(np.radians(degrees), np.zeros(3)))


def repaint(paths, change):
    for path in paths:
        cv2.imwrite(str(path), change(cv2.imread(str(path))))


def test_a_healthy_take_is_described_and_not_accused(take, tmp_path):
    before = sorted(take.rglob("*"))
    run = mvos("check", take)
    assert run.exit_code == 0 and "No fault found." in run.output
    assert re.search(r"cam02 +images.cam02 +320x200 +320x200 +14 .* yes", run.output)
    assert all(float(px) < 1.5 for px in re.findall(r"([\d.]+) px +[+-]0\.\d frames", run.output))
    low, high = np.reshape(read_box(re.search(r"m: --volume=(\S+)", run.output)[1]), (2, 3))
    assert (low < [0, 0, 1]).all() and (high > [0, 0, 1]).all()
    (out,) = tmp_path.glob("mvos-check-*")
    assert all(cv2.imread(str(out / name)).std() > 5 for name in ("rig.png", "views.png"))
    assert sorted(take.rglob("*")) == before
    again = mvos("check", take, "--out", out)
    assert again.exit_code == 2 and "--replace" in again.output


def test_swapped_files_are_named_with_options_that_mend_them(take):
    first, second = take / "images" / "cam01", take / "images" / "cam02"
    first.rename(take / "spare"), second.rename(first), (take / "spare").rename(second)
    run = mvos("check", take)
    assert faults(run).startswith("cam01 and cam02 are swapped") and "|" not in faults(run)
    pairs = [f"--pair={pair}" for pair in re.findall(r'--pair "?(cam0\d=.*?cam0\d)', run.output)]
    assert len(pairs) == 2 and "No fault found." in mvos("check", take, *pairs).output


def test_frames_that_are_upside_down_are_named_and_not_refined(take):
    paths = [*(take / "images" / "cam03").iterdir(), take / "background" / "cam03.png"]
    repaint(paths, lambda image: image[::-1, ::-1])
    run = mvos("calib", "refine", take, "--out", take / "new.json")
    assert run.exit_code == 1 and "cam03 is rotated" in run.output and "--turn cam03=180" in run.output
    assert not (take / "new.json").exists()
    assert "No fault found." in mvos("check", take, "--turn", "cam03=180").output


def test_a_camera_that_is_out_of_step_is_named_with_its_lag(take):
    recalibrate(take, cam04=replace(SCENE.rig["cam04"], offset=0.2))
    assert (
        faults(mvos("check", take))
        == "cam04 is out of step: it is about 2 frames (0.20 s) behind the others."
    )


def test_a_camera_that_moved_after_its_plate_was_taken_is_named(take):
    repaint((take / "images" / "cam02").iterdir(), lambda image: np.roll(image, 12, axis=0))
    found = faults(mvos("check", take))
    assert "cam02 has moved since it was calibrated" in found and "cam02 has moved since its plate" in found
    assert not re.search("cam0[134]", found)


def test_faults_of_the_calibration_alone_are_named(take):
    recalibrate(take, cam02=replace(SCENE.rig["cam01"], name="cam02"))
    assert faults(mvos("check", take, "--frames", "0")).startswith("cam01 and cam02 are coincident")
    recalibrate(take, cam02=knocked("cam02", 0, 180, 0))
    assert faults(mvos("check", take, "--frames", "0")) == "cam02 shares no volume with the others."
    recalibrate(take, **{name: knocked(name, 0, 180, 0) for name in NAMES})
    run = mvos("check", take, "--frames", "0")
    assert (
        "share no volume" in faults(run) and "Common volume: none" in run.output and "rig.png" in run.output
    )


def test_an_empty_stage_is_not_called_healthy(take):
    for name in NAMES:
        cv2.imwrite(str(take / "images" / name / "000000.bmp"), SCENE.plates[name])
    run = mvos("check", take, "--frames", "0")
    assert run.exit_code == 0 and "no subject was found" in run.output and "No fault" not in run.output
    run = mvos("calib", "refine", take, "--frames", "0", "--out", take / "new.json")
    assert run.exit_code == 1 and "No subject" in run.output and not (take / "new.json").exists()


def test_refine_puts_a_knocked_camera_back_and_keeps_all_else(take):
    spare = replace(knocked("cam01", 5, 5, 5), name="spare", offset=1.5)
    cameras = [spare, *SCENE.rig.cameras[:3], knocked("cam04", 2, -2, 0)]
    replace(SCENE.rig, cameras=cameras).save(take / "cameras.json")
    run = mvos("calib", "refine", take, "--cameras", ",".join(NAMES), "--out", take / "new.json")
    assert run.exit_code == 0, run.output
    given, refined = Rig.load(take / "cameras.json").to_dict(), Rig.load(take / "new.json").to_dict()
    given["cameras"].pop()
    mended = np.array(refined["cameras"].pop()["R"])
    assert refined == given
    assert np.degrees(np.linalg.norm(cv2.Rodrigues(mended @ SCENE.rig["cam04"].pose.R.T)[0])) < 0.5


def test_refine_leaves_a_good_rig_as_it_is_and_overwrites_nothing(take):
    out = take / "new.json"
    out.write_text("mine")
    assert mvos("calib", "refine", take, "--out", out).exit_code == 2 and out.read_text() == "mine"
    assert "left as it is" in mvos("calib", "refine", take, "--out", out, "--replace").output
    assert Rig.load(out).to_dict() == SCENE.rig.to_dict()
