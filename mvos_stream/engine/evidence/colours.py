"""Equation 1 in a stream: word counts that are carried from instant to instant."""

import math

import numpy as np

from mvos_stream.core.arrays import Array, Mask
from mvos_stream.engine.evidence.unrest import Unrest
from mvos_stream.engine.features.pixels import LATTICE_WORDS
from mvos_stream.engine.features.raster import Cells
from mvos_stream.engine.kernel import kernel

MEMORY_S = 1.5
OTHER_VIEWS = 0.4  # the weight of all views' subject colours in one view's model
WHOLE_SCENE = 0.65  # the share of the background model that is the whole picture, not what is round the subject
UNHEARD = 0.00012  # the chance of a word that was never counted
STRONGEST = 5.5
USUAL, USUAL_WEIGHT = 0.0012, 0.7  # the chance of a word on the subject that says nothing; per log from there
CLUTTER_WEIGHT, CLUTTER_ODDS = 0.91, 0.88  # per log of a word's ratio to clutter; and at a ratio of one
SHADE_WEIGHT, SHADE_IN_HULL = 0.3, 0.3
CLUTTER_UNHEARD, LOOSE = 2.5, 0.3
SEEDED = 0.7
FEWEST_PIXELS = 100


class Colours:
    def __init__(self) -> None:
        self.counts = np.zeros((3, LATTICE_WORDS), np.float32)  # round the subject, on it, and in shade
        # Log-odds per word: against the set's colours, against any colour, and against the clutter in sight.
        self.odds, self.usual, self.against_shade, self.against_clutter = np.zeros((4, LATTICE_WORDS), np.float32)
        self.usual += USUAL_WEIGHT * np.log(UNHEARD / USUAL)
        self._subject = np.full(LATTICE_WORDS, math.log(UNHEARD), np.float32)  # log of each word's chance
        self._area = 0

    def count(
        self, words: Array, cells: Cells, subject: Mask, vouched: Array, differs: Array, supported: Array, seconds: float
    ) -> None:
        """Only pixels that another cue vouches for teach the subject's colours, or the model feeds on itself.

        They count in the cells that the other views support, whether or not the mask holds them.
        """
        fading = np.where(self.counts.sum(1)[[0, 1, 0]] > FEWEST_PIXELS, np.exp(-seconds / MEMORY_S), 1)
        self.counts *= fading.astype(np.float32)[:, None]
        self._area = _count(words, cells.boxes, subject, vouched, differs, supported, SHADE_IN_HULL, self.counts)

    def update(self, all_views: Array, seeded: Array | np.float32, scene_words: Array) -> None:
        """`all_views` is the mean of their subject counts; `scene_words` samples the rest of the picture."""
        scene = np.bincount(scene_words, minlength=LATTICE_WORDS).astype(np.float32)
        subject = self.counts[1] + np.float32(OTHER_VIEWS) * all_views
        subject += seeded * np.float32(1 + SEEDED * subject.sum() / (self._area + FEWEST_PIXELS))
        self._subject = front = np.log(_shares(subject) + np.float32(UNHEARD))
        back = (1 - WHOLE_SCENE) * _shares(self.counts[0]) + WHOLE_SCENE * _shares(scene)
        self.odds = np.clip(front - np.log(back + np.float32(UNHEARD)), -STRONGEST, STRONGEST)
        self.usual = USUAL_WEIGHT * (front - math.log(USUAL))
        shade = self.counts[2] / (self.counts[1].sum() + FEWEST_PIXELS)
        self.against_shade = SHADE_WEIGHT * (front - np.log(shade + np.float32(UNHEARD)))

    def set_against(self, words: Array, cells: Cells, differs: Array, subject: Mask, unrest: Unrest) -> None:
        """Take the clutter's colours from this very frame, since a screen cuts to new ones at any time."""
        counts = np.zeros(LATTICE_WORDS, np.float32)
        _count_clutter(words, cells.boxes, differs, subject, unrest.refuted[cells.index >= 0], LOOSE * unrest.suspected[cells.index >= 0], counts)
        counts /= self._area + FEWEST_PIXELS
        unheard = np.float32(UNHEARD * (1 + CLUTTER_UNHEARD * counts.sum()))
        self.against_clutter = CLUTTER_ODDS + CLUTTER_WEIGHT * (self._subject - np.log(counts + unheard))


@kernel
def _count(words: Array, boxes: Array, subject: Mask, vouched: Array, differs: Array, supported: Array, in_hull: float, counts: Array) -> int:
    """Returns the area of the mask in the supported cells."""
    area = 0
    for box in range(len(boxes)):
        for y in range(np.int64(boxes[box, 0]), np.int64(boxes[box, 1])):
            for x in range(np.int64(boxes[box, 2]), np.int64(boxes[box, 3])):
                area += supported[box] & (subject[y, x] > 0)
                if vouched[y, x] and supported[box]:
                    counts[1, words[y, x]] += np.float32(1)
                elif not subject[y, x]:
                    counts[0, words[y, x]] += np.float32(1)
                    counts[2, words[y, x]] += np.float32(differs[y, x] * (in_hull if supported[box] else 1))
    return area


@kernel
def _count_clutter(words: Array, boxes: Array, differs: Array, subject: Mask, refuted: Array, loose: Array, counts: Array) -> None:
    for box in range(len(boxes)):
        if not (refuted[box] or loose[box] > 0.01):
            continue
        for y in range(np.int64(boxes[box, 0]), np.int64(boxes[box, 1])):
            for x in range(np.int64(boxes[box, 2]), np.int64(boxes[box, 3])):
                counts[words[y, x]] += np.float32(differs[y, x] * (1 if refuted[box] else 0 if subject[y, x] else loose[box]))


def _shares(counts: Array) -> Array:
    return np.asarray(counts * np.float32(1 / (counts.sum() + 1e-6)))
