"""Asking the views about 3D samples.

A view's doubt of a sample runs from 0 to 1, where it is sure of background. The dissent on a superpixel's
ray is the least, over its samples, of the sum of the other views' doubts, each by how far it is trusted.
"""

from typing import NamedTuple

import numpy as np

from mvos_stream.core.arrays import Array
from mvos_stream.engine.kernel import kernel
from mvos_stream.engine.lens import IDLE, UNSEEN
from mvos_stream.engine.window import Layer

NEUTRAL, SURE = 0.25, 2.5  # doubt begins below these log-odds, and is whole this much lower
UNSURE = 0.25  # the most doubt of a view that shows clutter, which may hide a subject of unknown colours
BLIND = 0.12  # that of one view in four which does not see the sample
LEAST_TRUST = 0.05  # a view that is not trusted still breaks ties, or it could never clear itself
AGREED = 0.15  # dissent up to which a sample is subject in all views
HIDDEN = 1.15  # and up to which it may be subject, hidden from one view in four
MOST = 2.0  # the dissent on a ray with no sample


class Answers(NamedTuple):
    points: Array
    hits: Array  # without slack
    doubts: Array  # float32 (samples, views)
    total: Array  # per sample: the dissent of all views
    least: Array  # per superpixel: the dissent on its ray
    best: Array  # and the sample that has it, or -1

    def joined(self, more: Answers) -> Answers:
        best = np.where(more.least < self.least, more.best + len(self.points), self.best)
        points, hits, doubts, total = map(np.concatenate, zip(self[:4], more[:4], strict=True))
        return Answers(points, hits, doubts, total, np.minimum(self.least, more.least), best)


def allowance_of(views: int) -> float:
    """How many sure views make a dissent of 1."""
    return float((max(views - 1, 1) / 3) ** 0.7)


class Poll:
    def __init__(self, layer: Layer, odds: Array, trust: Array, wide: Array) -> None:
        """`trust` and `wide` are per view.

        A view answers with its best superpixel within a cell: slack for a calibration that is a little off.
        """
        self._layer, others = layer, max(len(layer.sheets) - 1, 1)
        self.allowance = allowance_of(len(layer.sheets))
        self.stirred = np.concatenate([sheet.stirred for sheet in layer.sheets])
        views = zip(layer.sheets, layer.starts, strict=False)
        self._around = np.hstack([sheet.regions.cells.around + np.uint32(start) for sheet, start in views])
        self.says = (np.maximum(trust, LEAST_TRUST) / self.allowance).astype(np.float32)
        self.doubt, self.slack, self._doubts = _doubts(odds, self.stirred, self._around, (UNSEEN, IDLE))
        self._blind = (BLIND * min(self.allowance * 3 / others, 1) * wide).astype(np.float32)

    def ask(self, points: Array) -> Answers:
        hits = self._layer.land(points)
        return Answers(points, hits, *ask(hits, UNSEEN, self._doubts, self._blind, self.says))

    def least_nearby(self, values: Array) -> Array:
        """Per superpixel, the one of least value within the slack."""
        return _least_nearby(self._around, values)


@kernel
def _least_nearby(around: Array, values: Array) -> Array:
    best, least, others = np.arange(len(values)).astype(np.int32), values.copy(), np.empty_like(values)
    for near in range(len(around)):
        for own in range(len(values)):
            others[own] = values[around[near, own]]
        for own in range(len(values)):
            rival, holder = np.int32(around[near, own]), best[own]
            best[own] = rival if others[own] < least[own] else holder
            least[own] = min(others[own], least[own])
    return best


@kernel
def _doubts(
    odds: Array, stirred: Array, around: Array, misses: tuple[int, int]
) -> tuple[Array, Array, Array]:
    """Each superpixel's doubt; and, padded, the one that answers for it, and that one's doubt."""
    f, count = np.float32, len(odds)
    doubt, rank = np.empty(count, f), np.empty(count, f)
    for own in range(count):
        unlikely = min(max((f(NEUTRAL) - odds[own]) * f(1 / SURE), f(0)), f(1))
        doubt[own] = least = min(unlikely, f(1) - f(1 - UNSURE) * stirred[own])
        rank[own] = least - f(1e-3) * odds[own]
    nearest = _least_nearby(around, rank)
    slack, answers = np.empty(count + 2, np.int32), np.empty(count + 2, f)
    for own in range(count):
        slack[own], answers[own] = nearest[own], doubt[np.uint32(nearest[own])]
    slack[-2], slack[-1], answers[-2], answers[-1] = misses[0], misses[1], 0, 1
    return doubt, slack, answers


@kernel
def ask(
    hits: Array, unseen: int, doubt: Array, blind: Array, says: Array
) -> tuple[Array, Array, Array, Array]:
    """The last four fields of `Answers`. `doubt` is padded, as are the results on the way."""
    f = np.float32
    doubts, total = np.empty(hits.shape, f), np.empty(len(hits), f)
    least, best = np.full(len(doubt), MOST, f), np.full(len(doubt), -1, np.int32)
    for sample in range(len(hits)):
        summed = f(0)
        for view in range(hits.shape[1]):
            hit = hits[sample, view]
            doubts[sample, view] = own = doubt[hit] + blind[view] * f(hit == unseen)
            summed += says[view] * own
        total[sample] = summed
        for view in range(hits.shape[1]):
            hit, others = hits[sample, view], summed - says[view] * doubts[sample, view]
            best[hit] += (sample - best[hit]) * (others < least[hit])
            least[hit] = min(least[hit], others)
    return doubts, total, least[:-2], best[:-2]
