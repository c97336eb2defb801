"""Which view is wrong, when the views disagree about the subject."""

import numpy as np

from mvos_stream.core.arrays import Array
from mvos_stream.engine.kernel import kernel
from mvos_stream.engine.window import Layer

PRIOR_RAYS = 10  # undisputed ones that every view starts with, so that a few blame nobody


def blame_views(layer: Layer, likely: Array, doubts: Array, best: Array) -> Array:
    """Clutter leaves rays unexplained in one view. A view that is wrong does so in all the others."""
    views = len(layer.sheets)
    if views < 3 or not len(doubts):
        return np.zeros(views)
    blame = np.sort(_denied_shares(np.array(layer.starts), likely, doubts, best), axis=0)[(views - 1) // 4]
    return np.asarray(blame * (blame > blame.max() / 2))  # a view that is far off casts a little on others


@kernel
def _denied_shares(starts: Array, likely: Array, doubts: Array, best: Array) -> Array:
    """At [a, b]: of view a's likely rays whose best sample few views doubt, the share that b doubts."""
    views = doubts.shape[1]
    shares, few = np.zeros((views, views)), max(views // 4, 1)
    for view in range(views):
        rays = PRIOR_RAYS
        for own in range(starts[view], starts[view + 1]):
            if likely[own] and best[own] >= 0:
                doubting = 0
                for other in range(views):
                    doubting += doubts[best[own], other] > 0.5
                rays += doubting <= few
                for other in range(views if 0 < doubting <= few else 0):
                    shares[view, other] += doubts[best[own], other] > 0.5
        for other in range(views):
            shares[view, other] = 1 if other == view else shares[view, other] / rays
    return shares
