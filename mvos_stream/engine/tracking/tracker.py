"""The default method: search when there is nothing to go on, then one joint cut an instant."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from mvos_stream.core.arrays import Array
from mvos_stream.engine.evidence.backdrop import Backdrop
from mvos_stream.engine.evidence.strokes import spread_marks
from mvos_stream.engine.features.dense import describe
from mvos_stream.engine.learned import Learned, Memory
from mvos_stream.engine.links.samples import all_in
from mvos_stream.engine.refine import Patch, refine
from mvos_stream.engine.search import search
from mvos_stream.engine.search.outline import outline
from mvos_stream.engine.sheet import UNSEEN, Sheet, Shot
from mvos_stream.engine.stage import Stage
from mvos_stream.engine.tracking.clock import Clock
from mvos_stream.engine.tracking.fixed import FixedCues
from mvos_stream.engine.tracking.geometry import judge
from mvos_stream.engine.tracking.standing import TRUSTED, hear, trust_after
from mvos_stream.engine.evidence.shadows import FloorLight
from mvos_stream.core.faults import Fault
from mvos_stream.engine.evidence.blend import SUREST
from mvos_stream.engine.tracking.parts import anchored
from mvos_stream.engine.tracking.moving import MovingCues
from mvos_stream.engine.tracking.sampler import Sampler
from mvos_stream.engine.tracking.statues import Statues
from mvos_stream.engine.tracking.stirring import overlooked
from mvos_stream.engine.tracking.view import CELL, View
from mvos_stream.engine.window import Layer, Window
from mvos_stream.engine.workers import Workers

RETRY_S = 1.0  # between searches for a subject that moving cameras have lost
CHECK_S = 0.3  # between checks for motion that the search has overlooked
CARRIED_POINTS = 2_000
LOST_S = 2.0  # a subject that has vanished counts as lost for this long, and then as gone
WELL_ON_STAGE = 0.7


class Tracker:
    def __init__(self, stage: Stage, window: Window, workers: Workers, memories: Learned) -> None:
        self._stage, self._window, self._workers, self._memories = stage, window, workers, memories
        self._views: dict[str, View] = {}
        self._statues: Statues | None = None
        self._floors: dict[str, FloorLight] = {}
        self._on_stage, self._lost_s = 0.0, np.inf  # the share of `_points` that is; how long ago it vanished
        self._clock, self._sampler = Clock(), Sampler(stage)
        self._points: Array = np.zeros((0, 3))  # where the subject was
        self._patches: list[Patch] = []  # of the newest layer
        self._searched_s: float | None = None  # ago
        self._unchecked_s, self._searched_again = 0.0, False

    def advance(self, shots: Sequence[Shot], elapsed_s: float, rng: np.random.Generator) -> None:
        """Add an instant to the window, and cut."""
        views = [self._view_for(shot) for shot in shots]
        if self._searched_s is not None:
            self._searched_s += elapsed_s
        stirring = self._overlooked(shots, views, elapsed_s, rng)
        if stirring is not None or self._must_search(views):
            layer, points = self._find(shots, views, stirring, rng)
            if stirring is None or len(points):
                self._begin(layer, points, shots, views, stirring)
                return
        self._clock.tick(elapsed_s)
        self._track(shots, views, rng)

    def outline(self, layer: Layer) -> list[Patch]:
        if layer is self._window.newest:
            return self._patches
        return self._workers.map(self._outline, layer.sheets)

    def learned(self) -> Learned:
        """Nothing while the first search holds: a take that never moved only repeats its guess."""
        seeds = [view.cues.seed for view in self._views.values()]
        if not self._searched_again and all(seed and seed.holds for seed in seeds):
            return {}
        return {
            name: Memory(view.cues.backdrop.pixels.image, view.cues.backdrop.trust, view.colours.counts)
            for name, view in self._views.items()
            if isinstance(view.cues, FixedCues) and not view.cues.backdrop.is_plate
        }

    def _outline(self, sheet: Sheet) -> Patch:
        if sheet.anchors is None:
            return outline(sheet)
        return refine(sheet, anchored(sheet, sheet.anchors), self._views[sheet.shot.name].cues.refinement)

    def _view_for(self, shot: Shot) -> View:
        view, raster = self._views.get(shot.name), shot.lens.raster
        if view is None:
            memory = self._memories.get(shot.name) or Memory(shot.image, np.zeros(raster.shape, np.float32))
            cues = FixedCues(raster, Backdrop(memory.image, memory.trust))
            view = self._views[shot.name] = View(raster, cues)
            self._floors[shot.name] = FloorLight(shot, CELL)
            if memory.colours is not None:
                view.colours.counts[:] = memory.colours
        if shot.name in self._stage.moving and not isinstance(view.cues, MovingCues):
            view.cues = MovingCues(self._stage.volume)
        return view

    def _must_search(self, views: Sequence[View]) -> bool:
        cues = [view.cues for view in views]
        unplated = [one for one in cues if not (isinstance(one, FixedCues) and one.backdrop.is_plate)]
        if len(cues) < 2 or not unplated:
            return False
        if self._searched_s is None:
            return not len(self._points)
        seeds = [one.seed for one in unplated]
        if not all(seeds) and all(seed.holds for seed in seeds if seed):
            return True  # a camera has joined, or begun to move, and there is no motion for it to go on
        lost = not len(self._points) and all(isinstance(one, MovingCues) for one in cues)
        return lost and self._searched_s > RETRY_S

    def _overlooked(
        self, shots: Sequence[Shot], views: Sequence[View], elapsed_s: float, rng: np.random.Generator
    ) -> Array | None:
        """Now and then while the seed holds: what stirs off the masks. It earns one more search."""
        stirrings = [
            view.cues.stirring for view in views if isinstance(view.cues, FixedCues) and view.cues.stirring
        ]
        self._unchecked_s += elapsed_s
        if self._searched_again or len(stirrings) < max(len(views), 2) or self._unchecked_s < CHECK_S:
            return None
        points = overlooked(shots, stirrings, [view.subject for view in views], self._stage.volume, rng)
        self._unchecked_s, self._searched_again = 0.0, points is not None
        return points

    def _find(self, shots, views, stirring, rng):
        described, _ = describe(shots, search.DETAIL, None, self._workers, rng)
        for one, view in zip(described, views, strict=True):
            if stirring is None and isinstance(view.cues, FixedCues):
                one.sheet.evidence += view.cues.known_change(one.sheet.shot.image, view.subject)
            if one.sheet.shot.lens.ignored is not None:
                one.sheet.evidence[one.sheet.shot.lens.ignored] = -SUREST
        volume = self._stage.volume_for(shots)
        if any(shot.guide is not None for shot in shots):
            spread_marks(Layer([one.sheet for one in described]), volume, rng)
        return search.search(described, volume, stirring, self._workers, rng)

    def _begin(self, layer, points, shots, views, stirring):
        self._window.push(layer)
        self._window.cut()
        self._points, self._searched_s = points[:CARRIED_POINTS], 0.0
        self._sampler.leads = self._points
        self._patches = self._workers.map(self._outline, layer.sheets)
        for view, patch in zip(views, self._patches, strict=True):
            if stirring is not None and isinstance(view.cues, FixedCues):
                view.cues.backdrop.trust[patch.box][patch.mask > 0] = 0  # the subject was learned as backdrop
        self._workers.map(View.begin, views, layer.sheets, self._patches)
        self._statues = Statues(points[: 10 * CARRIED_POINTS], shots, self._stage.volume)
        self._pin()

    def _pin(self) -> None:
        for name, view in self._views.items():
            if isinstance(view.cues, FixedCues) and view.cues.seed:
                view.cues.seed.pin(self._statues.region(name))

    def _track(self, shots: Sequence[Shot], views: Sequence[View], rng: np.random.Generator) -> None:
        clock, before = self._clock, self._window.newest
        guided = any(shot.guide is not None for shot in shots)
        all_colours = np.mean([view.colours.counts[1] for view in views], axis=0)

        def look(view: View, shot: Shot) -> Sheet:
            view.recolour(shot, all_colours)
            others = [(s, v.unrest.unchanged) for s, v in zip(shots, views, strict=True) if v is not view and v.trust > TRUSTED]
            unshaded = self._floors[shot.name].odds(shot, others, self._stage.volume)
            return view.look(
                shot, before.sheet_of(shot.name) if before else None, self._sampler.leads, unshaded, guided, clock
            )

        layer = Layer(self._workers.map(look, views, shots))
        if guided:
            spread_marks(layer, self._stage.volume_for(shots), rng)
        self._cut(layer, views, rng)

        def settle(view: View, sheet: Sheet) -> tuple[Patch, Array]:
            patch = self._outline(sheet)
            return patch, view.learn(sheet, patch, clock)

        settled = self._workers.map(settle, views, layer.sheets)
        self._patches = [patch for patch, _ in settled]
        clock.follow(*np.sum([counts for _, counts in settled], axis=0))
        self._find_faults(layer, views)
        if self._statues and self._statues.remain:
            pairs = zip(shots, views, strict=True)
            if self._statues.watch({shot.name: v.cues.replaced for shot, v in pairs if isinstance(v.cues, FixedCues) and v.cues.seed}):
                self._pin()

    def _find_faults(self, layer: Layer, views: Sequence[View]) -> None:
        shots, anyone = [sheet.shot for sheet in layer.sheets], any(patch.mask.size for patch in self._patches)
        vanished = not anyone and self._on_stage > WELL_ON_STAGE
        self._lost_s = 0.0 if vanished else np.inf if anyone else self._lost_s + self._clock.elapsed_s
        some = self._points[:100]
        seen = layer.land(some) != UNSEEN
        self._on_stage = anyone * np.count_nonzero(self._stage.holds(some, seen, shots)) / (len(some) + 1)
        for view, sheet, sees in zip(views, layer.sheets, seen.T, strict=True):
            sheet.in_sight = not len(some) or bool(sees.mean() > 0.05)
            plate = view.cues.plate if isinstance(view.cues, FixedCues) else None
            found = {
                Fault.STALE_PLATE: plate is not None and plate.is_stale,
                Fault.DISAGREES: view.trust < TRUSTED,
                Fault.LOST: self._lost_s < LOST_S,
            }
            sheet.faults = [fault for fault, holds in found.items() if holds]

    def _cut(self, layer: Layer, views: Sequence[View], rng: np.random.Generator) -> None:
        for sheet in layer.sheets:
            sheet.bias += sheet.marks
        odds = np.concatenate([sheet.odds + sheet.bias for sheet in layer.sheets])
        verdict = judge(layer, odds, np.array([view.trust for view in views]), self._sampler, rng)
        parts = (layer.split(part) for part in (verdict.dissent, verdict.anchors, verdict.alike))
        for view, sheet, blame, dissent, anchors, alike in zip(views, layer.sheets, verdict.blame, *parts, strict=True):
            sheet.trust = view.trust = trust_after(view.trust, blame, self._clock.elapsed_s)
            if len(views) == 1:  # alone, a view cannot tell depth, so it keeps to what it had
                anchors = sheet.regions.mean_of(view.subject) > 0
            sheet.alike = alike
            hear(sheet, dissent, anchors)
        self._window.push(layer)
        odds = np.concatenate([sheet.odds + sheet.bias for sheet in layer.sheets])
        layer.weigh(odds * layer.area, verdict.node_hits, verdict.gains, np.array([max(view.trust, 0.5) for view in views]))
        self._window.cut()
        self._points = verdict.points.compress(all_in(verdict.hits, layer.subject), axis=0)[:CARRIED_POINTS]
