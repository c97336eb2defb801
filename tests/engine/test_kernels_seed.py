"""The search's mask as evidence, against a plain slow version."""

import numpy as np
import pytest
from packed_kit import (
    packed,
)

from mvos_stream.engine.evidence import seed
from mvos_stream.engine.evidence.blend import Evidence
from mvos_stream.engine.evidence.change import Change
from mvos_stream.engine.features.pixels import LATTICE_WORDS

SHAPE = (38, 45)


@pytest.fixture
def words(rng, cells):
    return rng.integers(LATTICE_WORDS, size=cells.shape, dtype=np.uint16)


@pytest.fixture
def mask(rng, cells):
    return (rng.random(cells.shape) < 0.4) * np.uint8(255)


def counted(words):
    return np.bincount(words, minlength=LATTICE_WORDS)


@pytest.mark.parametrize("strength", [1, 0.6, 0])
def test_the_seed_holds_where_nothing_changed_and_where_it_is_pinned(rng, cells, words, mask, strength):
    (differs, replaced), trust = (
        rng.random((2, *cells.at.shape)) < 0.4,
        rng.random(cells.at.shape, np.float32),
    )
    before, pinned = rng.normal(0, 2, trust.shape).astype(np.float32), rng.random(cells.shape) < 0.4
    pinned[0, 0] = True
    cue, odds, altered = seed.Seed(mask, words), before.copy(), seed.GONE + before
    cue.pin(pinned.view(np.uint8))
    cue.fade(-np.log(strength) if strength else np.inf)
    cue.hold(cells, Change(altered, before, differs, replaced), trust, odds)
    gone = differs & (replaced | (altered > seed.GONE))
    pull = np.where(packed(cells, pinned), ~gone, strength * ~differs)
    inside, outside = (1 - trust) * (seed.ODDS - before), np.minimum(seed.ODDS_OUTSIDE - before, 0)
    assert np.allclose(odds, before + pull * np.where(packed(cells, mask), inside, outside), atol=1e-5)
    assert np.allclose(cue.colours, strength * counted(words[mask > 0]) + counted(words[pinned & (mask > 0)]))
    assert cue.colours.dtype == np.float32 and cue.holds == bool(strength)


def test_under_the_seed_only_its_colours_are_vouched_for(rng, cells, words, mask):
    (differs, vouched), trust = rng.random((2, *cells.at.shape)) < 0.5, rng.random(cells.at.shape, np.float32)
    colour_odds = rng.normal(seed.OWN_COLOUR, 1, LATTICE_WORDS).astype(np.float32)
    before, seen = rng.normal(size=trust.shape).astype(np.float32), packed(cells, words)
    evidence = Evidence(before.copy(), vouched, vouched.copy())
    seed.Seed(mask, words).veto(cells, seen, colour_odds, differs, trust, evidence)
    foreign = (packed(cells, mask) > 0) & (trust < 0.5) & (colour_odds[seen] < seed.OWN_COLOUR)
    assert np.array_equal(evidence.vouched, vouched & ~foreign)
    assert np.allclose(evidence.odds, before - seed.UNCOVERED * (foreign & differs), atol=1e-5)


def test_a_confined_seed_keeps_a_flat_middle_and_drops_what_is_unchanged():
    words, differs = np.zeros((80, 90), np.uint16), np.zeros((80, 90), bool)
    differs[20:50, 20:50], differs[33:37, 33:37] = True, False
    words[33:37, 33:37], words[60:, 60:] = 1, 2
    cue = seed.Seed(np.full(words.shape, 255, np.uint8), words)
    cue.confine(differs)
    assert cue.colours[:3].tolist() == [900 - 16, 16, 0]


def test_motion_in_the_pinned_region_does_not_count_and_a_faint_seed_is_spent():
    cue = seed.Seed(np.full(SHAPE, 255, np.uint8), np.zeros(SHAPE, np.uint16))
    region, box = np.zeros(SHAPE, np.uint8), np.s_[10:20, 5:25]
    moved, region[:, :10] = np.ones((10, 20), np.uint8), 1
    assert cue.unpinned_share(moved, box) == 1
    cue.pin(region)
    assert cue.unpinned_share(moved, box) == 0.75 and cue.unpinned_share(0 * moved, box) == 1
    cue.fade(-np.log(seed.SPENT / 2))
    cue.fade(0)
    assert cue.strength == 0 and cue.colours[0] == region.sum()
    cue.pin(0 * region)
    assert cue.colours is None
