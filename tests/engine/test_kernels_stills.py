"""The kernels of words, samples and floors that a still scene spends its time in, against plain versions."""

import cv2
import numpy as np
import pytest
from engine_kit import random_sheet

from mvos_stream.engine import volume
from mvos_stream.engine.evidence import appearance
from mvos_stream.engine.features import words
from mvos_stream.engine.features.words import COLOUR_WORDS, WORDS
from mvos_stream.engine.search import cloud, coincidence, floor, looks, scene
from mvos_stream.engine.tracking.floor import BLOCKS, SIDE, correlations


def squared_gaps(first, second):
    return ((first[:, None] - second) ** 2).sum(2)


@pytest.mark.parametrize("columns", [1, 3, 4, 6])
def test_the_nearest_word_at_every_width(rng, columns):
    rows, centres = (rng.normal(size=(count, columns)).astype(np.float32) for count in (300, 20))
    assert np.array_equal(words.nearest(rows, centres), squared_gaps(rows, centres).argmin(1))


def test_wider_rows_are_refused():
    with pytest.raises(ValueError, match="at most six"):
        words.nearest(np.zeros((2, 7), np.float32), np.zeros((2, 7), np.float32))


def test_centres_start_by_k_means_plus_plus_and_move_to_their_means(rng):
    rows, draws = rng.normal(size=(200, 3)).astype(np.float32), rng.random(9)
    centres, wanted = np.empty((9, 3), np.float32), rows[:1]
    words._spread_centres(rows.T.copy(), draws, centres)
    for draw in draws[:-1]:
        chances = np.cumsum(squared_gaps(rows, wanted).min(1), dtype=float)
        wanted = np.vstack([wanted, rows[np.searchsorted(chances, draw * chances[-1])]])
    assert np.array_equal(centres, wanted)

    word = rng.integers(8, size=200, dtype=np.int32)  # the last centre has no rows, and stays
    words._move_centres(rows, word, centres)
    assert np.allclose(centres, [*(rows[word == n].mean(0) for n in range(8)), wanted[8]], atol=1e-5)


def test_words_are_weighed_against_the_background_nearby(rng):
    regions, a = random_sheet(rng).regions, appearance
    picked = rng.integers([0, COLOUR_WORDS], [COLOUR_WORDS, WORDS], (*regions.labels.shape, 2))
    shares = words.histograms(regions, picked.astype(np.uint8), 1)
    background, part = rng.random(len(regions)).round(), rng.integers(3, size=len(regions))
    models = a.shares(rng.random((3, WORDS)) ** 8)
    found = a.Appearance(regions, shares).odds(models, part, background, 9.0)

    counts = (background * regions.area)[:, None] * shares
    tile = np.rint((regions.centre - regions.centre.min(0)) / (2 * regions.cells.side))
    far = a.shares(counts.sum(0))
    near = a.shares(np.exp(-0.5 * squared_gaps(tile, tile) / 1.5**2) @ counts + 2 * far)
    back = a.LOCAL * near + (1 - a.LOCAL) * far + a.UNHEARD * a._EVEN
    odds = np.clip(np.log((models[part] + a.UNHEARD * a._EVEN) / back), -a.STRONGEST, a.STRONGEST)
    assert np.allclose(found, (shares * odds) @ a._SAY, atol=1e-4)


def test_each_part_starts_farthest_from_those_before(rng):
    points = rng.normal(size=(50, 3)).astype(np.float32)
    chosen = looks._spread_out(points, 8)
    wanted = [points[squared_gaps(points, chosen[:turn]).min(1).argmax()] for turn in range(1, 8)]
    assert np.array_equal(chosen, [points[0], *wanted])


def test_the_fewest_samples_under_each_sample(rng):
    hits = rng.integers([0, -2, -2], 12, (40, 3), dtype=np.int32)
    wanted = [min((hits == hit).sum() for hit in row[row >= 0]) for row in hits]
    assert np.array_equal(cloud._fewest(hits, 12), wanted)


def test_coincidence_of_many_samples_equals_that_of_each(rng):
    hits, look = rng.integers(-2, 15, (300, 9), dtype=np.int32), rng.normal(size=(15, 3)).astype(np.float32)
    chance, (together, alone) = rng.uniform(0.01, 1, 15).astype(np.float32), np.empty((2, 300), np.float32)
    coincidence._coincidence(hits, look, chance, 0.1, together)
    for n in range(300):
        coincidence._coincidence(hits[n : n + 1], look, chance, 0.1, alone[n : n + 1])
    assert np.allclose(together, alone, atol=1e-5)


@pytest.mark.parametrize("count", [0, 1, 2 * scene.BATCH, 5 * scene.BATCH + 3])
def test_batches_hold_each_sample_once(count):
    samples = np.arange(count)
    assert np.array_equal(np.concatenate([samples[part] for part in scene.batches(count)]), samples)


def test_points_are_moved_into_a_box(rng):
    points, corner, edges = rng.random((20, 3)), rng.normal(size=3), rng.normal(size=(3, 3))
    wanted = corner + points @ edges
    volume._place(points, corner, edges)
    assert np.allclose(points, wanted)


def test_rays_come_down_on_planes(rng):
    planes, (eyes, rays) = rng.normal(size=(4, 4)), rng.normal(size=(2, 7, 3))
    slope = planes[:, :3] @ rays.T
    depth = (planes[:, 3:] - planes[:, :3] @ eyes.T) / np.where(slope < 0, slope, np.nan)
    wanted = (eyes + depth[..., None] * rays).reshape(-1, 3)
    assert np.allclose(floor._crossings(planes, eyes, rays), wanted, equal_nan=True)


def test_likeness_by_chance(rng):
    tone, palette = (rng.normal(0, 8, (count, 3)).astype(np.float32) for count in (9, 30))
    wanted = (1 / (1 + (squared_gaps(tone, palette) / 8**2) ** 2)).mean(1)
    assert np.allclose(floor._by_chance(tone, palette.T.copy(), 8.0), wanted, atol=1e-5)


def test_the_correlation_of_a_floors_detail(rng):
    seen = (rng.uniform(3, 4, (2, SIDE, SIDE)) + rng.random((3, 2, SIDE, SIDE))).astype(np.float32)
    seen[rng.random(seen.shape) < 0.01] = 0
    for found, views in zip(correlations(seen), seen.transpose(1, 2, 3, 0).copy(), strict=True):
        detail = views - cv2.blur(views, (5, 5))
        detail = detail / (np.abs(detail) + 0.01) * (cv2.erode(views, np.ones((5, 5))) > 0)
        apart, together = (
            cv2.resize(part, (BLOCKS, BLOCKS), interpolation=cv2.INTER_AREA).ravel()
            for part in ((detail**2).sum(2), detail.sum(2) ** 2)
        )
        assert np.allclose(found, (together - apart) / (2 * (apart + 0.1)), atol=1e-4)
