"""The minimum cut of pixels with four neighbours each (Boykov and Kolmogorov, 2004).

PyMaxflow holds the GIL, and takes longer to build such a graph than this takes to cut it.
It is one long kernel because separate ones for growing, augmenting and adopting take twice as long.
"""

import numpy as np

from mvos_stream.core.arrays import Array
from mvos_stream.engine.kernel import kernel

_ROOT, _ORPHAN = 4, 5  # in place of the direction of a node's parent


@kernel
def grid_cut(excess: Array, beside: Array, room: Array) -> Array:
    """Whether each of n nodes is subject, in the labelling of least energy. Ties go to the background.

    `excess` is their float32 odds. `beside` is uint32 (4 n): a node's neighbours to the right, below, to the
    left and above, or itself. `room` is the float32 weight of each such link, 0 to itself. Both are spent.
    """
    count = len(excess)
    _push_to_neighbours(excess, beside, room)
    # A node is in a tree of the subject (1), in one of the background (-1), or free.
    tree, parent = np.empty(count, np.int8), np.full(count, _ROOT, np.uint8)
    for node in range(count):
        tree[node] = (excess[node] > 0) - (excess[node] < 0)
    # Its distance from a root, as it was known at the time of the stamp.
    stamp, depth = np.zeros(count, np.int32), np.ones(count, np.int32)
    queue, head, tail = np.empty(count + 1, np.uint32), 0, 0  # a ring, of the nodes that a tree may grow from
    queued = np.zeros(count, np.bool_)
    for node in range(count):
        wanted = False
        for way in range(4):
            other = beside[4 * node + way]
            arc = 4 * node + way if tree[node] > 0 else 4 * other + (way ^ 2)
            wanted |= (tree[other] != tree[node]) & (room[np.uint32(arc)] > 0)
        queue[tail], queued[node] = node, wanted & (tree[node] != 0)
        tail += queued[node]
    orphans, time = np.empty(count + 1, np.uint32), 0
    while head != tail:
        # Grow from a node, until a link leads to a tree of the other side.
        node, bridge = queue[head], -1
        side = tree[node]
        for way in range(4 if side else 0):
            other = beside[4 * node + way]
            arc = 4 * node + way if side > 0 else 4 * other + (way ^ 2)
            if room[arc] > 0 and tree[other] != side:
                if tree[other]:
                    bridge = arc
                    break
                tree[other], parent[other] = side, way ^ 2
                stamp[other], depth[other] = stamp[node], depth[node] + 1
                if not queued[other]:
                    queue[tail], queued[other], tail = other, True, (tail + 1) * (tail < count)
        if bridge < 0:
            queued[node], head = False, (head + 1) * (head < count)
            continue

        # Send what the path bears. A node whose link to its parent fills up is an orphan.
        flow, ends = room[bridge], (np.uint32(bridge >> 2), beside[bridge])
        for end in range(2):
            at = ends[end]
            while parent[at] != _ROOT:
                up = np.int64(parent[at])
                above = beside[4 * at + up]
                flow, at = min(flow, room[4 * at + up if end else 4 * above + (up ^ 2)]), above
            flow = min(flow, abs(excess[at]))
        room[bridge] -= flow
        room[4 * ends[1] + (bridge & 3 ^ 2)] += flow
        first, last, time = 0, 0, time + 1
        for end in range(2):
            at = ends[end]
            while parent[at] != _ROOT:
                up = np.int64(parent[at])
                above = beside[4 * at + up]
                upward, downward = 4 * at + up, 4 * above + (up ^ 2)
                room[upward if end else downward] -= flow
                room[downward if end else upward] += flow
                if room[upward if end else downward] <= 0:
                    parent[at], orphans[last], last = _ORPHAN, at, last + 1
                at = above
            excess[at] += flow if end else -flow
            if excess[at] == 0:
                parent[at], orphans[last], last = _ORPHAN, at, last + 1

        # Each orphan takes the neighbour nearest to a root as its parent, or leaves its tree.
        while first != last:
            orphan, first = orphans[first], (first + 1) * (first < count)
            side, nearest, chosen = tree[orphan], count + 1, _ORPHAN
            for way in range(4):
                other = beside[4 * orphan + way]
                if tree[other] == side and room[4 * other + (way ^ 2) if side > 0 else 4 * orphan + way] > 0:
                    at, steps = other, 0
                    while stamp[at] != time and parent[at] < _ROOT:
                        at, steps = beside[4 * at + parent[at]], steps + 1
                    if parent[at] == _ORPHAN:
                        continue
                    steps += depth[at] if stamp[at] == time else 1
                    if steps < nearest:
                        nearest, chosen = steps, way
                    while stamp[other] != time and parent[other] < _ROOT:
                        stamp[other], depth[other], steps = time, steps, steps - 1
                        other = beside[4 * other + parent[other]]
            if chosen != _ORPHAN:
                parent[orphan], stamp[orphan], depth[orphan] = chosen, time, nearest + 1
                continue
            tree[orphan] = 0
            for way in range(4):
                other = beside[4 * orphan + way]
                if tree[other]:
                    feeds = room[4 * other + (way ^ 2) if tree[other] > 0 else 4 * orphan + way] > 0
                    if feeds and not queued[other]:
                        queue[tail], queued[other], tail = other, True, (tail + 1) * (tail < count)
                    if tree[other] == side and parent[other] == way ^ 2:
                        parent[other], orphans[last], last = _ORPHAN, other, (last + 1) * (last < count)
    return tree > 0


@kernel
def _push_to_neighbours(excess: Array, beside: Array, room: Array) -> None:
    """Most paths are one link long, and need no search."""
    zero = np.float32(0)
    for way in range(2):
        for node in range(len(excess)):
            other = beside[4 * node + way]
            own, theirs, back = excess[node], excess[other], 4 * other + (way ^ 2)
            if own * theirs < 0:
                flow = min(min(abs(own), abs(theirs)), room[4 * node + way])
                flow = flow if own > zero else -flow
                excess[node], excess[other] = own - flow, theirs + flow
                room[4 * node + way] -= flow
                room[back] += flow
