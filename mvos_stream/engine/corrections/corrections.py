"""The strokes that are in force, from instant to instant."""

from collections.abc import Mapping, Sequence

import numpy as np

from mvos_stream.core.arrays import Array
from mvos_stream.core.instant import MOST_SAMPLES, NO_SAMPLES
from mvos_stream.engine.corrections.canvas import Atlas, Canvas, Tracked, sheet_of
from mvos_stream.engine.corrections.carving import Subject
from mvos_stream.engine.corrections.mend import mend_of
from mvos_stream.engine.corrections.part import Part
from mvos_stream.engine.corrections.spread import spread
from mvos_stream.engine.corrections.stroke import Stroke, strokes_in
from mvos_stream.engine.features.grids import cells_near
from mvos_stream.engine.links.samples import padded, summed
from mvos_stream.engine.patch import Mend
from mvos_stream.engine.sheet import Sheet
from mvos_stream.engine.stage import Stage
from mvos_stream.engine.tracking.cues import CELL
from mvos_stream.engine.workers import Workers

MOST_PARTS = 32  # each costs time at every instant


class Corrections:
    def __init__(self, stage: Stage, workers: Workers) -> None:
        self._stage, self._workers, self._atlas = stage, workers, Atlas(stage.lenses)
        self._parts: list[Part] = []  # a later one overrules an earlier one
        self._waiting: list[Stroke] = []  # for their view's next new frame
        self._sheets: dict[str, Sheet] = {}  # the latest of each view
        self._shifts: dict[str, Array] = {}
        self._samples = NO_SAMPLES

    def __bool__(self) -> bool:
        return bool(self._parts or self._waiting)

    def samples(self, subject: Array) -> Array:
        """The tracker's 3D points of the latest instant, as the strokes leave them."""
        return self._samples if self._parts else subject

    def add(self, index: int, guides: Mapping[str, Array]) -> None:
        for name, lens in self._stage.lenses.items() if guides else ():  # in one order, however they came
            if name in guides:
                self._waiting += strokes_in(index, name, guides[name], lens.raster.step)
        del self._waiting[:-MOST_PARTS]

    def withdraw(self, index: int) -> None:
        self._parts = [part for part in self._parts if part.frame != index]
        self._waiting = [stroke for stroke in self._waiting if stroke.frame != index]

    def advance(
        self, views: Sequence[Tracked], subject: Array, elapsed_s: float, rng: np.random.Generator
    ) -> list[Mend | None]:
        """What to change in each view. `subject` are the tracker's 3D points."""
        shots, masks = [view.shot for view in views], [view.mask for view in views]
        names, volume = {shot.name for shot in shots}, self._stage.volume
        strokes = [stroke for stroke in self._waiting if stroke.name in names]
        self._waiting = [stroke for stroke in self._waiting if stroke.name not in names]
        reaches = [part.reach(self._atlas, shots) for part in self._parts]
        active = np.ones(self._atlas.size, bool) if strokes else self._at_work(views, reaches)
        canvas = self._canvas(views, active)
        before, fixed = (
            canvas.held.copy(),
            np.array([name not in self._stage.moving for name in self._stage.lenses]),
        )
        shared, masters = Subject(canvas, subject, volume, rng), np.full(len(before), -1)

        def enforce(number: int, member: Array) -> None:
            canvas.held[member], masters[member] = self._parts[number].adds, number

        for number, (part, reach) in enumerate(zip(self._parts, reaches, strict=True)):
            enforce(number, part.follow(canvas, reach, fixed, shared, elapsed_s, rng))
        for stroke in strokes:
            if found := spread(stroke, canvas, shared, rng):
                self._parts.append(Part(stroke.frame, stroke.adds, found))
                enforce(len(self._parts) - 1, found.field.on_canvas(found.member))
        of_use = set(masters[(canvas.held > 0.5) != (before > 0.5)].tolist())
        for number, part in enumerate(self._parts):
            part.idle_s = 0.0 if number in of_use else part.idle_s + elapsed_s
        while len(self._parts) > MOST_PARTS:
            self._parts.remove(max(self._parts, key=lambda part: part.idle_s))
        layer = canvas.layer
        removed = summed(layer.land(subject), padded(canvas.held < before, False, False)) >= len(views) / 2
        points = np.vstack([subject[~removed], *(part.points for part in self._parts if part.adds)])
        self._samples = points[:: len(points) // MOST_SAMPLES + 1]
        return self._workers.map(mend_of, layer.sheets, masks, layer.split(before), layer.split(canvas.held))

    def _at_work(self, views: Sequence[Tracked], reaches: Sequence[Array]) -> Array:
        """The spots that the parts may reach. What is removed matters only on a mask."""
        added, removed, masked = np.zeros((3, self._atlas.size), bool)
        for part, reach in zip(self._parts, reaches, strict=True):
            (added if part.adds else removed)[reach] = True
        for view in views:
            self._atlas.grid(masked, view.shot.name)[:] = cells_near(view.mask, CELL)
        return np.asarray(added | (removed & masked))

    def _canvas(self, views: Sequence[Tracked], active: Array) -> Canvas:
        def sheet(view: Tracked) -> Sheet:
            name = view.shot.name
            cells = self._atlas.grid(active, name)
            shifts = self._shifts.setdefault(name, np.zeros((cells.size, 2), np.int32))
            return sheet_of(view, cells, self._sheets.get(name) if self._parts else None, shifts)

        sheets = self._workers.map(sheet, views)
        self._sheets |= {one.shot.name: one for one in sheets}
        return Canvas(self._atlas, sheets, views)
