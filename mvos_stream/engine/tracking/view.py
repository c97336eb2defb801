"""One camera's part in tracking: make its sheet, and learn from its mask."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from mvos_stream.core.arrays import Array, Mask
from mvos_stream.engine.evidence.blend import SUREST, blend
from mvos_stream.engine.evidence.change import change
from mvos_stream.engine.evidence.clutter import Clutter
from mvos_stream.engine.evidence.colours import Colours
from mvos_stream.engine.evidence.shadows import FloorLight
from mvos_stream.engine.evidence.strokes import carry_marks
from mvos_stream.engine.features.back_end import BackEnd
from mvos_stream.engine.features.pixels import Pixels
from mvos_stream.engine.features.raster import Cells, grow
from mvos_stream.engine.features.tone import tones
from mvos_stream.engine.graph.energy import Links, join_links
from mvos_stream.engine.links.adjacent import adjacent, tone_steps
from mvos_stream.engine.links.flow import flow
from mvos_stream.engine.links.sift import Keypoints, sift_links
from mvos_stream.engine.refine import Patch
from mvos_stream.engine.sheet import Behind, Earlier, Sheet, Shot
from mvos_stream.engine.tracking.clock import Clock
from mvos_stream.engine.tracking.cues import CELL, COMPACTNESS, LIGHTNESS, ROUNDS, Cues, Sight
from mvos_stream.engine.tracking.standing import carry_standing

# A cell enters the graph, with its rim, if this many of its pixels lean to subject or are stirred.
HOPEFUL_PIXELS, STIRRED_PIXELS, RIM = 6, 12, 1
SMOOTH, CONTRAST = 1.1, 7.5  # equation 2: its weight, and the step in tone that halves it
LINK_HALF_LIFE_S = 0.25  # time links weaken across a gap
RECOLOUR_S = 0.12  # between updates of colours that are settled
BRIDGED = 0.4  # the mean quality of flow, where the subject seems to be, below which SIFT is asked too


class View:
    def __init__(self, shot: Shot, cues: Cues, superpixels: BackEnd) -> None:
        self._superpixels = superpixels
        self._raster = raster = shot.lens.raster
        self.cues, self.colours = cues, Colours()
        self.clutter, self.floor = Clutter(raster.grid(CELL)), FloorLight(shot, CELL)
        self.trust = 1.0  # falls while the view disagrees with the others
        self.subject: Mask = np.zeros(raster.shape, np.uint8)  # the latest mask
        self.sight: Sight
        self._coloured_s = 0.0  # ago
        self._occupied = np.zeros(raster.grid(CELL), bool)
        self._shift = np.zeros((*self._occupied.shape, 2), np.int32)  # the latest flow, per cell

    @property
    def unchanged(self) -> Array:
        """Per cell, the share that shows the set. Where a plate was renewed, that may hold a shadow."""
        plate = self.cues.plate
        return self.clutter.unchanged * (grow(plate.renewed, 1) == 0) if plate else self.clutter.unchanged

    def look(
        self,
        shot: Shot,
        before: Sheet | None,
        points: Array,
        no_shadow: Array,
        everywhere: bool,
        clock: Clock,
    ) -> Sheet:
        """`points` are where the subject last was, and `no_shadow` is `FloorLight.odds`."""
        image, candidates = self.cues.watch(shot, self.subject, points, clock)
        shot, active = replace(shot, image=image), grow(candidates | self._occupied, self.cues.margin)
        cells = Cells.of(self._raster, CELL, None if everywhere else active)
        behind = self._read(shot, cells, no_shadow, clock)
        odds, stirred = self.sight.evidence.odds, self.sight.evidence.stirred.view(np.uint8)
        if not everywhere:  # most of what changed is shadow or margin, and needs no superpixels
            hopeful = (cells.count_above(odds, 0) >= HOPEFUL_PIXELS) | self._occupied
            hopeful |= cells.count_above(stirred, 0) >= STIRRED_PIXELS
            cells = Cells.of(self._raster, CELL, grow(hopeful, RIM) & active)
        tone = tones(image, cells)
        regions = self._superpixels(image, tone, cells, COMPACTNESS, ROUNDS, LIGHTNESS)
        sheet = Sheet(shot, tone, regions, adjacent(regions), odds, behind=behind)
        sheet.links = sheet.touching.scaled(SMOOTH * _likeness(sheet.touching, sheet, sheet))
        sheet.odds, sheet.stirred = regions.mean_of(odds), regions.mean_of(stirred)
        if before is not None:
            self._link(sheet, before, clock.elapsed_s)
        return sheet

    def begin(self, sheet: Sheet, patch: Patch) -> None:
        """Start from a mask that the search has found."""
        self._note(patch)
        self.cues.begin(sheet.shot, self.subject)

    def learn(self, sheet: Sheet, patch: Patch, clock: Clock) -> Array:
        """Returns the counts of `Cues.learn`."""
        self._note(patch)
        _, cells, pixels, changed, evidence = self.sight
        explained = sheet.regions.cells.on_grid(sheet.explained | (sheet.marks > 0))
        self.colours.count(
            pixels.words, cells, self.subject, evidence.vouched, changed.differs, explained, clock.step_s
        )
        refuted = sheet.regions.cells.on_grid(sheet.refuted)
        self.clutter.observe(changed, cells, self.subject, refuted, self.cues.watches_all, clock.elapsed_s)
        return np.array(self.cues.learn(self.sight, patch, self.subject, self._occupied | explained, clock))

    def recolour(self, shot: Shot, all_views: Array, elapsed_s: float) -> None:
        """Bring the colours' odds up to date, given the mean of all views' subject counts."""
        self._coloured_s += elapsed_s
        if self._coloured_s < RECOLOUR_S and self.colours.is_settled:
            return
        self._coloured_s, seeded = 0.0, self.cues.seed.colours if self.cues.seed else np.float32(0)
        if all_views.any() or seeded.any():
            self.colours.update(all_views, seeded, self.cues.scene_words(shot.image, CELL)[~self._occupied])

    def _read(self, shot: Shot, cells: Cells, no_shadow: Array, clock: Clock) -> Behind:
        """Sum the cues of the pixels into `sight`."""
        pixels, colours = Pixels.read(shot.image, cells.lines), self.colours
        backdrop, motion = self.cues.weigh(shot, pixels, cells, colours.odds, clock)
        changed = change(pixels, backdrop, cells.lines)
        colours.set_against(self.clutter.words(pixels.words, cells, changed.differs, self.subject))
        evidence = blend(
            cells, pixels.words, colours, backdrop, changed, motion, no_shadow, self.clutter.odds
        )
        self.sight = Sight(shot, cells, pixels, changed, evidence)
        self.cues.amend(self.sight, colours.odds, clock)
        odds, stirred, vouched = evidence
        if (ignored := shot.lens.ignored) is not None:
            odds[ignored], stirred[ignored], vouched[ignored] = -SUREST, False, False
        if shot.guide is not None:
            odds += shot.guide
            vouched |= shot.guide > 0
        return Behind(backdrop.pixels.image, backdrop.trust)

    def _note(self, patch: Patch) -> None:
        self.subject = patch.whole(self._raster.shape)
        probes = self.subject[CELL // 2 :: CELL, CELL // 2 :: CELL]
        self._occupied[:] = False
        self._occupied[: probes.shape[0], : probes.shape[1]] = probes

    def _link(self, sheet: Sheet, before: Sheet, elapsed_s: float) -> None:
        regions, active = sheet.regions, sheet.regions.cells.index >= 0
        found = flow(regions, sheet.shot.image, before.regions, before.shot.image, self._shift[active])
        self._shift[:] = 0
        self._shift[active] = found.shift * (found.quality[:, None] > 0.5)
        links, sheet.earlier = found.links, Earlier(before.shot.image, self.subject, found.shift)
        likely = found.quality[sheet.odds > 0]
        if before.subject.any() and likely.sum() < BRIDGED * len(likely):
            points = (Keypoints.find(one.shot.image, one.regions) for one in (sheet, before))
            links = join_links([links, sift_links(*points)])
        carry_marks(sheet, before, links)
        carry_standing(sheet, before, links, elapsed_s)
        if len(before.regions):
            likeness = np.where(links.second < 0, np.float32(1), _likeness(links, sheet, before))
            weight = self.cues.time_weight * 0.5 ** (elapsed_s / LINK_HALF_LIFE_S)
            sheet.past = links.scaled(weight * likeness * regions.area[links.first])


def _likeness(links: Links, first: Sheet, second: Sheet) -> Array:
    return 0.1 + 1 / (1 + (tone_steps(links, first.regions, second.regions, LIGHTNESS) / CONTRAST) ** 2)
