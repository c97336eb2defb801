"""The cut and its exact reductions, against trying every labelling."""

from itertools import product

import numpy as np
import pytest
from engine_kit import random_sheet

from mvos_stream.engine.graph.energy import Edges, Energy, Links
from mvos_stream.engine.graph.reduce import reduce
from mvos_stream.engine.graph.solver import min_cut, minimise
from mvos_stream.engine.links.samples import sample_nodes
from mvos_stream.engine.paper import INFINITE
from mvos_stream.engine.sheet import IDLE, UNSEEN
from mvos_stream.engine.window import Layer, Window


def labellings(count):
    return np.array(list(product([False, True], repeat=count)))


def random_links(rng, firsts, seconds, count):
    ends = (rng.integers(nodes, size=count, dtype=np.int32) for nodes in (firsts, seconds))
    return Links(*ends, rng.exponential(0.8, count).astype(np.float32))


def random_energy(rng, nodes, edges):
    first, second, weight = random_links(rng, nodes, nodes, edges)
    backward = (weight * rng.choice([0, 1, 2], edges)).astype(np.float32)
    return Energy(rng.normal(0, 2, nodes).astype(np.float32), Edges(first, second, weight, backward))


def three_superpixels(rng, name):
    while len((sheet := random_sheet(rng, name, active=0.05)).regions) != 3:
        pass
    sheet.links = random_links(rng, 3, 3, 3)
    return sheet


@pytest.mark.parametrize("seed", range(25))
def test_the_cut_equals_brute_force_on_equation_8(seed):
    """Two instants of two views, each with three superpixels, and three samples an instant."""
    rng, window = np.random.default_rng(seed), Window(5)
    labels = (np.arange(2**18)[:, None] >> np.arange(18) & 1).astype(bool)
    energy = np.zeros(len(labels))
    for instant in range(2):
        sheets, base = [three_superpixels(rng, name) for name in "ab"], 9 * instant
        costs, chance = rng.exponential(2, (6, 2)), rng.uniform(0.05, 0.99, 3)  # equations 1 and 6; 4
        hits = (rng.integers(3, size=(3, 2)) + np.array([0, 3])).astype(np.int32)
        for node in range(6):
            energy += costs[node, labels[:, base + node].astype(int)]
        for view, sheet in enumerate(sheets):
            start = base + 3 * view
            for p, q, weight in zip(*sheet.links, strict=True):  # equations 2 and 3
                energy += weight * (labels[:, start + p] != labels[:, start + q])
            if instant:
                sheet.past = random_links(rng, 3, 3, 2)
                for p, q, weight in zip(*sheet.past, strict=True):  # equation 7
                    energy += weight * (labels[:, start + p] != labels[:, start - 9 + q])
        for sample in range(3):
            own = labels[:, base + 6 + sample]
            energy -= np.log(np.where(own, chance[sample], 1 - chance[sample]))
            energy[own & ~labels[:, base + hits[sample]].all(1)] = np.inf  # equation 5
        window.push(layer := Layer(sheets))
        layer.weigh(costs[:, 0] - costs[:, 1], hits, np.log(chance / (1 - chance)), np.full(2, INFINITE))
    window.cut()
    ours = np.concatenate([layer.subject for layer in window.layers])
    agreeing = (labels[:, [*range(6), *range(9, 15)]] == ours).all(1)
    assert energy[agreeing].min() == pytest.approx(energy.min(), abs=1e-4)


@pytest.mark.parametrize("seed", range(60))
def test_any_small_energy_is_minimised(seed):
    energy = random_energy(np.random.default_rng(seed), 8, 14)
    least = min(energy.of(labels) for labels in labellings(8))
    assert energy.of(minimise(energy)) == pytest.approx(least, abs=1e-4)


@pytest.mark.parametrize("seed", range(20))
def test_settling_nodes_keeps_the_minimum(seed):
    energy = random_energy(np.random.default_rng(seed), 400, 600)
    side, rest = reduce(energy)
    assert 0 < len(rest.odds) == np.count_nonzero(side == 0) < 400
    assert energy.of(minimise(energy)) == pytest.approx(energy.of(min_cut(energy)), abs=1e-3)


@pytest.mark.parametrize("strength", [0.4, 1.0, INFINITE])
@pytest.mark.parametrize("seed", range(10))
def test_dropping_and_merging_samples_keeps_the_minimum(seed, strength):
    rng = np.random.default_rng(seed)
    hits = rng.choice([UNSEEN, 0, 1, 2, 3], (60, 2)).astype(np.int32)
    gains = rng.normal(size=60)
    odds, junctions = sample_nodes(hits, gains, np.full(2, strength))
    assert len(odds) == len(np.unique(hits[gains > 0], axis=0))
    for labels in labellings(4):
        broken = ((hits >= 0) & ~labels[hits]).sum(1)
        plain = np.minimum(np.abs(gains) * strength * broken - gains, 0).sum()
        paid = np.bincount(junctions.first, junctions.forward * ~labels[junctions.second], len(odds))
        assert np.minimum(paid - odds, 0).sum() == pytest.approx(plain, abs=1e-3)


def test_the_window_is_tied_to_the_instant_that_left_and_to_idle_cells():
    rng, window = np.random.default_rng(0), Window(1)
    no_samples = np.zeros((0, 1), np.int32), np.zeros(0), np.ones(1)
    for odds in ([9, -9, 9], [-1, 1, 1]):
        sheet = three_superpixels(rng, "a")
        sheet.links = sheet.links.scaled(0)
        if window.layers:
            sheet.past = Links(np.int32([0, 1, 2]), np.int32([0, 1, IDLE]), np.float32([2, 2, 2]))
        window.push(layer := Layer([sheet]))
        layer.weigh(np.array(odds), *no_samples)
        window.cut()
    assert layer.subject.tolist() == [True, False, False]


@pytest.mark.parametrize(("odds", "weight"), [(np.nan, 1), (np.inf, 1), (1, -1), (1, np.nan)])
def test_the_solver_refuses_what_would_give_meaningless_labels(odds, weight):
    links = Links(np.int32([0]), np.int32([1]), np.float32([weight]))
    with pytest.raises(ValueError, match="NaN"):
        min_cut(Energy(np.float32([odds, -1]), links.as_edges()))
