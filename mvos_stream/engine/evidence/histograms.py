"""The paper's appearance models (equation 1), and the objectness of 3D samples that follows from them."""

from collections.abc import Sequence

import numpy as np

from mvos_stream.core.arrays import Array
from mvos_stream.engine.features.words import COLOUR_WORDS
from mvos_stream.engine.kernel import kernel


class Histograms:
    """Log-probabilities per word, from pixel counts. A pixel's is its colour's plus its texture's."""

    def __init__(self, subject: Array, background: Array, region: Array) -> None:
        """`region` counts the whole outline of the common volume."""
        self.has_subject = bool(subject.any())
        self.subject, self.background, self.region = map(_log_shares, (subject, background, region))
        self.odds = (self.subject - self.background).astype(np.float32)
        if not self.has_subject:  # an empty histogram would pass as a flat one, and claim every rare word
            self.odds[:] = -1


def objectness(words: Array, models: Sequence[Histograms]) -> Array:
    """float32 log-odds per sample, from its words (samples, views, 2).

    The paper leaves this to an earlier one, so it is our reconstruction. With an even prior, a sample is
    subject in all views, or else background in one view k and anything in the others:

        odds = prod_i F_i / mean_k (B_k prod_{i != k} H_i)
    """
    subject = np.array([model.subject - model.region for model in models], np.float32)
    background = np.exp([model.background - model.region for model in models]).astype(np.float32)
    odds = np.empty(len(words), np.float32)
    _objectness(words, subject, background, odds)
    return odds


def _log_shares(counts: Array) -> Array:
    kinds = np.split(counts + 1.0, [COLOUR_WORDS])
    return np.asarray(np.log(np.concatenate([kind / kind.sum() for kind in kinds])))


@kernel
def _objectness(words: Array, log_subject: Array, background: Array, odds: Array) -> None:
    for sample in range(len(words)):
        front = back = np.float32(0)
        for view in range(words.shape[1]):
            colour, texture = words[sample, view, 0], words[sample, view, 1]
            front += log_subject[view, colour] + log_subject[view, texture]
            back += background[view, colour] * background[view, texture]
        odds[sample] = front - np.log(back / np.float32(words.shape[1]))
