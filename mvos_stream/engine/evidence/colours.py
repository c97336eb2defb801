"""Equation 1 in a stream: word counts that are carried from instant to instant."""

import math

import numpy as np

from mvos_stream.core.arrays import Array, Mask
from mvos_stream.engine.features.pixels import LATTICE_WORDS
from mvos_stream.engine.features.raster import Cells
from mvos_stream.engine.kernel import kernel

NEAR, SUBJECT, SHADE = range(3)  # rows of `Colours.counts`: round the subject, on it, changed round it
MEMORY_S = 1.5
OTHER_VIEWS = 0.4  # the weight of all views' subject colours in one view's model
SEEDED = 0.7  # and that of the seed's, per pixel, against all that was counted
WHOLE_SCENE = 0.65  # the share of the background model that is the whole picture
UNHEARD = 1.2e-4  # the chance of a word that was never counted
STRONGEST = 5.5
USUAL, USUAL_WEIGHT = 1.2e-3, 0.7  # the chance of a word that says nothing; log-odds per log from there
SHADE_WEIGHT = 0.3
SHADE_IN_HULL = 0.3  # what a shadow counts where it may be a limb that was missed
CLUTTER_WEIGHT, CLUTTER_ODDS = 0.9, 0.9  # per log of a word's ratio to clutter; and at a ratio of one
CLUTTER_UNHEARD = 2.5  # clutter of the subject's size shows so many times more words that nobody counted
SETTLED = 8  # times the subject's area
FEWEST_PIXELS = 100


class Colours:
    """Its log-odds are float32 per word."""

    def __init__(self) -> None:
        self.counts = np.zeros((3, LATTICE_WORDS), np.float32)
        self._log_chance: Array = np.full(LATTICE_WORDS, math.log(UNHEARD), np.float32)  # on the subject
        self._area = 0  # of the subject, in pixels
        self.odds: Array = np.zeros(LATTICE_WORDS, np.float32)  # against the set's colours
        self.usual = self._against_any_colour()  # for a pixel whose backdrop is known
        self.against_shade: Array = np.zeros(LATTICE_WORDS, np.float32)
        self.against_clutter: Array

    @property
    def is_settled(self) -> bool:
        """Whether one more instant would change the counts but little."""
        return bool(self.counts[SUBJECT].sum() > SETTLED * self._area > 0)

    def count(
        self, words: Array, cells: Cells, subject: Mask, vouched: Array, differs: Array, supported: Array,
        seconds: float,
    ) -> None:  # fmt: skip
        """Only pixels that another cue vouches for teach the subject's colours, or the model feeds on itself.

        They count in the cells of the grid that the other views support, whether or not the mask holds them.
        """
        is_rich = self.counts.sum(1)[[NEAR, SUBJECT, NEAR]] > FEWEST_PIXELS
        self.counts *= np.where(is_rich, math.exp(-seconds / MEMORY_S), 1).astype(np.float32)[:, None]
        supported = supported[cells.index >= 0]
        self._area = _count(
            words, cells.boxes, subject, vouched, differs, supported, SHADE_IN_HULL, self.counts
        )

    def update(self, all_views: Array, seeded: Array | np.float32, scene_words: Array) -> None:
        """`all_views` is the mean of their subject counts; `scene_words` samples the rest of the picture."""
        scene = np.bincount(scene_words, minlength=LATTICE_WORDS).astype(np.float32)
        subject = self.counts[SUBJECT] + OTHER_VIEWS * all_views
        if seeded.any():
            subject += seeded * (1 + SEEDED * subject.sum() / (self._area + FEWEST_PIXELS))
        self._log_chance = np.log(_shares(subject, 1) + UNHEARD)
        back = _shares(self.counts[NEAR], 1 - WHOLE_SCENE) + _shares(scene, WHOLE_SCENE)
        self.odds = np.clip(self._log_chance - np.log(back + UNHEARD), -STRONGEST, STRONGEST)
        self.usual = self._against_any_colour()
        shade = self.counts[SHADE] / (self.counts[SUBJECT].sum() + FEWEST_PIXELS)
        self.against_shade = SHADE_WEIGHT * (self._log_chance - np.log(shade + UNHEARD))

    def set_against(self, clutter: Array) -> None:
        """`clutter` counts words. It is scaled by the subject's size, so a little of it says little."""
        # With no subject in hand, whoever is about to enter is clutter, and must not be kept out as such.
        shares = clutter * ((self._area > 0) / (self._area + FEWEST_PIXELS))
        unheard = UNHEARD * (1 + CLUTTER_UNHEARD * shares.sum())
        self.against_clutter = CLUTTER_ODDS + CLUTTER_WEIGHT * (self._log_chance - np.log(shares + unheard))

    def _against_any_colour(self) -> Array:
        return np.asarray(USUAL_WEIGHT * (self._log_chance - math.log(USUAL)))


def _shares(counts: Array, total: float) -> Array:
    return np.asarray(counts * (total / (counts.sum() + 1e-6)))


@kernel
def _count(
    words: Array, boxes: Array, subject: Mask, vouched: Array, differs: Array, supported: Array,
    in_hull: float, counts: Array,
) -> int:  # fmt: skip
    """Returns the area of the mask in the supported cells."""
    area = 0
    for box in range(len(boxes)):
        is_supported = supported[box]
        shade = np.float32(in_hull if is_supported else 1)
        for y in range(np.int64(boxes[box, 0]), np.int64(boxes[box, 1])):
            for x in range(np.int64(boxes[box, 2]), np.int64(boxes[box, 3])):
                area += is_supported & (subject[y, x] > 0)
                if is_supported and vouched[y, x]:
                    counts[SUBJECT, words[y, x]] += np.float32(1)
                elif not subject[y, x]:
                    counts[NEAR, words[y, x]] += np.float32(1)
                    counts[SHADE, words[y, x]] += shade * differs[y, x]
    return area
