"""Equation 1 in a stream: word counts that are carried from instant to instant."""

import math

import numpy as np

from mvos_stream.core.arrays import Array
from mvos_stream.engine.features.pixels import LATTICE_WORDS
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
FORGOTTEN = 1e-4  # a smaller count is zero, before it fades into the slow subnormal numbers
STRIDE = 2  # every so-many-th pixel is counted, along diagonals
_USUAL_IF_UNHEARD = USUAL_WEIGHT * math.log(UNHEARD / USUAL)


class Colours:
    """Its log-odds are float32 per word."""

    def __init__(self) -> None:
        self.counts = np.zeros((3, LATTICE_WORDS), np.float32)
        self.is_settled = False  # whether one more instant would change the counts but little
        self._area = 0  # of the subject, in pixels
        self.odds: Array = np.zeros(LATTICE_WORDS, np.float32)  # against the set's colours
        self.usual = np.full(LATTICE_WORDS, _USUAL_IF_UNHEARD, np.float32)  # where the backdrop is known
        self.against_shade: Array = np.zeros(LATTICE_WORDS, np.float32)
        self.against_clutter: Array = np.zeros(LATTICE_WORDS, np.float32)

    def count(
        self, words: Array, masked: Array, vouched: Array, differs: Array, supported: Array, seconds: float
    ) -> None:
        """Only pixels that another cue vouches for teach the subject's colours, or the model feeds on itself.

        They count in the cells that the other views support, whether or not the mask holds them.
        """
        fade = math.exp(-seconds / MEMORY_S)
        self._area, total = _count(words, masked, vouched, differs, supported, fade, self.counts)
        self.is_settled = total > SETTLED * self._area > 0

    def update(self, all_views: Array | None, seeded: Array | None, scene_words: Array) -> None:
        """`all_views` is the mean of their subject counts; `scene_words` samples the rest of the picture."""
        subject = self.counts[SUBJECT] + OTHER_VIEWS * (0 if all_views is None else all_views)
        if seeded is not None:
            subject += seeded * np.float32(1 + SEEDED * subject.sum() / (self._area + FEWEST_PIXELS))
        _update(subject, self.counts, scene_words, self.odds, self.usual, self.against_shade)

    def set_against(self, words: Array, weights: Array) -> None:
        """These are of the clutter's pixels. They are scaled by the subject's size, so a few say little."""
        # With no subject in hand, whoever is about to enter is clutter, and must not be kept out as such.
        scale = (self._area > 0) / (self._area + FEWEST_PIXELS)
        _set_against(words, weights, scale, CLUTTER_ODDS, self.usual, self.against_clutter)


@kernel
def _sum(values: Array) -> float:
    total = np.float32(0)
    for word in range(len(values)):
        total += values[word]
    return float(total)


@kernel
def _count(
    words: Array, masked: Array, vouched: Array, differs: Array, supported: Array, fade: float, counts: Array
) -> tuple[int, float]:
    """Returns the area of the mask in the supported cells, and the sum of the subject's counts."""
    f, count, side, area = np.float32, len(supported), int(np.sqrt(len(words))), 0
    is_rich = _sum(counts[NEAR]) > FEWEST_PIXELS, _sum(counts[SUBJECT]) > FEWEST_PIXELS
    for row in range(3):
        factor = f(fade if is_rich[row % 2] else 1)  # SHADE fades with NEAR
        for word in range(counts.shape[1]):
            counts[row, word] *= factor if counts[row, word] > f(FORGOTTEN) else f(0)
    flat, slots, says = counts.ravel(), np.empty(count, np.uint32), np.empty((2, count), f)
    for pixel in range(len(words)):
        for cell in range(count):
            area += supported[cell] & (masked[pixel, cell] > 0)
        if (pixel // side + pixel % side) % STRIDE:
            continue
        for cell in range(count):
            is_subject = supported[cell] & vouched[pixel, cell]
            is_near = ~is_subject & (masked[pixel, cell] == 0)
            slots[cell] = words[pixel, cell] + (SUBJECT if is_subject else NEAR) * counts.shape[1]
            says[0, cell] = f(STRIDE) * f(is_subject | is_near)
            shade = f(STRIDE * SHADE_IN_HULL) if supported[cell] else f(STRIDE)
            says[1, cell] = shade * f(is_near & differs[pixel, cell])
        for cell in range(count):
            flat[slots[cell]] += says[0, cell]
            counts[SHADE, words[pixel, cell]] += says[1, cell]
    return area, _sum(counts[SUBJECT])


@kernel
def _update(
    subject: Array, counts: Array, scene_words: Array, odds: Array, usual: Array, shade: Array
) -> None:
    f = np.float32
    back = counts[NEAR] * f((1 - WHOLE_SCENE) / (_sum(counts[NEAR]) + 1e-6))
    for word in scene_words:
        back[word] += f(WHOLE_SCENE / len(scene_words))
    per_subject, per_shade = f(1 / (_sum(subject) + 1e-6)), f(1 / (_sum(counts[SUBJECT]) + FEWEST_PIXELS))
    for word in range(len(odds)):
        odds[word], usual[word], shade[word] = 0, _USUAL_IF_UNHEARD, 0
    for word in range(len(odds)):
        if subject[word] + back[word] + counts[SHADE, word]:  # few words are in use
            chance = np.log(subject[word] * per_subject + f(UNHEARD))
            odds[word] = min(max(chance - np.log(back[word] + f(UNHEARD)), -STRONGEST), STRONGEST)
            usual[word] = USUAL_WEIGHT * (chance - math.log(USUAL))
            shade[word] = SHADE_WEIGHT * (chance - np.log(counts[SHADE, word] * per_shade + f(UNHEARD)))


@kernel
def _set_against(words: Array, weights: Array, scale: float, level: float, usual: Array, odds: Array) -> None:
    f, unheard = np.float32, UNHEARD * (1 + CLUTTER_UNHEARD * scale * _sum(weights))
    base = f(level + CLUTTER_WEIGHT * math.log(USUAL / unheard))
    shares = np.zeros(len(odds) if len(words) else 0, f)
    for word in range(len(odds)):
        odds[word] = base + f(CLUTTER_WEIGHT / USUAL_WEIGHT) * usual[word]
    for pixel in range(len(words)):
        shares[words[pixel]] += weights[pixel]
    for word in words:
        if shares[word]:
            odds[word] -= CLUTTER_WEIGHT * np.log(f(1 + shares[word] * scale / unheard))
            shares[word] = 0
