"""Equation 8: one cut over every view of every instant in a sliding window."""

from collections import deque
from collections.abc import Sequence
from itertools import accumulate, pairwise

import numpy as np

from mvos_stream.core.arrays import Array
from mvos_stream.engine.graph.energy import NO_LINKS, Edges, Energy, Links, join_edges
from mvos_stream.engine.graph.solver import minimise
from mvos_stream.engine.kernel import kernel
from mvos_stream.engine.links.samples import sample_nodes
from mvos_stream.engine.sheet import Sheet

SETTLED = np.float32(1e6)  # the odds of a label that is final


class Layer:
    """One instant of the graph. Its nodes are the superpixels of each view in turn, then its 3D samples."""

    def __init__(self, sheets: Sequence[Sheet]) -> None:
        self.sheets = list(sheets)
        self.starts = [0, *accumulate(len(sheet.regions) for sheet in sheets)]
        self.count = self.starts[-1]  # of superpixels
        self.area = np.concatenate([sheet.regions.area for sheet in sheets])
        self.energy = Energy(np.zeros(self.count, np.float32), NO_LINKS.as_edges())
        self.past = NO_LINKS.as_edges()  # to the layer before
        self.labels: Array = np.zeros(self.count, bool)  # of all nodes, from the latest cut
        self.is_drawn = False  # whether its masks are out
        self._pull_of_idle: Array = np.zeros(self.count, np.float32)

    @property
    def subject(self) -> Array:
        return self.labels[: self.count]

    def split(self, values: Array) -> list[Array]:
        """One value per superpixel, view by view."""
        return [values[start:end] for start, end in pairwise(self.starts)]

    def sheet_of(self, name: str) -> Sheet | None:
        return next((sheet for sheet in self.sheets if sheet.shot.name == name), None)

    def land(self, points: Array) -> Array:
        """The hits of world points (see `links.samples`)."""
        hits = np.empty((len(points), len(self.sheets)), np.int32)
        for view, sheet in enumerate(self.sheets):
            sheet.land(points, self.starts[view], hits, view)
        return hits

    def link_to(self, before: Layer) -> None:
        """Gather the sheets' time links. One that ends in an idle cell is a pull towards background."""
        starts = {sheet.shot.name: start for sheet, start in zip(before.sheets, before.starts, strict=False)}
        count, end = sum(len(sheet.past.first) for sheet in self.sheets), 0
        firsts, seconds = np.empty((2, count + 1), np.int32)
        links = Links(firsts, seconds, np.empty(count + 1, np.float32))
        self._pull_of_idle.fill(0)
        for sheet, start in zip(self.sheets, self.starts, strict=False):
            start_before = starts.get(sheet.shot.name, 0)
            end = _gather_past(*sheet.past, start, start_before, *links, end, self._pull_of_idle)
        self.past = Links(*(part[:end] for part in links)).as_edges()

    def weigh(self, odds: Array, hits: Array, gains: Array, strength: Array) -> None:
        """Set the layer's terms: odds per superpixel, the sheets' links, and samples as in `sample_nodes`."""
        sample_odds, junctions = sample_nodes(hits, gains, strength)
        views = zip(self.sheets, self.starts, strict=False)
        edges = [(sheet.links.as_edges(), start, start) for sheet, start in views]
        self.energy = Energy(
            np.concatenate([odds - self._pull_of_idle, sample_odds], dtype=np.float32),
            join_edges([*edges, (junctions, self.count, 0)]),
        )

    def forget_sheets(self) -> None:
        """Once nothing will read them, which frees most of the layer's memory."""
        self.sheets = []

    def label(self, labels: Array) -> None:
        self.labels = labels
        for sheet, start in zip(self.sheets, self.starts, strict=False):
            sheet.subject = labels[start : start + len(sheet.regions)]


class Window:
    def __init__(self, length: int) -> None:
        self.layers: deque[Layer] = deque(maxlen=length)
        self._left: Array = np.zeros(0, np.float32)  # odds that hold the instant that left to its labels

    @property
    def newest(self) -> Layer | None:
        return self.layers[-1] if self.layers else None

    def push(self, layer: Layer) -> None:
        if self.layers:
            layer.link_to(self.layers[-1])
        if len(self.layers) == self.layers.maxlen:
            self._left = np.where(self.layers[0].subject, SETTLED, -SETTLED)
        self.layers.append(layer)

    def take_back(self) -> None:
        """Remove the newest layer, for another of the same instant."""
        self.layers.pop()

    def energy(self) -> Energy:
        """Its nodes are those of the instant that left, then each layer's."""
        parts: list[tuple[Edges, int, int]] = []
        before, start = 0, len(self._left)
        for layer in self.layers:
            parts += [(layer.energy.edges, start, start), (layer.past, start, before)]
            before, start = start, start + len(layer.energy.odds)
        return Energy(
            np.concatenate([self._left, *(layer.energy.odds for layer in self.layers)]), join_edges(parts)
        )

    def cut(self) -> bool:
        """Label every layer; returns whether any superpixel changed its label."""
        labels, changed = minimise(self.energy())[len(self._left) :], False
        for layer in self.layers:
            changed = changed or not np.array_equal(labels[: layer.count], layer.subject)
            layer.label(labels[: len(layer.energy.odds)].copy())
            labels = labels[len(layer.energy.odds) :]
        return changed


@kernel
def _gather_past(
    first: Array, second: Array, weight: Array, start: int, start_before: int, firsts: Array, seconds: Array,
    weights: Array, end: int, pull: Array,
) -> int:  # fmt: skip
    """Append a sheet's links at `end`, and return the new end. Those to idle cells join `pull`."""
    for link in range(len(first)):
        at, own, is_idle = np.uint32(end), np.uint32(start + first[link]), second[link] < 0
        firsts[at], seconds[at], weights[at] = own, start_before + second[link], weight[link]
        pull[own] += weight[link] * np.float32(is_idle)
        end += 1 - is_idle
    return end
