"""The cut and its exact reductions, against trying every labelling."""

from functools import cache

import numpy as np
import pytest
from engine_kit import random_sheet

from mvos_stream.engine.graph.energy import Edges, Energy, Links, join_edges
from mvos_stream.engine.graph.grid_cut import _push_to_neighbours, grid_cut
from mvos_stream.engine.graph.reduce import reduce
from mvos_stream.engine.graph.solver import min_cut, minimise
from mvos_stream.engine.lens import IDLE, UNSEEN
from mvos_stream.engine.links.samples import sample_nodes
from mvos_stream.engine.paper import INFINITE
from mvos_stream.engine.window import Layer, Window


@cache
def labellings(count):
    """One a row, and stored by column, which is how they are read."""
    return np.indices([2] * count, np.uint8).reshape(count, -1).T.astype(bool)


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
    labels = labellings(18)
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


@pytest.mark.parametrize("seed", range(10))
def test_folding_time_links_to_idle_cells_into_odds_keeps_the_minimum(seed):
    """Against a graph with one more node for all idle cells, which is held to background."""
    rng, window = np.random.default_rng(seed), Window(2)
    odds, parts = rng.normal(0, 2, (2, 6)).astype(np.float32), []
    for instant in range(2):
        sheets = [three_superpixels(rng, name) for name in "ab"]
        for view, sheet in enumerate(sheets):
            start = 6 * instant + 3 * view
            parts.append((sheet.links.as_edges(), start, start))
            if instant:
                first, second, weight = random_links(rng, 3, 4, 8)
                sheet.past = Links(first, np.where(second == 3, np.int32(IDLE), second), weight)
                ends = np.where(second == 3, np.int32(12), second + start - 6)
                parts.append((Links(first, ends, weight).as_edges(), start, 0))
        window.push(layer := Layer(sheets))
        if instant:
            layer.link_to(window.layers[0])  # a second time changes nothing
        layer.weigh(odds[instant], np.zeros((0, 2), np.int32), np.zeros(0), np.ones(2))
    window.cut()
    plain = Energy(np.append(odds, np.float32(-1e3)), join_edges(parts))
    ours, least = np.concatenate([layer.subject for layer in window.layers]), plain.of(min_cut(plain))
    assert plain.of(np.append(ours, False)) == pytest.approx(least, abs=1e-4)
    assert window.energy().of(ours) == pytest.approx(least, abs=1e-4)


def test_a_window_with_no_active_cell_is_cut(rng):
    window = Window(2)
    for _ in range(3):
        window.push(layer := Layer([random_sheet(rng, active=0)]))
        layer.weigh(np.zeros(0), np.zeros((0, 1), np.int32), np.zeros(0), np.ones(1))
        assert not window.cut() and not len(layer.labels)


def test_joined_edges_are_their_parts_end_to_end(rng):
    parts = [(random_energy(rng, 5, count).edges, 10 * count, count) for count in (3, 0, 7)]
    moved = [(edges.first + a, edges.second + b, *edges[2:]) for edges, a, b in parts]
    assert all(
        map(np.array_equal, join_edges(parts), map(np.concatenate, zip(*moved, strict=True)), strict=True)
    )
    assert not len(join_edges([]).first)


def random_grid(rng, shape, whole_numbers):
    """The arguments of `grid_cut`, with many zeros. Whole numbers make ties."""
    node = np.arange(np.prod(shape), dtype=np.uint32).reshape(shape)
    odds = rng.normal(0, rng.choice([0.1, 1, 3]), node.size) * (rng.random(node.size) < rng.choice([0.2, 1]))
    across, down = rng.random((2, *shape)) * (rng.random((2, *shape)) < rng.choice([0, 0.6, 0.9, 1, 1]))
    beside, room = np.repeat(node[..., None], 4, 2), np.zeros((*shape, 4))
    beside[:, :-1, 0], beside[:, 1:, 2] = node[:, 1:], node[:, :-1]
    beside[:-1, :, 1], beside[1:, :, 3] = node[1:], node[:-1]
    room[:, :-1, 0] = room[:, 1:, 2] = across[:, :-1]
    room[:-1, :, 1] = room[1:, :, 3] = down[:-1]
    if whole_numbers:
        odds, room = np.rint(2 * odds), np.rint(2 * room)
    return odds.astype(np.float32), beside.ravel(), room.astype(np.float32).ravel()


def grid_energy(odds, beside, room):
    first = np.arange(len(beside), dtype=np.int32) // 4
    return Energy(odds.copy(), Edges(first, beside.astype(np.int32), room.copy(), np.zeros_like(room)))


@pytest.mark.parametrize("whole_numbers", [False, True])
def test_the_grid_cut_equals_the_solver(rng, whole_numbers):
    for shape in [(0, 0), (1, 1), (1, 30), (30, 1), (120, 120), *rng.integers(1, 30, (150, 2))]:
        grid = random_grid(rng, shape, whole_numbers)
        energy = grid_energy(*grid)
        found, wanted = grid_cut(*grid), min_cut(energy)
        assert energy.of(found) == pytest.approx(energy.of(wanted), abs=1e-3)
        assert np.array_equal(found, wanted)


def test_a_tie_in_the_grid_goes_to_the_background(rng):
    for _ in range(20):
        grid = random_grid(rng, (2, 3), True)
        costs = np.array([*map(grid_energy(*grid).of, labellings(6))])
        assert np.array_equal(grid_cut(*grid), labellings(6)[costs == costs.min()].all(0))


def test_pushing_flow_to_neighbours_keeps_the_minimum(rng):
    """Indeed, every labelling keeps its energy."""
    pushed = 0
    for turn in range(20):
        grid = random_grid(rng, (2, 3), turn % 2)
        before = grid_energy(*grid)
        _push_to_neighbours(*grid)
        after = grid_energy(*grid)
        assert after.edges.forward.min() >= 0
        assert [*map(after.of, labellings(6))] == pytest.approx([*map(before.of, labellings(6))], abs=1e-4)
        pushed += not np.array_equal(before.odds, after.odds)
    assert pushed


@pytest.mark.parametrize("odd", [np.nan, np.inf, -np.inf])
def test_the_grid_cut_ends_on_odds_that_are_not_finite(rng, odd):
    """NaN counts as no odds, and infinity holds a node to its label."""
    for _ in range(20):
        odds, beside, room = random_grid(rng, (12, 9), True)
        is_odd = rng.random(len(odds)) < 0.2
        energy = grid_energy(
            np.where(is_odd, np.float32(np.nan_to_num(odd).clip(-99, 99)), odds), beside, room
        )
        odds[is_odd] = odd
        assert np.array_equal(grid_cut(odds, beside, room), min_cut(energy))
