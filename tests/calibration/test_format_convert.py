"""`mvos calib convert`, and its exports as the other tools' own libraries read them."""

import json
import os
from dataclasses import replace
from pathlib import Path

import cv2
import format_kit as kit
import numpy as np
import pytest
from command_kit import mvos
from format_kit import POINTS, assert_same_pixels, opencv_pixels, random_cameras
from recording_kit import TINY, stored, write_recording

from mvos_stream.calibration.formats.colmap_writer import write_colmap
from mvos_stream.core.camera import Pose
from mvos_stream.core.rig import Rig

REAL = os.environ.get("MVOS_CALIBRATIONS")
LENSES = {
    "PINHOLE": {"terms": 0},
    "SIMPLE_RADIAL": {"terms": 1, "centred": True},
    "RADIAL": {"terms": 2, "centred": True},
    "OPENCV": {"terms": 1},
    "FULL_OPENCV": {"terms": 8},
    "OPENCV_FISHEYE": {"terms": 4, "model": "fisheye"},
}
# Of the real samples without expected values. The others convert.
REFUSED = {
    "single-camera": "only one camera",
    "unaligned": "none of its cameras is aligned",
    "contour-with-21-numbers": "not 21",
    "blender-lego": "only one camera",
}


def convert(path, out, *options, status=0):
    return mvos("calib", "convert", path, "--out", out, *options, status=status).output


def saved(folder, cameras):
    Rig(cameras).save(folder / "cameras.json")
    return folder / "cameras.json"


def every_lens():
    return [random_cameras(n, names=[name], **lens)[0] for n, (name, lens) in enumerate(LENSES.items())]


def test_it_says_what_it_read_and_wrote(tmp_path):
    cameras, out = random_cameras(0), tmp_path / "new/rig.JSON"
    said = convert(kit.qualisys(tmp_path, cameras), out, "--cameras", "BACK, front")
    assert "(Qualisys): 2 cameras (back, front); size 640x480; units mm" in said
    assert f"Wrote {out}" in said
    assert_same_pixels(Rig.load(out).cameras, cameras[::2])


def test_a_recording_gives_its_rig(tmp_path):
    write_recording(tmp_path / "run.mcap", [stored(0)])
    convert(tmp_path / "run.mcap", tmp_path / "rig.json")
    assert Rig.load(tmp_path / "rig.json").to_dict() == TINY.rig.to_dict()


def test_a_missing_size_comes_from_the_option_or_the_pictures(tmp_path):
    cameras, out = random_cameras(0, terms=0), tmp_path / "out.json"
    file = kit.matrices(tmp_path / "set", cameras)
    assert "--size" in convert(file, out, status=2)
    convert(file, out, "--size", "640x480")
    assert_same_pixels(Rig.load(out).cameras, cameras)
    (tmp_path / "set/images").mkdir()
    for number in range(3):
        cv2.imwrite(str(tmp_path / f"set/images/{number:08}.png"), np.zeros((480, 640), np.uint8))
    for path in (file, file.parent, tmp_path / "set"):
        assert "size 640x480" in convert(path, out, "--replace")


@pytest.mark.parametrize("out", ["rig.json", "rig.toml", "model"])
def test_nothing_is_replaced_unasked(out, tmp_path):
    first, second = random_cameras(0), random_cameras(1)
    convert(saved(tmp_path, first), tmp_path / out)
    assert "--replace" in convert(saved(tmp_path, second), tmp_path / out, status=2)
    assert_same_pixels(Rig.load(tmp_path / out).cameras, first)
    convert(tmp_path / "cameras.json", tmp_path / out, "--replace")
    assert_same_pixels(Rig.load(tmp_path / out).cameras, second)


def test_a_replaced_binary_model_does_not_hide_the_new_text(tmp_path):
    kit.save(kit.colmap_binary(tmp_path / "model", random_cameras(1)).with_name("notes.md"), "mine")
    convert(saved(tmp_path, random_cameras(0)), tmp_path / "model", "--replace")
    names = {path.name for path in (tmp_path / "model").iterdir()}
    assert names == {"cameras.txt", "images.txt", "points3D.txt", "notes.md"}


@pytest.mark.parametrize(
    ("lens", "out", "cause"),
    [
        ({"skew": True}, "model", "COLMAP cannot hold its skew"),
        ({"terms": 12}, "model", "COLMAP cannot hold its thin-prism"),
        ({"skew": True}, "rig.toml", "Anipose cannot hold its skew"),
        ({"names": ("left eye", "right eye")}, "model", "at its space"),
        ({}, "rig.yml", "--format"),
    ],
)
def test_what_an_export_cannot_hold_is_refused(lens, out, cause, tmp_path):
    assert cause in convert(saved(tmp_path, random_cameras(0, **lens)), tmp_path / out, status=2)
    assert not (tmp_path / out).exists()


def test_a_trace_of_skew_is_dropped(tmp_path):
    cameras = [replace(c, K=c.K + np.diag([0.01, 0], 1)) for c in random_cameras(0)]
    convert(saved(tmp_path, cameras), tmp_path / "model")
    assert_same_pixels(Rig.load(tmp_path / "model").cameras, cameras, atol=0.01)


def test_a_moving_camera_becomes_an_image_per_frame(tmp_path):
    cameras = random_cameras(0)[:2]
    path = [tuple(Pose(c.pose.R, c.pose.t + 0.05 * n) for n in range(12)) for c in cameras]
    rig = saved(tmp_path, [replace(c, poses=poses) for c, poses in zip(cameras, path, strict=True)])
    assert "moves" in convert(rig, tmp_path / "rig.toml", status=2)
    convert(rig, tmp_path / "model")
    assert "2 cameras (back, côté); 2 moving" in convert(tmp_path / "model", tmp_path / "again.json")
    np.testing.assert_allclose(Rig.load(tmp_path / "again.json")["back"].poses[11].t, path[0][11].t)
    assert "24 cameras" in convert(tmp_path / "model", tmp_path / "stills.json", "--stills")


