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

COLOUR = 0.7  # the weight of colour where the backdrop is not known
CONTRAST, CLEAR = 0.2, 3.3
SUREST, MOST_USUAL = 3.5, 1.3
DOUBT_IF_CHANGED, DOUBT_IF_SAME = 0.7, 0.25  # a learned backdrop in the subject's colours may be the subject
VOUCHING = 0.67  # log-odds from which change or motion vouches for a pixel
LIT_VOUCH = 0.7
CALM = 3.0  # log-odds against clutter below which they vouch for nothing


class Evidence(NamedTuple):
    """Per pixel, in the active cells."""

    odds: Array  # float32
    stirred: Array  # bool: change or motion speak for a subject, whatever the colour
    vouched: Array  # bool: and there is no clutter to mistake for one


def blend(
    cells: Cells, words: Array, colours: Colours, backdrop: Backdrop, found: Change, motion: Array, rarity: Array
) -> Evidence:
    """`motion` is log-odds per pixel, for where the backdrop is not trusted; `rarity` is `Unrest.odds`."""
    evidence = Evidence(np.empty(words.shape, np.float32), *np.zeros((2, *words.shape), bool))
    doubts = (0.0, 0.0) if backdrop.is_plate else (DOUBT_IF_CHANGED, DOUBT_IF_SAME)
    constants = np.array([COLOUR, SUREST, *doubts, VOUCHING, CALM, CONTRAST, CLEAR, MOST_USUAL, LIT_VOUCH], np.float32)
    _blend(
        cells.boxes, words, colours.odds, colours.usual, colours.against_shade, colours.against_clutter, backdrop.pixels.words,
        backdrop.trust, *found, motion, rarity, constants, *evidence,
    )  # fmt: skip
    return evidence


@kernel
def _blend(
    boxes: Array, words: Array, colour_odds: Array, usual: Array, against_shade: Array, against_clutter: Array, back_words: Array,
    trust: Array, altered: Array, covered: Array, differs: Array, motion: Array, rarity: Array,
    constants: Array, odds: Array, stirred: Array, vouched: Array,
) -> None:  # fmt: skip
    f = np.float32
    weight, surest, if_changed, if_same = constants[0], constants[1], constants[2], constants[3]
    vouching, calm, contrast = constants[4], constants[5], constants[6]
    for box in range(len(boxes)):
        no_shadow, no_clutter = rarity[box, 0], rarity[box, 1]
        for y in range(np.int64(boxes[box, 0]), np.int64(boxes[box, 1])):
            for x in range(np.int64(boxes[box, 2]), np.int64(boxes[box, 3])):
                word = words[y, x]
                doubt = (if_changed if differs[y, x] else if_same) * max(colour_odds[back_words[y, x]], f(0))
                sure = max(trust[y, x] - doubt, f(0))
                moved = motion[y, x]
                stirred[y, x] = stirs = sure * min(min(altered[y, x], covered[y, x] + constants[9] * max(no_shadow, f(0))), surest) + (f(1) - sure) * moved > vouching
                vouched[y, x] = stirs & ((no_clutter > calm) | (no_clutter + against_clutter[word] > constants[7]))
                known = min(min(altered[y, x] + min(usual[word], constants[8]), covered[y, x] + no_shadow + against_shade[word]) + contrast * colour_odds[word], surest)
                total = sure * known + (f(1) - sure) * (moved + weight * colour_odds[word])
                odds[y, x] = min(total, no_clutter + against_clutter[word])
