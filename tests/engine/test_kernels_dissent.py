"""What the views say of 3D samples, each kernel against a plain slow version."""

import numpy as np
import pytest
from engine_kit import random_sheet

from mvos_stream.engine.lens import IDLE, UNSEEN
from mvos_stream.engine.links.samples import touched
from mvos_stream.engine.tracking import blame, dissent, geometry, rounds, sampler
from mvos_stream.engine.window import Layer


@pytest.fixture
def layer(rng):
    """Of four views, one of them all idle."""
    shares = 0.7, 0, 1, 0.5
    sheets = [random_sheet(rng, str(n), share, turn=1.3 * n) for n, share in enumerate(shares)]
    for sheet in sheets:
        sheet.stirred = rng.random(len(sheet.regions), np.float32)
    return Layer(sheets)


@pytest.fixture
def odds(rng, layer):
    return rng.normal(-2, 2, layer.count).astype(np.float32)


def poll_of(layer, odds):
    return dissent.Poll(layer, odds, np.array([1, 0.2, 0.6, 1]), np.array([True, True, False, True]))


def least_nearby(layer, values):
    least, reach = [], 1
    for sheet, part in zip(layer.sheets, layer.split(values), strict=True):
        cells = sheet.regions.cells
        grid = np.pad(np.where(cells.index < 0, np.inf, cells.on_grid(part)), reach, constant_values=np.inf)
        places = np.argwhere(cells.index >= 0)
        least += [grid[y : y + 2 * reach + 1, x : x + 2 * reach + 1].min() for y, x in places]
    return np.array(least)


def test_slack_takes_the_least_neighbour_and_a_tie_stays_at_home(layer, odds):
    poll = poll_of(layer, odds)
    assert np.array_equal(odds[poll.least_nearby(odds)], least_nearby(layer, odds))
    assert np.array_equal(poll.least_nearby(0 * odds), np.arange(layer.count))


def test_the_dissent_on_a_ray_is_the_least_that_the_other_views_raise(rng, layer, odds):
    poll, points = poll_of(layer, odds), rng.normal(size=(300, 3))
    answers, hits = poll.ask(points), layer.land(points)
    doubt = np.clip((dissent.NEUTRAL - odds) / dissent.SURE, 0, 1 - (1 - dissent.UNSURE) * poll.stirred)
    blind = dissent.BLIND * np.array([1, 1, 0, 1])
    doubts = np.select([hits == UNSEEN, hits == IDLE], [blind, 1], least_nearby(layer, doubt)[hits])
    assert {UNSEEN, IDLE} < set(hits.flat) and np.allclose(answers.doubts, doubts, atol=0.01)

    said = answers.doubts * [1, 0.2, 0.6, 1]
    others = said.sum(1, keepdims=True) - said
    assert np.allclose(answers.total, said.sum(1), atol=1e-5)
    for node, (least, best) in enumerate(zip(answers.least, answers.best, strict=True)):
        assert least == pytest.approx(others[hits == node].min(initial=dissent.MOST), abs=1e-5)
        if best < 0:
            assert least == dissent.MOST
        else:
            assert others[best][hits[best] == node] == pytest.approx([least], abs=1e-5)


@pytest.mark.parametrize("first", [0, 100, 300])
def test_joined_answers_equal_asking_once(rng, layer, odds, first):
    poll, points = poll_of(layer, odds), rng.normal(size=(300, 3))
    assert all(
        map(
            np.array_equal,
            poll.ask(points[:first]).joined(poll.ask(points[first:])),
            poll.ask(points),
            strict=True,
        )
    )


@pytest.mark.parametrize("samples", [0, 60])
def test_a_superpixel_shares_its_budget_among_the_samples_on_its_ray(rng, samples):
    hits, doubts = rng.integers(-2, 30, (samples, 3), np.int32), rng.random((samples, 3), np.float32) ** 4
    budget = rng.random(30, np.float32)
    gains = geometry._share_out(hits, doubts, budget, geometry.CHOOSY)
    claims = (hits[..., None] == np.arange(30)).sum(1) * np.exp(-geometry.CHOOSY * doubts.sum(1))[:, None]
    assert np.allclose(gains, claims / (claims.sum(0) + geometry.UNSPENT) @ budget, atol=1e-5)
    assert gains.sum() < budget.sum()


