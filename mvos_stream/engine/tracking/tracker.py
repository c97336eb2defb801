"""The default method: search when there is nothing to go on, then one joint cut an instant."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from mvos_stream.core.arrays import Array
from mvos_stream.core.instant import MOST_SAMPLES
from mvos_stream.core.laps import Laps
from mvos_stream.engine.corrections.corrections import Corrections
from mvos_stream.engine.evidence.backdrop import Backdrop
from mvos_stream.engine.evidence.colours import SUBJECT
from mvos_stream.engine.hints.advice import Adviser, Sources
from mvos_stream.engine.hints.hint import Hint
from mvos_stream.engine.learned import Learned, Memory
from mvos_stream.engine.lens import Lens
from mvos_stream.engine.links.samples import all_in
from mvos_stream.engine.patch import Patch
from mvos_stream.engine.refine import refine
from mvos_stream.engine.search.outline import outline
from mvos_stream.engine.sheet import Draw, Sheet, Shot
from mvos_stream.engine.stage import Stage
from mvos_stream.engine.tracking.clock import Clock
from mvos_stream.engine.tracking.doubt import doubt_in
from mvos_stream.engine.tracking.finder import Finder, Found
from mvos_stream.engine.tracking.fixed import FixedCues
from mvos_stream.engine.tracking.floor import find_floor
from mvos_stream.engine.tracking.geometry import beyond_samples, judge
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
FIRST_ROUNDS = 2


class Tracker:
    def __init__(self, stage: Stage, window: Window, workers: Workers, memories: Learned, laps: Laps) -> None:
        self._stage, self._window, self._workers = stage, window, workers
        self._memories, self._laps = memories, laps
        self._views: dict[str, View] = {}
        self._clock, self._sampler = Clock(), Sampler(stage)
        self._finder, self._health = Finder(stage, workers), Health(stage)
        self._statues: Statues | None = None
        self._points: Array = np.zeros((0, 3))  # where the subject was
        self._patches: list[Patch] = []  # of the newest layer
        self._floor_sought = False
        self.corrections = Corrections(stage, workers)

    @property
    def samples(self) -> Array:
        """A copy, or a result would keep all the samples of its instant alive."""
        return self.corrections.samples(self._points)[:MOST_SAMPLES].copy()

    def advance(
        self,
        shots: Sequence[Shot],
        elapsed_s: float,
        rng: np.random.Generator,
        draw: Draw,
        adviser: Adviser,
        sources: Sources,
    ) -> None:
        """Add an instant to the window, and cut. Each outline of a tracked view goes to `draw` at once."""
        views = [self._view_for(shot) for shot in shots]
        drawn: Draw = (lambda shot, patch: None) if self.corrections else draw
        hints = adviser.at_hand(shots, sources, rng)
        was_searched = self._track(shots, views, hints, elapsed_s, rng, drawn)
        # A search takes hints only as leads, and supersedes those of earlier instants.
        hints = [hint for hint in hints if was_searched and hint.shot in shots]
        if adviser.has_prior:
            doubt = None if was_searched else doubt_in(views, self._window.layers[-1])
            hints += adviser.ask_if_due(shots, views, sources, doubt, elapsed_s)
            self._laps.end("prior")
        if hints:
            self._track_again(shots, views, hints, was_searched, rng, drawn)
        if not self.corrections:
            return
        layer, tracked = self._window.layers[-1], list(map(View.tracked, views, shots, strict=True))
        mends = self.corrections.advance(tracked, self._points, elapsed_s, rng)
        for sheet, mend in zip(layer.sheets, mends, strict=True):
            sheet.mend = mend
        self._laps.end("cut")
        self._patches = self._workers.map(Sheet.mended, layer.sheets, self._patches)
        self._workers.map(draw, shots, self._patches)
        self._laps.end("outline")

    def outline(self, layer: Layer) -> list[Patch]:
        if layer is self._window.newest:
            return self._patches
        return self._workers.map(lambda sheet: sheet.mended(self._outline(sheet)), layer.sheets)

    def heed_ignored(self, lens: Lens, before: Array | None) -> None:
        """The lens has a new ignore mask. Under the old one, the subject may have become backdrop."""
        self._sampler.forget(lens.camera.name)
        view = self._views.get(lens.camera.name)
        if before is not None and view is not None and isinstance(view.cues, FixedCues):
            view.cues.unlearn(before if lens.ignored is None else before & ~lens.ignored)

    def learned(self) -> Learned:
        """Nothing while the first search holds: a take that never moved only repeats its guess."""
        seeds = [view.cues.seed for view in self._views.values()]
        if not self._finder.searched_again and all(seed and seed.holds for seed in seeds):
            return {}
        return {
            name: Memory(view.cues.backdrop.image, view.cues.backdrop.trust, view.colours.counts)
            for name, view in self._views.items()
            if isinstance(view.cues, FixedCues) and not view.cues.plate
        }

    def _track(
        self, shots: Sequence[Shot], views: Sequence[View], hints: Sequence[Hint], elapsed_s: float,
        rng: np.random.Generator, draw: Draw,
    ) -> bool:  # fmt: skip
        """Returns whether the instant was searched."""
        hinted = {hint.shot.name: hint.odds for hint in hints if hint.shot in shots}
        found = self._finder.search_if_due(shots, views, bool(len(self._points)), hinted, elapsed_s, rng)
        if found is not None:
            self._begin(found, shots, views)
            self._laps.end("search")
            return True
        if self._stage.volume.floor is None and not self._floor_sought and len(shots) > 1:
            self._floor_sought = True
            if (plane := find_floor(shots, self._stage.volume)) is not None:
                self._stage.lay_floor(plane)
            self._laps.end("search")
        self._teach(hints)
        self._clock.tick(elapsed_s)
        # With plates the first instant has no colours to go on, so it is tracked again with those it teaches.
        for _ in range(1 if self._window.layers else FIRST_ROUNDS):
            layer = self._look(shots, views, self._window.newest)
            self._cut(layer, views, rng)
            self._clock.follow(*self._settle(layer, views, draw))
        return False

    def _track_again(
        self, shots: Sequence[Shot], views: Sequence[View], hints: Sequence[Hint], was_searched: bool,
        rng: np.random.Generator, draw: Draw,
    ) -> None:  # fmt: skip
        """The newest instant anew, free of the labels that it had without the hints."""
        for hint in hints if was_searched else ():
            view = self._views[hint.shot.name]
            view.begin(
                hint.shot, Patch(0, 0, hint.completed(view.subject).mask * np.uint8(255), hint.shot.image)
            )
        self._teach(hints)
        self._window.take_back()
        layer = self._look(shots, views, None)
        self._cut(layer, views, rng)
        self._settle(layer, views, draw)

    def _teach(self, hints: Sequence[Hint]) -> None:
        self._workers.map(lambda hint: self._views[hint.shot.name].teach(hint), hints)

    def _outline(self, sheet: Sheet) -> Patch:
        if sheet.anchors is None:
            return outline(sheet)
        return refine(sheet, anchored(sheet, sheet.anchors), self._views[sheet.shot.name].cues.refinement)

    def _view_for(self, shot: Shot) -> View:
        view, raster = self._views.get(shot.name), shot.lens.raster
        if view is None:
            memory = self._memories.get(shot.name) or Memory(shot.image, np.zeros(raster.shape, np.float32))
            trust = None if memory.trust is None else memory.trust.copy()
            cues = FixedCues(raster, Backdrop(memory.image.copy(), trust))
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
            if found.was_overlooked and (trust := view.cues.backdrop.trust) is not None:
                trust[patch.box][patch.mask > 0] = 0  # the subject was learned as backdrop
        self._workers.map(View.begin, views, shots, self._patches)
        self._statues = Statues(found.points[:STATUE_POINTS], shots, views, self._stage.volume)

    def _look(self, shots: Sequence[Shot], views: Sequence[View], before: Layer | None) -> Layer:
        """Each view's sheet, linked to the instant before."""
        clock = self._clock
        pairs = zip(shots, views, strict=True)
        witnesses = [(shot, view.unchanged) for shot, view in pairs if view.trust > TRUSTED]
        recoloured = {view for view in views if view.wants_colours(clock.elapsed_s)}
        all_colours = _mean_colours(views) if recoloured else None

        def look(view: View, shot: Shot) -> Sheet:
            if view in recoloured:
                view.recolour(shot, all_colours)
            no_shadow = partial(view.floor.odds, shot, witnesses, self._stage.volume)
            return view.look(shot, self._sampler.leads, no_shadow, clock)

        def link(view: View, shot: Shot, sheet: Sheet) -> None:
            if earlier := before and before.sheet_of(shot.name):
                view.link(sheet, earlier, clock.elapsed_s)

        looked = self._workers.pipe(look, link, views, shots, costs=[view.size for view in views])
        layer = Layer([sheet for sheet, _ in looked])
        for view, sheet in zip(views, layer.sheets, strict=True):
            if sheet.confirmed is not None and view.example and view.example.is_carried:
                sheet.confirmed *= beyond_samples(sheet, layer, self._points, self._stage.volume)
        self._laps.end("evidence")
        return layer

    def _settle(self, layer: Layer, views: Sequence[View], draw: Draw) -> tuple[int, int]:
        """Cut the pixels, and learn from the masks. Returns the summed counts of `View.learn`."""
        clock, costs = self._clock, [len(sheet.regions) for sheet in layer.sheets]

        def learn(view: View, sheet: Sheet, patch: Patch) -> tuple[int, int]:
            counts = view.learn(sheet, patch, clock)
            draw(sheet.shot, patch)  # against the backdrop as it now stays, should the frame be repeated
            return counts

        settled = self._workers.pipe(
            lambda _, sheet: self._outline(sheet), learn, views, layer.sheets, costs=costs
        )
        self._patches = [patch for patch, _ in settled]
        moved, watched = zip(*(counts for _, counts in settled), strict=True)
        anyone = any(patch.mask.size for patch in self._patches)
        self._health.examine(layer, views, self._points, anyone, clock.elapsed_s)
        if self._statues:
            self._statues.watch(views)
        self._laps.end("outline")
        return sum(moved), sum(watched)

    def _cut(self, layer: Layer, views: Sequence[View], rng: np.random.Generator) -> None:
        verdict = judge(layer, _odds(layer), np.array([view.trust for view in views]), self._sampler, rng)
        self._laps.end("samples")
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
        for earlier in self._window.layers:
            if earlier.is_drawn:
                earlier.forget_sheets()
        self._laps.end("cut")


def _mean_colours(views: Sequence[View]) -> Array | None:
    """Of the subject, or None if no view has counted any."""
    total = sum((view.colours.counts[SUBJECT] for view in views[1:]), views[0].colours.counts[SUBJECT])
    return total / len(views) if total.max() else None


def _odds(layer: Layer) -> Array:
    return np.concatenate([sheet.odds + sheet.bias for sheet in layer.sheets])
