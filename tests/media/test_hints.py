"""Hints as other programs save them."""

import cv2
import numpy as np
import pytest
from command_kit import mvos
from engine_kit import camera, segment

from mvos_stream import InputError, Rig
from mvos_stream.media.hints import HintFolder, chances
from mvos_stream.media.images import read_image, write_image
from mvos_stream.media.masks import mask_path

CAMERA = camera(size=(64, 48))
RIG = Rig((CAMERA, camera("b", (64, 48), 1.0)))
MASK = cv2.circle(np.zeros((48, 64), np.uint8), (30, 20), 12, 255, -1)
ON = MASK > 0
PHOTO = np.random.default_rng(0).integers(0, 256, (48, 64, 3), np.uint8)
SOFT = cv2.GaussianBlur(MASK, (0, 0), 3)

SAVED = {
    "0 and 255": MASK,
    "0 and 1": MASK & 1,
    "a class's number": ON * np.uint8(15),
    "numbered objects": ON * (1 + (np.arange(64) > 30)).astype(np.uint8),
    "16 bits": ON * np.uint16(65535),
    "255 in 16 bits": MASK.astype(np.uint16),
    "white in colour": np.dstack([MASK] * 3),
    "a palette's colour": ON[..., None] * np.uint8([0, 0, 128]),
    "a cut-out": np.dstack([PHOTO, MASK]),
    "opaque": np.dstack([MASK, MASK, MASK, np.full_like(MASK, 255)]),
    "twice the size": MASK.repeat(2, 0).repeat(2, 1),
}


@pytest.mark.parametrize("kind", SAVED)
def test_files_as_programs_save_them_give_the_same_hint(kind, tmp_path):
    (tmp_path / "A").mkdir()
    write_image(tmp_path / "A/7.png", SAVED[kind])
    assert list(folder := HintFolder(tmp_path, RIG)) == [7] and np.array_equal(folder[7]["a"], MASK)


@pytest.mark.parametrize(
    "image", [ON, ON.astype(int), ON[..., None].astype(np.float16), np.asfortranarray(MASK)]
)
def test_arrays_of_any_type_give_the_same_hint(image):
    assert np.array_equal(chances(image, CAMERA, "it"), MASK)


@pytest.mark.parametrize("soft", [SOFT, SOFT // 16])
def test_probabilities_stay_probabilities_however_faint(soft):
    for image in (soft, soft / 255, soft * np.uint16(257)):
        assert np.array_equal(chances(image, CAMERA, "it"), soft)


@pytest.mark.parametrize(
    ("image", "message"),
    [
        (np.ones((64, 48)), "48x64, which is not the shape of the camera's 64x48"),
        (ON * 8.0 - 4, "from -4 to 4, but float64 must be from 0 to 1"),
        (ON * np.nan, "nan"),
        (np.zeros((2, 48, 64)), "height x width"),
        (np.zeros((0, 0)), "height x width"),
        ("mask.png", "height x width"),
    ],
)
def test_what_is_no_hint_is_refused(image, message):
    with pytest.raises(InputError, match=f"camera a: it .*{message}"):
        chances(image, CAMERA, "it")


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("cam01.png", "holds no hints"),
        ("cam09/0.png", "no such camera"),
        ("cam01/first.png", "named by its frame number"),
        ("cam01/99.png", "hints for frame 99"),
    ],
)
def test_a_folder_that_does_not_fit_the_take_is_refused_at_once(name, message, pristine_take, tmp_path):
    (path := tmp_path / "hints" / name).parent.mkdir(parents=True)
    write_image(path, np.zeros((160, 256), np.uint8))
    done = mvos("segment", pristine_take, "--out", tmp_path / "out", "--hints", tmp_path / "hints")
    assert done.exit_code and message in done.output and not (tmp_path / "out").exists()


def test_the_command_gives_the_masks_of_python(pristine_take, small_scene, tmp_path):
    options = ["--causal", "--no-plate", "--hints", pristine_take / "truth"]
    mvos("segment", pristine_take, "--out", tmp_path, *options, status=0)
    for result in segment(small_scene, hints={index: small_scene.truth(index) for index in range(8)}):
        for name, mask in result.masks.items():
            assert np.array_equal(read_image(mask_path(tmp_path, name, result.index), 0), mask)
