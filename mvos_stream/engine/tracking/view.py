"""One camera's part in tracking: make its sheet, and learn from its mask."""

from collections.abc import Callable

import cv2
import numpy as np

from mvos_stream.core.arrays import Array, Mask
from mvos_stream.engine.corrections.canvas import Tracked
from mvos_stream.engine.evidence.blend import SUREST, blend
from mvos_stream.engine.evidence.change import BLEED_PX, change
from mvos_stream.engine.evidence.clutter import Clutter
from mvos_stream.engine.evidence.colours import Colours
from mvos_stream.engine.evidence.hinted import add_hint, against_backdrop, as_carried
from mvos_stream.engine.evidence.shadows import FloorLight
from mvos_stream.engine.features.back_end import BackEnd
from mvos_stream.engine.features.cells import Cells
from mvos_stream.engine.features.grids import cells_near
from mvos_stream.engine.features.pixels import Pixels
from mvos_stream.engine.features.tone import tones
from mvos_stream.engine.graph.energy import join_links
from mvos_stream.engine.hints.example import Example
from mvos_stream.engine.hints.hint import DOUBTED, Hint
from mvos_stream.engine.kernel import kernel
from mvos_stream.engine.links.adjacent import adjacent, by_likeness
from mvos_stream.engine.links.flow import flow
from mvos_stream.engine.links.sift import Keypoints, sift_links
from mvos_stream.engine.patch import Behind, Patch
from mvos_stream.engine.sheet import Earlier, Sheet, Shot
from mvos_stream.engine.tracking.clock import Clock
from mvos_stream.engine.tracking.cues import CELL, COMPACTNESS, LIGHTNESS, ROUNDS, Cues, Sight
from mvos_stream.engine.tracking.pooling import hopeful_cells, pool
from mvos_stream.engine.tracking.standing import carry_standing

SMOOTH, CONTRAST = 1.1, 7.5  # equation 2: its weight, and the step in tone that halves it
BORDER_STRIDE = 2  # borders between superpixels are measured on every so-many-th row and column
LINK_HALF_LIFE_S = 0.25  # time links weaken across a gap
RECOLOUR_S = 0.12  # between updates of colours that are settled
BRIDGED = 0.4  # the mean quality of flow, where the subject seems to be, below which SIFT is asked too
BACKED = 0.2  # the share of a piece of the mask that must stir, or follow from a hint
SIFT_PIXELS = 8_000  # it costs several ms even so


