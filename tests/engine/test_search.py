"""One instant with no plate and no history, on the synthetic studio."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from engine_kit import iou, mean_iou, segment

from mvos_stream import Segmenter
from mvos_stream.media.synthetic import Scene

EXHIBIT = Scene(2, cameras=8, frames=1, exhibit=True)


def scores(rig, images, truth):
    with Segmenter(rig) as segmenter:
        (result,) = segmenter.run([{name: images[name] for name in rig.names}])
    return np.array([iou(result.masks[name], truth[name]) for name in rig.names])


@pytest.mark.parametrize("seed", [2, 3, 4])
def test_the_table_and_the_mat_are_background_with_no_floor_given(seed):
    scene = Scene(seed, frames=1, exhibit=True)
    assert scene.rig.up is None and scene.rig.floor is None
    assert mean_iou(scene, segment(scene)) > 0.95


@pytest.mark.parametrize("floor", [True, False])
def test_a_figure_is_found_without_its_shadow_or_the_bystander(floor):
    scene = Scene(3, frames=1, bystander=True)
    rig = scene.rig if floor else replace(scene.rig, up=None, floor=None)
    assert scores(rig, scene.instant(0).images, scene.truth(0)).mean() > 0.9


@pytest.mark.parametrize(("seed", "figures"), [(2, 2), (6, 2), (8, 3)])
def test_several_still_figures_are_all_found(seed, figures):
    scene = Scene(seed, frames=1, figures=figures)
    assert mean_iou(scene, segment(scene)) > 0.88


@pytest.mark.parametrize(("seed", "cameras"), [(0, 4), (1, 4), (2, 4), (5, 8)])
def test_an_empty_stage_gives_nothing(seed, cameras):
    (result,) = segment(Scene(seed, cameras, frames=1, figures=0))
    assert not any(mask.any() for mask in result.masks.values())


@pytest.mark.parametrize("scene", [Scene(3, frames=1), Scene(3, frames=1, exhibit=True)])
def test_a_view_that_is_two_stops_darker_keeps_the_subject(scene):
    instant, truth = scene.render(0)
    dark = (instant.images["cam02"] * 0.25 ** (1 / 2.2)).astype(np.uint8)
    assert scores(scene.rig, {**instant.images, "cam02": dark}, truth).min() > 0.88


def test_a_calibration_that_is_ten_pixels_off_at_1080p():
    scene = Scene(3, frames=1, exhibit=True)
    instant, truth = scene.render(0)
    shifts = dict(zip(scene.rig.names, [(3, 1), (-2, 3), (0, -3), (-3, -1)], strict=True))

    def shifted(images):
        moves = {name: np.column_stack([np.eye(2), shift]) for name, shift in shifts.items()}
        border = {"borderMode": cv2.BORDER_REPLICATE}
        return {name: cv2.warpAffine(images[name], moves[name], scene.size, **border) for name in moves}

    assert scores(scene.rig, shifted(instant.images), shifted(truth)).mean() > 0.94


def test_two_views_work_and_more_do_no_harm():
    instant, truth = EXHIBIT.render(0)
    names, found = EXHIBIT.rig.names, []
    for views in ((0, 2), (0, 2, 5), (0, 2, 5, 7), range(8)):
        rig = EXHIBIT.rig.select([names[view] for view in views])
        found.append(scores(rig, instant.images, truth).mean())
    assert found[0] > 0.9
    assert (found > np.maximum.accumulate(found) - 0.015).all()
