"""The colour models, and the clutter that they are set against."""

import numpy as np
import pytest

from mvos_stream.engine.evidence import clutter, colours
from mvos_stream.engine.evidence.change import Change
from mvos_stream.engine.evidence.histograms import Histograms, objectness
from mvos_stream.engine.features.pixels import LATTICE_WORDS
from mvos_stream.engine.features.raster import Cells, Raster
from mvos_stream.engine.features.words import COLOUR_WORDS, WORDS

SHAPE, GRID = (38, 45), (7, 8)
UNSEEDED = np.float32(0)


@pytest.fixture
def words(rng):
    return rng.integers(LATTICE_WORDS - 40, LATTICE_WORDS, SHAPE, np.uint16)


@pytest.fixture
def mask(rng):
    return (rng.random(SHAPE) < 0.3) * np.uint8(255)


def per_pixel(grid, shape=SHAPE):
    return grid.repeat(6, 0).repeat(6, 1)[: shape[0], : shape[1]]


def counted(words, weights):
    return np.bincount(words.ravel(), weights.ravel(), LATTICE_WORDS)


def change_of(differs, replaced):
    return Change(*np.zeros((2, *differs.shape), np.float32), differs, replaced)


def test_colour_counts_and_odds(rng, sheet, words, mask):
    cells, active, model = sheet.regions.cells, sheet.regions.labels >= 0, colours.Colours()
    (vouched, differs), supported = rng.random((2, *SHAPE)) < 0.6, rng.random(GRID) < 0.6
    model.count(words, cells, mask, vouched, differs, supported, 0.03)
    in_hull = active & per_pixel(supported)
    off = active & ~(in_hull & vouched) & (mask == 0)
    near, subject = counted(words, off), counted(words, in_hull & vouched)
    shade = counted(words, off * differs * np.where(in_hull, colours.SHADE_IN_HULL, 1))
    assert np.allclose(model.counts[[colours.NEAR, colours.SUBJECT, colours.SHADE]], [near, subject, shade])

    others, seeded, stray = (
        counted(words, part).astype(np.float32) for part in rng.random((3, *SHAPE)) < 0.1
    )
    model.update(others, seeded, words[~active])
    model.set_against(stray)
    area, scene = np.count_nonzero(mask[in_hull]) + colours.FEWEST_PIXELS, counted(words, ~active)
    front = subject + colours.OTHER_VIEWS * others
    front += seeded * (1 + colours.SEEDED * front.sum() / area)
    chance = front / front.sum() + colours.UNHEARD
    back = (1 - colours.WHOLE_SCENE) * near / near.sum() + colours.WHOLE_SCENE * scene / scene.sum()
    shade = shade / (subject.sum() + colours.FEWEST_PIXELS) + colours.UNHEARD
    stray = stray / area + colours.UNHEARD * (1 + colours.CLUTTER_UNHEARD * stray.sum() / area)
    for found, wanted in (
        (model.odds, np.log(chance / (back + colours.UNHEARD)).clip(-colours.STRONGEST, colours.STRONGEST)),
        (model.usual, colours.USUAL_WEIGHT * np.log(chance / colours.USUAL)),
        (model.against_shade, colours.SHADE_WEIGHT * np.log(chance / shade)),
        (model.against_clutter, colours.CLUTTER_ODDS + colours.CLUTTER_WEIGHT * np.log(chance / stray)),
    ):
        assert found.dtype == np.float32 and np.allclose(found, wanted, atol=1e-3)


def test_colours_fade_but_the_last_few_are_kept(words, mask):
    model, idle = colours.Colours(), Cells.of(Raster.of((45, 38)), 6, np.zeros(GRID, np.uint8))
    model.counts[colours.NEAR, 5], model.counts[colours.SUBJECT, 7] = 1e4, colours.FEWEST_PIXELS - 1
    model.count(words, idle, mask, mask > 0, mask > 0, np.ones(GRID, bool), colours.MEMORY_S)
    assert model.counts[colours.NEAR].sum() == pytest.approx(1e4 / np.e)
    assert model.counts[colours.SUBJECT].sum() == colours.FEWEST_PIXELS - 1


