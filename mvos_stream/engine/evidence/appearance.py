"""Equation 1 as the search uses it: per area, and with no view confirming its own mistakes."""

import numpy as np

from mvos_stream.core.arrays import Array
from mvos_stream.engine.features.superpixels import Superpixels
from mvos_stream.engine.features.words import COLOUR_WORDS, TEXTURE_WORDS, WORDS

TEXTURE = 0.4  # the weight of texture against colour
LOCAL = 0.4  # the share of the background model that comes from nearby
NEARBY = 0.15  # the side of a tile of that model, against the subject's size
STRONGEST = 3.0  # log-odds of one word
UNHEARD = 0.01  # the share of a model that is spread over all words


class Appearance:
    """One view's word histograms, kept sparse."""

    def __init__(self, regions: Superpixels, histograms: Array) -> None:
        self._regions = regions
        self._row, self._word = np.divmod(np.flatnonzero(histograms), WORDS)
        self._share = histograms[self._row, self._word]
        self._mass = self._share * regions.area[self._row]

    def model(self, member: Array) -> Array:
        """The colour and the texture histogram of some superpixels, side by side."""
        counts = np.bincount(self._word, self._mass * member[self._row], WORDS)
        return np.asarray(counts / (counts.sum() / 2 + 1e-9))

    def odds(self, subject_model: Array, background: Array, subject_cells: float) -> Array:
        """Mean log-odds of each superpixel's words, against the background of this view, near and far."""
        regions = self._regions
        tile_cells = max(NEARBY * subject_cells**0.5, 1.2)
        x, y = np.rint(regions.centre / (tile_cells * regions.cells.side)).astype(np.int64).T
        shape = (y.max() + 1, x.max() + 1, WORDS)
        tile = (y * shape[1] + x)[self._row]
        near: Array = np.bincount(
            tile * WORDS + self._word, self._mass * background[self._row], np.prod(shape)
        )
        near = _bell(shape[0]) @ near.astype(np.float32).reshape(shape[0], -1)
        near = (_bell(shape[1]) @ near.reshape(shape)).reshape(-1, WORDS)
        kind = np.arange(WORDS) < COLOUR_WORDS
        floor = np.where(kind, UNHEARD / COLOUR_WORDS, UNHEARD / TEXTURE_WORDS)
        far, doubt = self.model(background)[self._word], tile_cells**2 / 2
        local = (near[tile, self._word] + doubt * far) / (near.sum(1)[tile] / 2 + doubt)
        back = far + LOCAL * (local - far) + floor[self._word]
        odds = np.clip(np.log((subject_model + floor)[self._word] / back), -STRONGEST, STRONGEST)
        return np.bincount(
            self._row, odds * self._share * np.where(kind, 1, TEXTURE)[self._word], len(regions)
        )


def _bell(count: int) -> Array:
    """The matrix that spreads each of `count` tiles over its neighbours."""
    gaps = np.abs(np.subtract.outer(np.arange(count), np.arange(count)))
    return np.where(gaps < 6, np.exp(-0.5 * (gaps / 1.5) ** 2), 0).astype(np.float32)
