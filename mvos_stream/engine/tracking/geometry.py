"""Equations 4 to 6 in tracking: what the 3D samples of an instant tell each view."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from mvos_stream.core.arrays import Array
from mvos_stream.engine.kernel import kernel
from mvos_stream.engine.sheet import IDLE, UNSEEN
from mvos_stream.engine.tracking.dissent import UNSURE, Answers, Poll
from mvos_stream.engine.tracking.sampler import Sampler
from mvos_stream.engine.window import Layer

AGREED = 0.15  # dissent up to which a sample is subject in all views
HIDDEN = 1.15  # and up to which it may be subject, hidden from one view in four
EMPTY_RAY, EMPTIER_RAY = 3.0, 4.5  # log-odds per unit of dissent, up to 1 and from 1 to 2
LIKELY = 1.0  # log-odds from which a superpixel asks for samples, and blames who denies them
GAIN, SUREST = 0.8, 2.0  # what a superpixel gives to the samples on its ray per log-odds, up to these
CHOOSY, UNSPENT = 4.0, 0.5  # how fast a sample's claim on that falls with doubt; the claim that is nobody's
UNSURE_LEADS = 300  # at most, or a view full of clutter would draw all samples to itself
SAMPLE_NODES = 600
LIGHTNESS, UNLIKE = 0.4, 10.0  # views differ in light; the distance in tone at which they show two things


@dataclass(frozen=True, eq=False)
class Verdict:
    points: Array  # the samples that all trusted views agree on
    hits: Array  # theirs, with slack
    node_hits: Array  # of the samples that enter the cut
    gains: Array
    dissent: Array  # per superpixel, with slack
    anchors: Array  # per superpixel: under one of `points` that is on the stage
    staged: Array  # or under a sample there that may be hidden
    alike: Array  # per superpixel, 0 to 1: how like its tone another view shows a sample that none denies
    blame: Array  # per view: the share of the subject that all others see and it denies


@kernel
def empty_ray(dissent: float) -> float:
    """Equation 6, in log-odds."""
    return -EMPTY_RAY * min(dissent, 1) - EMPTIER_RAY * min(max(dissent - 1, 0), 1)


def judge(layer: Layer, odds: Array, trust: Array, sampler: Sampler, rng: np.random.Generator) -> Verdict:
    """`trust` is per view."""
    stage, shots = sampler.stage, [sheet.shot for sheet in layer.sheets]
    poll = Poll(layer, odds, trust, stage.wide(shots))
    likely = (odds > LIKELY) | (poll.stirred > 0.5)
    answers, dissent = _sample(layer, likely, poll, sampler, rng)
    nearest, (hits, seen, agreed, undenied, is_node) = (
        poll.least_nearby(dissent),
        _tally(
            answers.hits, answers.doubts, answers.total, poll.slack, poll.says, trust, (UNSEEN, IDLE), UNSURE
        ),
    )
    budget = np.float32(GAIN) * np.clip(odds, 0, SUREST) * layer.area
    gains = _share_out(answers.hits, answers.doubts, budget, CHOOSY / poll.allowance)
    nodes = np.flatnonzero(is_node & (gains > 0.02 * GAIN))[:SAMPLE_NODES]
    on_stage = (answers.total < HIDDEN) & stage.holds(answers.points, seen.T, shots)
    anchors, staged = (_touched(hits, some, layer.count) for some in (on_stage & agreed, on_stage))
    points, solid = answers.points.compress(agreed, axis=0), hits.compress(agreed, axis=0)
    blame = _blame(layer, likely, answers.doubts, answers.best.take(nearest))
    alike = _alike(answers.hits, undenied, np.concatenate([sheet.regions.tone for sheet in layer.sheets]))
    node_hits = hits.take(nodes, axis=0)
    return Verdict(
        points, solid, node_hits, gains[nodes], dissent.take(nearest), anchors, staged, alike, blame
    )


def _sample(
    layer: Layer, likely: Array, poll: Poll, sampler: Sampler, rng: np.random.Generator
) -> tuple[Answers, Array]:
    """Scouts, samples round the best of them, then probes. Returns the last two, and the dissent of all."""

    def leads(answers: Answers, distinct: bool) -> Array:
        chosen = _leads(answers.best, answers.least, poll.doubt, UNSURE, len(answers.points) * distinct)
        return answers.points.take(chosen, axis=0)

    scouts = poll.ask(sampler.scouts(layer, int(HIDDEN * poll.allowance), rng))
    answers = poll.ask(sampler.scatter(leads(scouts, True), rng))
    dissent = np.minimum(scouts.least, answers.least)
    wanting = _wanting(likely, dissent, poll.least_nearby(dissent), poll.doubt)
    probes = sampler.probe(layer, wanting, answers.points.compress(answers.total < HIDDEN, axis=0), rng)
    if len(probes):
        answers = answers.joined(poll.ask(probes))
    sampler.leads = leads(answers, False)
    return answers, np.minimum(dissent, answers.least)


def _blame(layer: Layer, likely: Array, doubts: Array, best: Array) -> Array:
    """Clutter leaves rays unexplained in one view. A view that is wrong does so in all the others."""
    views = len(layer.sheets)
    if views < 3 or not len(doubts):
        return np.zeros(views)
    blame = np.sort(_denied_shares(np.array(layer.starts), likely, doubts, best), axis=0)[(views - 1) // 4]
    return np.asarray(blame * (blame > blame.max() / 2))  # a view that is far off casts a little on others


@kernel
def _leads(best: Array, least: Array, doubt: Array, unsure: float, samples: int) -> Array:
    """The best samples on the rays that may be subject; each only once, if the number of `samples` is given."""
    chosen, is_new, count, wary = np.empty(len(best) + 1, np.intp), np.ones(samples + 1, np.bool_), 0, 0
    for own in range(len(best)):
        wary += (doubt[own] >= unsure) & (doubt[own] < 2 * unsure) & (least[own] < 1)
    stride, wait = wary // UNSURE_LEADS + 1, 0
    for own in range(len(best)):
        is_lead = (doubt[own] < unsure) & (least[own] < HIDDEN)
        if (doubt[own] >= unsure) & (doubt[own] < 2 * unsure) & (least[own] < 1):
            is_lead, wait = wait == 0, (wait + 1) % stride
        if samples:
            is_lead &= is_new[best[own]]
            is_new[best[own]] &= ~is_lead
        chosen[count] = best[own]
        count += is_lead
    return chosen[:count]


@kernel
def _wanting(likely: Array, dissent: Array, nearest: Array, doubt: Array) -> Array:
    """1 for a likely superpixel that no sample nearby explains, and 2 if its own view is sure of it."""
    wanting = np.empty(len(likely), np.uint8)
    for own in range(len(likely)):
        wanting[own] = (likely[own] & (dissent[np.uint32(nearest[own])] > AGREED)) * (1 + (doubt[own] == 0))
    return wanting


@kernel
def _tally(
    hits: Array, doubts: Array, total: Array, slack: Array, says: Array, trust: Array, misses: tuple[int, int],
    unsure: float,
) -> tuple[Array, Array, Array, Array, Array]:  # fmt: skip
    """The hits with slack, and view by view whether each is seen. Per sample: whether the views that see it agree on it,
    whether no trusted view denies it, and whether it could change the cut.
    """
    (unseen, idle), count, moved, seen = (
        misses,
        len(hits),
        np.empty_like(hits),
        np.empty(hits.shape[::-1], np.bool_),
    )
    agreed, undenied, is_node = (
        np.empty(count, np.bool_),
        np.empty(count, np.bool_),
        np.empty(count, np.bool_),
    )
    for sample in range(count):
        dissent, most, is_active = np.float32(0), 0.0, True
        for view in range(hits.shape[1]):
            moved[sample, view] = hit = slack[hits[sample, view]]
            seen[view, sample] = hit != unseen
            dissent += says[view] * doubts[sample, view] * np.float32(hit != unseen)
            most, is_active = max(most, trust[view] * doubts[sample, view]), is_active & (hit != idle)
        agreed[sample], undenied[sample] = dissent < AGREED, most <= unsure + 0.01
        is_node[sample] = is_active & (total[sample] > 0)  # one that no view doubts would change nothing
    return moved, seen, agreed, undenied, is_node


@kernel
def _touched(hits: Array, chosen: Array, count: int) -> Array:
    """Per superpixel, whether a chosen sample falls on it."""
    marked = np.zeros(count + 2, np.bool_)
    for sample in range(len(hits)):
        for view in range(hits.shape[1]):
            marked[hits[sample, view]] |= chosen[sample]
    return marked[:count]


@kernel
def _denied_shares(starts: Array, likely: Array, doubts: Array, best: Array) -> Array:
    """Per pair of views, the share of the first's likely rays whose best sample few doubt but the second does."""
    views = doubts.shape[1]
    shares = np.zeros((views, views))
    for view in range(views):
        rays = 10
        for own in range(starts[view], starts[view + 1]):
            if likely[own] and best[own] >= 0:
                doubting = 0
                for other in range(views):
                    doubting += doubts[best[own], other] > 0.5
                rays += doubting <= max(views // 4, 1)
                for other in range(views if 0 < doubting <= max(views // 4, 1) else 0):
                    shares[view, other] += doubts[best[own], other] > 0.5
        for other in range(views):
            shares[view, other] = 1 if other == view else shares[view, other] / rays
    return shares


@kernel
def _share_out(hits: Array, doubts: Array, budget: Array, choosy: float) -> Array:
    """Equation 4. A subject superpixel needs a sample on its ray, so it shares its budget among them."""
    f, gains, claimed = (
        np.float32,
        np.empty(len(hits), np.float32),
        np.full(len(budget) + 2, UNSPENT, np.float32),
    )
    for sample in range(len(hits)):
        summed = f(0)
        for view in range(hits.shape[1]):
            summed += doubts[sample, view]
        gains[sample] = claim = np.exp(f(-choosy) * summed)
        for view in range(hits.shape[1]):
            claimed[hits[sample, view]] += claim
    for own in range(len(budget)):
        claimed[own] = budget[own] / claimed[own]
    claimed[-2] = claimed[-1] = 0
    for sample in range(len(hits)):
        rate = f(0)
        for view in range(hits.shape[1]):
            rate += claimed[hits[sample, view]]
        gains[sample] *= rate
    return gains


@kernel
def _alike(hits: Array, chosen: Array, tone: Array) -> Array:
    """Per superpixel, from the least distance in tone to where its chosen samples fall in the next three views."""
    f, views, least = np.float32, hits.shape[1], np.full(len(tone), UNLIKE**2, np.float32)
    for sample in range(len(hits)):
        for view in range(views * chosen[sample]):
            own = hits[sample, view]
            for step in range(1, min(views, 4) if own >= 0 else 0):
                other = hits[sample, np.uint32(view + step - views * (view + step >= views))]
                if other >= 0:
                    a, b = np.uint32(own), np.uint32(other)
                    squared = (f(LIGHTNESS) * (tone[a, 0] - tone[b, 0])) ** 2 + (tone[a, 1] - tone[b, 1]) ** 2
                    least[a] = min(least[a], squared + (tone[a, 2] - tone[b, 2]) ** 2)
    for own in range(len(least)):
        least[own] = f(1) - np.sqrt(least[own]) * f(1 / UNLIKE)
    return least
