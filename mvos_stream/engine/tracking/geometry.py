"""Equations 4 to 6 in tracking: what the 3D samples of an instant tell each view."""

from dataclasses import dataclass

import numpy as np

from mvos_stream.core.arrays import Array
from mvos_stream.engine.kernel import kernel
from mvos_stream.engine.lens import IDLE, UNSEEN
from mvos_stream.engine.links.samples import touched
from mvos_stream.engine.sheet import Sheet
from mvos_stream.engine.tracking.blame import blame_views
from mvos_stream.engine.tracking.dissent import AGREED, HIDDEN, UNSURE, Poll
from mvos_stream.engine.tracking.rounds import ask_in_rounds
from mvos_stream.engine.tracking.sampler import Sampler
from mvos_stream.engine.volume import Volume, quorum
from mvos_stream.engine.window import Layer

EMPTY_RAY, EMPTIER_RAY = 3.0, 4.5  # log-odds per unit of dissent, up to 1 and from 1 to 2
LIKELY = 1.0  # log-odds from which a superpixel asks for samples, and blames who denies them
GAIN, SUREST = 0.8, 2.0  # what a superpixel gives to the samples on its ray per log-odds, up to these
CHOOSY, UNSPENT = 4.0, 0.5  # how fast a sample's claim on that falls with doubt; the claim that is nobody's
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
    answers, dissent = ask_in_rounds(layer, likely, poll, sampler, rng)
    nearest = poll.least_nearby(dissent)
    hits, seen, agreed, undenied, is_node = _tally(
        answers.hits, answers.doubts, answers.total, poll.slack, poll.says, trust, (UNSEEN, IDLE), AGREED,
        UNSURE,
    )  # fmt: skip
    budget = np.float32(GAIN) * np.clip(odds, 0, SUREST) * layer.area
    gains = _share_out(answers.hits, answers.doubts, budget, CHOOSY / poll.allowance)
    nodes = np.flatnonzero(is_node & (gains > 0.02 * GAIN))[:SAMPLE_NODES]
    on_stage = (answers.total < HIDDEN) & stage.holds(answers.points, seen.T, shots)
    anchors, staged = (touched(hits, layer.count, some) for some in (on_stage & agreed, on_stage))
    points, solid = answers.points.compress(agreed, axis=0), hits.compress(agreed, axis=0)
    blame = blame_views(layer, likely, answers.doubts, answers.best.take(nearest))
    alike = _alike(answers.hits, undenied, np.concatenate([sheet.regions.tone for sheet in layer.sheets]))
    node_hits = hits.take(nodes, axis=0)
    return Verdict(
        points, solid, node_hits, gains[nodes], dissent.take(nearest), anchors, staged, alike, blame
    )


def beyond_samples(sheet: Sheet, layer: Layer, subject: Array, volume: Volume) -> Array:
    """Per superpixel: whether it lies where no samples do, if it is as far away as the points `subject`."""
    shot, cells = sheet.shot, sheet.regions.cells
    distance = np.linalg.norm((subject.mean(0) if len(subject) else volume.centre) - shot.pose.centre)
    rays = shot.lens.cell_directions(cells.side).take(cells.place, axis=0) @ shot.pose.R
    seen = (layer.land(shot.pose.centre + distance * rays) != UNSEEN).sum(1)
    return np.asarray(seen < quorum(len(layer.sheets)))


@kernel
def _tally(
    hits: Array, doubts: Array, total: Array, slack: Array, says: Array, trust: Array,
    misses: tuple[int, int], most_agreed: float, unsure: float,
) -> tuple[Array, Array, Array, Array, Array]:  # fmt: skip
    """The hits with slack, and view by view whether each is seen.

    Then per sample: whether the views that see it agree on it, whether no trusted view denies it, and whether
    it could change the cut.
    """
    (unseen, idle), count = misses, len(hits)
    moved, seen = np.empty_like(hits), np.empty(hits.shape[::-1], np.bool_)
    agreed, undenied = np.empty(count, np.bool_), np.empty(count, np.bool_)
    is_node = np.empty(count, np.bool_)
    for sample in range(count):
        dissent, most, is_active = np.float32(0), 0.0, True
        for view in range(hits.shape[1]):
            moved[sample, view] = hit = slack[hits[sample, view]]
            seen[view, sample] = hit != unseen
            dissent += says[view] * doubts[sample, view] * np.float32(hit != unseen)
            most, is_active = max(most, trust[view] * doubts[sample, view]), is_active & (hit != idle)
        agreed[sample], undenied[sample] = dissent < most_agreed, most <= unsure + 0.01
        is_node[sample] = is_active & (total[sample] > 0)  # one that no view doubts would change nothing
    return moved, seen, agreed, undenied, is_node


@kernel
def _share_out(hits: Array, doubts: Array, budget: Array, choosy: float) -> Array:
    """Equation 4. A subject superpixel needs a sample on its ray, so it shares its budget among them."""
    f = np.float32
    gains, claimed = np.empty(len(hits), f), np.full(len(budget) + 2, UNSPENT, f)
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
    """`Verdict.alike`, by the nearest tone under a chosen sample in the next three views."""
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
        least[own] = max(f(1) - np.sqrt(least[own]) * f(1 / UNLIKE), f(0))
    return least
