import cv2
import numpy as np
import pytest

from mvos_stream.core.camera import Camera, Pose
from mvos_stream.core.errors import InputError

K = np.array([[700.0, 0, 630], [0, 710, 355], [0, 0, 1]])
TURN, SHIFT = np.array([0.2, -0.4, 0.1]), np.array([0.1, -0.2, 4.0])
POSE = Pose(cv2.Rodrigues(TURN)[0], SHIFT)
POINTS = np.random.default_rng(0).uniform(-1.2, 1.2, (300, 3))
PINHOLE_LENSES = {
    "none": [0, 0, 0, 0],
    "plain": [-0.2, 0.05, 0.002, -0.001, 0.01],
    "rational": [0.3, 0.05, 0.002, -0.001, 0.01, 0.5, 0.08, 0.02],
    "thin prism": [-0.1, 0.02, 0.002, -0.001, 0, 0, 0, 0, 0.003, -0.001, 0.002, 0.001],
}
FISHEYE_LENS = [0.05, -0.01, 0.003, -0.0005]


def camera(**changes):
    return Camera(**{"name": "left", "size": (1280, 720), "K": K, "pose": POSE} | changes)


@pytest.mark.parametrize("dist", PINHOLE_LENSES.values(), ids=PINHOLE_LENSES)
def test_pinhole_projection_is_opencvs(dist):
    expected, _ = cv2.projectPoints(POINTS, TURN, SHIFT, K, np.array(dist, float))
    np.testing.assert_allclose(camera(dist=dist).project(POINTS), expected[:, 0], atol=1e-6)


def test_fisheye_projection_with_skew_is_opencvs():
    skewed = K + np.array([[0, 7, 0], [0, 0, 0], [0, 0, 0]])
    expected, _ = cv2.fisheye.projectPoints(POINTS[None], TURN, SHIFT, K, np.array(FISHEYE_LENS), alpha=0.01)
    found = camera(K=skewed, dist=FISHEYE_LENS, model="fisheye").project(POINTS)
    np.testing.assert_allclose(found, expected[0], atol=1e-6)


@pytest.mark.parametrize(
    ("model", "dist"), [*(("pinhole", dist) for dist in PINHOLE_LENSES.values()), ("fisheye", FISHEYE_LENS)]
)
def test_rays_project_back_on_their_pixels(model, dist):
    lens = camera(dist=dist, model=model)
    pixels = np.random.default_rng(1).uniform([0, 0], [1279, 719], (500, 2))
    rays = lens.directions_of(pixels)
    np.testing.assert_allclose(np.linalg.norm(rays, axis=1), 1)
    np.testing.assert_allclose(lens.pixels_of(rays), pixels, atol=0.02)


def test_points_behind_or_past_the_fold_of_the_lens_have_no_pixel():
    # Without the check, this lens would fold the second point back to the middle of the picture.
    pixels = camera(dist=[-0.25, 0, 0, 0]).pixels_of(np.array([[0, 0, -1.0], [2, 0, 1], [0.3, 0, 1]]))
    assert np.isnan(pixels).all(axis=1).tolist() == [True, True, False]


def test_a_moving_camera_has_a_pose_for_its_frames_only():
    later = Pose(np.eye(3), [0, 0, 1])
    moving = camera(poses=(POSE, later))
    assert moving.pose_at(1) is later
    assert camera().pose_at(99) is POSE
    with pytest.raises(InputError, match="camera left: frame 2 has no pose"):
        moving.pose_at(2)


@pytest.mark.parametrize("name", ["", "..", "a/b", "a\\b", "C:x", "a\nb", " a", "a.", "x" * 300, 3])
def test_a_name_must_do_as_a_folder(name):
    with pytest.raises(InputError, match="name"):
        camera(name=name)
