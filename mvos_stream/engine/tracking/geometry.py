"""What the 3D samples of a tracked instant tell each view.

A view's doubt of a sample runs from 0 to 1, where it is sure of background. Equation 6 charges a
superpixel for the least dissent on its ray: the sum of the other views' doubts, by how far each is trusted.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from mvos_stream.core.arrays import Array
from mvos_stream.engine.kernel import kernel
from mvos_stream.engine.links.samples import padded, touched
from mvos_stream.engine.sheet import IDLE, UNSEEN
from mvos_stream.engine.tracking.sampler import Sampler
from mvos_stream.engine.window import Layer

SLACK = 1  # cells by which the calibration may be off
NEUTRAL, SURE = 0.25, 2.5  # doubt begins below these log-odds, and is whole this much lower
UNSURE, BLIND = 0.25, 0.12  # the most doubt of a view that shows clutter; that of one that does not see the sample
AGREED = 0.15  # dissent up to which a sample is subject in all views
HIDDEN = 1.15  # and up to which it may be subject, hidden from one view in four
EMPTY_RAY, EMPTIER_RAY = 3.0, 4.5  # log-odds per unit of dissent, up to 1 and from 1 to 2
GAIN, SUREST = 0.2, 2.0  # what a superpixel gives to the samples on its ray, per unit of log-odds, up to these
CHOOSY, UNSPENT = 4.0, 0.5  # a sample's share falls with its dissent; and the share that none gets
LIGHTNESS, ALIKE = 0.4, 10.0  # views differ in light; the distance in tone at which they show two things
SAMPLE_NODES = 600


@dataclass(frozen=True, eq=False)
class Verdict:
    points: Array  # the samples that all trusted views agree on
    hits: Array  # theirs, with slack
    node_hits: Array  # of the samples that enter the cut
    gains: Array
    dissent: Array  # per superpixel: the least on its ray
    anchors: Array  # per superpixel: under one of `points` that is on the stage
    alike: Array  # per superpixel, 0 to 1: how like its tone the other views show one of `points`
    blame: Array  # per view: the share of the subject that all others see and it denies


def allowance(views: int) -> float:
    """How many sure views make a dissent of 1. Of two views, the other one cannot be done without."""
    return float((max(views - 1, 1) / 3) ** 0.7)


def empty_ray(dissent: Array) -> Array:
    """Equation 6, in log-odds."""
    return np.asarray(-EMPTY_RAY * np.minimum(dissent, 1) - EMPTIER_RAY * np.clip(dissent - 1, 0, 1))


def judge(layer: Layer, odds: Array, trust: Array, sampler: Sampler, rng: np.random.Generator) -> Verdict:
    """`trust` is per view. Each view takes its least doubting superpixel within the slack."""
    views, shots = len(layer.sheets), [sheet.shot for sheet in layer.sheets]
    stirred = np.concatenate([sheet.stirred for sheet in layer.sheets])
    doubt = np.minimum(np.clip((NEUTRAL - odds) / SURE, 0, 1), 1 - (1 - UNSURE) * stirred)
    slack = padded(_least_nearby(layer, doubt - np.float32(1e-3) * odds), UNSEEN, IDLE)
    doubts, wide = padded(doubt, 0, 1)[slack], sampler.stage.wide(shots)
    says = (trust / allowance(views)).astype(np.float32)
    unseen = (BLIND * min(allowance(views) * 3 / max(views - 1, 1), 1) * wide).astype(np.float32)

    def heard(points: Array) -> tuple[Array, Array, Array, Array, Array]:
        hits = layer.land(points)
        each, total = np.empty(hits.shape, np.float32), np.empty(len(hits), np.float32)
        least, best = np.full(layer.count, 2, np.float32), np.full(layer.count, -1, np.int32)
        _dissent(hits, doubts, unseen, says, each, total, least, best)
        return hits, each, total, least, best

    def leading(least: Array) -> Array:
        return (least < HIDDEN) & (doubt < np.where(least < 1, 2 * UNSURE, UNSURE))

    scouts = sampler.scouts(layer, int(HIDDEN * allowance(views)), rng)
    _, _, _, far, best = heard(scouts)
    points = sampler.scatter(scouts[np.unique(best[leading(far)])], rng)
    hits, each, total, least, best = heard(points)
    far = np.minimum(least, far)
    probes = sampler.probe(layer, (odds > 1) & (far[_least_nearby(layer, far)] > AGREED), points[total < HIDDEN], rng)
    if len(probes):
        *more, closer, closest = heard(probes)
        best, least = np.where(closer < least, closest + len(points), best), np.minimum(least, closer)
        points, hits, each, total = map(np.concatenate, zip((points, hits, each, total), (probes, *more), strict=True))
    sampler.leads = points[best[leading(least)]]
    dissent = np.minimum(least, far)
    nearest = _least_nearby(layer, dissent)
    gains = np.zeros(len(hits), np.float32)
    budget = (GAIN * np.clip(odds, 0, SUREST) * layer.area).astype(np.float32)
    _share_out(hits, each, budget, CHOOSY / allowance(views), UNSPENT, gains)
    exact, hits = hits, slack.take(hits)
    nodes = np.flatnonzero((gains > 0.02 * GAIN) & (total > 0) & (hits != IDLE).all(1))[:SAMPLE_NODES]
    agreed = (each * (hits != UNSEEN)) @ says < AGREED
    points, solid = points.compress(agreed, axis=0), hits.compress(agreed, axis=0)
    anchors = touched(solid.compress(sampler.stage.holds(points, solid != UNSEEN, shots), axis=0), layer.count)
    unlike = np.full(layer.count, np.inf, np.float32)
    tone = np.concatenate([sheet.regions.tone for sheet in layer.sheets]) * np.array([LIGHTNESS, 1, 1], np.float32)
    _unlike(exact.compress(agreed, axis=0), tone / np.float32(ALIKE), unlike)
    blame = _blame(layer, (odds > 1) | (stirred > 0.5), each, best[nearest])
    return Verdict(points, solid, hits[nodes], gains[nodes], dissent[nearest], anchors, np.maximum(1 - unlike, 0), blame)


def _blame(layer: Layer, likely: Array, doubts: Array, best: Array) -> Array:
    """Clutter leaves rays unexplained in one view. A view that is wrong does so in all the others."""
    views = len(layer.sheets)
    if views < 3 or not len(doubts):
        return np.zeros(views)
    shares = np.ones((views, views))
    for view, (lean, sample) in enumerate(zip(*map(layer.split, (likely, best)), strict=True)):
        doubting = doubts[sample[lean & (sample >= 0)]] > 0.5
        alone = doubting.sum(1) <= max(views // 4, 1)
        shares[view] = doubting[alone].sum(0) / (np.count_nonzero(alone) + 10)
    np.fill_diagonal(shares, 1)
    return np.asarray(np.sort(shares, axis=0)[(views - 1) // 4])


def _least_nearby(layer: Layer, values: Array) -> Array:
    best = np.empty(layer.count, np.int32)
    for sheet, start in zip(layer.sheets, layer.starts, strict=False):
        cells = sheet.regions.cells
        _least_in_reach(cells.index, cells.boxes, cells.side, values, SLACK, start, best)
    return best


@kernel
def _least_in_reach(
    index: Array, boxes: Array, side: int, values: Array, reach: int, start: int, best: Array
) -> None:
    for own in range(len(boxes)):
        row, column, winner = boxes[own, 0] // side, boxes[own, 2] // side, start + own
        for v in range(max(row - reach, 0), min(row + reach + 1, index.shape[0])):
            for u in range(max(column - reach, 0), min(column + reach + 1, index.shape[1])):
                if index[v, u] >= 0 and values[start + index[v, u]] < values[winner]:
                    winner = start + index[v, u]
        best[start + own] = winner


@kernel
def _dissent(
    hits: Array, doubts: Array, unseen: Array, says: Array, each: Array, total: Array, least: Array, best: Array
) -> None:
    """Each view's doubt of each sample, and their sum; per superpixel, the least of the other views' sums."""
    for sample in range(len(hits)):
        summed = np.float32(0)
        for view in range(hits.shape[1]):
            each[sample, view] = unseen[view] if hits[sample, view] == -2 else doubts[hits[sample, view]]
            summed += says[view] * each[sample, view]
        total[sample] = summed
        for view in range(hits.shape[1]):
            hit, others = hits[sample, view], summed - says[view] * each[sample, view]
            if hit >= 0 and others < least[hit]:
                least[hit], best[hit] = others, sample


@kernel
def _share_out(hits: Array, doubts: Array, budget: Array, choosy: float, unspent: float, gains: Array) -> None:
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
def _unlike(hits: Array, tone: Array, least: Array) -> None:
    """Per superpixel, the least distance in tone from where its samples fall in the next three views."""
    views = hits.shape[1]
    for sample in range(len(hits)):
        for view in range(views):
            own = hits[sample, view]
            for step in range(1, min(views, 4) if own >= 0 else 0):
                other = hits[sample, (view + step) % views]
                if other >= 0:
                    squared = (tone[own, 0] - tone[other, 0]) ** 2 + (tone[own, 1] - tone[other, 1]) ** 2
                    least[own] = min(least[own], np.sqrt(squared + (tone[own, 2] - tone[other, 2]) ** 2))
