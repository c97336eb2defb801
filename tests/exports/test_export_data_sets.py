"""The data sets for reconstruction, read as their tools read them."""

import json
from dataclasses import replace

import cv2
import numpy as np
import pytest
from exports_kit import (
    FISHEYE,
    MOVING,
    NAMES,
    ODD_RIG,
    SCENE,
    SPOT,
    centre_of,
    export_stream,
    lacking,
    rows_of,
    softened,
    spot_result,
    stored,
    true_result,
    true_results,
    with_lenses,
    with_masks,
)

from mvos_stream import InputError, Take

pycolmap = pytest.importorskip("pycolmap")

RIGS = {
    "plain": SCENE.rig,
    "odd": ODD_RIG,
    "fisheye": with_lenses(SCENE.rig, *[FISHEYE] * 3),
    "pinhole, cropped": with_lenses(
        SCENE.rig, {"dist": np.zeros(5), "shift": (30, 0)}, {"dist": np.zeros(5)}
    ),
}


def opencv_pixel(point_in_cam, matrix, dist, is_fisheye=False):
    project = cv2.fisheye.projectPoints if is_fisheye else cv2.projectPoints
    return project(point_in_cam.reshape(1, 1, 3), np.zeros(3), np.zeros(3), matrix, np.array(dist))[0].ravel()


def colmap_views(out):
    for image in pycolmap.Reconstruction(out / "sparse/0").images.values():
        pixel = image.project_point(SPOT[0]) - 0.5
        yield pixel, stored(out / "images" / image.name), stored(out / "masks" / f"{image.name}.png")


def splatting_views(out):
    """As the reference trainer: from the focal lengths and the size alone."""
    for image in pycolmap.Reconstruction(out / "sparse/0").images.values():
        camera, rgba = image.camera, stored(out / "images" / image.name)
        assert camera.model.name == "PINHOLE"
        middle = np.array([camera.width, camera.height]) / 2
        np.testing.assert_allclose(camera.params[2:], middle)
        point = image.cam_from_world() * SPOT[0]
        yield camera.params[:2] * point[:2] / point[2] + middle - 0.5, rgba[..., :3], rgba[..., 3]


def nerfstudio_views(out):
    meta = json.loads((out / "transforms.json").read_text())
    is_fisheye = meta["camera_model"] == "OPENCV_FISHEYE"
    for frame in meta["frames"]:
        point = (np.linalg.inv(frame["transform_matrix"]) @ [*SPOT[0], 1])[:3] * [1, -1, -1]
        matrix = np.array([[frame["fl_x"], 0, frame["cx"]], [0, frame["fl_y"], frame["cy"]], [0, 0, 1]])
        dist = [frame.get(key, 0) for key in ("k1 k2 k3 k4" if is_fisheye else "k1 k2 p1 p2 k3").split()]
        image = stored(out / frame["file_path"])
        assert image.shape[:2] == (frame["h"], frame["w"]) and (is_fisheye or "k4" not in frame)
        yield opencv_pixel(point, matrix, dist, is_fisheye) - 0.5, image, stored(out / frame["mask_path"])


def easyvolcap_cameras(folder):
    intri, extri = (
        cv2.FileStorage(str(folder / f), cv2.FILE_STORAGE_READ) for f in ("intri.yml", "extri.yml")
    )
    names = intri.getNode("names")
    for name in (names.at(place).string() for place in range(names.size())):
        K, D = (intri.getNode(f"{key}_{name}").mat() for key in "KD")
        R, T = (extri.getNode(f"{key}_{name}").mat() for key in "RT")
        yield name, K, D.reshape(5), cv2.Rodrigues(R)[0], T.ravel()


def easyvolcap_views(out):
    for name, K, D, R, T in easyvolcap_cameras(out):
        files = (out / "images" / name / "000000.jpg", out / "masks" / name / "000000.png")
        yield opencv_pixel(R @ SPOT[0] + T, K, D), *map(stored, files)


