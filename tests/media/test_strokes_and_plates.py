import numpy as np
import pytest

from mvos_stream.core.errors import InputError
from mvos_stream.media.images import write_image
from mvos_stream.media.plates import load_plates
from mvos_stream.media.strokes import StrokeFolder

BLANK = np.zeros((160, 256, 3), np.uint8)


def store(folder, name, image=BLANK):
    (folder / name).parent.mkdir(exist_ok=True)
    write_image(folder / name, image)


def test_strokes_by_frame_and_camera_with_transparent_pixels_black(tmp_path, small_scene):
    layer = np.full((160, 256, 4), (0, 0, 255, 0), np.uint8)
    layer[10:20] = (255, 0, 0, 100)
    store(tmp_path, "cam02/12.png", layer)
    store(tmp_path, "cam01/000012.PNG")
    store(tmp_path, "cam01/3.png")
    strokes = StrokeFolder(tmp_path, small_scene.rig)
    assert {index: sorted(views) for index, views in strokes.items()} == {
        3: ["cam01"],
        12: ["cam01", "cam02"],
    }
    assert strokes.get(4) is None
    expected = BLANK.copy()
    expected[10:20] = (255, 0, 0)
    np.testing.assert_array_equal(strokes[12]["cam02"], expected)


def test_strokes_of_cameras_that_were_not_chosen_are_passed_over(tmp_path, small_scene):
    store(tmp_path, "cam01/0.png")
    store(tmp_path, "cam03/1.png")
    rig = small_scene.rig
    assert list(StrokeFolder(tmp_path, rig.select(["cam01", "cam02"]), whole_rig=rig)) == [0]


@pytest.mark.parametrize(
    ("names", "image", "message"),
    [
        (["cam9/0.png"], BLANK, "cam9: the rig has no such camera"),
        (["cam01/0.png"], BLANK[:100], r"0\.png has size 256x100"),
        (["cam01/first.png"], BLANK, "frame number"),
        (["cam01/1.png", "cam01/01.png"], BLANK, "same frame"),
        (["cam01.png"], BLANK, "holds no strokes"),
    ],
)
def test_bad_strokes_are_refused_up_front(tmp_path, small_scene, names, image, message):
    for name in names:
        store(tmp_path, name, image)
    with pytest.raises(InputError, match=message):
        StrokeFolder(tmp_path, small_scene.rig)


def test_some_cameras_may_lack_a_plate_but_not_all(tmp_path, small_scene, caplog):
    with pytest.raises(InputError, match="holds no plate"):
        load_plates(tmp_path, small_scene.rig)
    store(tmp_path, "Cam02.JPG")
    assert list(load_plates(tmp_path, small_scene.rig)) == ["cam02"]
    assert "no plate for cam01, cam03" in caplog.text
    store(tmp_path, "cam02.png")
    with pytest.raises(InputError, match="camera cam02: both"):
        load_plates(tmp_path, small_scene.rig)
