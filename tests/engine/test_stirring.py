"""Slight motion that the masks miss, and the search round it."""

import numpy as np
from engine_kit import iou

from mvos_stream.engine.features.dense import describe
from mvos_stream.engine.search.search import DETAIL, search
from mvos_stream.engine.sheet import Shot
from mvos_stream.engine.stage import Stage
from mvos_stream.engine.tracking.stirring import INSTANTS, Stirring, overlooked
from mvos_stream.engine.workers import Workers
from mvos_stream.media.synthetic import Scene

SCENE = Scene(5, frames=1)
STAGE, TRUTH = Stage(SCENE.rig, None, {}), list(SCENE.truth(0).values())
SHOTS = [Shot(STAGE.lenses[c.name], c.pose, SCENE.instant(0).images[c.name]) for c in SCENE.rig.cameras]
NOTHING = [np.zeros_like(mask) for mask in TRUTH]


def upper_body_stirs():
    stirrings = [Stirring(mask.shape) for mask in TRUTH]
    for stirring, mask in zip(stirrings, TRUTH, strict=True):
        upper = np.arange(len(mask))[:, None] < np.median(np.nonzero(mask)[0])
        for _ in range(INSTANTS):
            stirring.add((mask > 0) & upper)
    return stirrings


def test_only_fresh_motion_off_the_masks_and_in_every_view_is_overlooked():
    rng, stirrings = np.random.default_rng(0), upper_body_stirs()
    assert overlooked(SHOTS, upper_body_stirs(), TRUTH, STAGE.volume, rng) is None
    assert (
        overlooked(SHOTS, [*upper_body_stirs()[:3], Stirring((360, 640))], NOTHING, STAGE.volume, rng) is None
    )
    assert overlooked(SHOTS, stirrings, NOTHING, STAGE.volume, rng) is not None
    assert overlooked(SHOTS, stirrings, NOTHING, STAGE.volume, rng) is None


def test_the_search_grows_from_a_moving_part_to_the_whole():
    rng, workers = np.random.default_rng(0), Workers(1)
    points = overlooked(SHOTS, upper_body_stirs(), NOTHING, STAGE.volume, rng)
    layer, _ = search(describe(SHOTS, DETAIL, None, workers, rng)[0], STAGE.volume, points, workers, rng)
    for sheet, mask in zip(layer.sheets, TRUTH, strict=True):
        assert iou(sheet.regions.paint(sheet.explained), mask > 0) > 0.6
