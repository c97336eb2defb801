"""Sampling, judging and floor light on a toy stage: four cameras round a ball above a floor."""

import cv2
import numpy as np
import pytest
from engine_kit import camera

from mvos_stream import Pose, Rig
from mvos_stream.engine.evidence import shadows
from mvos_stream.engine.features.cells import Cells
from mvos_stream.engine.features.grids import grow
from mvos_stream.engine.features.superpixels import superpixels
from mvos_stream.engine.features.tone import tones
from mvos_stream.engine.lens import IDLE
from mvos_stream.engine.links.adjacent import adjacent
from mvos_stream.engine.sheet import Sheet, Shot
from mvos_stream.engine.stage import Stage
from mvos_stream.engine.tracking import geometry, sampler, standing
from mvos_stream.engine.tracking.dissent import AGREED
from mvos_stream.engine.window import Layer

SIZE, SIDE, RADIUS = (63, 50), 2, 0.45
CAMERAS = [camera(str(n), SIZE, turn=1.4 * n) for n in range(4)]
STAGE = Stage(Rig(CAMERAS, up=np.array([0, -1.0, 0]), floor=-0.8), None, {})
SHOTS = [Shot(STAGE.lenses[one.name], one.pose, np.full((50, 63, 3), 99, np.uint8)) for one in CAMERAS]
BALL = cv2.circle(np.zeros((25, 32), np.uint8), (15, 12), 3, 1, -1) > 0  # per cell, in every view
ALL_CELLS = Cells.of(SHOTS[0].lens.raster, SIDE)
NOTHING = np.zeros_like(BALL)
STRAY = NOTHING.copy()
STRAY[2:5, 13:18] = True


def layer_of(grids, rim=2):
    """Returns the layer, and odds that are high in the marked cells."""
    sheets, odds = [], []
    for shot, grid in zip(SHOTS, grids, strict=False):
        cells = Cells.of(shot.lens.raster, SIDE, grow(grid, rim))
        regions = superpixels(tones(shot.image, cells.at), cells, 10.0, 1)
        sheets.append(Sheet(shot, shot.image, regions, adjacent(regions), np.zeros((50, 63), np.float32)))
        odds.append(np.where(grid[cells.index >= 0], np.float32(4), np.float32(-4)))
    return Layer(sheets), np.concatenate(odds)


def judged(grids, rng, trust=(1.0,) * 4):
    layer, odds = layer_of(grids)
    return (
        layer,
        odds,
        geometry.judge(layer, odds, np.array(trust[: len(grids)]), sampler.Sampler(STAGE), rng),
    )


def test_a_ball_is_agreed_on_and_what_one_view_shows_is_refuted(rng):
    layer, _, verdict = judged([BALL | STRAY, BALL, BALL, BALL], rng)
    dissent, anchors, alike = (
        layer.sheets[0].regions.cells.on_grid(layer.split(part)[0])
        for part in (verdict.dissent, verdict.anchors, verdict.alike)
    )
    assert dissent[BALL].max() < AGREED and dissent[STRAY].min() > standing.REFUTED
    assert anchors[BALL].mean() > 0.8 and not anchors[STRAY].any()
    assert alike[BALL].mean() > 0.8 and not alike[STRAY].any()
    assert len(verdict.points) > 50 and np.linalg.norm(verdict.points, axis=1).max() < 2.5 * RADIUS
    assert (verdict.blame < standing.BLAMELESS).all()
    assert (verdict.gains > 0).all() and IDLE not in verdict.node_hits


def test_a_view_that_misses_the_ball_is_blamed_and_once_distrusted_is_overruled(rng):
    grids = [BALL, BALL, NOTHING, BALL]
    _, _, verdict = judged(grids, rng)
    assert verdict.blame[2] > standing.BLAMELESS + standing.BLAMED and not np.delete(verdict.blame, 2).any()
    assert not len(verdict.points)
    _, odds, verdict = judged(grids, rng, (1, 1, 0.0, 1))
    assert verdict.dissent[odds > 0].max() < AGREED


@pytest.mark.parametrize("views", [1, 2, 4])
def test_an_idle_stage_gives_an_empty_verdict(rng, views):
    verdict = judged([NOTHING] * views, rng)[2]
    assert not len(verdict.dissent) and not len(verdict.gains) and not verdict.blame.any()


def test_an_empty_ray_costs_more_with_dissent_up_to_a_limit():
    one, two = -geometry.EMPTY_RAY, -geometry.EMPTY_RAY - geometry.EMPTIER_RAY
    costs = [geometry.empty_ray(dissent) for dissent in (0.0, 0.5, 1.0, 2.0, 9.0)]
    assert costs == pytest.approx([0, one / 2, one, two, two])


@pytest.mark.parametrize("spare", [0, 1])
def test_scouts_fall_on_cells_that_are_at_work(rng, spare):
    layer = layer_of([BALL] * 4)[0]
    scouts = sampler.Sampler(STAGE).scouts(layer, spare, rng)
    assert len(scouts) == sampler.SCOUTS and (layer.land(scouts) == IDLE).sum(1).max() <= spare


