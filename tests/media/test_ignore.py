import numpy as np
import pytest
from streaming_kit import SCENE

from mvos_stream import InputError
from mvos_stream.media.ignore import ignored_from, load_ignored
from mvos_stream.media.images import write_image

RIG = SCENE.rig
MASK = np.zeros(SCENE.size[::-1], np.uint8)
MASK[16:48, 32:96] = 255
BLACK, WHITE = np.zeros_like(MASK), np.full_like(MASK, 255)

SAVED_AS = {
    "grey": ("cam02.png", MASK),
    "letter case": ("CAM02.PNG", MASK),
    "ones": ("cam02.png", MASK // 255),
    "16 bits": ("cam02.png", MASK * np.uint16(257)),
    "ones in 16 bits": ("cam02.png", (MASK // 255).astype(np.uint16)),
    "colour": ("cam02.bmp", np.dstack([MASK] * 3)),
    "a labelling tool's dark red": ("cam02.png", np.dstack([BLACK, BLACK, MASK // 2])),
    "JPEG": ("cam02.jpg", np.dstack([MASK] * 3)),
    "opaque": ("cam02.png", np.dstack([MASK, MASK, MASK, WHITE])),
    "white under the erased part": ("cam02.png", np.dstack([WHITE, WHITE, WHITE, MASK])),
    "a translucent layer": ("cam02.png", np.dstack([MASK, MASK, MASK, MASK // 3])),
    "alpha alone": ("cam02.png", np.dstack([BLACK, BLACK, BLACK, MASK])),
}


@pytest.mark.parametrize(("name", "image"), SAVED_AS.values(), ids=SAVED_AS)
def test_a_mask_is_read_however_it_was_saved(tmp_path, name, image):
    write_image(tmp_path / name, image)
    (tmp_path / "notes.txt").touch()
    ignored = load_ignored(tmp_path, RIG)
    assert list(ignored) == ["cam02"]
    np.testing.assert_array_equal(ignored["cam02"], MASK, strict=True)


@pytest.mark.parametrize(
    "image", [MASK > 0, MASK / 255, MASK[..., None], np.asfortranarray(MASK), MASK.astype(int) // 255]
)
def test_arrays_of_any_kind_are_copied(image):
    mask = ignored_from({"cam01": image}, RIG)["cam01"]
    np.testing.assert_array_equal(mask, MASK, strict=True)
    assert mask.flags.c_contiguous and not np.shares_memory(mask, image)


@pytest.mark.parametrize(
    ("image", "share", "words"),
    [(MASK // 60, 0, "nothing is ignored"), (~MASK, 0.89, "89% of the view"), (WHITE, 1, "100% of the view")],
)
def test_a_mask_that_looks_like_a_slip_is_used_with_a_warning(tmp_path, caplog, image, share, words):
    write_image(tmp_path / "cam01.png", image)
    assert load_ignored(tmp_path, RIG)["cam01"].mean() / 255 == pytest.approx(share, abs=0.01)
    assert words in caplog.text


def test_the_masks_of_cameras_that_are_not_chosen_are_passed_over(tmp_path):
    write_image(tmp_path / "cam03.png", MASK[::2])
    assert load_ignored(tmp_path, RIG.select(["cam01", "cam02"]), RIG) == {}


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({}, "holds no ignore mask"),
        ({"cam01.png": MASK, "cam1.png": MASK}, "cam1.png: the rig has no such camera; it has cam01"),
        ({"cam01.png": MASK[::2, ::2]}, "cam01.png has size 80x60.*160x120"),
        ({"cam01.png": MASK, "cam01.jpg": MASK}, "remove one"),
    ],
)
def test_a_bad_folder_is_told_why(tmp_path, files, cause):
    for name, image in files.items():
        write_image(tmp_path / name, image)
    with pytest.raises(InputError, match=cause):
        load_ignored(tmp_path, RIG)


@pytest.mark.parametrize(
    ("images", "cause"),
    [
        ({"nobody": MASK}, "no camera 'nobody'"),
        ({"cam01": MASK.T}, "turned by a quarter"),
        ({"cam01": None}, "must be an array"),
        ({"cam01": MASK * np.nan}, "NaN"),
        (MASK, "a folder or"),
    ],
)
def test_bad_arrays_are_told_why(images, cause):
    with pytest.raises(InputError, match=cause):
        ignored_from(images, RIG)
