"""The cues of a fixed camera: change against its backdrop, and motion where that is still to be learned."""

import numpy as np

from mvos_stream.core.arrays import Array, Image, Mask
from mvos_stream.engine.evidence.backdrop import TRUST_PER_S, Backdrop
from mvos_stream.engine.evidence.blend import blend
from mvos_stream.engine.evidence.change import change
from mvos_stream.engine.evidence.motion import Motion
from mvos_stream.engine.features.pixels import Pixels
from mvos_stream.engine.features.raster import Cells, Raster
from mvos_stream.engine.refine import Patch, Refinement
from mvos_stream.engine.sheet import Shot
from mvos_stream.engine.tracking.clock import Clock
from mvos_stream.engine.tracking.view import CELL

MARGIN, TIME_WEIGHT = 2, 0.4
REFINEMENT = Refinement(band_px=4, smooth=3.0, contrast=9.0, coarse=0.6, bias=1.0, local=0.0)
RECENT_S = 0.05  # a pixel that moved longer ago vouches for nothing, and may be a ghost
SEED_S = 0.03  # that mask fades within this time, once the subject is lively
SEED = 2.0  # log-odds of the search's mask, where nothing has moved since


class FixedCues:
    def __init__(self, raster: Raster, backdrop: Backdrop) -> None:
        self.margin, self.time_weight, self.refinement = MARGIN, TIME_WEIGHT, REFINEMENT
        self.backdrop = backdrop
        self.motion: Motion | None = None
        self._seed_strength = 0.0
        self._seed: Array = np.zeros(0, bool)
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
        box = cells.extent()
        vouched[box] &= motion.moved_at[box] > clock.now_s - RECENT_S
        if self._seed_strength:
            held = (motion.moved_at[box] == 0) & cells.on_pixels()[box]
            seeded = np.where(self._seed[box], np.float32(SEED), np.float32(-SEED))
            odds[box][held] += self._seed_strength * (seeded[held] - odds[box][held])
        return odds, vouched

    def begin(self, shot: Shot, subject: Mask) -> None:
        if not self.backdrop.is_plate:
            self.motion, self._seed, self._seed_strength = Motion(shot.image), subject > 0, 1.0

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
        self._seed_strength *= np.exp(-clock.elapsed_s * clock.liveliness / SEED_S) * (
            self._seed_strength > 0.02
        )
        times = self.motion.moved_at[patch.box][::3, ::3][patch.mask[::3, ::3] > 0]
        return int(np.count_nonzero(times == clock.now_s)), len(times)

    def scene_words(self, image: Image, side: int) -> Array:
        return self.backdrop.pixels.words[::side, ::side]
