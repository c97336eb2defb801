"""Whole images as superpixels with words, for the methods that iterate."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from mvos_stream.core.arrays import Array, Image
from mvos_stream.engine.features.back_end import BackEnd, builtin
from mvos_stream.engine.features.cells import Cells
from mvos_stream.engine.features.superpixels import Superpixels
from mvos_stream.engine.features.tone import pack_tones, tone_image
from mvos_stream.engine.features.words import Vocabulary, histograms, pixel_features
from mvos_stream.engine.links.adjacent import adjacent
from mvos_stream.engine.sheet import Sheet, Shot
from mvos_stream.engine.workers import Workers

COMPACTNESS, ROUNDS = 8.0, 4
REDRAW_ROUNDS = 2
DENOISE_PX = 0.7
UNDEREXPOSED = 1.3  # a view that needs this gain throughout is dark by its exposure, not by what it shows


@dataclass(frozen=True, eq=False)
class Redraw:
    """Draws a view's superpixels in any cells. It is no closure, since an engine may be pickled."""

    image: Image
    smooth: Array  # its tones
    back_end: BackEnd

    def __call__(self, cells: Cells, rounds: int = REDRAW_ROUNDS) -> Superpixels:
        return self.back_end(self.image, pack_tones(self.smooth, cells.at), cells, COMPACTNESS, rounds)


@dataclass(frozen=True)
class Detail:
    superpixels: int  # per image, about
    stride: int  # every so-many-th pixel has words
    levelled: bool = False  # whether an underexposed view is brightened, so that it shares the others' words


@dataclass(frozen=True, eq=False)
class Described:
    sheet: Sheet
    redraw: Redraw
    stride: int
    words: Array  # uint8 (h, w, 2) at that stride
    histograms: Array  # float32 (superpixels, WORDS): the paper's descriptors


def describe(
    shots: Sequence[Shot],
    detail: Detail,
    vocabulary: Vocabulary | None,
    workers: Workers,
    rng: np.random.Generator,
    back_end: BackEnd = builtin,
) -> tuple[list[Described], Vocabulary]:
    """Without a vocabulary, one is learned from these images."""
    gains = _gains(shots) if detail.levelled else np.ones(len(shots))

    def drawn(shot: Shot, gain: float) -> tuple[Sheet, Array, Redraw]:
        return _sheet(shot, gain, detail, back_end)

    sheets, tones, redraws = zip(*workers.map(drawn, shots, gains), strict=True)
    features = workers.map(lambda tone: pixel_features(tone, detail.stride), tones)
    known = vocabulary or Vocabulary.learn(features, rng)

    def in_words(sheet: Sheet, redraw: Redraw, vectors: tuple[Array, Array]) -> Described:
        words = known.words(vectors)
        return Described(sheet, redraw, detail.stride, words, histograms(sheet.regions, words, detail.stride))

    return workers.map(in_words, sheets, redraws, features), known


def redrawn(view: Described, cells: Cells) -> Described:
    """The same view, with new superpixels in other cells."""
    old, regions = view.sheet, view.redraw(cells)
    sheet = Sheet(old.shot, old.toned, regions, adjacent(regions), old.evidence)
    if old.marks.any():
        sheet.marks = regions.mean_of(old.regions.paint(old.marks.astype(np.float32)))
    return replace(view, sheet=sheet, histograms=histograms(regions, view.words, view.stride))


def _gains(shots: Sequence[Shot]) -> Array:
    levels = np.array([np.percentile(shot.image[::8, ::8], [50, 80, 98]) for shot in shots]) + 1
    gains = (np.sort(levels, axis=0)[len(shots) // 2] / levels).min(1)
    return np.where(gains > UNDEREXPOSED, gains, 1)


def _sheet(shot: Shot, gain: float, detail: Detail, back_end: BackEnd) -> tuple[Sheet, Array, Redraw]:
    raster = shot.lens.raster
    cells = Cells.of(raster, max(round((raster.shape[0] * raster.shape[1] / detail.superpixels) ** 0.5), 4))
    image = shot.image if gain == 1 else np.asarray(cv2.convertScaleAbs(shot.image, alpha=gain), np.uint8)
    tone = tone_image(image)
    draw = Redraw(image, cv2.GaussianBlur(tone, (0, 0), DENOISE_PX), back_end)
    regions = draw(cells, ROUNDS)
    evidence = np.zeros(raster.shape, np.float32) if shot.guide is None else shot.guide.copy()
    return Sheet(shot, image, regions, adjacent(regions), evidence), tone, draw
