"""The colour models, and the clutter that they are set against."""

import cv2
import numpy as np
import pytest
from packed_kit import (
    SIDE,
    cells_of,
    everywhere,
    packed,
    per_pixel,
)

from mvos_stream.engine.evidence import clutter, colours
from mvos_stream.engine.evidence.change import Change
from mvos_stream.engine.evidence.histograms import Histograms, objectness
from mvos_stream.engine.features.pixels import LATTICE_WORDS
from mvos_stream.engine.features.words import COLOUR_WORDS, WORDS

GRID = (7, 8)
NO_WORDS, NO_WEIGHTS = np.zeros(0, np.uint16), np.zeros(0, np.float32)


@pytest.fixture
def words(rng, cells):
    return rng.integers(LATTICE_WORDS - 40, LATTICE_WORDS, cells.at.shape, np.uint16)


@pytest.fixture
def mask(rng, cells):
    return (rng.random(cells.shape) < 0.3) * np.uint8(255)


def counted(words, weights):
    return np.bincount(words.ravel(), weights.ravel(), LATTICE_WORDS)


def change_of(differs, replaced):
    return Change(*np.zeros((2, *differs.shape), np.float32), differs, replaced)


def clutter_odds(model, cells):
    """As a grid."""
    words, mask = np.zeros(cells.at.shape, np.uint16), np.zeros(cells.shape, np.uint8)
    return cells.on_grid(model.read(cells, words, words > 0, mask)[0])


def test_colour_counts_and_odds(rng, cells, words, mask):
    model, masked = colours.Colours(), packed(cells, mask)
    (vouched, differs), supported = rng.random((2, *words.shape)) < 0.6, rng.random(len(cells)) < 0.6
    model.count(words, masked, vouched, differs, supported, 0.03)
    say = colours.STRIDE * (np.indices((SIDE, SIDE)).sum(0).reshape(-1, 1) % colours.STRIDE == 0)
    off = say * (~(supported & vouched) & (masked == 0))
    near, subject = counted(words, off), counted(words, say * (supported & vouched))
    shade = counted(words, off * differs * np.where(supported, colours.SHADE_IN_HULL, 1))
    assert np.allclose(model.counts[[colours.NEAR, colours.SUBJECT, colours.SHADE]], [near, subject, shade])

    samples = rng.integers(LATTICE_WORDS - 50, LATTICE_WORDS, (4, 150), np.uint16)
    weights = rng.random(150, np.float32)
    others, seeded, stray = (counted(sample, weights).astype(np.float32) for sample in samples[:3])
    model.update(others, seeded, samples[3])
    model.set_against(samples[2], weights)
    area, scene = (
        np.count_nonzero(masked * supported) + colours.FEWEST_PIXELS,
        counted(samples[3], np.ones(150)),
    )
    stray *= area > colours.FEWEST_PIXELS  # with no subject there is no clutter
    front = subject + colours.OTHER_VIEWS * others
    front += seeded * (1 + colours.SEEDED * front.sum() / area)
    chance = front / front.sum() + colours.UNHEARD
    back = (1 - colours.WHOLE_SCENE) * near / max(near.sum(), 1) + colours.WHOLE_SCENE * scene / scene.sum()
    shade = shade / (subject.sum() + colours.FEWEST_PIXELS) + colours.UNHEARD
    stray = stray / area + colours.UNHEARD * (1 + colours.CLUTTER_UNHEARD * stray.sum() / area)
    for found, wanted in (
        (model.odds, np.log(chance / (back + colours.UNHEARD)).clip(-colours.STRONGEST, colours.STRONGEST)),
        (model.usual, colours.USUAL_WEIGHT * np.log(chance / colours.USUAL)),
        (model.against_shade, colours.SHADE_WEIGHT * np.log(chance / shade)),
        (model.against_clutter, colours.CLUTTER_ODDS + colours.CLUTTER_WEIGHT * np.log(chance / stray)),
    ):
        assert found.dtype == np.float32 and np.allclose(found, wanted, atol=1e-3)


def test_colours_fade_but_the_last_few_are_kept():
    model, idle = colours.Colours(), np.zeros((SIDE * SIDE, 0), np.uint8)
    model.counts[colours.NEAR, 5], model.counts[colours.SUBJECT, 7] = 1e4, colours.FEWEST_PIXELS - 1
    model.counts[colours.SHADE, :2] = 10, colours.FORGOTTEN / 2
    model.count(idle.astype(np.uint16), idle, idle > 0, idle > 0, np.zeros(0, bool), colours.MEMORY_S)
    assert model.counts[colours.SHADE, :2].tolist() == [pytest.approx(10 / np.e), 0]
    assert model.counts[colours.NEAR].sum() == pytest.approx(1e4 / np.e)
    assert model.counts[colours.SUBJECT].sum() == colours.FEWEST_PIXELS - 1


def test_colours_that_have_counted_nothing_say_nothing():
    model = colours.Colours()
    model.update(None, None, NO_WORDS)
    model.set_against(NO_WORDS, NO_WEIGHTS)
    assert np.allclose(
        [model.odds, model.against_shade, model.against_clutter - colours.CLUTTER_ODDS], 0, atol=1e-5
    )


