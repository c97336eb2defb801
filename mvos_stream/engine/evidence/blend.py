"""The sum of a tracked view's pixel cues, each weighted by how far it can be trusted there.

A pixel is subject only as far as nothing else explains it: not the backdrop, a shadow on it, or clutter.
"""

from typing import NamedTuple

import numpy as np

from mvos_stream.core.arrays import Array
from mvos_stream.engine.evidence.backdrop import Known
from mvos_stream.engine.evidence.change import Change
from mvos_stream.engine.evidence.colours import Colours
from mvos_stream.engine.kernel import kernel

COLOUR, COLOUR_WITH_BACKDROP = 0.7, 0.2  # the weight of the subject's colours against the set's
MOST_USUAL = 1.6  # so that the subject's commonest colour does not overrule a match
SUREST = 3.5  # log-odds of a pixel whose backdrop is known
DOUBT_IF_CHANGED, DOUBT_IF_SAME = 0.7, 0.25  # a learned backdrop in the subject's colours may be the subject
STIRRING = 0.67  # log-odds from which change or motion stirs a pixel
LIT = 0.7  # how far a floor that others see lit counts towards that
CALM, CLEAR = 3.0, 3.3  # log-odds against clutter, by place or with colour, from which it is vouched for too


class Evidence(NamedTuple):
    """Packed (see `Cells`)."""

    odds: Array  # float32
    stirred: Array  # bool: change or motion speak for a subject, whatever the colour
    vouched: Array  # bool: and there is no clutter to mistake for one


_NOTHING = np.zeros((0, 0), np.float32)


def blend(
    words: Array, colours: Colours, known: Known, change: Change, motion: Array | None, no_shadow: Array,
    no_clutter: Array,
) -> Evidence:  # fmt: skip
    """`motion` is log-odds per pixel, for where the backdrop is not trusted. The last two are per cell."""
    trust = known.trust
    if trust is None:
        trust = motion = _NOTHING
    assert motion is not None
    found = _blend(
        words, colours.odds, colours.usual, colours.against_shade, colours.against_clutter,
        known.pixels.words, trust, motion, change.altered, change.covered, change.differs, no_shadow,
        no_clutter,
    )  # fmt: skip
    return Evidence(*found)


@kernel
def _blend(
    words: Array, colour_odds: Array, usual: Array, against_shade: Array, against_clutter: Array,
    back_words: Array, trust: Array, motion: Array, altered: Array, covered: Array, differs: Array,
    no_shadow: Array, no_clutter: Array,
) -> tuple[Array, Array, Array]:  # fmt: skip
    """A plate's `trust` and `motion` are empty, and it is sure everywhere."""
    f, count = np.float32, words.shape[1]
    odds = np.empty(words.shape, f)
    stirred, vouched = np.empty(words.shape, np.bool_), np.empty(words.shape, np.bool_)
    looked_up, back_odds = np.empty((4, count), f), np.empty(count, f)
    sure, moved = np.ones(count, f), np.zeros(count, f)
    for pixel in range(len(words)):
        for cell in range(count):
            word = words[pixel, cell]
            looked_up[0, cell], looked_up[1, cell] = colour_odds[word], usual[word]
            looked_up[2, cell], looked_up[3, cell] = against_shade[word], against_clutter[word]
        for cell in range(trust.shape[1]):
            back_odds[cell] = colour_odds[back_words[pixel, cell]]
        for cell in range(trust.shape[1]):
            doubt = f(DOUBT_IF_CHANGED) if differs[pixel, cell] else f(DOUBT_IF_SAME)
            sure[cell] = max(trust[pixel, cell] - doubt * max(back_odds[cell], f(0)), f(0))
            moved[cell] = (f(1) - sure[cell]) * motion[pixel, cell]
        for cell in range(count):
            colour, not_clutter = looked_up[0, cell], no_clutter[cell] + looked_up[3, cell]
            not_backdrop = altered[pixel, cell] + min(looked_up[1, cell], f(MOST_USUAL))
            not_shadow = covered[pixel, cell] + no_shadow[cell] + looked_up[2, cell]
            known = min(min(not_backdrop, not_shadow) + f(COLOUR_WITH_BACKDROP) * colour, f(SUREST))
            unknown = moved[cell] + (f(1) - sure[cell]) * f(COLOUR) * colour
            odds[pixel, cell] = min(sure[cell] * known + unknown, not_clutter)
        for cell in range(count):
            unshaded = covered[pixel, cell] + f(LIT) * max(no_shadow[cell], f(0))
            changed = min(min(altered[pixel, cell], unshaded), f(SUREST))
            stirs = sure[cell] * changed + moved[cell] > f(STIRRING)
            is_calm = (no_clutter[cell] > f(CALM)) | (no_clutter[cell] + looked_up[3, cell] > f(CLEAR))
            stirred[pixel, cell], vouched[pixel, cell] = stirs, stirs & is_calm
    return odds, stirred, vouched
