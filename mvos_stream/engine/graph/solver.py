"""The front of PyMaxflow (Boykov and Kolmogorov, 2004). No other module imports it."""

import maxflow
import numpy as np

from mvos_stream.core.arrays import Array
from mvos_stream.engine.graph.energy import Energy
from mvos_stream.engine.graph.reduce import reduce


def minimise(energy: Energy) -> Array:
    """The labelling of least energy: True is subject."""
    side, rest = reduce(energy)
    subject = side > 0
    subject[side == 0] = min_cut(rest)
    return subject


def min_cut(energy: Energy) -> Array:
    """As `minimise`, with the whole graph handed to the solver."""
    odds, edges = energy
    if not len(odds):
        return np.zeros(0, bool)
    # The solver would accept these and answer with meaningless labels.
    if not np.isfinite(odds.sum()) or not np.minimum(edges.forward, edges.backward).min(initial=0) >= 0:
        raise ValueError("the energy holds NaN, infinite odds or a negative edge")
    graph = maxflow.GraphFloat(len(odds), len(edges.first))
    nodes = graph.add_nodes(len(odds))
    # The source is the background, because ties go to the source.
    graph.add_edges(edges.first, edges.second, edges.backward, edges.forward)
    graph.add_grid_tedges(nodes, 0, odds)
    graph.maxflow()
    return np.asarray(graph.get_grid_segments(nodes))
