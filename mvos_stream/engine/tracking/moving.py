"""The cues of a camera that moves: change against a backdrop that is recalled from its recent frames."""

import cv2
import numpy as np

from mvos_stream.core.arrays import Array, Image, Mask
from mvos_stream.engine.evidence.backdrop import Backdrop, Known
from mvos_stream.engine.evidence.light import Noise
from mvos_stream.engine.evidence.parallax import Keyframes, recall
from mvos_stream.engine.evidence.plate import Plate
from mvos_stream.engine.evidence.seed import Seed
from mvos_stream.engine.features.cells import Cells
from mvos_stream.engine.features.grids import grow
from mvos_stream.engine.features.pixels import Pixels, words_of
from mvos_stream.engine.features.superpixels import superpixels
from mvos_stream.engine.features.tone import tones
from mvos_stream.engine.hints.hint import Hint
from mvos_stream.engine.patch import Patch
from mvos_stream.engine.refine import Refinement
from mvos_stream.engine.sheet import Shot
from mvos_stream.engine.stage import Stage
from mvos_stream.engine.tracking.clock import Clock
from mvos_stream.engine.tracking.cues import CELL, COMPACTNESS, LIGHTNESS, ROUNDS, Sight

MARGIN, TIME_WEIGHT = 3, 1.0
REFINEMENT = Refinement(
    band_px=4,
    smooth=3.0,
    contrast=9.0,
    coarse=0.6,
    bias=1.0,
    local=0.4,
    reach=2,
    lightness=LIGHTNESS,
    dispute=1.5,
    sure=2.0,
    past=0.5,
)
KEYFRAMES, KEYFRAME_S = 4, 0.09
SURVEY_S = 0.1  # after a search the whole stage is watched for this long, for what the search has missed
NOISE, LEAST_NOISE = 1.8, 1.5  # against the usual difference of a match; in grey levels
TINT_NOISE = 0.5  # of that noise: a match that is a little off differs mostly in light
UNMOVED, BUSY = 2.3, 0.2  # log-odds against what stays put, in full once this share of the subject has moved
SEED_S = 0.3  # the seed's colours fade within this time, once the subject moves
SPECK_PX = 3
LIKELY, LIKELY_PIXELS = 1.0, 10  # a cell with so many pixels above these odds is watched again
HALO_PX = 1  # round an old mask, pixels are a blend of subject and set


class MovingCues:
    watches_all = False
    plate: Plate | None = None

    def __init__(self, stage: Stage) -> None:
        self.time_weight, self.refinement = TIME_WEIGHT, REFINEMENT
        self.seed: Seed | None = None  # for its colours only: its mask does not move with the camera
        self.backdrop: Backdrop
        self._stage = stage
        self._keyframes: Keyframes | None = None
        self._keyframe_age_s = self._searched_s = self._distance = self._activity = 0.0
        self._likely: Array | bool = False

    def watch(self, shot: Shot, occupied: Array, points: Array, clock: Clock) -> Array:
        raster, centre = shot.lens.raster, points.mean(0) if len(points) else self._stage.volume.centre
        self._distance = float(np.linalg.norm(centre - shot.pose.centre))
        if self._searched_s < SURVEY_S or not len(points):
            points = self._stage.volume.stage
        found = raster.cell_of(shot.lens.project(points, shot.pose), CELL)
        candidates = np.zeros(raster.grid(CELL), bool)
        candidates.flat[found[found >= 0]] = True
        return grow(candidates | self._likely | occupied, MARGIN)

    def gains(self, cells: Cells) -> Array | None:
        return None

    def weigh(
        self, shot: Shot, pixels: Pixels, cells: Cells, colour_odds: Array, clock: Clock
    ) -> tuple[Known, Array | None]:
        if self._keyframes and len(cells):
            regions = superpixels(tones(shot.image, cells.at), cells, COMPACTNESS, ROUNDS, LIGHTNESS)
            past = recall(shot, regions, self._keyframes, self._distance, self._stage.volume.floor)
            self.backdrop = Backdrop(past.image, past.trust)
            noise = max(NOISE * float(np.percentile(past.difference, 30)), LEAST_NOISE)
            self.backdrop.light.noise = Noise(noise, TINT_NOISE * noise)
            stillness = (-UNMOVED * self._activity * past.unmoved).take(regions.owner, mode="clip")
        else:
            self.backdrop = Backdrop(shot.image, np.zeros(cells.shape, np.float32))
            stillness = np.zeros(cells.at.shape, np.float32)
        return self.backdrop.read(cells), stillness

    def amend(self, sight: Sight, colour_odds: Array, clock: Clock) -> None:
        self._likely = sight.cells.on_grid((sight.evidence.odds > LIKELY).sum(0, np.uint8) >= LIKELY_PIXELS)

    def begin(self, shot: Shot, subject: Mask) -> None:
        self._keyframes, self._searched_s, self._activity = None, 0.0, 0.0
        self.seed = Seed(subject, words_of(shot.image, 1))
        self._keep(shot, subject)

    def teach(self, hint: Hint) -> None:
        self.seed = Seed(hint.mask, words_of(hint.shot.image, 1))

    def learn(
        self, sight: Sight, patch: Patch, subject: Mask, masked: Array, claimed: Array, clock: Clock
    ) -> tuple[int, int]:
        moved = np.count_nonzero(sight.evidence.vouched & masked) / (np.count_nonzero(masked) + 1)
        self._activity = min(float(moved) / BUSY, 1.0)
        if self.seed:
            self.seed.fade(clock.elapsed_s * self._activity / SEED_S)
        self._searched_s += clock.elapsed_s
        self._keyframe_age_s += clock.elapsed_s
        count = len(self._keyframes.poses) if self._keyframes else 0
        if self._keyframe_age_s >= KEYFRAME_S * count / KEYFRAMES:  # the first ones come sooner
            # A limb that the mask has missed must not become the backdrop.
            stirred = sight.cells.unpack(sight.evidence.stirred).view(np.uint8)
            speck = np.ones((SPECK_PX,) * 2, np.uint8)
            self._keep(sight.shot, np.maximum(subject, cv2.morphologyEx(stirred, cv2.MORPH_OPEN, speck)))
        return 0, 0

    def scene_words(self, image: Image, side: int) -> Array:
        return words_of(image, side)

    def _keep(self, shot: Shot, subject: Mask) -> None:
        newest = Keyframes.of(shot, grow(subject, HALO_PX))
        self._keyframes = self._keyframes.followed_by(newest, KEYFRAMES) if self._keyframes else newest
        self._keyframe_age_s = 0.0