@pytest.mark.parametrize("views", [1, 2, 4, 6])
def test_likeness_in_tone_to_the_next_three_views(rng, views):
    hits, tone = rng.integers(-2, 30, (20, views), np.int32), 15 * rng.random((30, 3), np.float32)
    chosen, wanted = rng.random(20) < 0.8, np.zeros(30)
    found = geometry._alike(hits, chosen, tone)
    hits, tone = hits[chosen], tone * [geometry.LIGHTNESS, 1, 1] / geometry.UNLIKE
    for step in range(1, min(views, 4)):
        for own, other in zip(hits.flat, np.roll(hits, -step, axis=1).flat, strict=True):
            if min(own, other) >= 0:
                wanted[own] = max(wanted[own], 1 - np.linalg.norm(tone[own] - tone[other]))
    assert np.allclose(found, wanted, atol=1e-5) and not found[wanted == 0].any()


@pytest.mark.parametrize("spare", [0, 1, 3])
def test_scouts_on_too_many_idle_cells_are_dropped(rng, spare):
    cell_of, index = rng.integers(-1, 20, (3, 100), np.int32), rng.integers(-1, 2, (3, 20), np.int32)
    alive, idle = np.arange(100, dtype=np.uint32), np.zeros(100, np.uint8)
    for view in range(3):
        alive = alive[: sampler._keep_active(alive, idle, spare, cell_of[view], index[view])]
    denials = ((cell_of >= 0) & (np.take_along_axis(index, cell_of, 1) < 0)).sum(0)
    assert np.array_equal(alive, np.flatnonzero(denials <= spare))
    assert np.array_equal(idle[: len(alive)], denials[alive])


@pytest.mark.parametrize("alive", [0, 40, 2500, 6000])
def test_the_least_denied_scouts_come_first_from_a_random_start(rng, alive):
    points, draw = rng.random((6000, 3)), rng.random()
    numbers, idle = (
        rng.permutation(6000).astype(np.uint32)[:alive],
        rng.integers(3, size=6000, dtype=np.uint8),
    )
    order = np.roll(np.arange(alive), -int(draw * alive))
    order = order[np.argsort(idle[order], kind="stable")][: sampler.SCOUTS]
    assert np.array_equal(sampler._least_denied(points, numbers, idle, 2, draw), points[numbers[order]])


def test_scattered_points_lie_in_a_cube_round_a_proposal(rng):
    proposals, draws, axes = rng.random((7, 3)), rng.random((50, 4), np.float32), rng.normal(size=(3, 3))
    draws[:2, 3] = 0, np.nextafter(np.float32(1), np.float32(0))
    wanted = proposals[(draws[:, 3].astype(float) * 7).astype(int)] + 0.3 * (draws[:, :3] - 0.5) @ axes
    assert np.allclose(sampler._scatter(proposals, draws, axes, 0.3), wanted, atol=1e-6)


@pytest.mark.parametrize("count", [0, 50, 130, 1000])
def test_the_most_wanting_rays_are_probed_and_each_once(rng, count):
    wanting = rng.integers(3, size=count, dtype=np.uint8)
    for draw in (0.0, 0.4, 0.999):
        chosen = sampler._most_wanting(wanting, draw)
        assert len(set(chosen)) == len(chosen)
        assert wanting[chosen].tolist() == sorted(wanting[wanting > 0], reverse=True)[: sampler.PROBED_RAYS]


def test_a_probe_spans_the_depth_of_the_point_nearest_to_its_ray(rng):
    rays, eye, near = rng.normal(size=(20, 3)), rng.normal(size=3), rng.normal(size=(9, 3))
    rays /= np.linalg.norm(rays, axis=1, keepdims=True)
    R, place = np.linalg.qr(rng.normal(size=(3, 3)))[0].copy(), np.uint32([3, 8, 19])
    draws, points = rng.random(4), np.zeros((4, sampler.PROBES, 3))
    sampler._probe(np.array([9, 10, 12, 13]), 10, place, rays, R, eye, near.T.copy(), draws, 0.2, points)
    distance = np.linalg.norm(near - eye, axis=1)
    for row, ray in ((1, rays[3] @ R), (2, rays[19] @ R)):
        depth = distance[((near - eye) @ ray / distance).argmax()]
        steps = (np.arange(sampler.PROBES) + draws[row]) / sampler.PROBES * 2 - 1
        assert np.allclose(points[row], eye + np.outer(depth + 0.2 * steps, ray))
    assert not points[[0, 3]].any()


