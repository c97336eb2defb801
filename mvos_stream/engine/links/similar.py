"""The chi-squared distance between descriptors (equations 2, 3 and 7), and equation 3's pairs."""

import numpy as np

from mvos_stream.core.arrays import Array
from mvos_stream.engine.graph.energy import Links
from mvos_stream.engine.kernel import kernel


def chi_squared(links: Links, first: Array, second: Array) -> Array:
    """The distance across each link, between a row of the histograms `first` and one of `second`."""
    distance = np.empty(len(links.first), np.float32)
    _chi_squared(first, second, links.first, links.second, distance)
    return distance


def affinity(distance: Array, usual: float) -> Array:
    """The paper's contrast term; `usual` is the mean distance between neighbours."""
    return np.asarray(np.exp(-(distance**2) / np.float32(2 * usual**2 + 1e-12)))


def similar(histograms: Array, neighbours: int) -> Links:
    """Each superpixel with its nearest by descriptor, anywhere in the view: each pair once, of weight 1."""
    filled = np.flatnonzero(histograms.any(1))
    nearest = np.empty((len(filled), max(min(neighbours, len(filled) - 1), 0)), np.int64)
    if nearest.size:
        _nearest(np.ascontiguousarray(histograms[filled].T), nearest)
    own, other = filled[:, None], filled[nearest]
    pairs = np.unique(np.minimum(own, other) * len(histograms) + np.maximum(own, other))
    first, second = np.divmod(pairs, len(histograms))
    return Links(first.astype(np.int32), second.astype(np.int32), np.ones(len(pairs), np.float32))


@kernel
def _chi_squared(first_rows: Array, second_rows: Array, first: Array, second: Array, distance: Array) -> None:
    for link in range(len(first)):
        a, b, total = first_rows[first[link]], second_rows[second[link]], np.float32(0)
        for word in range(len(a)):
            total += (a[word] - b[word]) ** 2 / (a[word] + b[word] + np.float32(1e-12))
        distance[link] = total / 2


@kernel
def _nearest(by_word: Array, nearest: Array) -> None:
    """With equal sums, the distance falls as sum(ab / (a + b)) rises, and that skips empty words."""
    count, wanted = nearest.shape
    overlap, best = np.empty(count, np.float32), np.full((count, wanted), -1, np.float32)
    least = np.full(count, -1, np.float32)  # the last column of `best`
    for own in range(count):
        later = overlap[own + 1 :]  # each pair is worked out once, and offered to both
        later.fill(0)
        for word in range(len(by_word)):
            share = by_word[word, own]
            if share > 0:
                shares = by_word[word, own + 1 :]
                for other in range(len(later)):
                    later[other] += share * shares[other] / (share + shares[other])
        for other in range(own + 1, count):
            value = overlap[np.uint32(other)]
            if value > least[own]:
                least[own] = _insert(best, nearest, own, value, other)
            if value > least[np.uint32(other)]:
                least[other] = _insert(best, nearest, other, value, own)


@kernel
def _insert(best: Array, nearest: Array, row: int, value: np.float32, other: int) -> np.float32:
    """Put `other` in its place in a falling row; returns the row's new last value."""
    rank = best.shape[1] - 1
    while rank and best[row, rank - 1] < value:
        best[row, rank], nearest[row, rank] = best[row, rank - 1], nearest[row, rank - 1]
        rank -= 1
    best[row, rank], nearest[row, rank] = value, other
    return np.float32(best[row, -1])
