"""Equation 1 as the search uses it: per area, and with models that change from place to place."""

import numpy as np

from mvos_stream.core.arrays import Array
from mvos_stream.engine.features.superpixels import Superpixels
from mvos_stream.engine.features.words import COLOUR_WORDS, TEXTURE_WORDS, WORDS
from mvos_stream.engine.kernel import kernel

TEXTURE = 0.9  # the weight of texture against colour
LOCAL = 0.73  # the share of the background model that comes from nearby
NEARBY = 0.13  # the side of a tile of that model, against the subject's size
STRONGEST = 3.2  # log-odds of one word
UNHEARD = 0.012  # the share of a model that is spread over all words

_IS_COLOUR = np.arange(WORDS) < COLOUR_WORDS
_EVEN = np.where(_IS_COLOUR, 1 / COLOUR_WORDS, 1 / TEXTURE_WORDS)


class Appearance:
    """One view's word histograms, kept sparse."""

    def __init__(self, regions: Superpixels, histograms: Array) -> None:
        self._regions = regions
        self._row, self._word = np.divmod(np.flatnonzero(histograms > 0), WORDS)
        self._share = histograms[self._row, self._word]

    def counts(self, member: Array, group: Array, groups: int) -> Array:
        """float32 (groups, WORDS): the words of each group's superpixels, weighted by `member` and area."""
        counts = np.zeros((groups, WORDS), np.float32)
        weight = (member * self._regions.area).astype(np.float32)
        _count(self._row, self._word, self._share, weight, group, counts)
        return counts

    def odds(self, subject_models: Array, part: Array, background: Array, subject_cells: float) -> Array:
        """Mean log-odds of each superpixel's words: its part's model against this view's background."""
        regions = self._regions
        tile_cells = max(NEARBY * subject_cells**0.5, 2.0)
        place = regions.centre - regions.centre.min(0)
        x, y = np.rint(place / (tile_cells * regions.cells.side)).astype(np.int64).T
        rows, columns = y.max() + 1, x.max() + 1
        tile = y * columns + x
        near = self.counts(background, tile, rows * columns)
        far = shares(near.sum(0))
        near = _bell(columns) @ (_bell(rows) @ near.reshape(rows, -1)).reshape(rows, columns, WORDS)
        near = shares(near.reshape(-1, WORDS) + far * np.float32(tile_cells**2 / 2))
        back = near * np.float32(LOCAL) + ((1 - LOCAL) * far + UNHEARD * _EVEN).astype(np.float32)
        front = (subject_models + UNHEARD * _EVEN).astype(np.float32)
        say, odds = np.where(_IS_COLOUR, 1, TEXTURE), np.zeros(len(regions), np.float32)
        _odds(self._row, self._word, self._share, front, part, back, tile, say, STRONGEST, odds)
        return odds


def shares(counts: Array) -> Array:
    """Counts of words, scaled so that the colours sum to 1, and the textures too."""
    return np.asarray(counts / (counts.sum(-1, keepdims=True) / 2 + np.float32(1e-9)))


def _bell(count: int) -> Array:
    """The matrix that spreads each of `count` tiles over its neighbours."""
    gaps = np.abs(np.subtract.outer(np.arange(count), np.arange(count)))
    return np.where(gaps < 6, np.exp(-0.5 * (gaps / 1.5) ** 2), 0).astype(np.float32)


@kernel
def _count(rows: Array, words: Array, share: Array, weight: Array, group: Array, counts: Array) -> None:
    for entry in range(len(rows)):
        counts[group[rows[entry]], words[entry]] += share[entry] * weight[rows[entry]]


@kernel
def _odds(
    rows: Array, words: Array, share: Array, front: Array, part: Array, back: Array, tile: Array,
    say: Array, strongest: float, odds: Array,
) -> None:  # fmt: skip
    for entry in range(len(rows)):
        row, word = rows[entry], words[entry]
        ratio = np.log(front[part[row], word] / back[tile[row], word])
        odds[row] += share[entry] * say[word] * min(max(ratio, -strongest), strongest)
