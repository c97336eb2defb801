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
_EVEN = np.where(_IS_COLOUR, 1 / COLOUR_WORDS, 1 / TEXTURE_WORDS).astype(np.float32)
_SAY = np.where(_IS_COLOUR, 1, TEXTURE).astype(np.float32)
_BELL = np.exp(-0.5 * (np.arange(-5, 6) / 1.5) ** 2).astype(np.float32)  # how far a tile lends its words


class Appearance:
    """One view's word histograms, kept sparse."""

    def __init__(self, regions: Superpixels, histograms: Array) -> None:
        self._regions, self._place = (
            regions,
            regions.centre - np.array([axis.min() for axis in regions.centre.T]),
        )
        self._entries = _sparse(histograms)

    def counts(self, member: Array, group: Array, groups: int) -> Array:
        """float32 (groups, WORDS): the words of each group's superpixels, weighted by `member` and area."""
        counts = np.zeros((groups, WORDS), np.float32)
        weight = (member * self._regions.area).astype(np.float32)
        _count(*self._entries, weight, group, counts)
        return counts

    def odds(self, subject_models: Array, part: Array, background: Array, subject_cells: float) -> Array:
        """Mean log-odds of each superpixel's words: its part's model against this view's background."""
        regions = self._regions
        tile_cells = max(NEARBY * subject_cells**0.5, 2.0)
        x, y = np.rint(self._place / (tile_cells * regions.cells.side)).astype(np.int64).T
        rows, columns = y.max() + 1, x.max() + 1
        tile = y * columns + x
        near = self.counts(background, tile, rows * columns)
        far = shares(near.sum(0))
        near = _spread(_spread(near.reshape(1, rows, -1), _BELL).reshape(rows, columns, WORDS), _BELL)
        # A tile's model is LOCAL * shares(near + far * lent) + (1 - LOCAL) * far. Few of its words are read.
        near, lent = near.reshape(-1, WORDS), float(tile_cells**2 / 2)
        scale = LOCAL / ((np.einsum("tw->t", near) + lent * float(far.sum())) / 2 + 1e-9)
        front = (subject_models + UNHEARD * _EVEN).astype(np.float32)
        starts, words, share = self._entries
        back = near, scale, far * lent, (1 - LOCAL) * far + UNHEARD * _EVEN
        ratio = _ratios(starts, words, front, part, *back, tile)
        # numpy's logarithm is vectorised, and a kernel's is not.
        return _summed(starts, words, share, np.log(ratio, out=ratio), _SAY, np.float32(STRONGEST))


def shares(counts: Array) -> Array:
    """Counts of words, scaled so that the colours sum to 1, and the textures too."""
    return np.asarray(counts / (counts.sum(-1, keepdims=True) / 2 + np.float32(1e-9)))


@kernel
def _spread(values: Array, bell: Array) -> Array:
    """A blur along the middle axis. As a matrix product it would wake BLAS's threads, which then spin."""
    out, reach, length = np.zeros(values.shape, np.float32), len(bell) // 2, values.shape[1]
    for outer in range(len(values)):
        for at in range(length):
            for other in range(max(at - reach, 0), min(at + reach + 1, length)):
                say, source, target = bell[other - at + reach], values[outer, other], out[outer, at]
                for n in range(len(target)):
                    target[n] += say * source[n]
    return out


@kernel
def _sparse(histograms: Array) -> tuple[Array, Array, Array]:
    """Where each row's entries start, and their words and shares."""
    total = 0
    for row in range(len(histograms)):
        for word in range(histograms.shape[1]):
            total += histograms[row, word] > 0
    starts, count = np.zeros(len(histograms) + 1, np.uint32), 0
    words, share = np.empty(total + 1, np.uint8), np.empty(total + 1, np.float32)
    for row in range(len(histograms)):
        for word in range(histograms.shape[1]):  # with no branch: an empty word is written over
            words[np.uint32(count)], share[np.uint32(count)] = word, histograms[row, word]
            count += histograms[row, word] > 0
        starts[row + 1] = count
    return starts, words[:total], share[:total]


@kernel
def _count(starts: Array, words: Array, share: Array, weight: Array, group: Array, counts: Array) -> None:
    for row in range(len(weight)):
        if weight[row]:
            own, say = np.uint32(group[row]), weight[row]
            for entry in range(starts[row], starts[row + 1]):
                counts[own, words[entry]] += share[entry] * say


@kernel
def _ratios(
    starts: Array, words: Array, front: Array, part: Array,
    near: Array, scale: Array, lent: Array, rest: Array, tile: Array,
) -> Array:  # fmt: skip
    """Per entry, its word's chance in the superpixel's part against that in its tile."""
    ratio = np.empty(len(words), np.float32)
    for row in range(len(part)):
        own, here = np.uint32(part[row]), np.uint32(tile[row])
        factor = scale[here]
        for entry in range(starts[row], starts[row + 1]):
            word = words[entry]
            ratio[entry] = front[own, word] / ((near[here, word] + lent[word]) * factor + rest[word])
    return ratio


@kernel
def _summed(
    starts: Array, words: Array, share: Array, logs: Array, say: Array, strongest: np.float32
) -> Array:
    odds = np.empty(len(starts) - 1, np.float32)
    for row in range(len(odds)):
        total = np.float32(0)
        for entry in range(starts[row], starts[row + 1]):
            total += share[entry] * say[words[entry]] * min(max(logs[entry], -strongest), strongest)
        odds[row] = total
    return odds
