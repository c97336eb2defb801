"""The sum of a tracked view's pixel cues, each weighted by how far it can be trusted there."""

import numpy as np

from mvos_stream.core.arrays import Array
from mvos_stream.engine.evidence.backdrop import Backdrop
from mvos_stream.engine.kernel import kernel

COLOUR = 0.6
COLOUR_WITH_BACKDROP = (-3.0, 1.5)  # limits, so that colour never overrules a trusted match
DOUBT_IF_CHANGED, DOUBT_IF_SAME = 0.7, 0.25  # a learned backdrop in the subject's colours may be the subject
VOUCHING = 0.5  # log-odds from which change or motion vouches for a pixel


def blend(
    lines: Array,
    words: Array,
    colour_odds: Array,
    backdrop: Backdrop,
    change: Array,
    differs: Array,
    motion: Array,
) -> tuple[Array, Array]:
    """On `lines`: float32 log-odds, and whether cues other than colour vouch for each pixel."""
    odds, vouched = np.empty(words.shape, np.float32), np.zeros(words.shape, bool)
    doubts = (0.0, 0.0) if backdrop.is_plate else (DOUBT_IF_CHANGED, DOUBT_IF_SAME)
    constants = np.array([COLOUR, *COLOUR_WITH_BACKDROP, *doubts, VOUCHING], np.float32)
    _blend(
        lines,
        words,
        colour_odds,
        backdrop.pixels.words,
        backdrop.trust,
        change,
        differs,
        motion,
        constants,
        odds,
        vouched,
    )
    return odds, vouched


@kernel
def _blend(
    lines: Array, words: Array, colour_odds: Array, back_words: Array, trust: Array, change: Array,
    differs: Array, motion: Array, constants: Array, odds: Array, vouched: Array,
) -> None:  # fmt: skip
    f = np.float32
    weight, lowest, highest = constants[0], constants[1], constants[2]
    if_changed, if_same, vouching = constants[3], constants[4], constants[5]
    for line in range(len(lines)):
        y = lines[line, 0]
        for x in range(np.int64(lines[line, 1]), np.int64(lines[line, 2])):
            doubt = (if_changed if differs[y, x] else if_same) * max(colour_odds[back_words[y, x]], f(0))
            sure, colour = max(trust[y, x] - doubt, f(0)), weight * colour_odds[words[y, x]]
            witness = sure * change[y, x] + (f(1) - sure) * motion[y, x]
            vouched[y, x] = witness > vouching
            odds[y, x] = witness + sure * min(max(f(2) * colour, lowest), highest) + (f(1) - sure) * colour