def undistorted_views(out):
    take = Take(out)
    (instant,) = take
    for camera in take.rig.cameras:
        assert not camera.dist.any() and not camera.K[0, 1] and camera.model == "pinhole"
        mask = stored(out / "masks" / camera.name / "000000.png")
        yield camera.project(SPOT)[0], instant.images[camera.name], mask


READERS = {
    "colmap": colmap_views,
    "gaussian-splatting": splatting_views,
    "nerfstudio": nerfstudio_views,
    "easyvolcap": easyvolcap_views,
    "undistorted": undistorted_views,
}


@pytest.mark.parametrize("lenses", RIGS)
def test_each_tool_finds_a_point_where_its_image_and_mask_show_it(tmp_path, lenses):
    export_stream(tmp_path, ",".join(READERS), [spot_result(RIGS[lenses])], RIGS[lenses], still=True)
    for name, read in READERS.items():
        views = list(read(tmp_path / name))
        assert len(views) == 3
        for pixel, image, mask in views:
            assert set(np.unique(mask)) == {0, 255}
            np.testing.assert_allclose(centre_of(image[..., 2]), pixel, atol=0.3, err_msg=name)
            np.testing.assert_allclose(centre_of(mask), pixel, atol=0.6, err_msg=name)  # whole pixels


@pytest.mark.parametrize("name", ["colmap", "nerfstudio", "easyvolcap"])
def test_a_data_set_opens_as_a_take_with_the_same_cameras(tmp_path, name):
    take = Take(export_stream(tmp_path, name))
    assert len(take) == 3
    for ours, theirs in zip(SCENE.rig.cameras, take.rig.cameras, strict=True):
        np.testing.assert_allclose(theirs.project(SPOT), ours.project(SPOT), atol=1e-6)


def test_colmap_finds_features_on_the_subject_only(tmp_path):
    noise = cv2.resize(np.random.default_rng(0).integers(0, 256, (40, 40, 3), np.uint8), None, fx=4, fy=4)
    frames = {name: cv2.resize(noise, SCENE.rig[name].size) for name in NAMES}
    result = with_masks(true_result(0), lambda mask: cv2.dilate(mask, np.ones((25, 25), np.uint8)))
    export_stream(tmp_path, "colmap", [replace(softened(result), frames=frames)])
    pycolmap.extract_features(
        tmp_path / "features.db",
        tmp_path / "images",
        reader_options=pycolmap.ImageReaderOptions(mask_path=tmp_path / "masks"),
        extraction_options=pycolmap.FeatureExtractionOptions(num_threads=1, use_gpu=False),
    )
    with pycolmap.Database.open(tmp_path / "features.db") as database:
        assert database.num_images() == 3
        for image in database.read_all_images():
            x, y = database.read_keypoints(image.image_id)[:, :2].astype(int).T
            assert len(x) > 5 and softened(result).masks[image.name[:5]][y, x].min() > 127


def test_a_long_run_is_several_colmap_models(tmp_path, monkeypatch):
    monkeypatch.setattr("mvos_stream.exports.colmap.MODEL_IMAGES", 6)
    export_stream(tmp_path, "colmap")
    assert [pycolmap.Reconstruction(tmp_path / f"sparse/{n}").num_images() for n in (0, 1)] == [6, 3]


def test_moving_cameras_and_missing_views(tmp_path):
    first, second, third = true_results(MOVING)
    export_stream(tmp_path, ",".join(READERS), [first, lacking(second, "cam02"), third], MOVING.rig)
    pose = third.poses["cam02"]
    model = pycolmap.Reconstruction(tmp_path / "colmap/sparse/0")
    assert (model.num_images(), model.num_cameras()) == (8, 3)
    found = [model.find_image_with_name("cam02/000002.jpg").projection_center()]
    sets = [pycolmap.Reconstruction(path) for path in sorted(tmp_path.glob("gauss*/frames/*/sparse/0"))]
    assert [each.num_images() for each in sets] == [3, 2, 3]
    found.append(sets[2].find_image_with_name("cam02.png").projection_center())
    frames = json.loads((tmp_path / "nerfstudio/transforms.json").read_text())["frames"]
    found.append(np.array(frames[-2]["transform_matrix"])[:3, 3])
    _, (name, _, _, R, T) = easyvolcap_cameras(tmp_path / "easyvolcap/cameras/cam02")
    assert name == "000001" and not (tmp_path / "easyvolcap/intri.yml").exists()
    found += [-R.T @ T, list(Take(tmp_path / "undistorted"))[1].poses["cam02"].centre]
    np.testing.assert_allclose(found, [pose.centre] * 5, atol=1e-9)
    for name in ("easyvolcap", "undistorted"):
        rows = [(r["frame"], r["source_frame"]) for r in rows_of(tmp_path / name) if r["camera"] == "cam01"]
        assert rows == [("0", "0"), ("1", "2")]


