"""What the 3D samples of a tracked instant tell each view."""

from __future__ import annotations

from dataclasses import dataclass

import cv2
import numpy as np

from mvos_stream.core.arrays import Array
from mvos_stream.engine.features.raster import grow
from mvos_stream.engine.kernel import kernel
from mvos_stream.engine.links.samples import in_view, padded, touched, worst_views
from mvos_stream.engine.sheet import IDLE, UNSEEN, Sheet
from mvos_stream.engine.tracking.sampler import Sampler
from mvos_stream.engine.volume import Volume, quorum
from mvos_stream.engine.window import Layer

SAMPLE_NODES = 500
SLACK = 1  # cells by which the calibration may be off
PROMISING = -1.5  # the score from which a scout is worth samples round it
GAIN, SUREST = 0.08, 2.0  # a sample node's gain per unit of log-odds, and the most log-odds that count
NEUTRAL = 0.25  # the support at which equation 6 says nothing
EMPTY_RAY, EMPTIEST = 1.0, 3.0  # kept low, or one occluded view would cut them all
FULL_RAY = 0.15
FAR = 30.0  # log-odds that stand for no doubt at all


@dataclass(frozen=True, eq=False)
class Verdict:
    points: Array  # the samples that every view leans to call subject
    hits: Array  # theirs, with slack
    gains: Array  # zero for those that are not made nodes
    support: Array  # per superpixel: the best sample on its ray, as the other views score it
    bias: Array  # per superpixel: equation 6
    anchors: Array  # per superpixel: under one of `points` that is on the stage


def judge(layer: Layer, odds: Array, sampler: Sampler, last: Array, rng: np.random.Generator) -> Verdict:
    """A sample scores its worst view, each view taking the best superpixel within the slack."""
    views, stage = len(layer.sheets), sampler.stage
    slack, scores = padded(_best_nearby(layer, odds), UNSEEN, IDLE), padded(odds, FAR, -FAR)

    def scored(points: Array) -> tuple[Array, Array, Array, Array]:
        hits = layer.land(points)
        enough = in_view(hits, layer.count, views - quorum(views))
        points, hits = points.compress(enough, axis=0), hits.compress(enough, axis=0)
        lenient = slack.take(hits)
        return points, lenient, *worst_views(lenient, scores, hits)

    scouts, _, promise, far_support = scored(sampler.scouts(layer, last, rng))
    scouts = scouts.compress(promise > PROMISING, axis=0)
    points, hits, score, support = scored(
        sampler.scatter(np.concatenate([scouts, last[: len(scouts) + 50]]), rng)
    )
    support = np.maximum(support, far_support)
    support = support[_best_nearby(layer, support)]
    good = score > 0
    points, hits = points.compress(good, axis=0), hits.compress(good, axis=0)
    gains = GAIN * np.minimum(score[good], SUREST)
    gains[SAMPLE_NODES:] = 0
    bias = EMPTY_RAY * np.clip(support - NEUTRAL, -EMPTIEST, 0) + FULL_RAY * np.clip(support - NEUTRAL, 0, 1)
    bias *= np.concatenate([sampler.covered(sheet) for sheet in layer.sheets]) & (views > 1)
    on_stage = Volume.on_stage(hits >= 0, stage.wide([sheet.shot for sheet in layer.sheets]))
    return Verdict(points, hits, gains, support, bias, touched(hits.compress(on_stage, axis=0), layer.count))


def anchored(sheet: Sheet, anchors: Array) -> Array:
    """The subject's superpixels, less the parts that do not reach into the common volume."""
    cells = sheet.regions.cells
    count, parts = cv2.connectedComponents(grow(cells.on_grid(sheet.subject), 1))
    part, kept = np.asarray(parts, np.int32)[cells.index >= 0], np.zeros(count, bool)
    kept[part[sheet.subject & anchors]] = True
    return np.asarray(sheet.subject & kept[part])


def _best_nearby(layer: Layer, values: Array) -> Array:
    best = np.empty(layer.count, np.int32)
    for sheet, start in zip(layer.sheets, layer.starts, strict=False):
        cells = sheet.regions.cells
        _best_in_reach(cells.index, cells.boxes, cells.side, values, SLACK, start, best)
    return best


@kernel
def _best_in_reach(
    index: Array, boxes: Array, side: int, values: Array, reach: int, start: int, best: Array
) -> None:
    for own in range(len(boxes)):
        row, column, winner = boxes[own, 0] // side, boxes[own, 2] // side, start + own
        for v in range(max(row - reach, 0), min(row + reach + 1, index.shape[0])):
            for u in range(max(column - reach, 0), min(column + reach + 1, index.shape[1])):
                if index[v, u] >= 0 and values[start + index[v, u]] > values[winner]:
                    winner = start + index[v, u]
        best[start + own] = winner