@pytest.mark.parametrize("kind", ["colmap", "colmap-binary"])
def test_pycolmap_reads_the_export(kind, tmp_path):
    pycolmap = pytest.importorskip("pycolmap")
    cameras = every_lens()
    convert(saved(tmp_path, cameras), tmp_path / "model", "--format", kind)
    model = pycolmap.Reconstruction(tmp_path / "model")
    for camera in cameras:
        image = model.find_image_with_name(f"{camera.name}.png")
        assert image.camera.model.name == camera.name
        pixels = np.array([image.project_point(point) for point in POINTS])
        np.testing.assert_allclose(pixels - 0.5, opencv_pixels(camera), atol=1e-6)

    colours = np.arange(120, dtype=np.uint8).reshape(40, 3)
    write_colmap(tmp_path, [("a.png", camera, camera.pose)], POINTS, colours, kind == "colmap-binary")
    last = pycolmap.Reconstruction(tmp_path).points3D[40]
    assert (last.xyz.tolist(), last.color.tolist()) == (POINTS[-1].tolist(), [117, 118, 119])


def test_every_colmap_model_projects_as_in_pycolmap_or_is_refused_by_name(tmp_path):
    pycolmap = pytest.importorskip("pycolmap")
    read = 0
    for name, kind in pycolmap.CameraModelId.__members__.items():
        if name == "INVALID":
            continue
        lens = pycolmap.Camera.create_from_model_id(1, kind, 600.0, 640, 480)
        lens.params = lens.params + 0.003 * np.arange(len(lens.params))
        kit.save(tmp_path / "cameras.txt", f"1 {name} 640 480 {kit.words(lens.params)}\n")
        kit.save(tmp_path / "images.txt", "1 1 0 0 0 0 0 3 1 a.png\n\n2 1 0 0 0 1 0 3 1 b.png\n\n")
        kit.save(tmp_path / "points3D.txt", "")
        (tmp_path / name).mkdir()
        pycolmap.Reconstruction(tmp_path).write_binary(tmp_path / name)
        for path in (tmp_path, tmp_path / name):
            try:
                pixels = Rig.load(path).cameras[0].project(POINTS)
            except ValueError as error:
                assert f"model {name} is not supported" in str(error)
            else:
                read += 1
                np.testing.assert_allclose(
                    pixels + 0.5, lens.img_from_cam(np.add(POINTS, [0, 0, 3])), atol=1e-6
                )
    assert read == 2 * 11


def test_a_rig_is_resized_for_a_node_whose_cameras_send_smaller_frames(tmp_path):
    cameras = [replace(camera, size=(1280, 720)) for camera in random_cameras(2)]
    convert(saved(tmp_path, cameras), tmp_path / "small.json", "--resize", "640x360")
    for small, camera in zip(Rig.load(tmp_path / "small.json").cameras, cameras, strict=True):
        np.testing.assert_allclose(small.project(POINTS), camera.project(POINTS) / 2 - 0.25, atol=1e-9)
    assert "shape" in convert(tmp_path / "small.json", tmp_path / "b.json", "--resize", "640x480", status=2)


def test_aniposelib_reads_the_export_in_order(tmp_path):
    group = pytest.importorskip("aniposelib.cameras").CameraGroup
    cameras = every_lens() + random_cameras(9, terms=12, names=[f"côté {n}" for n in range(6)])
    looking_down = cv2.Rodrigues(np.array([np.pi - 5e-6, 0, 0]))[0]
    cameras[0] = replace(cameras[0], pose=Pose(looking_down, [0, 0, 3]))
    convert(saved(tmp_path, cameras), tmp_path / "calibration.toml")
    loaded = group.load(str(tmp_path / "calibration.toml"))
    assert loaded.get_names() == [camera.name for camera in cameras]
    for theirs, camera in zip(loaded.cameras, cameras, strict=True):
        np.testing.assert_allclose(theirs.project(POINTS).reshape(-1, 2), camera.project(POINTS), atol=1e-6)


@pytest.mark.skipif(not REAL, reason="MVOS_CALIBRATIONS names no folder of samples")
@pytest.mark.parametrize("folder", sorted(Path(REAL).glob("*/*/")) if REAL else [None], ids=str)
def test_real_samples(folder, tmp_path):
    expected = folder / "expected.json"
    wanted = json.loads(expected.read_bytes())["cameras"] if expected.exists() else []
    size = "{}x{}".format(*(wanted and wanted[0]["size"]) or (1920, 1080))
    files = [f for f in sorted(folder.rglob("*.*")) if f.name not in ("SOURCE.md", "expected.json")]
    for path in (folder, *files):
        cause, out = REFUSED.get(folder.name), tmp_path / "cameras.json"
        said = convert(path, out, "--size", size, "--replace", status=2 if cause else 0)
        assert (cause or "Wrote") in said
        for camera, found in zip(wanted, [] if cause else Rig.load(out).cameras, strict=False):
            assert found.name in camera["name"].replace("/", "_")
            assert camera["size"] in (None, list(found.size))
            for key, value in {
                "K": found.K,
                "dist": found.dist,
                "R": found.pose.R,
                "t": found.pose.t,
            }.items():
                np.testing.assert_allclose(value, camera[key], atol=1e-6, rtol=1e-9)
