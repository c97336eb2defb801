from dataclasses import replace

import cv2
import numpy as np
import pytest

from mvos_stream.core.errors import InputError
from mvos_stream.media.synthetic import Scene, Timeline
from mvos_stream.media.synthetic.cameras import views_of

SMALL = Scene(size=(192, 108))


def differs(scene, index, name):
    return cv2.absdiff(scene.instant(index).images[name], scene.plates[name]).max(axis=2)


def test_any_frame_comes_out_the_same_on_its_own_and_the_seed_changes_it():
    in_order = list(replace(SMALL, frames=4))[3].images["cam02"]
    np.testing.assert_array_equal(replace(SMALL, frames=10_000).instant(3).images["cam02"], in_order)
    assert cv2.absdiff(replace(SMALL, seed=1).instant(3).images["cam02"], in_order).mean() > 5


@pytest.mark.parametrize("moving", [False, True])
def test_the_bodies_project_inside_the_masks_and_reach_their_bounds(moving):
    scene = Scene(cameras=3, size=(320, 180), sizes=((180, 320),), figures=2, moving=moving)
    capsules = np.concatenate(scene.bodies(40))
    around = np.random.default_rng(0).normal(size=(300, 1, 3))
    around = around * capsules["radius"][:, None] / np.linalg.norm(around, axis=2, keepdims=True)
    surface = np.concatenate([capsules["start"] + around, capsules["end"] + around]).reshape(-1, 3)
    instant, masks = scene.render(40)
    for camera in scene.rig.cameras:
        mask = masks[camera.name]
        assert mask.shape[::-1] == camera.size and set(np.unique(mask)) == {0, 255}
        pixels = camera.project(surface, instant.poses.get(camera.name)).clip(0, np.array(camera.size) - 1)
        x, y = np.rint(pixels).astype(int).T
        assert cv2.dilate(mask, np.ones((3, 3)))[y, x].mean() > 254.9
        inside = np.argwhere(mask)[:, ::-1]
        np.testing.assert_allclose([inside.min(0), inside.max(0)], [pixels.min(0), pixels.max(0)], atol=1.5)


def test_an_empty_stage_is_the_plate_with_fresh_noise():
    scene = replace(SMALL, figures=0, noise=3.0)
    assert not any(mask.any() for mask in scene.truth(5).values())
    noise = scene.instant(5).images["cam01"].astype(float) - scene.plates["cam01"]
    assert noise.std() == pytest.approx(3 * np.sqrt(2), rel=0.05)


def test_outside_the_mask_there_is_only_shadow():
    scene = replace(SMALL, noise=0.0)
    clear = cv2.dilate(scene.truth(5)["cam01"], np.ones((3, 3))) == 0
    ratio = scene.instant(5).images["cam01"][clear] / scene.plates["cam01"][clear]
    assert ratio.max() == 1 and 0.5 < ratio.min() < 0.8 and (ratio == 1).mean() > 0.9


def test_a_figure_enters_stands_still_and_leaves():
    scene = replace(SMALL, frames=200, timelines=(Timeline(enter=10, still=(60, 90), leave=110),))
    masks = {index: scene.truth(index)["cam01"] for index in (9, 10, 59, 60, 90, 91, 155)}
    assert [index for index, mask in masks.items() if mask.any()] == [59, 60, 90, 91]
    assert (
        (masks[60] == masks[90]).all() and (masks[59] != masks[60]).any() and (masks[90] != masks[91]).any()
    )
    assert [len(scene.bodies(index)) for index in (9, 10, 150, 155)] == [0, 1, 1, 0]


@pytest.mark.parametrize("cameras", [2, 3, 4, 8])
def test_a_bystander_is_in_the_pictures_but_never_in_the_common_volume(cameras):
    scene = replace(SMALL, cameras=cameras, figures=0, bystander=True, noise=0.0)
    for index in range(0, 300, 10):
        assert views_of(scene.bodies(index)[0]["end"], scene.rig.cameras, index).max() < cameras
    assert not any(mask.any() for mask in scene.truth(0).values())
    assert any(differs(scene, 0, name).max() > 80 for name in scene.rig.names)


@pytest.mark.parametrize("seed", range(3))
def test_the_papers_scene_meets_its_assumptions(seed):
    scene = Scene.for_paper(seed=seed, size=(256, 160))
    for name, mask in scene.truth(2).items():
        assert mask.mean() > 0.05 * 255 and mask[1:-1, 1:-1].sum() == mask.sum()
        assert (differs(scene, 2, name)[mask > 0] > 20).mean() > 0.97
    plates = [{tuple(colour) for colour in plate.reshape(-1, 3) // 32} for plate in scene.plates.values()]
    assert len(plates) == 3 and not set.intersection(*plates)


def test_a_take_is_never_written_over_other_files(take_folder):
    with pytest.raises(InputError, match="not empty"):
        SMALL.write(take_folder)