@pytest.mark.parametrize("count", [0, 50, 8000])
def test_leads_are_the_best_samples_of_sure_rays_and_of_some_unsure_ones(rng, count):
    doubt, least = rng.random((2, count), np.float32) * np.float32([[1], [2]])
    best, unsure = np.where(least < 1.9, rng.integers(900, size=count), -1).astype(np.int32), dissent.UNSURE
    wary = np.flatnonzero((doubt >= unsure) & (doubt < 2 * unsure) & (least < 1))
    is_lead = (doubt < unsure) & (least < dissent.HIDDEN)
    is_lead[wary[:: len(wary) // rounds.UNSURE_LEADS + 1]] = True
    every, distinct = (rounds._leads(best, least, doubt, unsure, dissent.HIDDEN, n) for n in (0, 900))
    assert np.array_equal(every, best[is_lead]) and np.array_equal(np.sort(distinct), np.unique(every))


def test_a_likely_ray_wants_a_probe_if_nothing_nearby_explains_it(rng):
    likely, least = rng.random(99) < 0.7, rng.random(99, np.float32) / 2
    nearest, doubt = rng.integers(99, size=99, dtype=np.int32), rng.integers(2, size=99).astype(np.float32)
    wanted = (likely & (least[nearest] > dissent.AGREED)) * (1 + (doubt == 0))
    assert np.array_equal(rounds._wanting(likely, least, nearest, doubt, dissent.AGREED), wanted)


@pytest.mark.parametrize("samples", [0, 200])
def test_the_tally_of_each_sample(rng, samples):
    hits = rng.integers(-2, 12, (samples, 4), np.int32)
    doubts, total = (
        rng.random((samples, 4), np.float32) ** 4,
        rng.integers(2, size=samples).astype(np.float32),
    )
    slack, trust = np.int32([*rng.integers(12, size=12), UNSEEN, IDLE]), rng.random(4)
    says, constants = trust.astype(np.float32), ((UNSEEN, IDLE), dissent.AGREED, dissent.UNSURE)
    moved, seen, agreed, undenied, is_node = geometry._tally(
        hits, doubts, total, slack, says, trust, *constants
    )
    assert np.array_equal(moved, slack[hits]) and np.array_equal(seen.T, hits != UNSEEN)
    assert np.array_equal(agreed, (doubts * seen.T) @ says < dissent.AGREED)
    assert np.array_equal(undenied, (doubts * trust).max(1) <= dissent.UNSURE + 0.01)
    assert np.array_equal(is_node, (total > 0) & (hits != IDLE).all(1))
    few = agreed & (np.arange(samples) < 6)
    assert np.array_equal(touched(hits, 12, few), np.isin(np.arange(12), hits[few]))


@pytest.mark.parametrize("views", [3, 4, 9])
def test_the_share_of_each_views_rays_that_another_denies(rng, views):
    starts, doubts = np.array([0, *range(0, 40 * views, 40)]), rng.random((50, views), np.float32) ** 3
    likely, best = rng.random(starts[-1]) < 0.8, rng.integers(-1, 50, starts[-1], np.int32)
    wanted = np.empty((views, views))
    for view in range(views):
        own = slice(*starts[view : view + 2])
        doubting = doubts[best[own][likely[own] & (best[own] >= 0)]] > 0.5
        by_few = doubting[doubting.sum(1) <= max(views // 4, 1)]
        wanted[view] = by_few.sum(0) / (len(by_few) + blame.PRIOR_RAYS)
    np.fill_diagonal(wanted, 1)
    assert np.allclose(blame._denied_shares(starts, likely, doubts, best), wanted)
