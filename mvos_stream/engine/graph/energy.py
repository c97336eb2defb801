"""A binary labelling problem, the form that equation 8 and the pixel cut both take."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mvos_stream.core.arrays import Array
from mvos_stream.engine.kernel import kernel


class Links(NamedTuple):
    """Weighted pairs of nodes."""

    first: Array  # int32
    second: Array  # int32
    weight: Array  # float32

    def scaled(self, factor: Array | float) -> Links:
        return Links(self.first, self.second, (self.weight * factor).astype(np.float32, copy=False))

    def as_edges(self) -> Edges:
        """Potts terms: the weight is paid whenever the two labels differ."""
        return Edges(self.first, self.second, self.weight, self.weight)


class Edges(NamedTuple):
    first: Array  # int32
    second: Array  # int32
    forward: Array  # float32, paid when first is subject and second is background
    backward: Array  # float32, paid the other way round


class Energy(NamedTuple):
    odds: Array  # float32 per node: what it saves by being subject rather than background
    edges: Edges

    def of(self, subject: Array) -> float:
        """The energy of a labelling, counted from that of all background."""
        first, second = subject[self.edges.first], subject[self.edges.second]
        paid = (
            self.edges.forward[first & ~second],
            self.edges.backward[~first & second],
            -self.odds[subject],
        )
        return float(np.concatenate(paid).sum(dtype=np.float64))


NO_LINKS = Links(np.zeros(0, np.int32), np.zeros(0, np.int32), np.zeros(0, np.float32))


def join_links(parts: Sequence[Links]) -> Links:
    return Links(*map(np.concatenate, zip(NO_LINKS, *parts, strict=True)))


def join_edges(parts: Sequence[tuple[Edges, int, int]]) -> Edges:
    """One list from parts of (edges, offset of their first nodes, offset of their second nodes)."""
    count, end = sum(len(edges.first) for edges, _, _ in parts), 0
    joined = Edges(*np.empty((2, count), np.int32), *np.empty((2, count), np.float32))
    for edges, first_offset, second_offset in parts:
        end = _append(*edges, first_offset, second_offset, *joined, end)
    return joined


@kernel
def _append(
    first: Array, second: Array, forward: Array, backward: Array, first_offset: int, second_offset: int,
    firsts: Array, seconds: Array, forwards: Array, backwards: Array, start: int,
) -> int:  # fmt: skip
    firsts, seconds = firsts[start:], seconds[start:]
    forwards, backwards = forwards[start:], backwards[start:]
    for edge in range(len(first)):
        firsts[edge], seconds[edge] = first[edge] + first_offset, second[edge] + second_offset
    for edge in range(len(first)):
        forwards[edge], backwards[edge] = forward[edge], backward[edge]
    return start + len(first)
