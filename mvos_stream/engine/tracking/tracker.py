"""The default method: search when there is nothing to go on, then one joint cut an instant."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from mvos_stream.core.arrays import Array
from mvos_stream.engine.evidence.backdrop import Backdrop
from mvos_stream.engine.evidence.strokes import spread_marks
from mvos_stream.engine.learned import Learned, Memory
from mvos_stream.engine.links.samples import all_in
from mvos_stream.engine.refine import Patch, refine
from mvos_stream.engine.search.outline import outline
from mvos_stream.engine.sheet import Sheet, Shot
from mvos_stream.engine.stage import Stage
from mvos_stream.engine.tracking.clock import Clock
from mvos_stream.engine.tracking.finder import Finder, Found
from mvos_stream.engine.tracking.fixed import FixedCues
from mvos_stream.engine.tracking.floor import find_floor
from mvos_stream.engine.tracking.geometry import judge
from mvos_stream.engine.tracking.health import Health
from mvos_stream.engine.tracking.moving import MovingCues
from mvos_stream.engine.tracking.parts import anchored
from mvos_stream.engine.tracking.sampler import Sampler
from mvos_stream.engine.tracking.standing import TRUSTED, hear, trust_after
from mvos_stream.engine.tracking.statues import Statues
from mvos_stream.engine.tracking.view import View
from mvos_stream.engine.window import Layer, Window
from mvos_stream.engine.workers import Workers

CARRIED_POINTS, STATUE_POINTS = 2_000, 20_000


class Tracker:
    def __init__(self, stage: Stage, window: Window, workers: Workers, memories: Learned) -> None:
        self._stage, self._window, self._workers, self._memories = stage, window, workers, memories
        self._views: dict[str, View] = {}
        self._clock, self._sampler = Clock(), Sampler(stage)
        self._finder, self._health = Finder(stage, workers), Health(stage)
        self._statues: Statues | None = None
        self._points: Array = np.zeros((0, 3))  # where the subject was
        self._patches: list[Patch] = []  # of the newest layer
        self._floor_sought = False

    def advance(self, shots: Sequence[Shot], elapsed_s: float, rng: np.random.Generator) -> None:
        """Add an instant to the window, and cut."""
        views = [self._view_for(shot) for shot in shots]
        found = self._finder.search_if_due(shots, views, bool(len(self._points)), elapsed_s, rng)
        if found is not None:
            self._begin(found, shots, views)
            return
        if self._stage.volume.floor is None and not self._floor_sought and len(shots) > 1:
            self._floor_sought = True
            if (plane := find_floor(shots, self._stage.volume)) is not None:
                self._stage.lay_floor(plane)
        self._clock.tick(elapsed_s)
        self._track(shots, views, rng)

    def outline(self, layer: Layer) -> list[Patch]:
        if layer is self._window.newest:
            return self._patches
        return self._workers.map(self._outline, layer.sheets)

    def learned(self) -> Learned:
        """Nothing while the first search holds: a take that never moved only repeats its guess."""
        seeds = [view.cues.seed for view in self._views.values()]
        if not self._finder.searched_again and all(seed and seed.holds for seed in seeds):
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
            view = self._views[shot.name] = View(shot, cues, self._stage.superpixels)
            if memory.colours is not None:
                view.colours.counts[:] = memory.colours
        if shot.name in self._stage.moving and not isinstance(view.cues, MovingCues):
            view.cues = MovingCues(self._stage)
        return view

    def _begin(self, found: Found, shots: Sequence[Shot], views: Sequence[View]) -> None:
        self._window.push(found.layer)
        self._window.cut()
        self._points = self._sampler.leads = found.points[:CARRIED_POINTS]
        self._patches = self._workers.map(self._outline, found.layer.sheets)
        for view, patch in zip(views, self._patches, strict=True):
            if found.was_overlooked and isinstance(view.cues, FixedCues):
                view.cues.backdrop.trust[patch.box][patch.mask > 0] = 0  # the subject was learned as backdrop
        self._workers.map(View.begin, views, found.layer.sheets, self._patches)
        self._statues = Statues(found.points[:STATUE_POINTS], shots, views, self._stage.volume)

    def _track(self, shots: Sequence[Shot], views: Sequence[View], rng: np.random.Generator) -> None:
        clock, before = self._clock, self._window.newest
        guided = any(shot.guide is not None for shot in shots)
        all_colours = np.mean([view.colours.counts[1] for view in views], axis=0)
        pairs = zip(shots, views, strict=True)
        witnesses = [(shot, view.unchanged) for shot, view in pairs if view.trust > TRUSTED]

        def look(view: View, shot: Shot) -> Sheet:
            view.recolour(shot, all_colours, clock.elapsed_s)
            no_shadow = view.floor.odds(shot, witnesses, self._stage.volume)
            earlier = before.sheet_of(shot.name) if before else None
            return view.look(shot, earlier, self._sampler.leads, no_shadow, guided, clock)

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
        anyone = any(patch.mask.size for patch in self._patches)
        self._health.examine(layer, views, self._points, anyone, clock.elapsed_s)
        if self._statues:
            self._statues.watch(views)

    def _cut(self, layer: Layer, views: Sequence[View], rng: np.random.Generator) -> None:
        for sheet in layer.sheets:
            sheet.bias += sheet.marks
        verdict = judge(layer, _odds(layer), np.array([view.trust for view in views]), self._sampler, rng)
        parts = zip(
            *map(layer.split, (verdict.dissent, verdict.anchors, verdict.staged, verdict.alike)), strict=True
        )
        # A stale plate agrees with everything, and so puts the blame for shadows on the view across from it.
        blames = verdict.blame * (not any(view.cues.plate and view.cues.plate.is_stale for view in views))
        for view, sheet, blame, part in zip(views, layer.sheets, blames, parts, strict=True):
            dissent, anchors, staged, sheet.alike = part
            sheet.trust = view.trust = trust_after(view.trust, float(blame), self._clock.elapsed_s)
            if len(views) == 1:  # alone, a view cannot tell depth, so it keeps to what it had
                anchors = sheet.regions.mean_of(view.subject) > 0
            hear(sheet, dissent, anchors, staged)
        self._window.push(layer)
        strength = np.array([max(view.trust, TRUSTED) for view in views])
        layer.weigh(_odds(layer) * layer.area, verdict.node_hits, verdict.gains, strength)
        self._window.cut()
        self._points = verdict.points.compress(all_in(verdict.hits, layer.subject), axis=0)[:CARRIED_POINTS]


def _odds(layer: Layer) -> Array:
    return np.concatenate([sheet.odds + sheet.bias for sheet in layer.sheets])
