"""One camera's part in tracking: make its sheet, and learn from its mask."""

from __future__ import annotations

from dataclasses import replace
from typing import Protocol

import numpy as np

from mvos_stream.core.arrays import Array, Image, Mask
from mvos_stream.engine.evidence.backdrop import Backdrop
from mvos_stream.engine.evidence.blend import SUREST, Evidence, blend
from mvos_stream.engine.evidence.change import Change
from mvos_stream.engine.evidence.unrest import Unrest
from mvos_stream.engine.evidence.colours import Colours
from mvos_stream.engine.evidence.seed import Seed
from mvos_stream.engine.evidence.strokes import carry_marks
from mvos_stream.engine.features.pixels import Pixels
from mvos_stream.engine.features.raster import Cells, Raster, grow
from mvos_stream.engine.features.superpixels import superpixels
from mvos_stream.engine.features.tone import tones
from mvos_stream.engine.graph.energy import Links, join_links
from mvos_stream.engine.links.adjacent import adjacent, tone_steps
from mvos_stream.engine.links.flow import flow
from mvos_stream.engine.links.sift import Keypoints, sift_links
from mvos_stream.engine.refine import Patch, Refinement
from mvos_stream.engine.sheet import Behind, Earlier, Sheet, Shot
from mvos_stream.engine.tracking.clock import Clock
from mvos_stream.engine.tracking.standing import carry_standing

CELL = 6  # working pixels
# A cell with this many pixels above these odds enters the graph, with its rim.
HOPE, HOPEFUL_PIXELS, RIM = 0.0, 6, 1
LIGHTNESS = 2.5  # video keeps more detail in light than in colour
COMPACTNESS, ROUNDS = 12.0, 1
SMOOTH, CONTRAST = 1.1, 7.5  # equation 2: its weight, and the step in tone that halves it
LINK_HALF_LIFE_S = 0.25  # time links weaken across a gap
BRIDGED = 0.4  # the mean quality of flow, where the subject seems to be, below which SIFT is asked too


class Cues(Protocol):
    """What differs between a camera that is fixed and one that moves."""

    margin: int  # cells that are worked on round the subject
    time_weight: float  # of equation 7
    refinement: Refinement
    watches_all: bool  # whether an idle cell is known to be unchanged
    seed: Seed | None

    def watch(self, shot: Shot, subject: Mask, points: Array, clock: Clock) -> tuple[Image, Array]:
        """The image to work on, and the cells in which the subject may be. `points` are where it last was."""

    def weigh(
        self, shot: Shot, pixels: Pixels, cells: Cells, colours: Colours, clock: Clock
    ) -> tuple[Backdrop, Change, Array]:
        """The backdrop, the change against it, and log-odds by motion for where it is not trusted."""

    def amend(self, cells: Cells, evidence: Evidence, clock: Clock) -> None:
        """Have the last word on the sum of the cues."""

    def begin(self, shot: Shot, subject: Mask) -> None:
        """Take note of a subject that the search has found."""

    def learn(
        self, pixels: Pixels, cells: Cells, patch: Patch, subject: Mask, claimed: Array, clock: Clock
    ) -> tuple[int, int]:
        """Returns how many of the subject's pixels have just moved, and how many were watched for it."""

    def scene_words(self, image: Image, side: int) -> Array:
        """One word per cell of the grid, of the picture without the subject as far as that is known."""


class View:
    def __init__(self, raster: Raster, cues: Cues) -> None:
        self.cues, self.colours = cues, Colours()
        self.trust = 1.0  # falls while the view disagrees with the others
        self.subject: Mask = np.zeros(raster.shape, np.uint8)  # the latest mask
        self._raster, self.unrest = raster, Unrest(raster.grid(CELL))
        self._occupied = np.zeros(raster.grid(CELL), bool)
        self._shift = np.zeros((*self._occupied.shape, 2), np.int32)  # the latest flow, per cell
        self._seen: tuple[Pixels, Change, Array, Cells]  # of the instant in hand: with what is vouched for, and where

    def look(self, shot: Shot, before: Sheet | None, points: Array, unshaded: Array, everywhere: bool, clock: Clock) -> Sheet:
        image, candidates = self.cues.watch(shot, self.subject, points, clock)
        shot = replace(shot, image=image)
        cells = Cells.of(
            self._raster, CELL, None if everywhere else grow(candidates | self._occupied, self.cues.margin)
        )
        pixels = Pixels.read(image, cells.lines)
        backdrop, found, motion = self.cues.weigh(shot, pixels, cells, self.colours, clock)
        self.colours.set_against(pixels.words, cells, found.differs, self.subject, self.unrest)
        blended = blend(cells, pixels.words, self.colours, backdrop, found, motion, np.dstack([unshaded, self.unrest.odds()])[cells.index >= 0])
        self.cues.amend(cells, blended, clock)
        evidence, stirred, vouched = blended
        self._seen = pixels, found, vouched, cells
        if shot.lens.ignored is not None:
            evidence[shot.lens.ignored], stirred[shot.lens.ignored], vouched[shot.lens.ignored] = -SUREST, False, False
        if shot.guide is not None:
            evidence += shot.guide
            vouched |= shot.guide > 0
        if not everywhere:  # most of what changed is shadow or margin, and needs no superpixels
            hopeful = (cells.count_above(evidence, HOPE) >= HOPEFUL_PIXELS) | self._occupied
            hopeful |= cells.count_above(stirred.view(np.uint8), 0) >= 2 * HOPEFUL_PIXELS
            cells = Cells.of(self._raster, CELL, grow(hopeful, RIM) & (cells.index >= 0))
        tone = tones(image, cells)
        regions = superpixels(tone, cells, COMPACTNESS, ROUNDS, LIGHTNESS)
        sheet = Sheet(shot, tone, regions, adjacent(regions), evidence, behind=Behind(backdrop.pixels.image, backdrop.trust))
        sheet.links = sheet.touching.scaled(SMOOTH * _likeness(sheet.touching, sheet, sheet))
        sheet.odds, sheet.stirred = regions.mean_of(evidence), regions.mean_of(stirred.view(np.uint8))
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
        pixels, found, vouched, cells = self._seen
        explained = sheet.regions.cells.on_grid(sheet.explained | (sheet.marks > 0))
        supported = explained[cells.index >= 0]
        self.colours.count(pixels.words, cells, self.subject, vouched, found.differs, supported, clock.step_s)
        self.unrest.observe(found, cells, self.subject, sheet.regions.cells.on_grid(sheet.refuted), self.cues.watches_all, clock.elapsed_s)
        return np.array(self.cues.learn(pixels, cells, patch, self.subject, self._occupied | explained, clock))

    def recolour(self, shot: Shot, all_views: Array) -> None:
        """Bring the colours' odds up to date, given the mean of all views' subject counts."""
        seeded = self.cues.seed.colours if self.cues.seed else np.float32(0)
        if all_views.any() or seeded.any():
            self.colours.update(all_views, seeded, self.cues.scene_words(shot.image, CELL)[~self._occupied])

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
