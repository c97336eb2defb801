"""The kernels behind the graph's edges and samples, each against a plain slow version."""

from collections import Counter
from itertools import product

import numpy as np
import pytest
from engine_kit import picture, random_sheet

from mvos_stream.engine.features.raster import Cells, Raster
from mvos_stream.engine.features.superpixels import superpixels
from mvos_stream.engine.features.tone import tones
from mvos_stream.engine.graph.energy import Links
from mvos_stream.engine.links import flow, samples, similar
from mvos_stream.engine.links.adjacent import LONGEST_BORDER, geodesic, tone_steps
from mvos_stream.engine.links.sift import Keypoints, sift_links
from mvos_stream.engine.search import floor, seed


def as_dict(links):
    return {(a, b): weight for a, b, weight in zip(*(part.tolist() for part in links), strict=True)}


def test_adjacent_superpixels(sheet):
    labels = sheet.regions.labels
    pairs = [
        *zip(labels[:, 1:].flat, labels[:, :-1].flat, strict=True),
        *zip(labels[1:].flat, labels[:-1].flat, strict=True),
    ]
    lengths = Counter((min(pair), max(pair)) for pair in pairs if pair[0] != pair[1] and min(pair) >= 0)
    assert as_dict(sheet.touching) == pytest.approx(
        {pair: min(n / 6, LONGEST_BORDER) for pair, n in lengths.items()}
    )


def test_tone_steps(sheet):
    (first, second, _), tone = sheet.touching, sheet.regions.tone
    plain = np.linalg.norm((tone[first] - tone[second]) * [2, 1, 1], axis=1)
    assert np.allclose(tone_steps(sheet.touching, sheet.regions, sheet.regions, 2.0), plain, atol=1e-3)


def test_geodesic_equals_floyd_warshall(sheet):
    count, (first, second, weight) = len(sheet.regions), sheet.touching
    apart = np.where(np.eye(count), 0, np.inf)
    apart[first, second] = apart[second, first] = weight
    for via in range(count):
        apart = np.minimum(apart, apart[:, [via]] + apart[via])
    start = np.where(np.arange(count) % 17, np.inf, 0)
    assert np.allclose(geodesic(sheet.touching, start), (apart + start).min(1), atol=1e-4)


def test_chi_squared_and_similar_superpixels(rng):
    histograms = (rng.random((40, 30)) * (rng.random((40, 30)) < 0.5)).astype(np.float32)
    histograms /= histograms.sum(1, keepdims=True)
    a, b = histograms[:, None], histograms
    distance = ((a - b) ** 2 / (a + b + 1e-12)).sum(2) / 2
    links = similar.similar(histograms, 3)
    nearest = distance.argsort(1)[:, 1:4]
    assert set(as_dict(links)) == {(min(p, q), max(p, q)) for p in range(40) for q in nearest[p]}
    found = similar.chi_squared(links, histograms, histograms)
    assert np.allclose(found, distance[links.first, links.second], atol=1e-5)
    assert np.allclose(similar.affinity(found, 0.3), np.exp(-(found**2) / (2 * 0.3**2)))


def test_flow_equals_an_exhaustive_search(rng):
    wide = picture(rng, (60, 60), blur=2.5)
    old = random_sheet(rng, image=wide[10:48, 10:55].copy())
    new = random_sheet(rng, active=1, image=wide[8:46, 13:58].copy())
    guess = np.zeros((len(new.regions), 2), np.int32)
    found = flow.flow(new.regions, new.shot.image, old.regions, old.shot.image, guess)
    probes, filled = flow.pick_probes(new.regions, new.shot.image)
    wanted, exact, inner = Counter(), 0, 0
    for own in np.flatnonzero(filled):
        x, y, *colour = probes[own, : filled[own]].T
        assert (new.regions.labels[y, x] == own).all() and np.array_equal(new.shot.image[y, x].T, colour)

        def difference(shift, x=x, y=y):
            there = old.shot.image[np.clip(y + shift[1], 0, 37), np.clip(x + shift[0], 0, 44)].astype(int)
            return np.minimum(np.abs(there - new.shot.image[y, x]).sum(1), flow.OUTLIER).mean() / 3

        assert found.quality[own] == pytest.approx(
            1 / (1 + (difference(found.shift[own]) / flow.HALF_QUALITY) ** 2), abs=1e-4
        )
        if x.max() < 41 and y.min() > 2:
            inner += 1
            exact += (
                tuple(found.shift[own]) == min(product(range(-5, 6), repeat=2), key=difference) == (3, -2)
            )
        for u, v in zip(x + found.shift[own, 0], y + found.shift[own, 1], strict=True):
            if 0 <= u < 45 and 0 <= v < 38:
                wanted[own, old.regions.labels[v, u]] += found.quality[own] / filled[own]
    assert exact >= 0.9 * inner > 20
    assert as_dict(found.links) == pytest.approx(dict(wanted), abs=1e-5)


def test_sift_links_bridge_a_jump(rng):
    wide, views = picture(rng, (260, 160), blur=3), []
    for left in (60, 0):
        image, cells = wide[:, left : left + 200].copy(), Cells.of(Raster.of((200, 160)), 10)
        regions = superpixels(tones(image, cells), cells, 10.0, 2)
        views.append((regions, Keypoints.find(image, regions)))
    links = sift_links(views[0][1], views[1][1])
    jumps = views[1][0].centre[links.second] - views[0][0].centre[links.first]
    assert len(jumps) > 20 and np.mean(np.linalg.norm(jumps - [60, 0], axis=1) < 12) > 0.9
    assert isinstance(links, Links) and ((links.weight > 0) & (links.weight <= 1)).all()


def test_sums_and_extremes_over_samples(rng):
    hits = rng.integers(-2, 30, (40, 3), dtype=np.int32)
    odds, scores = rng.normal(size=32).astype(np.float32), rng.normal(size=40).astype(np.float32)
    assert np.allclose(samples.summed(hits, odds), odds[hits].sum(1), atol=1e-5)
    best = [scores[(hits == node).any(1)].max(initial=-0.5) for node in range(30)]
    assert np.allclose(samples.best_on_ray(hits, scores, 30, -0.5), best)


def test_agreement_of_views_in_tone(rng):
    hits, tone = rng.integers(-2, 30, (40, 3), dtype=np.int32), rng.normal(0, 6, (30, 3)).astype(np.float32)
    hits[:, 0] = abs(hits[:, 0])
    spread, agreement = np.empty((2, 40), np.float32)
    seed._tone_spread(hits, tone, spread)
    seen = [tone[row[row >= 0]] for row in hits]
    assert np.allclose(
        spread, [np.linalg.norm(part - part.mean(0), axis=1).mean() for part in seen], atol=1e-4
    )
    which, view_of, chance = (
        rng.integers(30, size=10),
        np.arange(30) // 10,
        rng.random((10, 3)).astype(np.float32),
    )
    floor._agreement(hits, which, view_of, tone, chance, 8.0, agreement)
    own = np.tile(which, 4)
    alike = 1 / (1 + (np.linalg.norm(tone[hits] - tone[own, None], axis=2) / 8) ** 4) - np.tile(
        chance, (4, 1)
    )
    counted = (hits >= 0) & (np.arange(3) != view_of[own, None])
    assert np.allclose(agreement, (alike * counted).sum(1) / 2, atol=1e-4)
