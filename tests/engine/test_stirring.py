"""Slight motion that the masks miss, and the search round it."""

import numpy as np
import pytest
from engine_kit import iou, rendered

from mvos_stream.engine.features.dense import describe
from mvos_stream.engine.search.search import DETAIL, search
from mvos_stream.engine.sheet import Shot
from mvos_stream.engine.stage import Stage
from mvos_stream.engine.tracking.stirring import INSTANTS, Stirring, overlooked
from mvos_stream.engine.workers import Workers
from mvos_stream.media.synthetic import Scene

SCENE = Scene(5, frames=1)
STAGE = Stage(SCENE.rig, None, {})
NOTHING = [np.zeros(camera.size[::-1], np.uint8) for camera in SCENE.rig.cameras]


@pytest.fixture
def truth():
    return list(rendered(SCENE, 0)[1].values())


@pytest.fixture
def shots():
    images = rendered(SCENE, 0)[0].images
    return [Shot(STAGE.lenses[c.name], c.pose, images[c.name]) for c in SCENE.rig.cameras]


def upper_body_stirs(truth):
    stirrings = [Stirring(mask.shape) for mask in truth]
    for stirring, mask in zip(stirrings, truth, strict=True):
        upper = np.arange(len(mask))[:, None] < np.median(np.nonzero(mask)[0])
        for _ in range(INSTANTS):
            stirring.add((mask > 0) & upper)
    return stirrings


def test_only_fresh_motion_off_the_masks_and_in_every_view_is_overlooked(shots, truth):
    rng, stirrings = np.random.default_rng(0), upper_body_stirs(truth)
    assert overlooked(shots, upper_body_stirs(truth), truth, STAGE.volume, rng) is None
    assert (
        overlooked(shots, [*upper_body_stirs(truth)[:3], Stirring((360, 640))], NOTHING, STAGE.volume, rng)
        is None
    )
    assert overlooked(shots, stirrings, NOTHING, STAGE.volume, rng) is not None
    assert overlooked(shots, stirrings, NOTHING, STAGE.volume, rng) is None


def test_the_search_grows_from_a_moving_part_to_the_whole(shots, truth):
    rng, workers = np.random.default_rng(0), Workers(1)
    points = overlooked(shots, upper_body_stirs(truth), NOTHING, STAGE.volume, rng)
    layer, _ = search(describe(shots, DETAIL, None, workers, rng)[0], STAGE.volume, points, workers, rng)
    for sheet, mask in zip(layer.sheets, truth, strict=True):
        assert iou(sheet.regions.paint(sheet.explained), mask > 0) > 0.6
