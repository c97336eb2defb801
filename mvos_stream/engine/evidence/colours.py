"""Equation 1 in a stream: word counts that are carried from instant to instant."""

import numpy as np

from mvos_stream.core.arrays import Array, Mask
from mvos_stream.engine.features.pixels import LATTICE_WORDS
from mvos_stream.engine.features.raster import Cells
from mvos_stream.engine.kernel import kernel

MEMORY_S = 0.6
OTHER_VIEWS = 0.3  # the weight of all views' subject colours in one view's model
WHOLE_SCENE = (
    0.5  # the share of the background model that is the whole picture, not the subject's surroundings
)
UNHEARD = 1.7e-4  # the chance of a word that was never counted
STRONGEST = 5.5
FEWEST_PIXELS = 100


class Colours:
    def __init__(self) -> None:
        self.counts = np.zeros((2, LATTICE_WORDS), np.float32)  # round the subject, and on it
        self.odds = np.zeros(LATTICE_WORDS, np.float32)

    def count(
        self, words: Array, cells: Cells, subject: Mask, vouched: Array, supported: Array, seconds: float
    ) -> None:
        """Only pixels that another cue vouches for teach the subject's colours, or the model feeds on itself.

        In cells that the other views support, such a pixel counts even outside the mask.
        """
        fading = np.where(self.counts.sum(1) > FEWEST_PIXELS, np.exp(-seconds / MEMORY_S), 1)
        self.counts *= fading.astype(np.float32)[:, None]
        _count(words, cells.boxes, subject, vouched, supported, self.counts)

    def update(self, all_views: Array, seeded: Array | np.float32, scene_words: Array) -> None:
        """`all_views` is the mean of their subject counts; `scene_words` samples the rest of the picture."""
        scene = np.bincount(scene_words, minlength=LATTICE_WORDS).astype(np.float32)
        subject = self.counts[1] + seeded + np.float32(OTHER_VIEWS) * all_views
        _odds(subject, self.counts[0], scene, WHOLE_SCENE, UNHEARD, STRONGEST, self.odds)


@kernel
def _count(
    words: Array, boxes: Array, subject: Mask, vouched: Array, supported: Array, counts: Array
) -> None:
    for box in range(len(boxes)):
        for y in range(np.int64(boxes[box, 0]), np.int64(boxes[box, 1])):
            for x in range(np.int64(boxes[box, 2]), np.int64(boxes[box, 3])):
                if vouched[y, x] and (subject[y, x] or supported[box]):
                    counts[1, words[y, x]] += np.float32(1)
                elif not subject[y, x]:
                    counts[0, words[y, x]] += np.float32(1)


@kernel
def _odds(
    subject: Array, near: Array, scene: Array, whole: float, unheard: float, strongest: float, odds: Array
) -> None:
    f = np.float32
    on = around = everywhere = f(1e-6)
    for word in range(len(odds)):
        on, around, everywhere = on + subject[word], around + near[word], everywhere + scene[word]
    per_subject, per_near, per_scene = f(1) / on, f(1 - whole) / around, f(whole) / everywhere
    for word in range(len(odds)):
        front, back = subject[word] * per_subject, near[word] * per_near + scene[word] * per_scene
        odds[word] = 0
        if front + back > f(0.01 * unheard):
            odds[word] = min(max(np.log((front + f(unheard)) / (back + f(unheard))), -strongest), strongest)
