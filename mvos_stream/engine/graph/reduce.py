"""Settle most nodes exactly before the solver sees the graph.

Take a set of nodes that all lean to one label. If each one's odds outweigh its edges to nodes outside
the set, then giving the whole set that label never raises the energy. Peeling off the nodes that fail
leaves the largest such set, in linear time.
"""

import numpy as np

from mvos_stream.core.arrays import Array
from mvos_stream.engine.graph.energy import Edges, Energy
from mvos_stream.engine.kernel import kernel


def reduce(energy: Energy) -> tuple[Array, Energy]:
    """Per node 1 (subject), -1 (background) or 0 (open), and the energy of the open nodes in their order."""
    side = np.empty(len(energy.odds), np.int8)
    first, second, forward, backward = energy.edges
    ends = first.view(np.uint32), second.view(np.uint32)  # unsigned numbers index faster
    whole = energy.odds, *ends, forward, backward
    _peel(*whole, side)
    odds, edges = np.empty_like(energy.odds), [np.empty_like(part) for part in energy.edges]
    nodes, kept = _fold(*whole, side, odds, *edges)
    return side, Energy(odds[:nodes], Edges(*(part[:kept] for part in edges)))


@kernel
def _peel(odds: Array, first: Array, second: Array, forward: Array, backward: Array, side: Array) -> None:
    count = len(odds)
    spare = np.empty(count, np.float32)
    head = np.empty(count, np.int32)  # linked lists of each node's edges within its set
    following = np.empty(2 * len(first), np.int32)
    for node in range(count):
        side[node] = 1 if odds[node] > 0 else -1
        spare[node] = abs(odds[node])
        head[node] = -1
    for edge in range(len(first)):
        a, b = first[edge], second[edge]
        if side[a] == side[b]:
            following[2 * edge], head[a] = head[a], 2 * edge
            following[2 * edge + 1], head[b] = head[b], 2 * edge + 1
        else:
            cost = forward[edge] if side[a] > 0 else backward[edge]
            spare[a] -= cost
            spare[b] -= cost
    stack, height = np.empty(count, np.int32), 0
    for node in range(count):
        if spare[node] < 0:
            stack[height], side[node] = node, 0
            height += 1
    while height:
        height -= 1
        end = head[stack[height]]
        while end >= 0:
            edge, other_is_first = end >> 1, end & 1 == 1
            other = first[edge] if other_is_first else second[edge]
            if side[other]:
                spare[other] -= forward[edge] if other_is_first == (side[other] > 0) else backward[edge]
                if spare[other] < 0:
                    stack[height], side[other] = other, 0
                    height += 1
            end = following[end]


@kernel
def _fold(
    odds: Array, first: Array, second: Array, forward: Array, backward: Array, side: Array,
    new_odds: Array, new_first: Array, new_second: Array, new_forward: Array, new_backward: Array,
) -> tuple[int, int]:  # fmt: skip
    """Renumber the open nodes; an edge to a settled node becomes part of the open one's odds."""
    number, nodes, kept = np.empty(len(odds), np.int32), 0, 0
    for node in range(len(odds)):
        if side[node] == 0:
            number[node], new_odds[nodes] = nodes, odds[node]
            nodes += 1
    for edge in range(len(first)):
        a, b = first[edge], second[edge]
        if side[a] and side[b]:
            continue
        if side[a]:
            new_odds[number[b]] += forward[edge] if side[a] > 0 else -backward[edge]
        elif side[b]:
            new_odds[number[a]] += backward[edge] if side[b] > 0 else -forward[edge]
        else:
            new_first[kept], new_second[kept] = number[a], number[b]
            new_forward[kept], new_backward[kept] = forward[edge], backward[edge]
            kept += 1
    return nodes, kept