class View:
    def __init__(self, shot: Shot, cues: Cues, superpixels: BackEnd) -> None:
        self._superpixels = superpixels
        self._raster = raster = shot.lens.raster
        self.cues, self.colours = cues, Colours()
        self.clutter, self.floor = Clutter(raster.grid(CELL)), FloorLight()
        self.trust = 1.0  # falls while the view disagrees with the others
        self.subject: Mask = np.zeros(raster.shape, np.uint8)  # the latest mask
        self.sight: Sight
        self.example: Example | None = None
        self._hinted: Array | None = None  # what that said of the latest frame
        self._is_searched = False  # whether `sight` is older than `subject`
        self._coloured_s = 0.0  # ago
        self.occupied = np.zeros(raster.grid(CELL), bool)
        self._shift = np.zeros((self.occupied.size, 2), np.int32)  # the latest flow, per cell

    @property
    def size(self) -> int:
        """How much there was to work on."""
        return int(np.count_nonzero(self.occupied))

    @property
    def unchanged(self) -> Array:
        """Per cell, the share that shows the set. Where a plate was renewed, that may hold a shadow."""
        plate, unchanged = self.cues.plate, self.clutter.unchanged
        return unchanged if plate is None or plate.original is None else unchanged * plate.original

    def look(self, shot: Shot, points: Array, no_shadow: Callable[[Cells], Array], clock: Clock) -> Sheet:
        """`points` are where the subject last was, and `no_shadow` gives `FloorLight.odds`."""
        self._hinted = hinted = self.example.say(shot.image) if self.example else None
        if hinted is None:
            self.example = None
        else:
            self.occupied = self.occupied | cells_near(hinted > 0, CELL)
        candidates = self.cues.watch(shot, self.occupied, points, clock)
        read = Cells.of(self._raster, CELL, candidates)
        self._read(shot, read, no_shadow(read), hinted, clock)
        evidence, backdrop = self.sight.evidence, self.cues.backdrop
        cells = Cells.of(self._raster, CELL, hopeful_cells(read, evidence, self.occupied))
        regions = self._superpixels(
            shot.image, tones(shot.image, cells.at), cells, COMPACTNESS, ROUNDS, LIGHTNESS
        )
        per_pixel, odds, stirred = pool(read, evidence, regions)
        sheet = Sheet(shot, shot.image, regions, adjacent(regions, BORDER_STRIDE), per_pixel)
        sheet.odds, sheet.stirred, sheet.behind = odds, stirred, Behind(backdrop.image, backdrop.trust)
        if hinted is not None and self.example and self.example.hint.is_vetted:
            sheet.confirmed = np.clip(regions.mean_of(hinted) - DOUBTED, 0, 1)
        sheet.links = by_likeness(sheet.touching, regions, regions, SMOOTH, LIGHTNESS, CONTRAST)
        return sheet

    def link(self, sheet: Sheet, before: Sheet, elapsed_s: float) -> None:
        """Equation 7, and what follows the flow."""
        regions = sheet.regions
        found = flow(regions, sheet.shot.image, before.regions, before.shot.image, self._shift)
        links, sheet.earlier = found.links, Earlier(before.shot.image, self.subject, found.shift)
        if _is_lost(found.quality, sheet.odds) and before.subject.any():
            points = (Keypoints.find(one.shot.image, one.regions, SIFT_PIXELS) for one in (sheet, before))
            links = join_links([links, sift_links(*points)])
        carry_standing(sheet, before, links, elapsed_s)
        if len(before.regions):
            weight = self.cues.time_weight * 0.5 ** (elapsed_s / LINK_HALF_LIFE_S)
            sheet.past = by_likeness(
                links, regions, before.regions, weight, LIGHTNESS, CONTRAST, by_area=True
            )

    def begin(self, shot: Shot, patch: Patch) -> None:
        """Start from a mask that the search has found."""
        self.subject, self.occupied = _lay_out(*patch[:3], self._raster.shape, CELL)
        self.cues.begin(shot, self.subject)
        self.example = None
        self._is_searched = True

    def teach(self, hint: Hint) -> None:
        if hint.by_model and self.cues.plate:  # the model may overlook a prop
            hint = hint.sparing(self.subject)
        hint = hint.completed(self.subject)
        self.cues.teach(hint)
        self.example, self.trust, self._coloured_s = Example(hint), 1.0, RECOLOUR_S

    def learn(self, sheet: Sheet, patch: Patch, clock: Clock) -> tuple[int, int]:
        """Returns the counts of `Cues.learn`."""
        self.subject, self.occupied = _lay_out(*patch[:3], self._raster.shape, CELL)
        sight, cells, self._is_searched = self.sight, self.sight.cells, False
        masked = cells.pack(self.subject)
        supported, refuted, claimed = _verdicts(
            sheet.regions.cells.place, sheet.explained, sheet.refuted, cells.index, len(cells),
            self.occupied,
        )  # fmt: skip
        self.colours.count(
            sight.pixels.words, masked, sight.evidence.vouched, sight.change.differs, supported, clock.step_s
        )
        self.clutter.observe(sight.change, cells, masked, refuted, self.cues.watches_all, clock.elapsed_s)
        return self.cues.learn(sight, patch, self.subject, masked, claimed, clock)

    @property
    def guess(self) -> Mask:
        """Ones on the mask, less its pieces that neither stir nor follow from the last hint.

        The model would outline such a piece as readily as the subject, and so make the mistake last.
        """
        subject = self.subject & np.uint8(1)
        if self._is_searched or self._hinted is None:
            return subject
        pieces = np.asarray(cv2.connectedComponents(subject)[1], np.int32)
        backed = np.bincount(pieces.ravel(), ((self._hinted > 0) | (self.stirred > 0)).ravel())
        return np.asarray(subject & (backed > BACKED * np.bincount(pieces.ravel()))[pieces], np.uint8)

    @property
    def stirred(self) -> Mask:
        """Ones where change or motion speak for a subject."""
        if self._is_searched:
            return np.zeros_like(self.subject)
        cells, trust, stirred = self.sight.cells, self.sight.known.trust, self.sight.evidence.stirred
        if trust is not None:  # what the subject has just uncovered stirs too
            stirred = stirred & ((trust > 0.5) | (cells.pack(self.subject) > 0))
        return cells.unpack(stirred).view(np.uint8)

    def tracked(self, shot: Shot) -> Tracked:
        if self._is_searched:
            return Tracked(shot, self.subject, np.zeros(self.subject.shape, bool), np.ones(3))
        changed = self.sight.cells.unpack(self.sight.change.differs)
        return Tracked(shot, self.subject, changed, self.cues.backdrop.light.gain)

    def wants_colours(self, elapsed_s: float) -> bool:
        """Whether it is time to `recolour`."""
        self._coloured_s += elapsed_s
        return self._coloured_s >= RECOLOUR_S or not self.colours.is_settled

    def recolour(self, shot: Shot, all_views: Array | None) -> None:
        """Bring the colours' odds up to date, given the mean of all views' subject counts, if any."""
        self._coloured_s, seeded = 0.0, self.cues.seed.colours if self.cues.seed else None
        if all_views is not None or (seeded is not None and seeded.any()):
            self.colours.update(all_views, seeded, self.cues.scene_words(shot.image, CELL)[~self.occupied])

    def _read(self, shot: Shot, cells: Cells, no_shadow: Array, hinted: Array | None, clock: Clock) -> None:
        """Sum the cues of the pixels into `sight`."""
        pixels, colours = Pixels.read(shot.image, cells, self.cues.gains(cells), BLEED_PX), self.colours
        known, motion = self.cues.weigh(shot, pixels, cells, colours.odds, clock)
        changed = change(pixels, known)
        no_clutter, *clutter = self.clutter.read(cells, pixels.words, changed.differs, self.subject)
        colours.set_against(*clutter)
        evidence = blend(pixels.words, colours, known, changed, motion, no_shadow, no_clutter)
        self.sight = Sight(shot, cells, pixels, known, changed, evidence)
        self.cues.amend(self.sight, colours.odds, clock)
        odds, stirred, vouched = evidence
        if hinted is not None:
            add_hint(self._said_now(cells.pack(hinted), motion), evidence)
        if shot.lens.ignored is not None:
            ignored = cells.pack(shot.lens.ignored.view(np.uint8)) > 0
            odds[ignored], stirred[ignored], vouched[ignored] = -SUREST, False, False

    def _said_now(self, said: Array, motion: Array | None) -> Array:
        assert self.example is not None
        trust, changed = self.sight.known.trust, self.sight.change
        if self.example.is_carried:
            return as_carried(said, self.example.found, trust, changed, motion)
        # The model may overlook a prop, or take in furniture, where a plate knows better.
        return against_backdrop(said, None, changed) if trust is None and self.example.hint.by_model else said


