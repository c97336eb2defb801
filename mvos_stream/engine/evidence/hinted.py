"""A hint as one more cue of a tracked view."""

import numpy as np

from mvos_stream.core.arrays import Array
from mvos_stream.engine.evidence.blend import Evidence
from mvos_stream.engine.evidence.change import Change
from mvos_stream.engine.hints.hint import DOUBTED, FIRM, SURE

YIELD = 0.5  # the share of their say that the other cues give up to a sure hint
OVERRULED = 0.7  # and that a carried hint gives up to a trusted backdrop, since flow slips on like colours
STILL = 2.0  # how far stillness beside a lively subject wears down what a hint was not firm about
UNCOVERED = 1.5  # log-odds against a pixel that neither the hint's picture nor the backdrop accounts for


def add_hint(said: Array, evidence: Evidence) -> None:
    """`said` is packed log-odds."""
    odds, _, vouched = evidence
    odds *= 1 - YIELD / SURE * abs(said)
    odds += said
    vouched[:] = (vouched & (said > -DOUBTED)) | (said > DOUBTED)


def against_backdrop(said: Array, trust: Array | None, change: Change) -> Array:
    """What is left of a hint where a trusted backdrop says otherwise. A plate has no `trust`."""
    is_refuted = np.where(said > 0, ~change.differs, change.replaced)
    return np.asarray(said * (1 - is_refuted * np.float32(OVERRULED) * (1 if trust is None else trust)))


def as_carried(said: Array, found: float, trust: Array | None, change: Change, motion: Array | None) -> Array:
    """What a hint of an earlier frame says now, given the share of its subject that is `found` again."""
    left = against_backdrop(said, trust, change)
    if trust is None or motion is None:
        return left
    worn = STILL * np.minimum(motion, 0) * np.clip(FIRM - left, 0, 1)
    left = np.where(left > 0, np.maximum(left + worn, 0), left)
    return np.asarray(left - UNCOVERED * min(found, 1) ** 2 * (1 - trust) * np.maximum(1 - abs(said), 0))
