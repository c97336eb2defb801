"""The default method: search when there is nothing to go on, then one joint cut an instant."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np

from mvos_stream.core.arrays import Array
from mvos_stream.engine.evidence.backdrop import Backdrop
from mvos_stream.engine.evidence.change import change
from mvos_stream.engine.evidence.strokes import spread_marks
from mvos_stream.engine.features.dense import describe
from mvos_stream.engine.features.pixels import Pixels
from mvos_stream.engine.learned import Learned, Memory
from mvos_stream.engine.links.samples import padded, summed, touched
from mvos_stream.engine.refine import Patch, Refinement, refine
from mvos_stream.engine.search import search
from mvos_stream.engine.sheet import Sheet, Shot
from mvos_stream.engine.stage import Stage
from mvos_stream.engine.tracking.clock import SLOWEST, Clock
from mvos_stream.engine.tracking.fixed import FixedCues
from mvos_stream.engine.tracking.geometry import Scouts, anchored, judge, scatter
from mvos_stream.engine.tracking.moving import MovingCues
from mvos_stream.engine.tracking.view import View
from mvos_stream.engine.window import Layer, Window
from mvos_stream.engine.workers import Workers

SEARCHED = Refinement(band_px=8, smooth=4.0, contrast=4.0, coarse=0.5, bias=0.0, local=1.0)
SEED_S = 0.03  # the search's mask fades over this much of the subject's time
LEAST_TRUST, TRUST_S = 0.3, 0.5
RETRY_S = 1.0  # between searches for a subject that moving cameras have lost


class Tracker:
    def __init__(self, stage: Stage, window: Window, workers: Workers, memories: Learned) -> None:
        self._stage, self._window, self._workers, self._memories = stage, window, workers, memories
        self.views: dict[str, View] = {}
        self._clock, self._scouts = Clock(), Scouts(stage.volume)
        self._points: Array = np.zeros((0, 3))  # where the subject was
        self._patches: list[Patch] = []  # of the newest layer
        self._searched_s = np.inf  # ago

    def advance(self, shots: Sequence[Shot], elapsed_s: float, rng: np.random.Generator) -> None:
        views = [self._view_for(shot) for shot in shots]
        self._searched_s += elapsed_s
        if self._must_search(views):
            self._search(shots, views, rng)
        else:
            self._clock.tick(elapsed_s)
            self._track(shots, views, rng)
        all_views = np.mean([view.colours.counts[1] for view in views], axis=0)
        if all_views.sum() > 20:
            self._workers.map(lambda view: view.recolour(all_views), views)

    def outline(self, layer: Layer) -> list[Patch]:
        return (
            self._patches if layer is self._window.newest else self._workers.map(self._outline, layer.sheets)
        )

    def learned(self) -> Learned:
        return {
            name: Memory(view.cues.backdrop.pixels.image, view.cues.backdrop.trust, view.colours.counts)
            for name, view in self.views.items()
            if isinstance(view.cues, FixedCues) and not view.cues.backdrop.is_plate
        }

    def _outline(self, sheet: Sheet) -> Patch:
        searched = sheet.anchors is None
        return refine(
            sheet, anchored(sheet), SEARCHED if searched else self.views[sheet.shot.name].cues.refinement
        )

    def _view_for(self, shot: Shot) -> View:
        view, raster = self.views.get(shot.name), shot.lens.raster
        if shot.name in self._stage.moving:
            if view is None or not isinstance(view.cues, MovingCues):
                view = self.views[shot.name] = view or View(shot.lens, MovingCues())
                view.cues = MovingCues()
        elif view is None:
            memory = self._memories.get(shot.name) or Memory(shot.image, np.zeros(raster.shape, np.float32))
            view = self.views[shot.name] = View(
                shot.lens, FixedCues(raster, Backdrop(memory.image, memory.trust))
            )
            if memory.colours is not None:
                view.colours.counts[:] = memory.colours
        return view

    def _must_search(self, views: Sequence[View]) -> bool:
        if len(views) < 2 or all(
            isinstance(view.cues, FixedCues) and view.cues.backdrop.is_plate for view in views
        ):
            return False
        lost = not len(self._points) and any(isinstance(view.cues, MovingCues) for view in views)
        return self._searched_s > (RETRY_S if lost else 1e18)

    def _search(self, shots: Sequence[Shot], views: Sequence[View], rng: np.random.Generator) -> None:
        described, _ = describe(shots, search.DETAIL, None, self._workers, rng)
        for one, view in zip(described, views, strict=True):
            if isinstance(view.cues, FixedCues) and view.cues.backdrop.trust.any():
                backdrop = view.cues.backdrop
                pixels = Pixels.read(backdrop.match_exposure(one.sheet.shot.image, view.subject))
                one.sheet.evidence += (
                    backdrop.trust * change(pixels, backdrop, one.sheet.regions.cells.boxes)[0]
                )
        layer, found = search.search(described, self._stage.volume_for(shots), self._workers, rng)
        self._window.push(layer)
        self._window.cut()
        self._points, self._searched_s = found.points[:2000], 0.0
        self._patches = self._workers.map(self._outline, layer.sheets)
        self._workers.map(View.begin, views, shots, self._patches)

    def _track(self, shots: Sequence[Shot], views: Sequence[View], rng: np.random.Generator) -> None:
        clock, volume, before = self._clock, self._stage.volume, self._window.newest
        guided = any(shot.guide is not None for shot in shots)

        def look(view: View, shot: Shot) -> Sheet:
            return view.look(shot, before and before.sheet_of(shot.name), self._points, guided, clock)

        layer = Layer(self._workers.map(look, views, shots))
        fixed = [sheet for sheet in layer.sheets if sheet.shot.name not in self._stage.moving]
        proposals = self._points
        if len(fixed) >= 2:
            proposals = np.concatenate([self._scouts.among_active_cells(fixed), proposals[:200]])
        if guided:
            spread_marks(
                layer, layer.land(self._stage.volume_for(shots).around(volume.outskirts, 0, 400_000, rng))
            )
        for sheet in layer.sheets:
            if sheet.marks is not None:
                sheet.bias += sheet.marks
        odds = np.concatenate([sheet.odds + sheet.bias for sheet in layer.sheets])
        if guided:
            proposals = np.concatenate(
                [proposals[summed(layer.land(proposals), padded(odds < 0, 0, 1)) == 0], self._points]
            )
        verdict = judge(layer, odds, scatter(proposals, volume, rng), self._stage.wide(shots))
        for sheet, bias, anchors in zip(
            layer.sheets, layer.split(verdict.bias), layer.split(verdict.anchors), strict=True
        ):
            sheet.bias += bias
            sheet.anchors = anchors if sheet.marks is None else anchors | (sheet.marks > 0)
        self._window.push(layer)
        trust = np.array([view.trust for view in views])
        layer.weigh((odds + verdict.bias) * layer.area, verdict.hits, verdict.gains, trust)
        self._window.cut()
        solid = summed(verdict.hits, padded(~layer.subject, False, True)) == 0
        self._points = verdict.points.compress(solid, axis=0)
        for sheet, explained in zip(layer.sheets, layer.split(verdict.support > 0), strict=True):
            sheet.explained = explained

        def settle(view: View, sheet: Sheet) -> Patch:
            patch = self._outline(sheet)
            view.learn(sheet, patch, sheet.explained, clock)
            if sheet.subject.any():
                view.trust += (max(sheet.agreement(), LEAST_TRUST) - view.trust) * min(
                    clock.elapsed_s / TRUST_S, 1
                )
            return patch

        self._patches = self._workers.map(settle, views, layer.sheets)
        self._pace(views)

    def _pace(self, views: Sequence[View]) -> None:
        clock, moved, total = self._clock, 0, 1
        learning = [
            (view.cues, patch)
            for view, patch in zip(views, self._patches, strict=True)
            if isinstance(view.cues, FixedCues) and view.cues.motion
        ]
        for cues, patch in learning:
            times = cues.motion.moved_at[patch.box][::3, ::3][patch.mask[::3, ::3] > 0]
            moved, total = moved + np.count_nonzero(times == clock.now_s), total + len(times)
        if learning:
            clock.follow(moved / total)
        for cues, _ in learning:
            cues.seed_strength *= np.exp(-clock.elapsed_s * (clock.pace - SLOWEST) / SEED_S)
            cues.seed_strength *= cues.seed_strength > 0.02
