"""The search's mask as evidence. It holds while the scene is still, and gives way to what motion shows."""

import cv2
import numpy as np

from mvos_stream.core.arrays import Array, Mask
from mvos_stream.engine.features.pixels import LATTICE_WORDS
from mvos_stream.engine.kernel import kernel

ODDS = 2.0
SPECK_PX, GAP_PX = 2, 13  # change that is smaller is noise; a gap in it that is smaller is flat subject
SPENT = 0.02


class Seed:
    def __init__(self, mask: Mask, words: Array) -> None:
        self.strength = 1.0
        self._found, self._words = mask, words
        self._keep(mask)

    @property
    def holds(self) -> bool:
        return self.strength > 0.5

    @property
    def colours(self) -> Array:
        """Word counts of the seed, as far as it still holds."""
        return self._colours * np.float32(self.strength)

    def hold(self, lines: Array, differs: Array, trust: Array, odds: Array) -> None:
        """Draw `odds` towards the seed where nothing has changed and the backdrop is not trusted yet."""
        _hold(lines, self._mask, differs, trust, np.float32(self.strength), np.float32(ODDS), odds)

    def confine(self, differs: Array) -> None:
        """Keep only what lies among changed pixels: beside a lively subject, the rest is the set."""
        changed = cv2.morphologyEx(differs.view(np.uint8), cv2.MORPH_OPEN, np.ones((SPECK_PX,) * 2, np.uint8))
        among = cv2.morphologyEx(changed, cv2.MORPH_CLOSE, np.ones((GAP_PX,) * 2, np.uint8))
        self._keep(self._found * (among > 0))

    def _keep(self, mask: Mask) -> None:
        self._mask = mask
        self._colours = np.bincount(self._words[mask > 0], minlength=LATTICE_WORDS).astype(np.float32)

    def fade(self, time_constants: float) -> None:
        self.strength *= float(np.exp(-time_constants)) * (self.strength > SPENT)


@kernel
def _hold(
    lines: Array,
    mask: Mask,
    differs: Array,
    trust: Array,
    strength: np.float32,
    level: np.float32,
    odds: Array,
) -> None:
    for line in range(len(lines)):
        y = lines[line, 0]
        for x in range(np.int64(lines[line, 1]), np.int64(lines[line, 2])):
            if not differs[y, x]:
                odds[y, x] += strength * (1 - trust[y, x]) * ((level if mask[y, x] else -level) - odds[y, x])
