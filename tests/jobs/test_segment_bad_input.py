"""Bad input through the command: exit 2, and one message that names the place and the cause."""

import json
import shutil

import numpy as np
import pytest
from command_kit import mvos

from mvos_stream.media.images import encode_image, read_image, write_image

FRAME = "images/cam02/000000.png"

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")  # numpy's would be a second message


def edit_rig(change):
    def spoil(take):
        data = json.loads((take / "cameras.json").read_text())
        change(data["cameras"])
        (take / "cameras.json").write_text(json.dumps(data))

    return spoil


def edit_camera(**changes):
    return edit_rig(lambda cameras: cameras[1].update(changes))


def edit_image(name, change):
    return lambda take: write_image(take / name, change(read_image(take / name)))


def cut(name):
    return lambda take: (take / name).write_bytes((take / name).read_bytes()[:700])


def remove(name):
    return lambda take: shutil.rmtree(take / name) if (take / name).is_dir() else (take / name).unlink()


def cut_jpeg(take):
    content = encode_image(read_image(take / FRAME), ".jpg")
    (take / FRAME).rename(take / "gone.png")
    (take / FRAME).with_suffix(".jpg").write_bytes(content[: len(content) // 2])


def face_outwards(cameras):
    about_turn = np.diag([-1, 1, -1])
    for camera in cameras:
        camera.update(R=(about_turn @ camera["R"]).tolist(), t=(about_turn @ camera["t"]).tolist())


CASES = {
    "no take": (remove("."), ["take", "no such folder"]),
    "no rig": (remove("cameras.json"), ["cameras.json", "cannot read"]),
    "cut rig": (cut("cameras.json"), ["cameras.json", "cut short"]),
    "NaN": (edit_camera(t=[0, float("nan"), 1]), ["cameras.json", "cam02", "NaN"]),
    "no rotation": (edit_camera(R=(2 * np.eye(3)).tolist()), ["cameras.json", "cam02", "not a rotation"]),
    "mirror": (edit_camera(R=(-np.eye(3)).tolist()), ["cameras.json", "cam02", "mirrors"]),
    "repeated name": (edit_camera(name="cam01"), ["cameras.json", "cam01", "repeated"]),
    "path as name": (edit_camera(name="../cam02"), ["cameras.json", "../cam02", "path"]),
    "one camera": (
        edit_rig(lambda cameras: [cameras.pop(), cameras.pop()]),
        ["cameras.json", "only one camera"],
    ),
    "no shared volume": (edit_rig(face_outwards), ["cameras.json", "volume"]),
    "missing camera": (remove("images/cam02"), ["cam02", "missing"]),
    "missing first frame": (remove(FRAME), ["cam02", "000000.png is missing"]),
    "missing frame": (remove("images/cam02/000003.png"), ["cam02", "000003 is missing"]),
    "empty frame": (lambda take: (take / FRAME).write_bytes(b""), ["cam02", "000000.png", "unreadable"]),
    "cut PNG": (cut(FRAME), ["cam02", "000000.png", "unreadable"]),
    "cut JPEG": (cut_jpeg, ["cam02", "000000.jpg", "unreadable"]),
    "wrong size": (edit_image(FRAME, lambda image: image[:, ::2]), ["cam02", "128x160", "256x160", "--fit"]),
    "wrong orientation": (edit_image(FRAME, np.rot90), ["cam02", "000000.png", "orientation"]),
    "wrong plate": (edit_image("background/cam03.png", np.rot90), ["cam03.png", "orientation"]),
}


def assert_one_message(errors, words):
    assert errors.startswith("Error: ") and len(errors.splitlines()) == 1, errors
    assert all(word in errors for word in words), errors


@pytest.fixture
def refusal(capfd):
    """refusal(*arguments): the standard error of `mvos segment`, with what C libraries wrote there."""

    def run(*arguments):
        capfd.readouterr()
        done = mvos("segment", *arguments, status=2)
        return capfd.readouterr().err + done.stderr

    return run


@pytest.mark.parametrize(("spoil", "words"), CASES.values(), ids=CASES)
def test_a_bad_take_is_refused_before_anything_is_written(refusal, take_folder, tmp_path, spoil, words):
    spoil(take_folder)
    assert_one_message(refusal(take_folder, "--out", tmp_path / "out"), words)
    assert not (tmp_path / "out").exists()


def test_a_cut_video(run_mvos, video_take, tmp_path):
    cut("videos/cam02.mp4")(video_take)
    done = run_mvos("segment", video_take, "--out", tmp_path)
    assert done.returncode == 2
    assert_one_message(done.stderr, ["cam02.mp4", "cut short"])


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--cameras", "cam01,cam7"], ["cam7", "cam01, cam02, cam03"]),
        (["--frames", "8-20"], ["its frames are 0 to 7"]),
        (["--pair", "cam7=take"], ["no camera 'cam7'"]),
        (["--turn", "cam01=45"], ["turn must be", "45"]),
        (["--cameras", "cam01"], ["only one camera"]),
        (["--window", "3", "--lookahead", "3"], ["Error: lookahead must be from 0 to 2"]),
        (["--strokes", "nowhere"], ["nowhere", "cannot read"]),
        (["--volume", "-1,-1,0,1,1"], ["Error: volume must be two opposite corners", "-1,-1,0,1,1"]),
        (["--ignore", "nowhere"], ["Error: nowhere", "cannot read"]),
        (["--ignore", "take/images/cam01"], ["000000.png", "no such camera"]),
        (["--out", "take/cameras.json"], ["cameras.json", "a file"]),
        (["--out", "take/cameras.json/masks"], ["masks", "cannot write"]),
        (["--out", "take/images", "--replace"], ["images", "its own files"]),
        (["--out", "take/truth", "--replace"], ["truth", "its own files"]),
    ],
)
def test_bad_options(refusal, take_folder, monkeypatch, options, words):
    monkeypatch.chdir(take_folder.parent)
    assert_one_message(refusal("take", "--out", "out", *options), words)


def test_strokes_past_the_end_of_the_take(refusal, pristine_take, tmp_path):
    (tmp_path / "cam01").mkdir()
    shutil.copy(pristine_take / FRAME, tmp_path / "cam01/8.png")
    errors = refusal(pristine_take, "--out", tmp_path / "out", "--strokes", tmp_path)
    assert_one_message(errors, ["frame 8", "0 to 7"])


def test_a_failure_of_the_system_exits_1_with_one_message(run_mvos, pristine_take, tmp_path):
    done = run_mvos("segment", pristine_take, "--out", tmp_path / ("x" * 300))
    assert done.returncode == 1
    assert_one_message(done.stderr, ["xxx"])
