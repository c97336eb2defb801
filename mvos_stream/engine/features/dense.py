"""Whole images as superpixels with words, for the methods that iterate."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from mvos_stream.core.arrays import Array
from mvos_stream.engine.features.raster import Cells
from mvos_stream.engine.features.superpixels import superpixels
from mvos_stream.engine.features.tone import tones
from mvos_stream.engine.features.words import Vocabulary, histograms, pixel_features
from mvos_stream.engine.links.adjacent import adjacent
from mvos_stream.engine.sheet import Sheet, Shot
from mvos_stream.engine.workers import Workers

COMPACTNESS, ROUNDS = 8.0, 4
DENOISE_PX = 0.7


@dataclass(frozen=True)
class Detail:
    superpixels: int  # per image, about
    stride: int  # every so-many-th pixel has words


@dataclass(frozen=True, eq=False)
class Described:
    sheet: Sheet
    words: Array  # uint8 (h, w, 2) at the detail's stride
    histograms: Array  # float32 (superpixels, WORDS): the paper's descriptors


def describe(
    shots: Sequence[Shot],
    detail: Detail,
    vocabulary: Vocabulary | None,
    workers: Workers,
    rng: np.random.Generator,
) -> tuple[list[Described], Vocabulary]:
    """Without a vocabulary, one is learned from these images."""
    sheets = workers.map(lambda shot: _sheet(shot, detail), shots)
    features = workers.map(lambda sheet: pixel_features(sheet.tone, detail.stride), sheets)
    known = vocabulary or Vocabulary.learn(features, rng)

    def in_words(sheet: Sheet, vectors: tuple[Array, Array]) -> Described:
        words = known.words(vectors)
        return Described(sheet, words, histograms(sheet.regions, words, detail.stride))

    return workers.map(in_words, sheets, features), known


def _sheet(shot: Shot, detail: Detail) -> Sheet:
    raster = shot.lens.raster
    cells = Cells.of(raster, max(round((raster.shape[0] * raster.shape[1] / detail.superpixels) ** 0.5), 4))
    tone = tones(shot.image, cells)
    regions = superpixels(cv2.GaussianBlur(tone, (0, 0), DENOISE_PX), cells, COMPACTNESS, ROUNDS)
    evidence = np.zeros(raster.shape, np.float32) if shot.guide is None else shot.guide.copy()
    return Sheet(shot, tone, regions, adjacent(regions), evidence)
