"""The search's mask as evidence. It holds while the scene is still, and gives way to what motion shows."""

import cv2
import numpy as np

from mvos_stream.core.arrays import Array, Mask
from mvos_stream.engine.evidence.blend import Evidence
from mvos_stream.engine.evidence.change import Change
from mvos_stream.engine.features.pixels import LATTICE_WORDS
from mvos_stream.engine.kernel import kernel

ODDS, ODDS_OUTSIDE = 2.0, -1.3
OWN_COLOUR = 0.3  # log-odds from which a colour under the seed is the subject's
UNCOVERED = 0.8  # log-odds against a pixel there that has changed to another
GAP_PX = 13  # a smaller gap between changed pixels is flat subject
GONE = 8.0  # `Change.altered` up to which a pinned subject only sways and breathes
SPENT = 0.02


class Seed:
    def __init__(self, mask: Mask, words: Array) -> None:
        self.strength = 1.0
        self._found, self._words = mask, words
        self._mask, self._colours = mask, self._count(mask)
        self.pin(np.zeros_like(mask))

    @property
    def holds(self) -> bool:
        return self.strength > 0.5

    @property
    def colours(self) -> Array:
        """Word counts of the seed, as far as it still holds."""
        return np.asarray(self._colours * np.float32(self.strength) + self._pinned_colours)

    def pin(self, region: Array) -> None:
        """In this region of the working image, marked by ones, the seed does not fade."""
        self._pinned, self._is_pinned = region, bool(region.any())
        self._pinned_colours = self._count(self._found * region)

    def hold(self, lines: Array, change: Change, trust: Array, odds: Array) -> None:
        """Draw `odds` towards the seed where nothing has changed, but never against a trusted backdrop."""
        if self.strength or self._is_pinned:
            constants = np.array([self.strength, ODDS, ODDS_OUTSIDE, GONE], np.float32)
            masks = self._mask, self._found, self._pinned
            _hold(lines, *masks, change.differs, change.replaced, change.altered, trust, constants, odds)

    def veto(
        self, lines: Array, words: Array, colour_odds: Array, differs: Array, trust: Array, evidence: Evidence
    ) -> None:
        """What the subject uncovers has moved too, so under the seed only its colours are vouched for."""
        constants = np.array([OWN_COLOUR, UNCOVERED], np.float32)
        _veto(
            lines, self._found, words, colour_odds, differs, trust, constants, evidence.vouched, evidence.odds
        )

    def confine(self, differs: Array) -> None:
        """Keep only what lies among changed pixels: beside a lively subject, the rest is the set."""
        among = cv2.morphologyEx(differs.view(np.uint8), cv2.MORPH_CLOSE, np.ones((GAP_PX,) * 2, np.uint8))
        self._mask = self._found * (among > 0)
        self._colours = self._count(self._mask)

    def unpinned_share(self, marked: Array, box: tuple[slice, slice]) -> float:
        pinned = np.count_nonzero(marked & self._pinned[box]) if self._is_pinned else 0
        return float(1 - pinned / np.count_nonzero(marked) if pinned else 1)

    def fade(self, time_constants: float) -> None:
        self.strength *= float(np.exp(-time_constants)) * (self.strength > SPENT)

    def _count(self, mask: Mask) -> Array:
        return np.bincount(self._words[mask > 0], minlength=LATTICE_WORDS).astype(np.float32)


@kernel
def _hold(
    lines: Array, mask: Mask, found: Mask, pinned: Array, differs: Array, replaced: Array, altered: Array,
    trust: Array, constants: Array, odds: Array,
) -> None:  # fmt: skip
    strength, inside, outside, gone = constants
    for line in range(len(lines)):
        y = lines[line, 0]
        for x in range(np.int64(lines[line, 1]), np.int64(lines[line, 2])):
            if differs[y, x] and (not pinned[y, x] or replaced[y, x] or altered[y, x] > gone):
                continue
            pull, held = (np.float32(1), found[y, x]) if pinned[y, x] else (strength, mask[y, x])
            if held:
                odds[y, x] += pull * (1 - trust[y, x]) * (inside - odds[y, x])
            else:
                odds[y, x] += pull * min(outside - odds[y, x], 0)


@kernel
def _veto(
    lines: Array, found: Mask, words: Array, colour_odds: Array, differs: Array, trust: Array,
    constants: Array, vouched: Array, odds: Array,
) -> None:  # fmt: skip
    own_colour, uncovered = constants
    for line in range(len(lines)):
        y = lines[line, 0]
        for x in range(np.int64(lines[line, 1]), np.int64(lines[line, 2])):
            if found[y, x] and trust[y, x] < 0.5 and colour_odds[words[y, x]] < own_colour:
                vouched[y, x] = False
                odds[y, x] -= uncovered * differs[y, x]
