"""One instant, whole or round the subject, with what every stage of the search asks of it."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from mvos_stream.core.arrays import Array
from mvos_stream.engine.features.dense import Described
from mvos_stream.engine.features.grids import grow
from mvos_stream.engine.graph.energy import Links, join_links
from mvos_stream.engine.kernel import kernel
from mvos_stream.engine.links.adjacent import tone_steps
from mvos_stream.engine.links.samples import padded, summed, touched
from mvos_stream.engine.search.shade import shades
from mvos_stream.engine.sheet import Sheet
from mvos_stream.engine.volume import Volume
from mvos_stream.engine.window import Layer
from mvos_stream.engine.workers import Workers

LINK_LIGHTNESS, CLIMB_LIGHTNESS = 1.2, 1.5  # the weight of lightness in a step between neighbours
EDGE = 0.78  # the step that halves a link, against the mean step
BATCH = 8192  # samples whose hits stay in the cache while every view writes its column


class Scene:
    """Values per superpixel run through all views in turn, as in a `Layer`."""

    def __init__(self, views: Sequence[Described], volume: Volume, workers: Workers) -> None:
        self.views, self.volume, self.workers = views, volume, workers
        self.sheets = sheets = [view.sheet for view in views]
        self.layer = layer = Layer(sheets)
        self.count, self.area = layer.count, layer.area
        self.view = np.repeat(np.arange(len(views)), np.diff(layer.starts))
        self.tone = np.concatenate([sheet.regions.tone for sheet in sheets])
        self.shade = shades(self.tone)
        self.place = np.concatenate([sheet.regions.centre / sheet.regions.cells.side for sheet in sheets])
        self.border = np.concatenate([sheet.regions.on_border() for sheet in sheets])
        self.rim = np.concatenate([_beside_idle_cells(sheet) for sheet in sheets])
        self.cues = np.concatenate(workers.map(_cues, sheets))
        self.ground: list[Array] = []  # bool working images of where the floor is known to show
        self.touching = self.joined([sheet.touching for sheet in sheets])

    @cached_property
    def links(self) -> Links:
        """Equation 2: the length of each border, less where it is an edge."""
        shade, (first, second, _) = self.shade * np.array([LINK_LIGHTNESS, 1, 1], np.float32), self.touching
        step = np.linalg.norm(shade.take(first, axis=0) - shade.take(second, axis=0), axis=1)
        return self.touching.scaled(1 / (1 + (step / (EDGE * step.mean() + 1e-6)) ** 2))

    @cached_property
    def climbs(self) -> Links:
        """Neighbours, by the edge in tone between them. Steps of the usual size are texture, and free."""
        steps = [tone_steps(one.touching, one.regions, one.regions, CLIMB_LIGHTNESS) for one in self.sheets]
        climbs = [np.maximum(step - np.median(step), 1e-6) / (step.mean() + 1e-6) for step in steps]
        return self.touching._replace(weight=np.concatenate(climbs, dtype=np.float32))

    def joined(self, per_view: Sequence[Links]) -> Links:
        views = zip(per_view, self.layer.starts, strict=False)
        return join_links([Links(one.first + start, one.second + start, one.weight) for one, start in views])

    def touched(self, hits: Array) -> Array:
        return touched(hits, self.count)

    def painted(self, values: Array) -> list[Array]:
        """The working images of one value per superpixel."""
        return self.workers.map(
            lambda sheet, part: sheet.regions.paint(part), self.sheets, self.layer.split(values)
        )

    def read(self, masks: Sequence[Array]) -> Array:
        """The share of each superpixel that bool working images mark."""
        means = self.workers.map(
            lambda one, mask: one.regions.mean_of(mask.view(np.uint8)), self.sheets, masks
        )
        return np.concatenate(means)

    def per_view(self, values: Array) -> Array:
        """The sum of `values` times area, in each view."""
        return np.add.reduceat(values * self.area, self.layer.starts[:-1], dtype=np.float64)

    def land(self, points: Array, blind: int) -> tuple[Array, Array]:
        """Those points above the floor that all but `blind` views see, in active cells, and their hits."""
        if self.volume.floor is not None:
            points = points.compress(self.volume.above_floor(points), axis=0)
        missed = padded(np.zeros(self.count, np.float32), 1, blind + 1)

        def landed(batch: slice) -> tuple[Array, Array]:
            hits = self.layer.land(points[batch])
            keep = summed(hits, missed) <= blind
            return points[batch].compress(keep, axis=0), hits.compress(keep, axis=0)

        kept, hits = zip(*self.workers.map(landed, batches(len(points))), strict=True)
        return np.concatenate(kept), np.concatenate(hits)

    def widened(self, marked: Array) -> Array:
        """The marked superpixels and their neighbours."""
        first, second, _ = self.touching
        wide = marked.copy()
        wide[first[marked[second]]] = wide[second[marked[first]]] = True
        return wide

    def smoothed(self, values: Array) -> Array:
        """Each value, averaged with those of the neighbours that look like it."""
        means = np.empty(self.count, np.float32)
        _smoothed(*self.links, values.astype(np.float32, copy=False), means)
        return means


def batches(count: int) -> list[slice]:
    """Even parts of so many samples, to share among the workers; at least one."""
    parts = 2 * (count // (2 * BATCH) + 1)
    return [slice(count * part // parts, count * (part + 1) // parts) for part in range(parts)]


def _cues(sheet: Sheet) -> Array:
    return np.asarray(sheet.regions.mean_of(sheet.evidence) + sheet.marks)


def _beside_idle_cells(sheet: Sheet) -> Array:
    index = sheet.regions.cells.index
    return np.asarray(grow(index < 0, 1)[index >= 0] > 0)


@kernel
def _smoothed(first: Array, second: Array, weight: Array, values: Array, means: Array) -> None:
    total = np.ones(len(values), np.float32)
    for node in range(len(values)):
        means[node] = values[node]
    for link in range(len(first)):
        say = np.float32(3) * weight[link] + np.float32(0.1)
        for own, other in ((first[link], second[link]), (second[link], first[link])):
            means[own] += say * values[other]
            total[own] += say
    for node in range(len(values)):
        means[node] /= total[node]
