"""Colour and texture words by k-means, and each superpixel's histogram of them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mvos_stream.core.arrays import Array
from mvos_stream.engine.features.superpixels import Superpixels
from mvos_stream.engine.features.texture import texture
from mvos_stream.engine.kernel import kernel

COLOUR_WORDS, TEXTURE_WORDS = 150, 60
WORDS = COLOUR_WORDS + TEXTURE_WORDS  # one numbering: colours first
TRAINING_PIXELS, TRAINING_ROUNDS = 20_000, 8


def pixel_features(tone: Array, stride: int) -> tuple[Array, Array]:
    """The colour and texture vectors of every `stride`-th pixel."""
    return np.ascontiguousarray(tone[::stride, ::stride]), texture(tone[..., 0].copy(), stride)


@dataclass(frozen=True, eq=False)
class Vocabulary:
    """The centres that all views share."""

    colours: Array  # float32 (COLOUR_WORDS, 3)
    textures: Array  # float32 (TEXTURE_WORDS, 6)

    @classmethod
    def learn(cls, views: Sequence[tuple[Array, Array]], rng: np.random.Generator) -> Vocabulary:
        centres = []
        for kind, count in enumerate((COLOUR_WORDS, TEXTURE_WORDS)):
            rows = [view[kind].reshape(-1, view[kind].shape[2]) for view in views]
            picked = [part[rng.integers(len(part), size=TRAINING_PIXELS // len(rows) + 1)] for part in rows]
            centres.append(k_means(np.concatenate(picked), count, rng))
        return cls(*centres)

    def words(self, features: tuple[Array, Array]) -> Array:
        """uint8 (h, w, 2): each pixel's colour word and texture word."""
        colour, grain = (part.reshape(-1, part.shape[2]) for part in features)
        both = nearest(colour, self.colours), nearest(grain, self.textures) + COLOUR_WORDS
        return np.stack(both, axis=1).astype(np.uint8).reshape(*features[0].shape[:2], 2)


def histograms(regions: Superpixels, words: Array, stride: int) -> Array:
    """float32 (n, WORDS). The colour part of a row sums to 1, and so does its texture part."""
    shares = np.zeros((len(regions), WORDS), np.float32)
    _histograms(regions.labels, words, stride, shares)
    return shares


def k_means(rows: Array, count: int, rng: np.random.Generator) -> Array:
    """Lloyd's rounds from a k-means++ start. OpenCV's would draw on a generator that the process shares."""
    centres = np.empty((count, rows.shape[1]), np.float32)
    _spread_centres(np.ascontiguousarray(rows[::4].T), rng.random(count), centres)
    for _ in range(TRAINING_ROUNDS):
        _move_centres(rows, nearest(rows, centres), centres)
    return centres


def nearest(rows: Array, centres: Array) -> Array:
    """The number of the centre that is nearest to each row."""
    if rows.shape[1] > 6:
        raise ValueError("rows have at most six columns")
    word = np.empty(len(rows), np.int32)
    _nearest(rows, centres, word)
    return word


@kernel
def _spread_centres(columns: Array, draws: Array, centres: Array) -> None:
    """k-means++: each centre is a row, drawn by its squared distance from the nearest one before."""
    count, chosen = columns.shape[1], 0
    gaps, least = np.empty(count, np.float32), np.full(count, np.inf, np.float32)
    for centre in range(len(centres)):
        gaps.fill(0)
        for axis in range(len(columns)):
            value = centres[centre, axis] = columns[axis, chosen]
            for row in range(count):
                gaps[row] += (columns[axis, row] - value) ** 2
        left = 0.0
        for row in range(count):
            least[row] = gaps[row] if gaps[row] < least[row] else least[row]
            left += least[row]
        left, chosen = left * draws[centre] - least[0], 0
        while left > 0 and chosen < count - 1:
            chosen += 1
            left -= least[chosen]


@kernel
def _move_centres(rows: Array, word: Array, centres: Array) -> None:
    sums, members = np.zeros(centres.shape), np.zeros(len(centres))
    for row in range(len(rows)):
        own = np.uint32(word[row])
        members[own] += 1
        for axis in range(rows.shape[1]):
            sums[own, axis] += rows[row, axis]
    for centre in range(len(centres)):
        for axis in range(rows.shape[1] if members[centre] else 0):
            centres[centre, axis] = sums[centre, axis] / members[centre]


@kernel
def _nearest(rows: Array, centres: Array, word: Array) -> None:
    """Rows have at most six columns. Those they lack are zero, so that one pass takes a whole distance."""
    block = 256  # the inner loops run over a block of rows, which the compiler vectorises
    columns, own = np.zeros((6, block), np.float32), np.zeros((len(centres), 6), np.float32)
    least, best, wide = np.empty(block, np.float32), np.zeros(block, np.int32), rows.shape[1] > 3
    for centre in range(len(centres)):
        for axis in range(rows.shape[1]):
            own[centre, axis] = centres[centre, axis]
    for start in range(0, len(rows), block):
        count = min(block, len(rows) - start)
        for row in range(count):
            least[row] = np.inf
            for axis in range(rows.shape[1]):
                columns[axis, row] = rows[start + row, axis]
        for centre in range(len(centres)):
            a, b, c = own[centre, 0], own[centre, 1], own[centre, 2]
            d, e, f = own[centre, 3], own[centre, 4], own[centre, 5]
            for row in range(count):
                gap = (columns[0, row] - a) ** 2 + (columns[1, row] - b) ** 2 + (columns[2, row] - c) ** 2
                if wide:
                    gap += (
                        (columns[3, row] - d) ** 2 + (columns[4, row] - e) ** 2 + (columns[5, row] - f) ** 2
                    )
                before, holder = least[row], best[row]
                best[row] = np.int32(centre) if gap < before else holder
                least[row] = gap if gap < before else before
        for row in range(count):
            word[start + row] = best[row]


@kernel
def _histograms(labels: Array, words: Array, stride: int, shares: Array) -> None:
    counts = np.zeros(len(shares), np.float32)
    for y in range(words.shape[0]):
        for x in range(words.shape[1]):
            if labels[y * stride, x * stride] >= 0:
                counts[labels[y * stride, x * stride]] += 1
    each = 1 / counts.astype(np.float64)
    for y in range(words.shape[0]):
        for x in range(words.shape[1]):
            owner = labels[y * stride, x * stride]
            if owner >= 0:
                shares[np.uint32(owner), words[y, x, 0]] += each[np.uint32(owner)]
                shares[np.uint32(owner), words[y, x, 1]] += each[np.uint32(owner)]
