"""The sum of a tracked view's pixel cues, each weighted by how far it can be trusted there.

A pixel is subject only as far as nothing else explains it: not the backdrop, a shadow on it, or clutter.
"""

from typing import NamedTuple

import numpy as np

from mvos_stream.core.arrays import Array
from mvos_stream.engine.evidence.backdrop import Backdrop
from mvos_stream.engine.evidence.change import Change
from mvos_stream.engine.evidence.colours import Colours
from mvos_stream.engine.features.raster import Cells
from mvos_stream.engine.kernel import kernel

COLOUR, COLOUR_WITH_BACKDROP = 0.7, 0.2  # the weight of the subject's colours against the set's
MOST_USUAL = 1.6  # so that the subject's commonest colour does not overrule a match
SUREST = 3.5  # log-odds of a pixel whose backdrop is known
DOUBT_IF_CHANGED, DOUBT_IF_SAME = 0.7, 0.25  # a learned backdrop in the subject's colours may be the subject
STIRRING = 0.67  # log-odds from which change or motion stirs a pixel
LIT = 0.7  # how far a floor that others see lit counts towards that
CALM, CLEAR = 3.0, 3.3  # log-odds against clutter, by place or with colour, from which it is vouched for too


class Evidence(NamedTuple):
    """Per pixel, in the active cells."""

    odds: Array  # float32
    stirred: Array  # bool: change or motion speak for a subject, whatever the colour
    vouched: Array  # bool: and there is no clutter to mistake for one


def blend(
    cells: Cells, words: Array, colours: Colours, backdrop: Backdrop, change: Change, motion: Array,
    no_shadow: Array, no_clutter: Array,
) -> Evidence:  # fmt: skip
    """`motion` is log-odds per pixel, for where the backdrop is not trusted. The last two are per cell."""
    evidence = Evidence(
        np.empty(words.shape, np.float32), np.zeros(words.shape, bool), np.zeros(words.shape, bool)
    )
    doubts = (0.0, 0.0) if backdrop.is_plate else (DOUBT_IF_CHANGED, DOUBT_IF_SAME)
    constants = [COLOUR, COLOUR_WITH_BACKDROP, MOST_USUAL, SUREST, *doubts, STIRRING, LIT, CALM, CLEAR]
    _blend(
        cells.boxes, cells.side, words, colours.odds, colours.usual, colours.against_shade,
        colours.against_clutter, backdrop.pixels.words, backdrop.trust, change.altered, change.covered,
        change.differs, motion, no_shadow, no_clutter, np.array(constants, np.float32), *evidence,
    )  # fmt: skip
    return evidence


@kernel
def _blend(
    boxes: Array, side: int, words: Array, colour_odds: Array, usual: Array, against_shade: Array,
    against_clutter: Array, back_words: Array, trust: Array, altered: Array, covered: Array, differs: Array,
    motion: Array, no_shadow: Array, no_clutter: Array, constants: Array, odds: Array, stirred: Array,
    vouched: Array,
) -> None:  # fmt: skip
    f = np.float32
    weight, with_backdrop, most_usual, surest, if_changed, if_same, stirring, lit, calm, clear = constants
    for box in range(len(boxes)):
        row, column = boxes[box, 0] // side, boxes[box, 2] // side
        unshaded, uncluttered = no_shadow[row, column], no_clutter[row, column]
        bonus = lit * max(unshaded, f(0))
        for y in range(np.int64(boxes[box, 0]), np.int64(boxes[box, 1])):
            for x in range(np.int64(boxes[box, 2]), np.int64(boxes[box, 3])):
                word = words[y, x]
                doubt = (if_changed if differs[y, x] else if_same) * max(colour_odds[back_words[y, x]], f(0))
                sure, colour = max(trust[y, x] - doubt, f(0)), colour_odds[word]
                moved, not_clutter = (f(1) - sure) * motion[y, x], uncluttered + against_clutter[word]
                stirs = sure * min(min(altered[y, x], covered[y, x] + bonus), surest) + moved > stirring
                stirred[y, x], vouched[y, x] = stirs, stirs & ((uncluttered > calm) | (not_clutter > clear))
                not_backdrop = altered[y, x] + min(usual[word], most_usual)
                not_shadow = covered[y, x] + unshaded + against_shade[word]
                known = min(min(not_backdrop, not_shadow) + with_backdrop * colour, surest)
                odds[y, x] = min(sure * known + moved + (f(1) - sure) * weight * colour, not_clutter)