def test_samples_scatter_round_their_proposals_above_the_floor(rng):
    source, on_floor = sampler.Sampler(STAGE), np.array([[0, 0.8, 0]])
    assert source.scatter(np.zeros((0, 3)), rng).shape == (0, 3)
    points = source.scatter(on_floor, rng)
    assert len(points) == pytest.approx(sampler.FEWEST_SAMPLES / 2, rel=0.2) and points[:, 1].max() < 0.8
    assert abs(points - on_floor).max() <= sampler.JITTER * STAGE.volume.reach


def test_probes_lie_on_the_rays_that_want_them_at_the_subjects_depth(rng):
    (layer, odds), source, near = layer_of([BALL] * 4), sampler.Sampler(STAGE), np.zeros((1, 3))
    wanting = np.zeros(layer.count, np.uint8)
    assert source.probe(layer, wanting, near, rng).shape == (0, 3)
    wanting[rng.choice(np.flatnonzero(layer.split(odds)[2] > 0), 5, replace=False) + layer.starts[2]] = 1
    assert source.probe(layer, wanting, near[:0], rng).shape == (0, 3)
    points = source.probe(layer, wanting, near, rng)
    assert np.array_equal(np.bincount(layer.land(points)[:, 2], None, layer.count), sampler.PROBES * wanting)
    depths = np.linalg.norm(points - CAMERAS[2].pose.centre, axis=1)
    assert abs(depths - 3).max() <= sampler.PROBED_DEPTH * STAGE.volume.reach


def cell_under(shot, point):
    return shot.lens.raster.cell_of(shot.lens.project(np.array([point], float), shot.pose), SIDE)[0]


def test_a_shadow_is_likely_only_where_every_other_view_sees_the_floor_changed():
    light, spot = shadows.FloorLight(), (0.3, 0.8, -0.4)
    same = np.ones((4, *BALL.shape), np.float32)
    for shot, shares in zip(SHOTS, same, strict=True):
        shares.flat[cell_under(shot, spot)] = 0
        shares[:] = cv2.erode(shares, np.ones((5, 5), np.uint8))
    odds = light.odds(SHOTS[0], list(zip(SHOTS, same, strict=True)), STAGE.volume, ALL_CELLS)
    found = odds.flat[[cell_under(SHOTS[0], point) for point in (spot, (-1, 0.8, 0), (0, -1, 0))]]
    assert odds.dtype == np.float32 and found == pytest.approx([shadows.UNLIT, shadows.LIT, shadows.UNKNOWN])
    same[3] = 1
    odds = light.odds(SHOTS[0], list(zip(SHOTS, same, strict=True)), STAGE.volume, ALL_CELLS)
    assert odds.flat[cell_under(SHOTS[0], spot)] == pytest.approx(shadows.LIT)


def test_floor_light_follows_a_witness_that_moves_and_needs_one_and_a_floor(rng):
    light, same = shadows.FloorLight(), rng.random(BALL.shape, np.float32)
    moved = Shot(SHOTS[1].lens, Pose(SHOTS[1].pose.R, [0.5, 0, 3]), SHOTS[1].image)
    before, after = (
        light.odds(SHOTS[0], [(shot, same)], STAGE.volume, ALL_CELLS) for shot in (SHOTS[1], moved)
    )
    fresh = shadows.FloorLight().odds(SHOTS[0], [(moved, same)], STAGE.volume, ALL_CELLS)
    assert np.array_equal(after, fresh) and not np.array_equal(after, before)
    assert not light.odds(SHOTS[0], [(SHOTS[0], same)], STAGE.volume, ALL_CELLS).any()
    assert not light.odds(SHOTS[0], [(moved, same)], Stage(Rig(CAMERAS), None, {}).volume, ALL_CELLS).any()


@pytest.mark.parametrize("active", [0, 0.5])
def test_floor_light_is_the_same_before_and_after_its_places_are_kept(rng, active):
    views = list(zip(SHOTS, rng.random((4, *BALL.shape), np.float32), strict=True))
    wanted, light = shadows.FloorLight().odds(SHOTS[0], views, STAGE.volume, ALL_CELLS), shadows.FloorLight()
    for _ in range(3):
        cells = Cells.of(SHOTS[0].lens.raster, SIDE, rng.random(BALL.shape) < active)
        assert np.array_equal(light.odds(SHOTS[0], views, STAGE.volume, cells), wanted[cells.place])


def test_floor_light_goes_by_the_witness_that_sees_the_least_change(rng):
    places, same = rng.integers(-1, 3, (2, 90), np.int32), rng.random(3, np.float32)
    chosen = np.arange(0, 90, 2, dtype=np.uint32)
    lit = np.append(same, -1)[places[:, chosen]].max(0)
    wanted = np.where(lit < 0, 1, 3 * lit**2 - 0.5)
    assert np.allclose(shadows._odds(places, chosen, same, (2.5, 1.0, -0.5)), wanted, atol=1e-6)
