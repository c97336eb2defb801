"""The kernels behind the graph's edges and samples, each against a plain slow version."""

from collections import Counter
from functools import partial
from itertools import product

import numpy as np
import pytest
from engine_kit import picture, random_sheet

from mvos_stream.engine.features.cells import Cells
from mvos_stream.engine.features.raster import Raster
from mvos_stream.engine.features.superpixels import superpixels
from mvos_stream.engine.features.tone import tones
from mvos_stream.engine.graph.energy import Links
from mvos_stream.engine.links import flow, samples, similar
from mvos_stream.engine.links.adjacent import LONGEST_BORDER, adjacent, by_likeness, geodesic, tone_steps
from mvos_stream.engine.links.sift import Keypoints, sift_links
from mvos_stream.engine.search import floor, seed


def as_dict(links):
    return {(a, b): weight for a, b, weight in zip(*(part.tolist() for part in links), strict=True)}


# Image size, cell side and share of active cells: cells cut short, odd sides, no cells, tiny images.
LAYOUTS = [((45, 38), 6, 0.7), ((31, 22), 5, 1), ((45, 38), 6, 0), ((1, 1), 4, 1), ((1, 11), 3, 1)]


def ragged(rng, size, side, share):
    """Noise, and superpixels that stray as far as they may."""
    raster, image = Raster.of(size), rng.integers(256, size=(*size[::-1], 3), dtype=np.uint8)
    cells = Cells.of(raster, side, rng.random(raster.grid(side)) < share)
    return superpixels(tones(image, cells.at), cells, 10.0, 2), image


