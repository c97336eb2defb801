"""The cues of a fixed camera: change against its backdrop, and motion where that is still to be learned."""

import cv2
import numpy as np

from mvos_stream.core.arrays import Array, Image, Mask
from mvos_stream.engine.evidence.backdrop import TRUST_PER_S, Backdrop
from mvos_stream.engine.evidence.blend import blend
from mvos_stream.engine.evidence.change import change
from mvos_stream.engine.evidence.motion import Motion
from mvos_stream.engine.evidence.seed import Seed
from mvos_stream.engine.features.pixels import Pixels
from mvos_stream.engine.features.raster import Cells, Raster, all_lines
from mvos_stream.engine.refine import Patch, Refinement
from mvos_stream.engine.sheet import Behind, Shot
from mvos_stream.engine.tracking.clock import Clock
from mvos_stream.engine.tracking.stirring import Stirring
from mvos_stream.engine.tracking.view import CELL, LIGHTNESS

MARGIN, TIME_WEIGHT = 2, 0.4
REFINEMENT = Refinement(
    band_px=3, smooth=3.0, contrast=9.0, coarse=0.6, bias=1.0, local=0.0, lightness=LIGHTNESS
)
LIVELY = 0.1  # from this liveliness on, the seed is confined to what has changed
SEED_S = 0.015  # beside a lively subject, the seed fades within this time
RECENT_S = 0.05  # a pixel that moved longer ago vouches for nothing, and may be a ghost


class FixedCues:
    def __init__(self, raster: Raster, backdrop: Backdrop) -> None:
        self.margin, self.time_weight, self.refinement = MARGIN, TIME_WEIGHT, REFINEMENT
        self.backdrop, self.behind = backdrop, Behind(backdrop.pixels.image, backdrop.trust)
        self.motion: Motion | None = None
        self.seed: Seed | None = None
        self.stirring: Stirring | None = None  # gathered while the seed holds, or nothing is found
        self._grid = raster.grid(CELL)
        self._unsettled_s = np.full(self._grid, 1 / TRUST_PER_S)  # until an idle cell is fully trusted
        self._differs: Array

    def watch(self, shot: Shot, subject: Mask, points: Array) -> tuple[Image, Array]:
        image = self.backdrop.match_exposure(shot.image, subject)
        return image, self.backdrop.changed_cells(image, CELL, self._grid)

    def weigh(
        self, shot: Shot, pixels: Pixels, cells: Cells, colour_odds: Array, clock: Clock
    ) -> tuple[Array, Array]:
        backdrop, lines = self.backdrop, cells.lines
        changed, self._differs = change(pixels, backdrop, lines)
        if backdrop.is_plate:
            return blend(lines, pixels.words, colour_odds, backdrop, changed, self._differs, changed)
        self.motion = motion = self.motion or Motion(pixels.image)
        moved = motion.odds(pixels, lines, colour_odds, backdrop.noise, clock.now_s)
        odds, vouched = blend(lines, pixels.words, colour_odds, backdrop, changed, self._differs, moved)
        motion.vouch_if_moved(lines, clock.now_s - RECENT_S, vouched)
        if self.seed and self.seed.strength:
            if clock.liveliness > LIVELY:
                self.seed.confine(self._differs)
            self.seed.hold(lines, self._differs, backdrop.trust, odds)
        return odds, vouched

    def known_change(self, image: Image, subject: Mask) -> Array:
        """Log-odds of change over the whole image, as far as the backdrop is trusted."""
        pixels = Pixels.read(self.backdrop.match_exposure(image, subject))
        return np.asarray(self.backdrop.trust * change(pixels, self.backdrop, all_lines(image.shape))[0])

    def begin(self, shot: Shot, subject: Mask) -> None:
        if not self.backdrop.is_plate:
            self.motion, self.seed = Motion(shot.image), Seed(subject, Pixels.read(shot.image).words)
            self.stirring = Stirring(shot.lens.raster.shape)

    def learn(
        self, pixels: Pixels, cells: Cells, patch: Patch, subject: Mask, clock: Clock
    ) -> tuple[int, int]:
        if self.motion is None:
            return 0, 0
        self.backdrop.learn(pixels, cells.lines, self._differs, subject, clock.step_s)
        idle = cells.index < 0
        self.backdrop.settle(np.argwhere(idle & (self._unsettled_s > 0)).copy(), CELL, clock.step_s)
        self._unsettled_s = np.where(idle, self._unsettled_s - clock.step_s, 1 / TRUST_PER_S)
        if patch.mask.size:
            stale = self._differs[patch.box] & (self.motion.moved_at[patch.box] < clock.now_s - RECENT_S)
            self.backdrop.forget_ghosts(pixels, patch, stale)
        moved = ((self.motion.moved_at[patch.box] == clock.now_s) & (patch.mask > 0)).view(np.uint8)
        if moved.size:  # noise moves single pixels
            moved &= cv2.morphologyEx(moved, cv2.MORPH_OPEN, np.ones((2, 2), np.uint8))
        if self.seed:
            self.seed.fade(clock.elapsed_s * clock.liveliness / SEED_S)
            self.stirring = self.stirring if self.seed.holds or not patch.mask.size else None
        if self.stirring:
            self.stirring.add(self._differs)
        return int(np.count_nonzero(moved)), int(np.count_nonzero(patch.mask))

    def scene_words(self, image: Image, side: int) -> Array:
        return self.backdrop.pixels.words[::side, ::side]
