"""The search's mask as evidence, against a plain slow version."""

import numpy as np
import pytest

from mvos_stream.engine.evidence import seed
from mvos_stream.engine.evidence.blend import Evidence
from mvos_stream.engine.evidence.change import Change
from mvos_stream.engine.features.pixels import LATTICE_WORDS

SHAPE = (38, 45)


@pytest.fixture
def words(rng):
    return rng.integers(LATTICE_WORDS, size=SHAPE, dtype=np.uint16)


@pytest.fixture
def mask(rng):
    return (rng.random(SHAPE) < 0.4) * np.uint8(255)


def counted(words):
    return np.bincount(words, minlength=LATTICE_WORDS)


@pytest.mark.parametrize("strength", [1, 0.6, 0])
def test_the_seed_holds_where_nothing_changed_and_where_it_is_pinned(rng, sheet, words, mask, strength):
    (differs, replaced, pinned), trust = rng.random((3, *SHAPE)) < 0.4, rng.random(SHAPE, np.float32)
    cue, before, odds = seed.Seed(mask, words), 2 * sheet.evidence, 2 * sheet.evidence
    cue.pin(pinned.view(np.uint8))
    cue.fade(-np.log(strength) if strength else np.inf)
    altered = seed.GONE + before
    cue.hold(sheet.regions.cells.lines, Change(altered, before, differs, replaced), trust, odds)
    gone = differs & (replaced | (altered > seed.GONE))
    pull = np.where(pinned, ~gone, strength * ~differs) * (sheet.regions.labels >= 0)
    way = np.where(mask, (1 - trust) * (seed.ODDS - before), np.minimum(seed.ODDS_OUTSIDE - before, 0))
    assert np.allclose(odds, before + pull * way, atol=1e-5)
    assert np.allclose(cue.colours, strength * counted(words[mask > 0]) + counted(words[pinned & (mask > 0)]))
    assert cue.colours.dtype == np.float32 and cue.holds == bool(strength)


def test_under_the_seed_only_its_colours_are_vouched_for(rng, sheet, words, mask):
    (differs, vouched), trust = rng.random((2, *SHAPE)) < 0.5, rng.random(SHAPE, np.float32)
    colour_odds = rng.normal(seed.OWN_COLOUR, 1, LATTICE_WORDS).astype(np.float32)
    evidence = Evidence(sheet.evidence.copy(), vouched, vouched.copy())
    seed.Seed(mask, words).veto(sheet.regions.cells.lines, words, colour_odds, differs, trust, evidence)
    foreign = (
        (sheet.regions.labels >= 0) & (mask > 0) & (trust < 0.5) & (colour_odds[words] < seed.OWN_COLOUR)
    )
    assert np.array_equal(evidence.vouched, vouched & ~foreign)
    assert np.allclose(evidence.odds, sheet.evidence - seed.UNCOVERED * (foreign & differs), atol=1e-5)


def test_a_confined_seed_keeps_a_flat_middle_and_drops_what_is_unchanged():
    words, differs = np.zeros((80, 90), np.uint16), np.zeros((80, 90), bool)
    differs[20:50, 20:50], differs[33:37, 33:37] = True, False
    words[33:37, 33:37], words[60:, 60:] = 1, 2
    cue = seed.Seed(np.full(words.shape, 255, np.uint8), words)
    cue.confine(differs)
    assert cue.colours[:3].tolist() == [900 - 16, 16, 0]


def test_motion_in_the_pinned_region_does_not_count_and_a_faint_seed_is_spent(words, mask):
    cue, region, box = seed.Seed(mask, words), np.zeros(SHAPE, np.uint8), np.s_[10:20, 5:25]
    moved, region[:, :10] = np.ones((10, 20), np.uint8), 1
    assert cue.unpinned_share(moved, box) == 1
    cue.pin(region)
    assert cue.unpinned_share(moved, box) == 0.75 and cue.unpinned_share(0 * moved, box) == 1
    cue.fade(-np.log(seed.SPENT / 2))
    cue.fade(0)
    assert cue.strength == 0
