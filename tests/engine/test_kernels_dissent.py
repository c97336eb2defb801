"""What the views say of 3D samples, each kernel against a plain slow version."""

import numpy as np
import pytest
from engine_kit import random_sheet

from mvos_stream.engine.sheet import IDLE, UNSEEN
from mvos_stream.engine.tracking import dissent, geometry, sampler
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
    least, reach = [], dissent.SLACK
    for sheet, part in zip(layer.sheets, layer.split(values), strict=True):
        grid = np.pad(sheet.regions.cells.on_grid(part, np.inf), reach, constant_values=np.inf)
        places = np.argwhere(sheet.regions.cells.index >= 0)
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
        map(np.array_equal, poll.ask(points[:first]).joined(poll.ask(points[first:])), poll.ask(points))
    )


@pytest.mark.parametrize("samples", [0, 60])
def test_a_superpixel_shares_its_budget_among_the_samples_on_its_ray(rng, samples):
    hits, doubts = rng.integers(-2, 30, (samples, 3), np.int32), rng.random((samples, 3), np.float32) ** 4
    budget, gains = rng.random(30, np.float32), np.zeros(samples, np.float32)
    geometry._share_out(hits, doubts, budget, geometry.CHOOSY, geometry.UNSPENT, gains)
    claims = (hits[..., None] == np.arange(30)).sum(1) * np.exp(-geometry.CHOOSY * doubts.sum(1))[:, None]
    assert np.allclose(gains, claims / (claims.sum(0) + geometry.UNSPENT) @ budget, atol=1e-5)
    assert gains.sum() < budget.sum()


@pytest.mark.parametrize("views", [1, 2, 4, 6])
def test_likeness_in_tone_to_the_next_three_views(rng, views):
    hits, tone = rng.integers(-2, 30, (20, views), np.int32), rng.random((30, 3), np.float32)
    least, wanted = np.ones((2, 30), np.float32)
    geometry._least_unlike(hits, tone, least)
    for step in range(1, min(views, 4)):
        for own, other in zip(hits.flat, np.roll(hits, -step, axis=1).flat, strict=True):
            if min(own, other) >= 0:
                wanted[own] = min(wanted[own], np.linalg.norm(tone[own] - tone[other]))
    assert np.allclose(least, wanted, atol=1e-5)


@pytest.mark.parametrize("spare", [0, 1, 3])
def test_scouts_on_too_many_idle_cells_are_dropped(rng, spare):
    cell_of, index = rng.integers(-1, 20, (3, 100), np.int32), rng.integers(-1, 2, (3, 20), np.int32)
    alive, idle = np.arange(100, dtype=np.int32), np.zeros(100, np.uint8)
    for view in range(3):
        alive = alive[: sampler._keep_active(alive, idle, spare, cell_of[view], index[view])]
    denials = ((cell_of >= 0) & (np.take_along_axis(index, cell_of, 1) < 0)).sum(0)
    assert np.array_equal(alive, np.flatnonzero(denials <= spare))
    assert np.array_equal(idle[alive], denials[alive])
