"""Colour and texture words by k-means, and each superpixel's histogram of them."""

from __future__ import annotations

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
    columns, gaps = np.ascontiguousarray(rows[::4].T), np.inf
    chosen = 0
    for centre in centres:
        centre[:] = columns[:, chosen]
        gaps = np.minimum(gaps, ((columns - centre[:, None]) ** 2).sum(0))
        chances = np.cumsum(gaps, dtype=np.float64)
        chosen = int(np.searchsorted(chances, rng.random() * chances[-1]))
    for _ in range(TRAINING_ROUNDS):
        word = nearest(rows, centres)
        members = np.bincount(word, minlength=count)
        sums = np.column_stack([np.bincount(word, column, count) for column in rows.T])
        centres[members > 0] = sums[members > 0] / members[members > 0, None]
    return centres


def nearest(rows: Array, centres: Array) -> Array:
    """The number of the centre that is nearest to each row."""
    word = np.empty(len(rows), np.int32)
    _nearest(rows, centres, word)
    return word


@kernel
def _nearest(rows: Array, centres: Array, word: Array) -> None:
    block = 256  # the inner loops run over a block of rows, which the compiler vectorises
    columns = np.zeros((rows.shape[1], block), np.float32)
    gaps, least, best = np.empty(block, np.float32), np.empty(block, np.float32), np.zeros(block, np.int32)
    for start in range(0, len(rows), block):
        count = min(block, len(rows) - start)
        for row in range(count):
            least[row] = np.inf
            for axis in range(rows.shape[1]):
                columns[axis, row] = rows[start + row, axis]
        for centre in range(len(centres)):
            for row in range(count):
                gaps[row] = 0
            for axis in range(rows.shape[1]):
                value = centres[centre, axis]
                for row in range(count):
                    gaps[row] += (columns[axis, row] - value) ** 2
            for row in range(count):
                best[row] = np.int32(centre) if gaps[row] < least[row] else best[row]
                least[row] = gaps[row] if gaps[row] < least[row] else least[row]
        for row in range(count):
            word[start + row] = best[row]


@kernel
def _histograms(labels: Array, words: Array, stride: int, shares: Array) -> None:
    counts = np.zeros(len(shares), np.float32)
    for y in range(words.shape[0]):
        for x in range(words.shape[1]):
            if labels[y * stride, x * stride] >= 0:
                counts[labels[y * stride, x * stride]] += 1
    for y in range(words.shape[0]):
        for x in range(words.shape[1]):
            owner = labels[y * stride, x * stride]
            if owner >= 0:
                shares[owner, words[y, x, 0]] += 1 / counts[owner]
                shares[owner, words[y, x, 1]] += 1 / counts[owner]
