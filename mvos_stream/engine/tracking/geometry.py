"""Equations 4 to 6 in tracking: what the 3D samples of an instant tell each view."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from mvos_stream.core.arrays import Array
from mvos_stream.engine.kernel import kernel
from mvos_stream.engine.links.samples import touched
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


def empty_ray(dissent: Array) -> Array:
    """Equation 6, in log-odds."""
    return np.asarray(-EMPTY_RAY * np.minimum(dissent, 1) - EMPTIER_RAY * np.clip(dissent - 1, 0, 1))


def judge(layer: Layer, odds: Array, trust: Array, sampler: Sampler, rng: np.random.Generator) -> Verdict:
    """`trust` is per view."""
    stage, shots = sampler.stage, [sheet.shot for sheet in layer.sheets]
    poll = Poll(layer, odds, trust, stage.wide(shots))
    likely = (odds > LIKELY) | (poll.stirred > 0.5)
    answers, dissent = _sample(layer, likely, poll, sampler, rng)
    nearest, hits = poll.least_nearby(dissent), poll.slack.take(answers.hits)
    gains = np.zeros(len(hits), np.float32)
    budget = (GAIN * np.clip(odds, 0, SUREST) * layer.area).astype(np.float32)
    _share_out(answers.hits, answers.doubts, budget, CHOOSY / poll.allowance, UNSPENT, gains)
    # A sample that no view doubts would change nothing.
    nodes = np.flatnonzero((gains > 0.02 * GAIN) & (answers.total > 0) & (hits != IDLE).all(1))[:SAMPLE_NODES]
    agreed = (answers.doubts * (hits != UNSEEN)) @ poll.says < AGREED
    on_stage = (answers.total < HIDDEN) & stage.holds(answers.points, hits != UNSEEN, shots)
    anchors, staged = (
        touched(hits.compress(some, axis=0), layer.count) for some in (on_stage & agreed, on_stage)
    )
    points, solid = answers.points.compress(agreed, axis=0), hits.compress(agreed, axis=0)
    blame = _blame(layer, likely, answers.doubts, answers.best[nearest])
    alike = _alike(layer, answers.hits.compress((answers.doubts * trust).max(1) <= UNSURE + 0.01, axis=0))
    return Verdict(points, solid, hits[nodes], gains[nodes], dissent[nearest], anchors, staged, alike, blame)


def _sample(
    layer: Layer, likely: Array, poll: Poll, sampler: Sampler, rng: np.random.Generator
) -> tuple[Answers, Array]:
    """Scouts, samples round the best of them, then probes. Returns the last two, and the dissent of all."""

    def leads(answers: Answers) -> Array:
        sure = answers.best[(poll.doubt < UNSURE) & (answers.least < HIDDEN)]
        unsure = answers.best[(poll.doubt >= UNSURE) & (poll.doubt < 2 * UNSURE) & (answers.least < 1)]
        return np.concatenate([sure, unsure[:: len(unsure) // UNSURE_LEADS + 1]])

    scouts = poll.ask(sampler.scouts(layer, int(HIDDEN * poll.allowance), rng))
    answers = poll.ask(sampler.scatter(scouts.points[np.unique(leads(scouts))], rng))
    dissent = np.minimum(scouts.least, answers.least)
    wanting = (likely & (dissent[poll.least_nearby(dissent)] > AGREED)) * (1 + (poll.doubt == 0))
    probes = sampler.probe(layer, wanting, answers.points.compress(answers.total < HIDDEN, axis=0), rng)
    if len(probes):
        answers = answers.joined(poll.ask(probes))
    sampler.leads = answers.points[leads(answers)]
    return answers, np.minimum(dissent, answers.least)


def _blame(layer: Layer, likely: Array, doubts: Array, best: Array) -> Array:
    """Clutter leaves rays unexplained in one view. A view that is wrong does so in all the others."""
    views = len(layer.sheets)
    if views < 3 or not len(doubts):
        return np.zeros(views)
    shares = np.ones((views, views))
    for view, (asks, sample) in enumerate(zip(layer.split(likely), layer.split(best), strict=True)):
        doubting = doubts[sample[asks & (sample >= 0)]] > 0.5
        by_few = doubting.sum(1) <= max(views // 4, 1)
        shares[view] = doubting[by_few].sum(0) / (np.count_nonzero(by_few) + 10)
    np.fill_diagonal(shares, 1)
    blame = np.sort(shares, axis=0)[(views - 1) // 4]
    return np.asarray(blame * (blame > blame.max() / 2))  # a view that is far off casts a little on others


def _alike(layer: Layer, hits: Array) -> Array:
    scale = np.array([LIGHTNESS, 1, 1], np.float32) / np.float32(UNLIKE)
    least = np.ones(layer.count, np.float32)
    _least_unlike(hits, np.concatenate([sheet.regions.tone for sheet in layer.sheets]) * scale, least)
    return np.asarray(1 - least)


@kernel
def _share_out(
    hits: Array, doubts: Array, budget: Array, choosy: float, unspent: float, gains: Array
) -> None:
    """Equation 4. A subject superpixel needs a sample on its ray, so it shares its budget among them."""
    claims, claimed = np.empty(len(hits), np.float32), np.full(len(budget), unspent, np.float32)
    for sample in range(len(hits)):
        summed = np.float32(0)
        for view in range(hits.shape[1]):
            summed += doubts[sample, view]
        claims[sample] = np.exp(-choosy * summed)
        for view in range(hits.shape[1]):
            if hits[sample, view] >= 0:
                claimed[hits[sample, view]] += claims[sample]
    for sample in range(len(hits)):
        for view in range(hits.shape[1]):
            hit = hits[sample, view]
            if hit >= 0:
                gains[sample] += budget[hit] * claims[sample] / claimed[hit]


@kernel
def _least_unlike(hits: Array, tone: Array, least: Array) -> None:
    """Per superpixel, the least distance in tone from where its samples fall in the next three views."""
    views = hits.shape[1]
    for sample in range(len(hits)):
        for view in range(views):
            own = hits[sample, view]
            for step in range(1, min(views, 4) if own >= 0 else 0):
                other = hits[sample, view + step - views * (view + step >= views)]
                if other >= 0:
                    squared = (tone[own, 0] - tone[other, 0]) ** 2 + (tone[own, 1] - tone[other, 1]) ** 2
                    least[own] = min(least[own], np.sqrt(squared + (tone[own, 2] - tone[other, 2]) ** 2))