def test_objectness_equals_its_formula(rng):
    models = [Histograms(*rng.integers(1, 99, (3, WORDS))) for _ in range(3)]
    kinds = rng.integers(COLOUR_WORDS, size=(50, 3)), rng.integers(COLOUR_WORDS, WORDS, (50, 3))
    words = np.stack(kinds, axis=2).astype(np.uint8)
    subject, background, region = (
        np.array([np.exp(getattr(model, part))[words[:, view]].prod(1) for view, model in enumerate(models)])
        for part in ("subject", "background", "region")
    )
    rival = np.mean([background[k] * np.delete(region, k, 0).prod(0) for k in range(3)], axis=0)
    assert np.allclose(objectness(words, models), np.log(subject.prod(0) / rival), atol=1e-3)


def test_the_shares_of_change_in_each_cell(rng, cells, mask):
    (differs, replaced), masked = rng.random((2, *cells.at.shape)) < 0.5, packed(cells, mask)
    kinds = np.array([~differs & (masked == 0), replaced & (masked == 0), replaced & (masked > 0)])
    assert np.allclose(clutter._shares(differs, replaced, masked), kinds.mean(1))


def test_the_words_of_clutter(rng, cells, words, mask):
    model, masked = clutter.Clutter(cells.index.shape), packed(cells, mask)
    differs, refuted = rng.random(words.shape) < 0.6, rng.random(len(cells)) < 0.3
    assert not len(model.read(cells, words, differs, mask)[1])
    model.observe(change_of(differs, differs), cells, masked, refuted, True, 0.03)
    suspected = model._state[clutter._SUSPECTED].flat[cells.place]
    on_mask, off_mask = suspected * refuted, suspected * np.where(refuted, 1, clutter.LOOSE)
    weights = np.where(masked, on_mask, off_mask) * (off_mask > 0.01)
    assert np.allclose(
        counted(*model.read(cells, words, differs, mask)[1:]), counted(words, weights * differs)
    )


def test_clutter_is_its_share_nearby_or_that_of_a_suspect_region(rng, cells, mask):
    model, masked = clutter.Clutter(cells.index.shape), packed(cells, mask)
    differs, refuted = rng.random(masked.shape) < rng.random(len(cells)) ** 2, rng.random(len(cells)) < 0.1
    model.observe(change_of(differs, differs), cells, masked, refuted, True, 0.03)

    kinds = ~differs & (masked == 0), differs & (masked == 0), differs
    same, loose, changed = (cells.on_grid(kind.mean(0)) for kind in kinds)
    same, certain = same + (cells.index < 0), changed * cells.on_grid(refuted)
    count, regions = cv2.connectedComponents((changed > clutter.CHANGED).view(np.uint8))
    suspicion = np.zeros(same.shape)
    for region in (regions == number for number in range(1, count)):
        refuted_share = certain[region].sum() / (changed[region].sum() + clutter.SMALL)
        suspicion[region] = min(refuted_share / clutter.SUSPECT, 1) ** 2
    calm, stray = (
        cv2.GaussianBlur(part, (11, 11), clutter.SPREAD, borderType=cv2.BORDER_REPLICATE)
        for part in (same, np.maximum(certain, loose * np.maximum(suspicion, clutter.LOOSE)))
    )
    share = np.maximum(stray / (calm + stray + 0.01), clutter.BEYOND * cv2.dilate(suspicion, np.ones((3, 3))))
    wanted = -clutter.WEIGHT * np.log(share + clutter.LEAST) * (cells.index >= 0)
    assert np.allclose(clutter_odds(model, cells), wanted, atol=1e-3)
    assert np.allclose(model.unchanged, cv2.blur(same, (3, 3), borderType=cv2.BORDER_REPLICATE), atol=1e-5)


def test_a_screen_that_is_refuted_in_part_is_clutter_as_a_whole_until_it_is_forgotten():
    cells, model = everywhere((62, 181)), clutter.Clutter((11, 31))
    screen, subject, refuted, nothing = np.zeros((4, 11, 31), bool)
    screen[2:9, :10], subject[2:9, 22:28], refuted[2:9, :3] = True, True, True
    changed = packed(cells, per_pixel(screen | subject, cells.shape))
    mask = packed(cells, per_pixel(subject, cells.shape)) * np.uint8(255)
    calm = clutter_odds(model, cells).max()
    model.observe(change_of(changed, changed), cells, mask, refuted.ravel(), True, 0.03)
    odds = clutter_odds(model, cells)
    assert odds.dtype == np.float32 and np.allclose(odds[subject], calm)
    assert odds[screen].max() < -clutter.WEIGHT * np.log(clutter.BEYOND)
    assert model.unchanged[5, 5] == 0 and model.unchanged[5, 15] == pytest.approx(1)

    resting = change_of(mask > 0, mask > 0)
    model.observe(resting, cells, mask, nothing.ravel(), True, 0.03)
    assert clutter_odds(model, cells)[screen].max() < calm / 2
    model.observe(resting, cells, mask, nothing.ravel(), True, 20 * clutter.MEMORY_S)
    assert np.allclose(clutter_odds(model, cells), calm, atol=1e-3)


@pytest.mark.parametrize("idle_is_same", [False, True])
def test_idle_cells_hold_no_clutter(rng, idle_is_same):
    model, idle = clutter.Clutter(GRID), cells_of(rng, "idle")
    masked, cells = np.zeros(idle.at.shape, np.uint8), everywhere(idle.shape)
    model.observe(change_of(masked > 0, masked > 0), idle, masked, np.zeros(0, bool), idle_is_same, 0.03)
    assert np.allclose(clutter_odds(model, cells), clutter_odds(clutter.Clutter(GRID), cells))
    assert np.allclose(model.unchanged, idle_is_same)
