"""One instant, whole, with what every stage of the search asks of it."""

from collections.abc import Sequence

import numpy as np

from mvos_stream.core.arrays import Array
from mvos_stream.engine.features.dense import Described
from mvos_stream.engine.graph.energy import Links, join_links
from mvos_stream.engine.links.adjacent import tone_steps
from mvos_stream.engine.links.samples import in_view, touched
from mvos_stream.engine.volume import Volume
from mvos_stream.engine.window import Layer
from mvos_stream.engine.workers import Workers

SMOOTH = 3.5


class Scene:
    def __init__(self, views: Sequence[Described], volume: Volume, workers: Workers) -> None:
        self.volume, self.workers = volume, workers
        self.sheets = [view.sheet for view in views]
        self.layer = layer = Layer(self.sheets)
        self.count, self.area = layer.count, layer.area
        self.view = np.repeat(np.arange(len(views)), np.diff(layer.starts))  # per superpixel
        self.tone = np.concatenate([sheet.regions.tone for sheet in self.sheets])
        self.border = np.concatenate([sheet.regions.on_border() for sheet in self.sheets])
        self.cues = np.concatenate(
            [sheet.regions.mean_of(sheet.evidence) + sheet.marks for sheet in self.sheets]
        )
        self.histograms = [view.histograms for view in views]
        steps = [tone_steps(sheet.touching, sheet.regions, sheet.regions) for sheet in self.sheets]
        usual = np.concatenate(steps).mean() + 1e-6
        climbs = []
        for sheet, step, start in zip(self.sheets, steps, layer.starts, strict=False):
            sheet.links = sheet.touching.scaled(SMOOTH / (1 + (step / usual) ** 2))
            climb = np.maximum(step - np.median(step), 1e-6)  # steps of the usual size are texture, and free
            climbs.append(Links(sheet.touching.first + start, sheet.touching.second + start, climb))
        self.climbs = join_links(climbs)  # neighbours, by the edge in tone between them

    def touched(self, hits: Array) -> Array:
        return touched(hits, self.count)

    def draw(
        self, around: Array, margin: float, count: int, blind: int, rng: np.random.Generator
    ) -> tuple[Array, Array]:
        """Points in a box round others that all but `blind` views see, and their hits."""
        points = self.volume.around(around, margin, count, rng)
        hits = np.concatenate(self.workers.map(self.layer.land, np.array_split(points, 4)))
        keep = in_view(hits, self.count, blind)
        return points.compress(keep, axis=0), hits.compress(keep, axis=0)

    def widened(self, marked: Array) -> Array:
        """The marked superpixels and their neighbours."""
        first, second, _ = self.climbs
        wide = marked.copy()
        wide[first[marked[second]]] = wide[second[marked[first]]] = True
        return wide