def test_colours_that_have_counted_nothing_say_nothing():
    model, nothing = colours.Colours(), np.zeros(LATTICE_WORDS, np.float32)
    model.update(nothing, UNSEEDED, np.zeros(0, np.uint16))
    model.set_against(nothing)
    assert np.allclose([model.odds, model.against_shade, model.against_clutter - colours.CLUTTER_ODDS], 0)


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


def test_the_shares_of_change_in_each_cell(rng, sheet, mask):
    cells, active = sheet.regions.cells, sheet.regions.labels >= 0
    (differs, replaced), shares = rng.random((2, *SHAPE)) < 0.5, np.zeros((3, *GRID), np.float32)
    clutter._shares(cells.boxes, 6, differs, replaced, mask, shares)
    kinds = active & np.array([~differs & (mask == 0), replaced & (mask == 0), replaced & (mask > 0)])
    assert np.allclose(shares, np.pad(kinds, ((0, 0), (0, 4), (0, 3))).reshape(3, 7, 6, 8, 6).mean((2, 4)))


def test_the_words_of_clutter(rng, sheet, words, mask):
    cells, active, model = sheet.regions.cells, sheet.regions.labels >= 0, clutter.Clutter(GRID)
    differs, refuted = rng.random(SHAPE) < 0.6, rng.random(GRID) < 0.3
    assert not model.words(words, cells, differs, mask).any()
    model.observe(change_of(differs, differs), cells, mask, refuted, True, 0.03)
    on_mask, off_mask = model._suspected * refuted, model._suspected * np.where(refuted, 1, clutter.LOOSE)
    weights = np.where(mask, per_pixel(on_mask), per_pixel(off_mask)) * per_pixel(off_mask > 0.01)
    assert np.allclose(model.words(words, cells, differs, mask), counted(words, weights * differs * active))


def test_a_screen_that_is_refuted_in_part_is_clutter_as_a_whole_until_it_is_forgotten():
    cells, model = Cells.of(Raster.of((181, 62)), 6), clutter.Clutter((11, 31))
    screen, subject, refuted, nothing = np.zeros((4, 11, 31), bool)
    screen[2:9, :10], subject[2:9, 22:28], refuted[2:9, :3] = True, True, True
    changed, mask = per_pixel(screen | subject, (62, 181)), per_pixel(subject, (62, 181)) * np.uint8(255)
    calm = model.odds.max()
    model.observe(change_of(changed, changed), cells, mask, refuted, True, 0.03)
    assert model.odds.dtype == np.float32 and np.allclose(model.odds[subject], calm)
    assert model.odds[screen].max() < -clutter.WEIGHT * np.log(clutter.BEYOND)
    assert model.unchanged[5, 5] == 0 and model.unchanged[5, 15] == pytest.approx(1)

    resting = change_of(mask > 0, mask > 0)
    model.observe(resting, cells, mask, nothing, True, 0.03)
    assert model.odds[screen].max() < calm / 2
    model.observe(resting, cells, mask, nothing, True, 20 * clutter.MEMORY_S)
    assert np.allclose(model.odds, calm, atol=1e-3)


@pytest.mark.parametrize("idle_is_same", [False, True])
def test_idle_cells_hold_no_clutter(mask, idle_is_same):
    model, idle = clutter.Clutter(GRID), Cells.of(Raster.of((45, 38)), 6, np.zeros(GRID, np.uint8))
    model.observe(change_of(mask > 0, mask > 0), idle, mask, np.ones(GRID, bool), idle_is_same, 0.03)
    assert np.allclose(model.odds, clutter.Clutter(GRID).odds) and np.allclose(model.unchanged, idle_is_same)
