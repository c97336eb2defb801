"""Each kernel against a plain version that culls nothing."""

from dataclasses import replace

import cv2
import numpy as np
import pytest

from mvos_stream.media.synthetic import Scene, Timeline
from mvos_stream.media.synthetic.rays import pixel_rays
from mvos_stream.media.synthetic.room import furnished_room
from mvos_stream.media.synthetic.shadows import CELL, Shadow
from mvos_stream.media.synthetic.view import View

SCENE = Scene(seed=3, cameras=3, size=(121, 73), sizes=((61, 109),), figures=3)
BOXES = furnished_room(np.random.default_rng(0))
each_camera = pytest.mark.parametrize("camera", SCENE.rig.cameras, ids=SCENE.rig.names)


def world_rays(camera):
    return pixel_rays(camera).astype(float) @ camera.pose.R


def room_depth(camera):
    planes = np.stack([BOXES["low"], BOXES["high"]]) - camera.pose.centre
    crossings = planes / world_rays(camera)[:, :, None, None]
    enters, leaves = crossings.min(axis=2).max(axis=-1), crossings.max(axis=2).min(axis=-1)
    return np.where((enters > 0) & (enters < leaves), enters, np.inf).min(axis=-1)


@each_camera
@pytest.mark.parametrize(
    "lens",
    [
        {},
        {"dist": [-0.2, 0.1, 0.002, -0.001, 0.03]},
        {"dist": [-0.9, 0, 0, 0, 0]},  # folds back within the picture
        {"dist": [-0.1, 0, 0, 0, 0, 0.1, 0, 0]},
        {"dist": [0.05, 0, 0, 0], "model": "fisheye"},
    ],
)
def test_the_rays_are_the_cameras_own(camera, lens):
    camera = replace(camera, **lens)
    pixels = np.indices(camera.size, float).T.reshape(-1, 2)
    np.testing.assert_allclose(pixel_rays(camera).reshape(-1, 3), camera.directions_of(pixels), atol=1e-7)


@each_camera
def test_the_mask_is_where_a_ray_passes_within_a_capsules_radius(camera):
    rays, clearance = world_rays(camera), np.inf
    for capsule in np.concatenate(SCENE.bodies(7)):
        axis = np.linspace(capsule["start"], capsule["end"], 200) - camera.pose.centre
        squared = (axis**2).sum(axis=1) - (rays @ axis.T) ** 2 / (rays**2).sum(axis=2, keepdims=True)
        clearance = np.minimum(clearance, np.sqrt(squared.min(axis=2)) - capsule["radius"])
    decided = np.abs(clearance) > 1e-4
    assert (clearance < 0).sum() > 100
    np.testing.assert_array_equal(SCENE.truth(7)[camera.name][decided] > 0, clearance[decided] < 0)


@each_camera
def test_the_rooms_depth_is_that_of_the_nearest_box(camera):
    _, depth = View(camera, BOXES, np.random.default_rng(0), 0)._room(camera.pose)
    np.testing.assert_allclose(depth, room_depth(camera), rtol=1e-5)


@each_camera
def test_shadows_are_the_map_as_seen_on_the_floor(camera):
    body = SCENE.bodies(7)[0]
    shadow, view = Shadow.of(body), View(camera, BOXES, np.random.default_rng(0), 0)
    points = camera.pose.centre + room_depth(camera)[..., None] * world_rays(camera)
    cells = ((points[..., :2] - shadow.corner) / CELL).astype(np.float32)
    darkness = cv2.remap(shadow.darkness, cells, None, cv2.INTER_LINEAR) * (points[..., 2] < 1e-3)
    lit, shaded = (view.render(0, body[:0], shadows)[0] for shadows in ([], [shadow]))
    assert darkness.max() > 0.2
    np.testing.assert_allclose(shaded, lit * (1 - darkness[..., None]), atol=1.2)


@pytest.mark.parametrize(
    "scene",
    [
        Scene(
            sizes=((37, 49), (97, 33)), size=(48, 36), figures=3, timelines=(Timeline(enter=0),), moving=True
        ),
        Scene(size=(48, 36), frames=20, props=True, screen=True, gloss=0.3, dimming=(0, 9, 0.1)),
        Scene(size=(48, 36), frames=1, exhibit=True, screen=True, bystander=True, moving=True),
    ],
)
def test_odd_sizes_and_crowded_scenes_render(scene):
    """test_bounds.py runs this again, with every index checked."""
    for instant in scene:
        assert [image.shape[1::-1] for image in instant.images.values()] == [
            c.size for c in scene.rig.cameras
        ]
