"""The cues of a fixed camera: change against its backdrop, and motion where that is still to be learned."""

import cv2
import numpy as np

from mvos_stream.core.arrays import Array, Image, Mask
from mvos_stream.engine.evidence.backdrop import TRUST_PER_S, Backdrop
from mvos_stream.engine.evidence.blend import SUREST
from mvos_stream.engine.evidence.change import change
from mvos_stream.engine.evidence.motion import Motion
from mvos_stream.engine.evidence.plate import Plate
from mvos_stream.engine.evidence.seed import Seed
from mvos_stream.engine.evidence.slip import SlipWatch, slipped
from mvos_stream.engine.features.pixels import Pixels
from mvos_stream.engine.features.raster import Cells, Raster, all_lines, grow
from mvos_stream.engine.refine import Patch, Refinement
from mvos_stream.engine.sheet import Shot
from mvos_stream.engine.tracking.clock import LONGEST_STEP_S, Clock
from mvos_stream.engine.tracking.cues import CELL, Sight
from mvos_stream.engine.tracking.stirring import Stirring

MARGIN, TIME_WEIGHT = 2, 0.6
REFINEMENT = Refinement(
    band_px=3,
    smooth=2.7,
    contrast=8.3,
    coarse=0.6,
    bias=1.0,
    local=0.4,
    reach=2,
    lightness=1.7,
    dispute=1.5,
    past=0.4,
)
LIVELY = 0.1  # from this liveliness on, the seed is confined to what has changed
SEED_S = 0.04  # beside a lively subject, the seed fades within this time
FIRST_TRUST, FIRST_HALO_PX = 0.3, 4  # in a searched frame as the backdrop, this far from the seed
RECENT_S = 0.05  # a pixel that moved longer ago vouches for nothing, and may be a ghost


class FixedCues:
    watches_all = True

    def __init__(self, raster: Raster, backdrop: Backdrop) -> None:
        self.margin, self.time_weight, self.refinement = MARGIN, TIME_WEIGHT, REFINEMENT
        self.backdrop = backdrop
        self.motion: Motion | None = None
        self.seed: Seed | None = None
        self.stirring: Stirring | None = None  # gathered while the seed holds, or nothing is found
        self._grid = raster.grid(CELL)
        self._unsettled_s = np.full(self._grid, 1 / TRUST_PER_S)  # until an idle cell is fully trusted
        self.plate = Plate(raster, CELL, backdrop) if backdrop.is_plate else None
        self._slips = SlipWatch()
        self._clear = np.ones(self._grid, bool)  # cells that are well clear of the subject
        self._changed: Array  # and those that differ from the backdrop

    def watch(self, shot: Shot, subject: Mask, points: Array, clock: Clock) -> tuple[Image, Array]:
        backdrop, plate = self.backdrop, self.plate
        image = backdrop.match_light(shot.image, subject)
        changed = backdrop.changed_cells(image, CELL, self._grid)
        share = np.count_nonzero(changed & self._clear) / changed.size
        slip = self._slips.check(backdrop.pixels.image, image, share, clock.elapsed_s)
        if slip is not None:
            backdrop.slip(slip)
            image = backdrop.match_light(shot.image, subject)
            if plate:
                plate.image = slipped(plate.image, slip)
        if (plate and plate.restore(image, changed)) or slip is not None:
            changed = backdrop.changed_cells(image, CELL, self._grid)
        self._changed = changed
        return image, changed

    def weigh(
        self, shot: Shot, pixels: Pixels, cells: Cells, colour_odds: Array, clock: Clock
    ) -> tuple[Backdrop, Array]:
        if self.plate:
            return self.backdrop, self.backdrop.trust  # any numbers will do: a plate is trusted everywhere
        self.motion = self.motion or Motion(pixels.image)
        return self.backdrop, self.motion.odds(pixels, cells.lines, colour_odds, clock.now_s)

    def amend(self, sight: Sight, colour_odds: Array, clock: Clock) -> None:
        lines, differs, trust = sight.cells.lines, sight.change.differs, self.backdrop.trust
        if self.motion:
            self.motion.vouch_if_moved(lines, clock.now_s - RECENT_S, sight.evidence.vouched)
        if self.seed:
            self.seed.veto(lines, sight.pixels.words, colour_odds, differs, trust, sight.evidence)
            if self.seed.strength and clock.liveliness > LIVELY:
                self.seed.confine(differs)
            self.seed.hold(lines, sight.change, trust, sight.evidence.odds)

    def known_change(self, image: Image, subject: Mask) -> Array:
        """Log-odds of change over the whole image, as far as the backdrop is trusted."""
        pixels = Pixels.read(self.backdrop.match_light(image, subject))
        found = change(pixels, self.backdrop, all_lines(image.shape))
        return np.asarray(self.backdrop.trust * np.minimum(np.minimum(found.altered, found.covered), SUREST))

    def begin(self, shot: Shot, subject: Mask) -> None:
        if not self.backdrop.is_plate:
            self.motion, self.seed = Motion(shot.image), Seed(subject, Pixels.read(shot.image).words)
            self.stirring = Stirring(shot.lens.raster.shape)
            trust = self.backdrop.trust
            trust[:] = np.maximum(trust, FIRST_TRUST * (grow(subject, FIRST_HALO_PX) == 0))

    def learn(
        self, sight: Sight, patch: Patch, subject: Mask, claimed: Array, clock: Clock
    ) -> tuple[int, int]:
        self._clear = grow(claimed, MARGIN) == 0
        if self.plate:
            self.plate.renew(
                sight.shot.image, self._changed, self._clear, min(clock.elapsed_s, LONGEST_STEP_S)
            )
        if self.motion is None:
            return 0, 0
        moved_at = self.motion.moved_at[patch.box]
        self._learn_backdrop(sight, patch, subject, moved_at < clock.now_s - RECENT_S, clock.step_s)
        moved = ((moved_at == clock.now_s) & (patch.mask > 0)).view(np.uint8)
        if moved.size:  # noise moves single pixels
            moved &= cv2.morphologyEx(moved, cv2.MORPH_OPEN, np.ones((2, 2), np.uint8))
        if self.seed:
            liveliness = clock.liveliness * self.seed.unpinned_share(moved, patch.box)
            self.seed.fade(clock.elapsed_s * liveliness / SEED_S)
            self.stirring = self.stirring if self.seed.holds or not patch.mask.size else None
        if self.stirring:
            self.stirring.add(sight.change.differs)
        return int(np.count_nonzero(moved)), int(np.count_nonzero(patch.mask))

    def scene_words(self, image: Image, side: int) -> Array:
        return self.backdrop.pixels.words[::side, ::side]

    def _learn_backdrop(
        self, sight: Sight, patch: Patch, subject: Mask, at_rest: Array, seconds: float
    ) -> None:
        """`at_rest` marks pixels in the patch's box."""
        _, cells, pixels, changed, _ = sight
        self.backdrop.learn(pixels, cells.lines, changed.differs, changed.replaced, subject, seconds)
        idle = cells.index < 0
        self.backdrop.settle(np.argwhere(idle & (self._unsettled_s > 0)).copy(), CELL, seconds)
        self._unsettled_s = np.where(idle, self._unsettled_s - seconds, 1 / TRUST_PER_S)
        if patch.mask.size:
            self.backdrop.forget_ghosts(pixels, patch, changed.differs[patch.box] & at_rest)
