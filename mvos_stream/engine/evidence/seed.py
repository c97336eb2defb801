"""The search's mask as evidence. It holds while the scene is still, and gives way to what motion shows."""

import cv2
import numpy as np

from mvos_stream.core.arrays import Array, Mask
from mvos_stream.engine.evidence.blend import Evidence
from mvos_stream.engine.evidence.change import Change
from mvos_stream.engine.features.cells import Cells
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
    def colours(self) -> Array | None:
        """Word counts of the seed, as far as it still holds."""
        if not self.strength and not self._is_pinned:
            return None
        return np.asarray(self._colours * np.float32(self.strength) + self._pinned_colours)

    def pin(self, region: Array) -> None:
        """In this region of the working image, marked by ones, the seed does not fade."""
        self._pinned, self._is_pinned = region, bool(region.any())
        self._pinned_colours = self._count(self._found * region)

    def hold(self, cells: Cells, change: Change, trust: Array, odds: Array) -> None:
        """Draw `odds` towards the seed where nothing has changed, but never against a trusted backdrop."""
        if self.strength or self._is_pinned:
            mask, found, pinned = map(cells.pack, (self._mask, self._found, self._pinned))
            differs, replaced, altered = change.differs, change.replaced, change.altered
            _hold(mask, found, pinned, differs, replaced, altered, trust, self.strength, odds)

    def veto(
        self, cells: Cells, words: Array, colour_odds: Array, differs: Array, trust: Array, evidence: Evidence
    ) -> None:
        """What the subject uncovers has moved too, so under the seed only its colours are vouched for."""
        _veto(cells.at, self._found, words, colour_odds, differs, trust, evidence.vouched, evidence.odds)

    def confine(self, differs: Array) -> None:
        """Keep only what lies among an image's changed pixels: beside a lively subject, the rest is set."""
        among = cv2.morphologyEx(differs.view(np.uint8), cv2.MORPH_CLOSE, np.ones((GAP_PX,) * 2, np.uint8))
        self._mask = self._found * (among > 0)
        self._colours = self._count(self._mask)

    def unpinned_share(self, marked: Array, box: tuple[slice, slice]) -> float:
        """Of the pixels that are marked by ones in this box of the working image."""
        pinned = np.count_nonzero(marked & self._pinned[box]) if self._is_pinned else 0
        return float(1 - pinned / np.count_nonzero(marked) if pinned else 1)

    def fade(self, time_constants: float) -> None:
        self.strength *= float(np.exp(-time_constants)) * (self.strength > SPENT)

    def _count(self, mask: Mask) -> Array:
        return np.bincount(self._words[mask > 0], minlength=LATTICE_WORDS).astype(np.float32)


@kernel
def _hold(
    mask: Array, found: Array, pinned: Array, differs: Array, replaced: Array, altered: Array, trust: Array,
    strength: float, odds: Array,
) -> None:  # fmt: skip
    f = np.float32
    for pixel in range(len(odds)):
        for cell in range(odds.shape[1]):
            is_pinned, now = pinned[pixel, cell] > 0, odds[pixel, cell]
            has_left = replaced[pixel, cell] | (altered[pixel, cell] > f(GONE))
            gone = differs[pixel, cell] & (~is_pinned | has_left)
            held = (mask[pixel, cell] > 0) | (is_pinned & (found[pixel, cell] > 0))
            inside, outside = (f(1) - trust[pixel, cell]) * (f(ODDS) - now), min(f(ODDS_OUTSIDE) - now, f(0))
            pull = (f(1) if is_pinned else f(strength)) * f(~gone)
            odds[pixel, cell] = now + pull * (inside if held else outside)


@kernel
def _veto(
    at: Array, found: Mask, words: Array, colour_odds: Array, differs: Array, trust: Array, vouched: Array,
    odds: Array,
) -> None:  # fmt: skip
    seeded = found.ravel()
    for pixel in range(len(odds)):
        for cell in range(odds.shape[1]):
            is_doubtful = seeded[at[pixel, cell]] > 0 and trust[pixel, cell] < 0.5
            if is_doubtful and colour_odds[words[pixel, cell]] < OWN_COLOUR:
                vouched[pixel, cell] = False
                odds[pixel, cell] -= UNCOVERED * differs[pixel, cell]
