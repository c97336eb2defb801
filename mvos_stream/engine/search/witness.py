"""Equations 5 and 6 as the search cuts them.

A superpixel of the subject needs one sample on its ray that is subject in every view. It names the
likeliest as its witness, and pays if that sample is background; the sample pays for each view in which
it falls on background. So one cut either drops a patch that no 3D point explains, or adds it to the
other views, whichever costs less.
"""

import numpy as np

from mvos_stream.core.arrays import Array
from mvos_stream.engine.graph.energy import Edges, join_edges
from mvos_stream.engine.kernel import kernel
from mvos_stream.engine.links.samples import padded

UNSEEN_BELIEF = -0.62  # log-probability of subject in a view that does not see the sample


def witnesses(hits: Array, odds: Array) -> Array:
    """Per superpixel, the sample on it that the other views' `odds` favour most, or -1."""
    belief = padded(-np.log1p(np.exp(-np.clip(odds, -30, 30))).astype(np.float32), UNSEEN_BELIEF, -30)
    chosen = np.full(len(belief), -1, np.int32)
    _witnesses(hits, np.roll(belief, 2), np.full(len(belief), -np.inf, np.float32), chosen)
    return chosen[2:]


def testimony(hits: Array, witness: Array, cost: Array) -> tuple[int, Edges]:
    """The number of sample nodes, which follow the superpixels, and their edges. `cost` is per superpixel."""
    claims = np.flatnonzero((witness >= 0) & (cost > 0))
    samples, node = np.unique(witness[claims], return_inverse=True)
    sample, view = np.nonzero(hits[samples] >= 0)
    junction = np.bincount(node, cost[claims])[sample].astype(np.float32)
    price = cost[claims].astype(np.float32)
    needs = Edges(claims.astype(np.int32), node.astype(np.int32), price, np.zeros_like(price))
    lands = Edges(sample.astype(np.int32), hits[samples[sample], view], junction, np.zeros_like(junction))
    return len(samples), join_edges([(needs, 0, len(cost)), (lands, len(cost), 0)])


def hull_depth(hits: Array, subject: Array) -> Array:
    """Per superpixel, how many of its samples are subject in all the other views that see them."""
    depth = np.zeros(len(subject) + 2, np.float32)
    _hull_depth(hits, padded(~subject, False, True).view(np.uint8), depth)
    return depth[:-2]


@kernel
def _witnesses(hits: Array, belief: Array, best: Array, chosen: Array) -> None:
    """The arrays start with what the two negative hits read: an unsigned index is faster."""
    for sample in range(len(hits)):
        total = np.float32(0)
        for view in range(hits.shape[1]):
            total += belief[np.uint32(hits[sample, view] + 2)]
        for view in range(hits.shape[1]):
            hit = np.uint32(hits[sample, view] + 2)
            if total > best[hit]:
                best[hit], chosen[hit] = total, sample


@kernel
def _hull_depth(hits: Array, outside: Array, depth: Array) -> None:
    for sample in range(len(hits)):
        against = 0
        for view in range(hits.shape[1]):
            against += outside[hits[sample, view]]
        if against <= 1:
            for view in range(hits.shape[1]):
                depth[hits[sample, view]] += against == outside[hits[sample, view]]
