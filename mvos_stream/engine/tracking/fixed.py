"""The cues of a fixed camera: change against its backdrop, and motion where that is still to be learned."""

import cv2
import numpy as np

from mvos_stream.core.arrays import Array, Image, Mask
from mvos_stream.engine.evidence.backdrop import Backdrop, Known
from mvos_stream.engine.evidence.blend import SUREST
from mvos_stream.engine.evidence.change import BLEED_PX, change
from mvos_stream.engine.evidence.ghosts import distrust_ghosts
from mvos_stream.engine.evidence.motion import Motion, Movement
from mvos_stream.engine.evidence.plate import Plate
from mvos_stream.engine.evidence.seed import Seed
from mvos_stream.engine.evidence.slip import SlipWatch, slip_between, slipped
from mvos_stream.engine.features.cells import Cells
from mvos_stream.engine.features.grids import cells_near, count_near, grow
from mvos_stream.engine.features.pixels import Pixels, words_of
from mvos_stream.engine.features.raster import Raster
from mvos_stream.engine.hints.hint import FIRM, Hint
from mvos_stream.engine.patch import Patch
from mvos_stream.engine.refine import Refinement
from mvos_stream.engine.sheet import Shot
from mvos_stream.engine.tracking.clock import LONGEST_STEP_S, Clock
from mvos_stream.engine.tracking.cues import CELL, Sight
from mvos_stream.engine.tracking.stirring import Stirring

MARGIN = 2  # cells that are read round the subject, and round any change
TIME_WEIGHT = 0.6
REFINEMENT = Refinement(
    band_px=3,
    smooth=2.7,
    contrast=8.3,
    coarse=0.6,
    bias=1.0,
    local=0.4,
    reach=1,
    lightness=1.7,
    dispute=1.5,
    sure=1.0,
    past=0.4,
)
LIVELY = 0.1  # from this liveliness on, the seed is confined to what has changed
SEED_S = 0.04  # beside a lively subject, the seed fades within this time
FIRST_TRUST, FIRST_HALO_PX = 0.3, 4  # in a searched frame as the backdrop, this far from the seed
TAUGHT_HALO_PX = 2  # round a hint, pixels are a blend of subject and set


