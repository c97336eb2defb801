"""The 3D samples of a tracked instant, and what they tell each view."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from mvos_stream.core.arrays import Array
from mvos_stream.engine.features.raster import grow
from mvos_stream.engine.kernel import kernel
from mvos_stream.engine.links.samples import padded, summed, touched, worst_views
from mvos_stream.engine.sheet import Sheet
from mvos_stream.engine.volume import Volume, quorum
from mvos_stream.engine.window import Layer

SAMPLES, SAMPLE_NODES = 6_000, 500
JITTER = 0.02  # of the cameras' reach: how far samples are scattered round the points that propose them
SLACK = 1  # cells by which the calibration may be off
GAIN, SUREST = 0.08, 2.0  # a sample node's gain per unit of log-odds, and the most log-odds that count
NEUTRAL = 0.25  # the support at which equation 6 says nothing
EMPTY_RAY, EMPTIEST = 0.7, 3.0  # kept low, or one occluded view would cut them all
FULL_RAY = 0.15
FAR = np.float32(9)  # log-odds that stand for no doubt at all


class Scouts:
    """Points throughout the volume, projected once for as long as a camera stays put."""

    def __init__(self, volume: Volume) -> None:
        self._points = volume.outskirts
        self._cells: dict[str, tuple[object, Array]] = {}

    def among_active_cells(self, sheets: Sequence[Sheet]) -> Array:
        """The points that fall on no idle cell."""
        alive = np.arange(len(self._points), dtype=np.int32)
        for sheet in sheets:
            alive = alive[: _keep_active(alive, self._cells_in(sheet), sheet.regions.cells.index.ravel())]
        return self._points[alive]

    def _cells_in(self, sheet: Sheet) -> Array:
        shot, cells = sheet.shot, sheet.regions.cells
        if self._cells.get(shot.name, (None,))[0] is not shot.pose:
            pixels = shot.lens.project(self._points, shot.pose)
            y, x = np.divmod(pixels, shot.lens.raster.shape[1])
            found = np.where(pixels < 0, -1, y // cells.side * cells.index.shape[1] + x // cells.side)
            self._cells[shot.name] = shot.pose, found.astype(np.int32)
        return self._cells[shot.name][1]


@dataclass(frozen=True, eq=False)
class Verdict:
    points: Array  # the samples that every view leans to call subject
    hits: Array  # theirs, with slack
    gains: Array  # float32; zero for those that are not made nodes
    support: Array  # per superpixel: the best sample on its ray, as the other views score it
    bias: Array  # per superpixel: equation 6
    anchors: Array  # per superpixel: under one of `points` that is on the stage


def scatter(proposals: Array, volume: Volume, rng: np.random.Generator) -> Array:
    if not len(proposals):
        return proposals
    offsets = (rng.random((SAMPLES, 3)) - 0.5) @ (2 * JITTER * volume.reach * volume.axes)
    points = proposals.take(rng.integers(len(proposals), size=SAMPLES), axis=0) + offsets
    return points.compress(volume.above_floor(points), axis=0)


def judge(layer: Layer, odds: Array, points: Array, wide: Array) -> Verdict:
    """A sample scores its worst view, each view taking the best superpixel within the slack."""
    hits, views = layer.land(points), len(layer.sheets)
    enough = summed(hits, padded(np.zeros(layer.count, np.float32), 1, 0)) <= views - quorum(views)
    points, hits = points.compress(enough, axis=0), hits.compress(enough, axis=0)
    lenient = padded(_best_nearby(layer, odds), -2, -1).take(hits)
    score, support = worst_views(lenient, padded(odds, FAR, -FAR), hits)
    support = np.maximum(support[_best_nearby(layer, support)], -FAR)
    good = score > 0
    points, hits, score = points.compress(good, axis=0), lenient.compress(good, axis=0), score[good]
    gains = np.zeros(len(score), np.float32)
    gains[:SAMPLE_NODES] = GAIN * np.minimum(score[:SAMPLE_NODES], SUREST)
    bias = EMPTY_RAY * np.clip(support - NEUTRAL, -EMPTIEST, 0) + FULL_RAY * np.clip(support - NEUTRAL, 0, 1)
    anchors = touched(hits.compress(Volume.on_stage(hits >= 0, wide), axis=0), layer.count)
    return Verdict(points, hits, gains, support, bias, anchors)


def anchored(sheet: Sheet) -> Array:
    """The subject's superpixels, less the parts that do not reach into the common volume."""
    if sheet.anchors is None or not sheet.subject.any():
        return sheet.subject
    cells = sheet.regions.cells
    count, parts = cv2.connectedComponents(grow(cells.on_grid(sheet.subject), 1))
    part, kept = parts[cells.index >= 0], np.zeros(count, bool)
    kept[part[sheet.subject & sheet.anchors]] = True
    return np.asarray(sheet.subject & kept[part])


def _best_nearby(layer: Layer, values: Array) -> Array:
    best = np.empty(layer.count, np.int32)
    for sheet, start in zip(layer.sheets, layer.starts, strict=False):
        cells = sheet.regions.cells
        _best_in_reach(cells.index, cells.boxes, cells.side, values, SLACK, start, best)
    return best


@kernel
def _keep_active(alive: Array, cell_of: Array, index: Array) -> int:
    count = 0
    for place in range(len(alive)):
        point = alive[place]
        alive[count] = point
        count += (cell_of[point] < 0) | (index[cell_of[point]] >= 0)
    return count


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
