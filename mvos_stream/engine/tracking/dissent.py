"""Asking the views about 3D samples.

A view's doubt of a sample runs from 0 to 1, where it is sure of background. The dissent on a superpixel's
ray is the least, over its samples, of the sum of the other views' doubts, each by how far it is trusted.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from mvos_stream.core.arrays import Array
from mvos_stream.engine.kernel import kernel
from mvos_stream.engine.links.samples import padded
from mvos_stream.engine.sheet import IDLE, UNSEEN
from mvos_stream.engine.window import Layer

SLACK = 1  # cells by which the calibration may be off
NEUTRAL, SURE = 0.25, 2.5  # doubt begins below these log-odds, and is whole this much lower
UNSURE = 0.25  # the most doubt of a view that shows clutter, which may hide a subject of unknown colours
BLIND = 0.12  # that of one view in four which does not see the sample
LEAST_TRUST = 0.05  # a view that is not trusted still breaks ties, or it could never clear itself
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


class Poll:
    def __init__(self, layer: Layer, odds: Array, trust: Array, wide: Array) -> None:
        """`trust` and `wide` are per view. Each view answers with its best superpixel within the slack."""
        self._layer, others = layer, max(len(layer.sheets) - 1, 1)
        self.allowance = float((others / 3) ** 0.7)  # how many sure views make a dissent of 1
        self.stirred = np.concatenate([sheet.stirred for sheet in layer.sheets])
        self.doubt = np.minimum(np.clip((NEUTRAL - odds) / SURE, 0, 1), 1 - (1 - UNSURE) * self.stirred)
        self.slack = padded(self.least_nearby(self.doubt - np.float32(1e-3) * odds), UNSEEN, IDLE)
        self.says = (np.maximum(trust, LEAST_TRUST) / self.allowance).astype(np.float32)
        self._doubts = padded(self.doubt, 0, 1)[self.slack]
        self._blind = (BLIND * min(self.allowance * 3 / others, 1) * wide).astype(np.float32)

    def ask(self, points: Array) -> Answers:
        hits, count = self._layer.land(points), self._layer.count
        doubts, total = np.empty(hits.shape, np.float32), np.empty(len(hits), np.float32)
        least, best = np.full(count, MOST, np.float32), np.full(count, -1, np.int32)
        _ask(hits, UNSEEN, self._doubts, self._blind, self.says, doubts, total, least, best)
        return Answers(points, hits, doubts, total, least, best)

    def least_nearby(self, values: Array) -> Array:
        """Per superpixel, the one of least value within the slack."""
        best = np.empty(self._layer.count, np.int32)
        for sheet, start in zip(self._layer.sheets, self._layer.starts, strict=False):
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
def _ask(
    hits: Array, unseen: int, doubt: Array, blind: Array, says: Array, doubts: Array, total: Array,
    least: Array, best: Array,
) -> None:  # fmt: skip
    for sample in range(len(hits)):
        summed = np.float32(0)
        for view in range(hits.shape[1]):
            doubts[sample, view] = blind[view] if hits[sample, view] == unseen else doubt[hits[sample, view]]
            summed += says[view] * doubts[sample, view]
        total[sample] = summed
        for view in range(hits.shape[1]):
            hit, others = hits[sample, view], summed - says[view] * doubts[sample, view]
            if hit >= 0 and others < least[hit]:
                least[hit], best[hit] = others, sample
