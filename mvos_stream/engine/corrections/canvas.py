"""An instant as the corrections see it: superpixels of all views, wherever a stroked part may be."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import accumulate
from typing import NamedTuple

import cv2
import numpy as np

from mvos_stream.core.arrays import Array, Mask
from mvos_stream.engine.corrections.palette import shades_of
from mvos_stream.engine.features.cells import Cells
from mvos_stream.engine.features.grids import grow
from mvos_stream.engine.features.superpixels import superpixels
from mvos_stream.engine.features.tone import tones
from mvos_stream.engine.graph.energy import NO_LINKS, Energy, Links, join_edges
from mvos_stream.engine.graph.solver import minimise
from mvos_stream.engine.lens import IDLE, UNSEEN, Lens
from mvos_stream.engine.links.adjacent import adjacent, by_likeness, geodesic
from mvos_stream.engine.links.flow import flow
from mvos_stream.engine.links.samples import padded
from mvos_stream.engine.sheet import Sheet, Shot
from mvos_stream.engine.tracking.cues import CELL, COMPACTNESS, LIGHTNESS
from mvos_stream.engine.window import Layer

ROUNDS = 2
SMOOTH, CONTRAST = 1.8, 6.0  # equation 2: its weight, and the step in tone that halves it


class Tracked(NamedTuple):
    """What the tracker has made of a view."""

    shot: Shot
    mask: Mask  # of the working image
    changed: Array  # bool per pixel: it differs from the backdrop
    gain: Array  # per channel: what brings the frame into a light that stays the same


class Atlas:
    """The cells of all the rig's views, laid end to end. A place in it is a *spot*."""

    def __init__(self, lenses: Mapping[str, Lens]) -> None:
        self._grids = {name: lens.raster.grid(CELL) for name, lens in lenses.items()}
        *starts, self.size = accumulate((rows * columns for rows, columns in self._grids.values()), initial=0)
        self.starts = dict(zip(lenses, starts, strict=True))
        self.numbers = {name: number for number, name in enumerate(lenses)}

    def grid(self, values: Array, name: str) -> Array:
        """One camera's share of a value per spot. It is no copy."""
        (rows, columns), start = self._grids[name], self.starts[name]
        return values[start : start + rows * columns].reshape(rows, columns)

    def grown(self, marked: Array, cells: int) -> Array:
        return np.concatenate([grow(self.grid(marked, name), cells) for name in self._grids], axis=None) > 0

    def under(self, points: Array, shots: Iterable[Shot]) -> Array:
        """Whether any of the world points falls on each spot."""
        marked = np.zeros(self.size, bool)
        for shot in shots:
            cells = shot.lens.raster.cell_of(shot.lens.project(points, shot.pose), CELL)
            marked[self.starts[shot.name] + cells[cells >= 0]] = True
        return marked


def sheet_of(view: Tracked, active: Array, before: Sheet | None, shifts: Array) -> Sheet:
    """`active` marks cells of the grid, and `shifts` is as `flow` expects it.

    The sheet's `past` leads to cells of the grid, since the superpixels before are not kept.
    """
    shot, image = view.shot, view.shot.image
    if (view.gain != 1).any():
        image = np.asarray(cv2.transform(image, np.diag(view.gain)), np.uint8)
    cells = Cells.of(shot.lens.raster, CELL, active)
    regions = superpixels(tones(image, cells.at), cells, COMPACTNESS, ROUNDS, LIGHTNESS)
    sheet = Sheet(shot, image, regions, adjacent(regions), np.zeros(cells.shape, np.float32))
    sheet.links = by_likeness(sheet.touching, regions, regions, SMOOTH, LIGHTNESS, CONTRAST)
    if before is not None and len(before.regions) and len(regions):
        links = flow(regions, image, before.regions, before.toned, shifts).links
        links = by_likeness(links, regions, before.regions, 1.0, LIGHTNESS, CONTRAST)
        first, second, weight = (part[links.second >= 0] for part in links)
        sheet.past = Links(first, before.regions.cells.place[second].astype(np.int32), weight)
    return sheet


