"""Whether a chunk begins as the one before it ends, and which chunks to make again where it does not."""

from collections.abc import Mapping, Set
from typing import NamedTuple

import numpy as np

from mvos_stream.core.packed import Packed
from mvos_stream.jobs.batch.plan import HEAD, TAIL, Plan, Stored
from mvos_stream.jobs.batch.shelf import Shelf

COMPARED = 3  # the last instants before a seam, which both chunks have segmented
TOLERATED = 0.01  # the share of the subject's pixels that may differ, over all views
TOLERATED_IN_A_VIEW = 0.03  # of its own, or of the mean view's if that shows more


class Masks(NamedTuple):
    frame: int
    views: Mapping[str, Packed]


def is_smooth(plan: Plan, chunk: int, turn_before: int, turn: int) -> bool:
    """Of the seam at which this chunk begins."""
    tail = Shelf().read(plan.chunk_folder(chunk - 1, turn_before) / TAIL)
    return agree(tail, Shelf().read(plan.chunk_folder(chunk, turn) / HEAD))


def agree(tail: list[Masks], head: list[Masks]) -> bool:
    if [one.frame for one in tail] != [one.frame for one in head]:  # a gap has swallowed the lead-in
        return False
    for first, second in zip(tail, head, strict=True):
        pairs = (
            (first.views[name].unpack() > 127, second.views[name].unpack() > 127) for name in first.views
        )
        differing, either = np.array([(np.count_nonzero(a ^ b), np.count_nonzero(a | b)) for a, b in pairs]).T
        in_a_view = TOLERATED_IN_A_VIEW * np.maximum(either, either.mean())
        if differing.sum() > TOLERATED * either.sum() or (differing > in_a_view).any():
            return False
    return True


def to_mend(plan: Plan, rough: Set[int], stored: Mapping[int, Stored]) -> list[int]:
    """Of the chunks that are missing or begin at a rough seam, those to make now from the chunk before.

    The first is then final. Others may be undone by one further back, so each gets only one such try.
    """
    first, *others = sorted(rough)
    untried = (chunk for chunk in others if chunk in stored and not stored[chunk].turn)
    return [first, *(chunk for chunk in untried if chunk - 1 not in rough and not plan.is_chained(chunk))]
