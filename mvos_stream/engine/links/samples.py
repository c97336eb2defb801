"""Equations 4 to 6: 3D samples, which tie the views of one instant together.

`hits` is int32 (samples, views): the superpixel that a sample falls on in each view, numbered through
all views in turn, or IDLE or UNSEEN. A value per superpixel is looked up through `padded`.
"""

import numpy as np

from mvos_stream.core.arrays import Array
from mvos_stream.engine.graph.energy import Edges
from mvos_stream.engine.kernel import kernel


def padded(values: Array, unseen: float, idle: float) -> Array:
    """`values`, then what the two negative hits read."""
    return np.concatenate([values, np.array([unseen, idle], values.dtype)])


def touched(hits: Array, count: int, chosen: Array | None = None) -> Array:
    """Whether any of the samples, or of the `chosen` ones, falls on each of `count` superpixels."""
    return _touched(hits, np.ones(len(hits), bool) if chosen is None else chosen, count)


def summed(hits: Array, values: Array) -> Array:
    """Per sample, the float32 sum of the padded `values` over its views."""
    totals = np.empty(len(hits), np.float32)
    _summed(hits, values.astype(np.float32, copy=False), totals)
    return totals


def in_view(hits: Array, count: int, blind: int) -> Array:
    """Whether all but `blind` views see each sample. `count` is of the superpixels."""
    return np.asarray(summed(hits, padded(np.zeros(count, np.float32), 1, 0)) <= blind)


def all_in(hits: Array, marked: Array) -> Array:
    """Whether each sample falls on marked superpixels in every view that sees it."""
    return np.asarray(summed(hits, padded(~marked, False, True)) == 0)


def best_on_ray(hits: Array, scores: Array, count: int, least: float) -> Array:
    """Equation 6: per superpixel, the highest score among its samples, and at least `least`."""
    best = np.full(count + 2, least, np.float32)
    _best_on_ray(hits, scores.astype(np.float32, copy=False), best)
    return best[:count]


def sample_nodes(hits: Array, gains: Array, strength: Array) -> tuple[Array, Edges]:
    """Equations 4 and 5: the odds of the sample nodes, and junctions from them to superpixels.

    A junction costs `strength[view]` times its sample's gain; above 1 that is as good as infinite. Samples
    with no gain are left out and those with the same hits are merged, and neither changes the minimum.
    """
    keep = gains > 0
    hits, gains = hits.compress(keep, axis=0), gains[keep].astype(np.float32)
    hits = hits[: _merge(hits, gains)]
    sample, view = np.nonzero(hits >= 0)
    cost = (gains[sample] * strength[view]).astype(np.float32)
    return gains[: len(hits)], Edges(sample.astype(np.int32), hits[sample, view], cost, np.zeros_like(cost))


@kernel
def _touched(hits: Array, chosen: Array, count: int) -> Array:
    marked = np.zeros(count + 2, np.bool_)
    for sample in range(len(hits)):
        for view in range(hits.shape[1]):
            marked[hits[sample, view]] |= chosen[sample]
    return marked[:count]


@kernel
def _summed(hits: Array, values: Array, totals: Array) -> None:
    for sample in range(len(hits)):
        total = np.float32(0)
        for view in range(hits.shape[1]):
            total += values[hits[sample, view]]
        totals[sample] = total


@kernel
def _best_on_ray(hits: Array, scores: Array, best: Array) -> None:
    for sample in range(len(hits)):
        for view in range(hits.shape[1]):
            best[hits[sample, view]] = max(best[hits[sample, view]], scores[sample])


@kernel
def _merge(hits: Array, gains: Array) -> int:
    """Move the distinct rows to the front, each with the sum of its gains; returns their count."""
    slots, count = np.empty(2 * len(hits) + 1, np.int32), 0
    slots.fill(-1)
    for sample in range(len(hits)):
        key = 0
        for view in range(hits.shape[1]):
            key = (key * 1_000_003 + hits[sample, view]) & 0xFFFFFFFF
        slot = key % len(slots)
        while slots[slot] >= 0 and _differ(hits, slots[slot], sample):
            slot = (slot + 1) % len(slots)
        if slots[slot] >= 0:
            gains[slots[slot]] += gains[sample]
        else:
            for view in range(hits.shape[1]):
                hits[count, view] = hits[sample, view]
            slots[slot], gains[count] = count, gains[sample]
            count += 1
    return count


@kernel
def _differ(hits: Array, a: int, b: int) -> bool:
    different = False
    for view in range(hits.shape[1]):
        different |= hits[a, view] != hits[b, view]
    return different