def test_no_whole_instant_is_no_quiet_success(tmp_path):
    with pytest.raises(InputError, match="no instant has every view"):
        export_stream(tmp_path, "easyvolcap", [lacking(true_result(0), "cam01")])


def test_mattes_stay_soft_only_where_the_tool_reads_levels(tmp_path):
    soft = softened(true_result(0))
    export_stream(tmp_path, f"{','.join(READERS)},metashape", [soft], still=True)
    for name in (
        "colmap/masks/cam01/000000.jpg",
        "nerfstudio/masks/cam01_000000",
        "metashape/masks/cam01_000000_mask",
    ):
        np.testing.assert_array_equal(stored(tmp_path / f"{name}.png"), 255 * (soft.masks["cam01"] > 127))
    np.testing.assert_array_equal(stored(tmp_path / "easyvolcap/masks/cam01/000000.png"), soft.masks["cam01"])
    rgba = stored(tmp_path / "gaussian-splatting/images/cam01.png")
    assert len(np.unique(rgba[..., 3])) > 20 and not rgba[rgba[..., 3] == 0].any()
    assert len(np.unique(stored(tmp_path / "undistorted/masks/cam01/000000.png"))) > 20


def test_an_empty_stage_gives_files_that_still_open(tmp_path, caplog):
    export_stream(tmp_path, "3dgs,nerfstudio,boxes", [with_masks(true_result(0), np.zeros_like)], still=True)
    assert pycolmap.Reconstruction(tmp_path / "gaussian-splatting/sparse/0").num_points3D() == 0
    assert json.loads((tmp_path / "nerfstudio/transforms.json").read_text())["frames"] == []
    assert rows_of(tmp_path / "boxes", "boxes.csv")[0]["x_min"] == "" and "no starting points" in caplog.text


def test_the_starting_points_lie_on_the_subject_and_have_its_colour(tmp_path):
    export_stream(tmp_path, "3dgs", [spot_result(ODD_RIG)], ODD_RIG, still=True)
    points = list(pycolmap.Reconstruction(tmp_path / "sparse/0").points3D.values())
    places = np.array([point.xyz for point in points])
    assert len(points) > 1000 and np.linalg.norm(places - SPOT, axis=1).max() < 0.5
    assert np.median([point.color for point in points], axis=0).tolist() == [255, 127, 63]
    from_ply = pycolmap.Reconstruction()
    from_ply.import_PLY(tmp_path / "sparse/0/points3D.ply")
    np.testing.assert_allclose(
        np.mean([p.xyz for p in from_ply.points3D.values()], 0), places.mean(0), atol=1e-5
    )


def test_names_become_plain_for_the_tools_that_need_it(tmp_path):
    names = dict(zip(NAMES, ["caméra 1", "camera_1", "左"], strict=True))
    rig = with_lenses(SCENE.rig, *({"name": name} for name in names.values()))
    export_stream(tmp_path, "3dgs,easyvolcap,colmap", [spot_result(rig)], rig, still=True)
    plain = {"camera_1", "camera_1_2", "camera"}
    assert {name for name, *_ in easyvolcap_cameras(tmp_path / "easyvolcap")} == plain
    assert {path.stem for path in tmp_path.glob("gaussian-splatting/images/*")} == plain
    assert len(list(colmap_views(tmp_path / "colmap"))) == 3
    assert rows_of(tmp_path / "easyvolcap")[2].items() >= {
        ("camera", "左"),
        ("file", "masks/camera/000000.png"),
    }