@kernel
def _is_lost(quality: Array, odds: Array) -> bool:
    """Whether the flow has failed where the subject seems to be."""
    spare = 0.0
    for own in range(len(odds)):
        spare += (quality[own] - BRIDGED) * (odds[own] > 0)
    return spare < 0


@kernel
def _lay_out(top: int, left: int, mask: Mask, shape: tuple[int, int], side: int) -> tuple[Mask, Array]:
    """A patch as a whole mask, and the cells whose middles it holds."""
    whole = np.zeros(shape, np.uint8)
    occupied = np.zeros((-(-shape[0] // side), -(-shape[1] // side)), np.bool_)
    for y in range(len(mask)):
        row = whole[top + y, left:]
        for x in range(mask.shape[1]):
            row[x] = mask[y, x]
        if (top + y) % side == side // 2:
            for x in range((side // 2 - left) % side, mask.shape[1], side):
                occupied[(top + y) // side, (left + x) // side] = mask[y, x]
    return whole, occupied


@kernel
def _verdicts(
    place: Array, explained: Array, refuted: Array, index: Array, count: int, occupied: Array
) -> tuple[Array, Array, Array]:
    """Which of the `count` cells that were read are supported and refuted, and which of the grid claimed."""
    is_supported, is_refuted, claimed = np.zeros(count, np.bool_), np.zeros(count, np.bool_), occupied.copy()
    cells, claims = index.ravel(), claimed.ravel()
    for own in range(len(place)):
        cell = cells[place[own]]
        is_supported[cell], is_refuted[cell] = explained[own], refuted[own]
        claims[place[own]] |= is_supported[cell]
    return is_supported, is_refuted, claimed