class FixedCues:
    watches_all = True

    def __init__(self, raster: Raster, backdrop: Backdrop) -> None:
        self.time_weight, self.refinement = TIME_WEIGHT, REFINEMENT
        self._raster, self.backdrop = raster, backdrop
        self.seed: Seed | None = None
        self.stirring: Stirring | None = None  # gathered while the seed holds, or nothing is found
        self.is_taught = False  # whether the seed is a hint's
        self.plate = Plate(raster, CELL, backdrop) if backdrop.trust is None else None
        self._motion: Motion | None = None
        self._movement: Movement | None = None  # of the instant in hand
        self._slips = SlipWatch()
        self._clear = np.ones(raster.grid(CELL), bool)  # cells that are well clear of the subject
        self._changed: Array  # and those that differ from the backdrop

    def watch(self, shot: Shot, occupied: Array, points: Array, clock: Clock) -> Array:
        backdrop, plate, image = self.backdrop, self.plate, shot.image
        changed = backdrop.watch(image, occupied, CELL)
        if self._slips.is_due(np.count_nonzero(changed & self._clear) / changed.size, clock.elapsed_s):
            slip = slip_between(backdrop.image, image, backdrop.light.gain[1] * backdrop.light.uneven)
            if slip is not None:
                backdrop.slip(slip)
                if plate:
                    plate.image = slipped(plate.image, slip)
                changed = backdrop.watch(image, occupied, CELL)
        if plate:
            plate.restore(image, changed)
        self._changed = changed
        return count_near((changed | occupied).view(np.uint8), MARGIN)

    def gains(self, cells: Cells) -> Array | None:
        return self.backdrop.light.gains(cells)

    def weigh(
        self, shot: Shot, pixels: Pixels, cells: Cells, colour_odds: Array, clock: Clock
    ) -> tuple[Known, Array | None]:
        if self.plate:
            return self.backdrop.read(cells), None
        if self._motion is None:
            everywhere = Cells.of(self._raster, CELL)
            self._motion = Motion(shot.image, everywhere, self.gains(everywhere))
        self._movement = self._motion.read(shot.image, pixels, cells, colour_odds, clock.now_s)
        return self.backdrop.read(cells), self._movement.odds

    def amend(self, sight: Sight, colour_odds: Array, clock: Clock) -> None:
        cells, differs, trust, evidence = sight.cells, sight.change.differs, sight.known.trust, sight.evidence
        if self._movement:
            np.logical_and(evidence.vouched, self._movement.is_recent, out=evidence.vouched)
        if self.seed and trust is not None:
            self.seed.veto(cells, sight.pixels.words, colour_odds, differs, trust, evidence)
            if self.seed.strength and clock.liveliness > LIVELY:
                self.seed.confine(cells.unpack(differs))
            self.seed.hold(cells, sight.change, trust, evidence.odds)

    def known_change(self, image: Image, occupied: Array) -> Array:
        """Log-odds of change over the whole image, as far as the backdrop is trusted."""
        backdrop, cells = self.backdrop, Cells.of(self._raster, CELL)
        backdrop.watch(image, occupied, CELL)
        found = change(Pixels.read(image, cells, self.gains(cells), BLEED_PX), backdrop.read(cells))
        odds = cells.unpack(np.minimum(np.minimum(found.altered, found.covered), SUREST))
        return odds if backdrop.trust is None else odds * backdrop.trust

    def begin(self, shot: Shot, subject: Mask) -> None:
        if (trust := self.backdrop.trust) is not None:
            self._motion = Motion(shot.image, Cells.of(self._raster, CELL))
            self.seed, self.stirring = Seed(subject, words_of(shot.image, 1)), Stirring(self._raster.shape)
            self.is_taught = False
            trust[:] = np.maximum(trust, FIRST_TRUST * (grow(subject, FIRST_HALO_PX) == 0))

    def teach(self, hint: Hint) -> None:
        if self.plate:
            return
        backdrop, image, cells = self.backdrop, hint.shot.image, Cells.of(self._raster, CELL)
        backdrop.watch(image, cells_near(hint.mask, CELL), CELL)
        pixels = Pixels.read(image, cells, self.gains(cells), BLEED_PX)
        is_set, is_subject = (
            cells.pack(grow(one, TAUGHT_HALO_PX)) for one in (hint.possible, hint.odds > FIRM)
        )
        backdrop.teach(
            pixels, cells, is_set == 0, (is_subject > 0) & ~change(pixels, backdrop.read(cells)).differs
        )
        self.seed = Seed(hint.mask, words_of(image, 1))
        self.is_taught = True
        self.stirring = self.stirring if hint.by_model else None  # the user knows what the subject is

    def learn(
        self, sight: Sight, patch: Patch, subject: Mask, masked: Array, claimed: Array, clock: Clock
    ) -> tuple[int, int]:
        self._clear = count_near(claimed.view(np.uint8), MARGIN) == 0
        if self.plate:
            seconds = min(clock.elapsed_s, LONGEST_STEP_S)
            self.plate.renew(sight.shot.image, self._changed, self._clear, seconds)
        movement, trust, cells, changed = self._movement, self.backdrop.trust, sight.cells, sight.change
        if movement is None or trust is None:
            return 0, 0
        self.backdrop.learn(sight.pixels, cells, changed.differs, changed.replaced, masked, clock.step_s)
        moved = patch.mask
        if patch.mask.size:
            distrust_ghosts(
                cells, sight.pixels, sight.known.pixels, patch, changed.differs, movement.rests, masked, trust
            )
            moved = cells.unpack(movement.moves)[patch.box] & patch.mask
            # Noise moves single pixels.
            moved &= np.asarray(cv2.morphologyEx(moved, cv2.MORPH_OPEN, np.ones((2, 2), np.uint8)), np.uint8)
        if self.seed:
            liveliness = clock.liveliness * self.seed.unpinned_share(moved, patch.box)
            self.seed.fade(clock.elapsed_s * liveliness / SEED_S)
            self.stirring = self.stirring if self.seed.holds or not patch.mask.size else None
        if self.stirring:
            self.stirring.add(cells.unpack(changed.differs))
        return int(np.count_nonzero(moved)), int(np.count_nonzero(patch.mask))

    def unlearn(self, pixels: Array) -> None:
        """Forget what the backdrop has learned in these pixels of the working image."""
        if self.plate:
            self.plate.give_back(cells_near(pixels, CELL))
        elif (trust := self.backdrop.trust) is not None:
            trust[pixels] = 0

    def scene_words(self, image: Image, side: int) -> Array:
        return words_of(self.backdrop.image, side)