class Canvas:
    """Its arrays hold a value per superpixel, view after view."""

    def __init__(self, atlas: Atlas, sheets: Sequence[Sheet], tracked: Sequence[Tracked]) -> None:
        self.atlas, self.layer, self.shots = atlas, Layer(sheets), [sheet.shot for sheet in sheets]
        sizes, starts = np.diff(self.layer.starts), [atlas.starts[shot.name] for shot in self.shots]
        self.camera = np.repeat([atlas.numbers[shot.name] for shot in self.shots], sizes)
        self.spot = np.repeat(starts, sizes) + np.concatenate([one.regions.cells.place for one in sheets])
        self.tone = np.concatenate([sheet.regions.tone for sheet in sheets])
        self.centre = np.concatenate([sheet.regions.centre for sheet in sheets])
        self.shade = shades_of(self.tone)
        pairs = [(sheet.regions, view) for sheet, view in zip(sheets, tracked, strict=True)]
        # The share that is subject, as corrected so far.
        self.held: Array = np.concatenate([regions.mean_of(view.mask) / 255 for regions, view in pairs])
        self.changed = np.concatenate(
            [regions.mean_of(view.changed.view(np.uint8)) for regions, view in pairs]
        )
        views = list(zip(sheets, self.layer.starts, starts, strict=False))
        self.links = Links(*join_edges([(one.links.as_edges(), start, start) for one, start, _ in views])[:3])
        self.past = Links(*join_edges([(one.past.as_edges(), start, spot) for one, start, spot in views])[:3])

    def span(self, view: int) -> slice:
        return slice(*self.layer.starts[view : view + 2])


class Field:
    """The superpixels of a canvas that one part may take, as a graph of their own."""

    def __init__(self, canvas: Canvas, chosen: Array) -> None:
        self.canvas, self.nodes = canvas, np.flatnonzero(chosen & (canvas.layer.area > 0))
        self.camera, self.spot, self.area = (
            one[self.nodes] for one in (canvas.camera, canvas.spot, canvas.layer.area)
        )
        self.held, self.changed = canvas.held[self.nodes], canvas.changed[self.nodes]
        self.tone, self.shade = canvas.tone.take(self.nodes, axis=0), canvas.shade[self.nodes]
        self._number = padded(np.full(len(chosen), IDLE, np.int32), UNSEEN, IDLE)
        self._number[self.nodes] = np.arange(len(self))
        first, second = self._number.take(canvas.links.first), self._number.take(canvas.links.second)
        inner = np.flatnonzero((first >= 0) & (second >= 0))
        self.links = Links(first[inner], second[inner], canvas.links.weight[inner]) if len(self) else NO_LINKS

    def __len__(self) -> int:
        return len(self.nodes)

    def land(self, points: Array) -> Array:
        """As `Layer.land`."""
        return self.renumbered(self.canvas.layer.land(points))

    def renumbered(self, hits: Array) -> Array:
        """The canvas's hits as the field's."""
        return np.asarray(self._number.take(hits))

    def cut(self, odds: Array) -> Array:
        return minimise(Energy((odds * self.area).astype(np.float32), self.links.as_edges()))

    def carried(self, before: Array) -> Array:
        """The mean of a value per spot over where each superpixel came from; less where the flow is poor."""
        first, second, weight = self.canvas.past
        count = len(self.canvas.spot)
        total, say = (
            np.bincount(first, part, count)[self.nodes] for part in (weight * before[second], weight)
        )
        return np.asarray(total / (say + 0.15))

    def beside(self, marked: Array) -> Array:
        """The marked superpixels and their neighbours."""
        first, second, _ = self.links
        near = marked.copy()
        near[first[marked[second]]] = near[second[marked[first]]] = True
        return near

    def joined(self, marked: Array, start: Array) -> Array:
        """The marked superpixels that `start` reaches through marked ones."""
        inner = marked[self.links.first] & marked[self.links.second]
        free = Links(*(part[inner] for part in self.links.scaled(0)))
        return np.asarray(marked & (geodesic(free, np.where(start, 0, np.inf)) == 0))

    def on_canvas(self, values: Array) -> Array:
        whole = np.zeros(len(self.canvas.spot), values.dtype)
        whole[self.nodes] = values
        return whole
