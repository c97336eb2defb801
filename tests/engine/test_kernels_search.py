"""The search's kernels, each against a plain slow version."""

from itertools import product

import numpy as np
from engine_kit import random_sheet

from mvos_stream.engine.evidence import appearance
from mvos_stream.engine.features.words import COLOUR_WORDS, WORDS, histograms
from mvos_stream.engine.graph.energy import Energy
from mvos_stream.engine.lens import UNSEEN
from mvos_stream.engine.search import coincidence, scene, witness
from mvos_stream.engine.search.density import density, rows_of
from mvos_stream.engine.search.shade import shades


def random_hits(rng, samples=60, views=3, per_view=5):
    hits = rng.integers(per_view, size=(samples, views)) + per_view * np.arange(views)
    hits[rng.random(samples) < 0.2, 1] = UNSEEN
    return hits.astype(np.int32)


def likeness(first, second):
    return 1 / (1 + ((first[:, None] - second) ** 2).sum(2)) ** 2


def test_density_is_a_weighted_mean_of_likeness(rng):
    look, place, weight = rng.normal(size=(50, 3)), rng.normal(size=(50, 2)), rng.random(50) + 0.1
    rows, say = rows_of(look, place), weight * (likeness(place, place) + 0.01)
    wanted = (say * likeness(look, look)).sum(1) / say.sum(1)
    assert np.allclose(density(rows, rows, weight, 50, 0.01), wanted, rtol=1e-3)
    assert not density(rows, rows, 0 * weight, 50, 0.01).any()


def test_density_reads_few_examples_in_proportion_to_their_weight():
    rows = rows_of(np.repeat([[0], [100]], 500, axis=0), np.zeros((1000, 2)))
    found = density(rows[[0, -1]], rows, np.repeat([3.0, 1.0], 500), 40, 0.0)
    assert np.allclose(found, [0.75, 0.25], atol=1e-3)


def test_coincidence_equals_its_formula(rng):
    hits, look = random_hits(rng), rng.normal(size=(15, 3)).astype(np.float32)
    chance, odds = rng.uniform(0.01, 1, 15).astype(np.float32), np.empty(len(hits), np.float32)
    coincidence._coincidence(hits, look, chance, 0.1, odds)
    for row, found in zip(hits, odds, strict=True):
        seen = row[row >= 0]
        matched = (likeness(look[seen], look[seen]).sum(1) - 1) / (len(seen) - 1)
        assert np.isclose(found, np.log(matched / chance[seen] + 0.1).sum() / 3, atol=1e-4)


def test_a_witness_is_the_likeliest_sample_on_its_ray(rng):
    hits, odds = random_hits(rng, samples=12), rng.normal(0, 2, 15).astype(np.float32)
    belief = np.where(hits >= 0, -np.logaddexp(0, -odds[hits]), witness.UNSEEN_BELIEF).sum(1)
    for superpixel, chosen in enumerate(witness.witnesses(hits, odds)):
        on_ray = np.flatnonzero((hits == superpixel).any(1))
        assert chosen == (on_ray[belief[on_ray].argmax()] if len(on_ray) else -1)


def test_a_superpixel_pays_unless_its_witness_is_subject_in_every_view(rng):
    hits, cost = random_hits(rng, samples=4, per_view=2), rng.uniform(1, 2, 6)
    named = witness.witnesses(hits, rng.normal(size=6).astype(np.float32))
    samples, edges = witness.testimony(hits, named, cost)
    energy = Energy(np.zeros(6 + samples, np.float32), edges)
    for subject in map(np.array, product([False, True], repeat=6)):
        least = min(energy.of(np.append(subject, rest)) for rest in product([False, True], repeat=samples))
        solid = ((hits < 0) | subject[hits]).all(1)
        assert np.isclose(least, cost @ (subject & (named >= 0) & ~solid[named]))


def test_hull_depth_counts_what_the_other_views_allow(rng):
    hits, subject = random_hits(rng), rng.random(15) < 0.6
    allowed, wanted = (hits < 0) | subject[hits], np.zeros(15)
    for sample, view in np.argwhere(hits >= 0):
        wanted[hits[sample, view]] += np.delete(allowed[sample], view).all()
    assert np.array_equal(witness.hull_depth(hits, subject), wanted)


def test_smoothing_is_a_mean_over_linked_neighbours(rng, sheet):
    (first, second, weight), count = sheet.touching, len(sheet.regions)
    say, values = np.eye(count), rng.normal(size=count).astype(np.float32)
    say[first, second] = say[second, first] = 3 * weight + 0.1
    means = np.empty_like(values)
    scene._smoothed(first, second, weight, values, means)
    assert np.allclose(means, say @ values / say.sum(1), atol=1e-5)


def test_words_are_counted_per_superpixel(rng):
    regions = random_sheet(rng).regions
    owners, count = regions.labels[::2, ::2], len(regions)
    words = rng.integers([0, COLOUR_WORDS], [COLOUR_WORDS, WORDS], (*owners.shape, 2)).astype(np.uint8)
    shares = histograms(regions, words, 2)
    for number, row in enumerate(shares):
        own = words[owners == number]
        assert np.allclose(row, np.bincount(own.ravel(), minlength=WORDS) / max(len(own), 1), atol=1e-6)

    member, part = rng.random(count), rng.integers(3, size=count)
    counts = appearance.Appearance(regions, shares).counts(member, part, 3)
    assert np.allclose(counts, np.eye(3)[part].T * (member * regions.area) @ shares, atol=1e-4)


def test_a_step_in_hue_counts_more_among_dark_colours():
    dark, bright = (np.ptp(shades(np.array([[level, 0, 0], [level, 2, 0]]))[:, 1]) for level in (38, 85))
    assert dark > 3 * bright