@pytest.mark.parametrize("layout", LAYOUTS, ids=str)
@pytest.mark.parametrize("stride", [1, 2, 3])
def test_adjacent_superpixels(rng, layout, stride):
    (regions, _), side, lengths = ragged(rng, *layout), layout[1], Counter()
    for labels in (regions.labels, regions.labels.T):
        lines = labels[np.arange(len(labels)) % side % stride == stride // 2]
        for pair in zip(lines[:, 1:].flat, lines[:, :-1].flat, strict=True):
            if pair[0] != pair[1] and min(pair) >= 0:
                lengths[min(pair), max(pair)] += stride
    assert as_dict(adjacent(regions, stride)) == pytest.approx(
        {pair: min(length / side, LONGEST_BORDER) for pair, length in lengths.items()}
    )


@pytest.mark.parametrize("by_area", [False, True])
@pytest.mark.parametrize("active", [0, 0.5])
def test_links_weaken_across_a_step_in_tone_but_not_to_an_idle_cell(rng, sheet, by_area, active):
    now, before = sheet.regions, random_sheet(rng, active=active).regions
    first, second = (rng.integers(*ends, 60, np.int32) for ends in ((0, len(now)), (-1, len(before))))
    second[0] = -1
    links, likeness, real = Links(first, second, rng.random(60, np.float32)), np.ones(60), second >= 0
    steps = np.linalg.norm((now.tone[first[real]] - before.tone[second[real]]) * [2, 1, 1], axis=1)
    likeness[real] = 0.1 + 1 / (1 + (steps / 9) ** 2)
    wanted = 3 * links.weight * likeness * (now.area[first] if by_area else 1)
    assert np.allclose(by_likeness(links, now, before, 3.0, 2.0, 9.0, by_area).weight, wanted, atol=1e-4)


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


@pytest.mark.parametrize("layout", LAYOUTS, ids=str)
def test_probes_are_distinct_pixels_of_their_superpixel_in_its_own_cell(rng, layout):
    regions, image = ragged(rng, *layout)
    probes, filled = flow.pick_probes(regions, image)
    cells = regions.cells
    for own, count in enumerate(filled):
        x, y, *colour = probes[own].T
        assert (
            np.array_equal(image[y, x].T, colour)
            and (cells.index[y // cells.side, x // cells.side] == own).all()
        )
        assert count == min((regions.owner[flow._spread_out(cells.side), own] == own).sum(), flow.PROBES)
        if count:
            assert (regions.labels[y, x] == own).all() and len(np.unique(probes[own], axis=0)) == count


def plain_difference(probes, before, shift):
    x, y = probes[:, :2].T + np.reshape(shift, (2, 1))
    there = before.reshape(-1, 3).take(y * before.shape[1] + x, axis=0, mode="clip")
    return np.minimum(np.abs(there - probes[:, 2:]).sum(1), flow.OUTLIER).mean() / 3


def assert_flow_is_as_its_shifts_say(found, regions, image, before, image_before):
    (probes, filled), wanted = flow.pick_probes(regions, image), Counter()
    assert not found.quality[filled == 0].any()
    for own in np.flatnonzero(filled):
        difference = plain_difference(probes[own], image_before, found.shift[own])
        assert found.quality[own] == pytest.approx(1 / (1 + (difference / flow.HALF_QUALITY) ** 2), abs=1e-4)
        for x, y in probes[own, :, :2] + found.shift[own]:
            if 0 <= x < image.shape[1] and 0 <= y < len(image):
                wanted[own, before.labels[y, x]] += found.quality[own] / flow.PROBES
    assert as_dict(found.links) == pytest.approx(dict(wanted), abs=1e-5)


def test_flow_equals_an_exhaustive_search(rng):
    wide = picture(rng, (60, 60), blur=2.5)
    old = random_sheet(rng, image=wide[10:48, 10:55].copy())
    new = random_sheet(rng, active=1, image=wide[8:46, 13:58].copy())
    views = new.regions, new.shot.image, old.regions, old.shot.image
    found, exact = flow.flow(*views), []
    assert_flow_is_as_its_shifts_say(found, *views)
    for probes, count, shift in zip(*flow.pick_probes(*views[:2]), found.shift, strict=True):
        if count and probes[:, 0].max() < 41 and probes[:, 1].min() > 2:
            best = min(product(range(-5, 6), repeat=2), key=partial(plain_difference, probes, old.shot.image))
            exact.append(tuple(shift) == best == (3, -2))
    assert sum(exact) >= 0.9 * len(exact) > 20


@pytest.mark.parametrize("layout", LAYOUTS, ids=str)
@pytest.mark.parametrize("active_before", [0, 0.7])
def test_flow_survives_shifts_that_leave_the_image(rng, layout, active_before):
    views = *ragged(rng, *layout), *ragged(rng, *layout[:2], active_before)
    expected = rng.integers(-50, 50, (views[0].cells.index.size, 2), np.int32)
    assert_flow_is_as_its_shifts_say(flow.flow(*views, expected), *views)


def test_flow_starts_from_the_expected_shifts_and_keeps_the_good_ones(rng):
    regions, image = ragged(rng, (45, 38), 6, 0.7)
    place, expected = regions.cells.place, np.tile(np.int32([11, 0]), (regions.cells.index.size, 1))
    found, wanted = (
        flow.flow(regions, image, regions, np.roll(image, 11, 1), expected),
        np.zeros_like(expected),
    )
    inner = (regions.cells.corner[0] + 6 + 11 <= 45) & (found.quality > 0)
    assert inner.sum() > 10 and (found.shift[inner] == [11, 0]).all() and np.allclose(found.quality[inner], 1)
    wanted[place] = found.shift * (found.quality[:, None] > 0.5)
    assert np.array_equal(expected, wanted)


@pytest.mark.parametrize("most_pixels", [np.inf, 20_000])
def test_sift_links_bridge_a_jump(rng, most_pixels):
    wide, views = picture(rng, (260, 160), blur=3), []
    for left in (60, 0):
        image, cells = wide[:, left : left + 200].copy(), Cells.of(Raster.of((200, 160)), 10)
        regions = superpixels(tones(image, cells.at), cells, 10.0, 2)
        views.append((regions, Keypoints.find(image, regions, most_pixels)))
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
