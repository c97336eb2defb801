"""A user's strokes as evidence, and how they spread in a set of photographs. See also `corrections`."""

import cv2
import numpy as np

from mvos_stream.core.arrays import Array, Image
from mvos_stream.core.strokes import marks_of
from mvos_stream.engine.features.raster import Raster
from mvos_stream.engine.links.adjacent import geodesic, tone_steps
from mvos_stream.engine.links.samples import padded, summed, touched
from mvos_stream.engine.sheet import Sheet
from mvos_stream.engine.volume import Volume
from mvos_stream.engine.window import Layer

CERTAIN = 50.0  # log-odds of a stroked pixel
MARK = 14.0  # log-odds of a superpixel that a stroke has spread to: more than all other cues together
# In tone: a step that is free, the toll of any, and their limit.
TEXTURE_STEP, PER_LINK, REACH = 4.0, 0.5, 8.0
SAME_SURFACE = 4.0  # the distance in tone within which two superpixels may show one surface
LOOK_PAST_SHADE = np.array([0.6, 1, 1], np.float32)
PALETTE = 200  # the most tones of a mark that are looked for in other views
SAMPLES = 400_000


def stroke_odds(strokes: Image, raster: Raster) -> Array:
    """Log-odds per working pixel from a frame-sized image in which blue marks subject and red background."""
    odds, step = np.zeros(raster.shape, np.float32), raster.step
    left, top, width, height = cv2.boundingRect(strokes.reshape(len(strokes), -1))  # in bytes
    if not width:
        return odds
    box = np.s_[top : top + height, left // 3 : (left + width + 2) // 3]
    for marks, sign in zip(marks_of(strokes[box]), (1, -1), strict=True):
        y, x = np.divmod(np.flatnonzero(marks), marks.shape[1])
        # Any stroked pixel marks its working pixel, so that a thin stroke survives shrinking.
        odds[
            np.minimum((y + top) // step, raster.shape[0] - 1),
            np.minimum((x + left // 3) // step, raster.shape[1] - 1),
        ] = sign * CERTAIN
    return odds


def spread_marks(layer: Layer, volume: Volume, rng: np.random.Generator) -> None:
    """Add the marks of this instant's strokes to its sheets."""
    hits = layer.land(volume.around(volume.outskirts, 0, SAMPLES, rng))
    tone = np.concatenate([sheet.regions.tone for sheet in layer.sheets])
    for sign in (1, -1):
        drawn = [_flood(sheet, _stroked(sheet, sign)) for sheet in layer.sheets]
        marked = np.concatenate(drawn)
        if not marked.any():
            continue
        echoed = layer.split(_echoes(hits, marked, tone))
        for sheet, own, echo in zip(layer.sheets, drawn, echoed, strict=True):
            reached = own if own.any() else _flood(sheet, echo) & ~_stroked(sheet, -sign)
            sheet.marks[reached] = sign * MARK


def _stroked(sheet: Sheet, sign: int) -> Array:
    if sheet.shot.guide is None:
        return np.zeros(len(sheet.regions), bool)
    return np.asarray(sign * sheet.regions.mean_of(sheet.shot.guide) > 1)


def _flood(sheet: Sheet, start: Array) -> Array:
    """The superpixels that `start` reaches without crossing an edge in tone."""
    climb = np.maximum(tone_steps(sheet.touching, sheet.regions, sheet.regions) - TEXTURE_STEP, 0) + PER_LINK
    return np.asarray(geodesic(sheet.touching._replace(weight=climb), np.where(start, 0, np.inf)) < REACH)


def _echoes(hits: Array, marked: Array, tone: Array) -> Array:
    """Superpixels that may show a marked surface: under a sample on a mark, of its tone in all views."""
    palette = tone[marked][:: marked.sum() // PALETTE + 1] * LOOK_PAST_SHADE
    tone = tone * LOOK_PAST_SHADE
    matches = np.array([((tone - one) ** 2).sum(1) < SAME_SURFACE**2 for one in palette])
    # A tone that covers more than the mark could, like skin on a wooden floor, is not the mark's own.
    alike = matches[matches.sum(1) <= hits.shape[1] * marked.sum()].any(0)
    hits = hits[summed(hits, padded(marked, False, False)) > 0]
    dissent = summed(hits, padded(~(alike | marked), True, True))
    best = hits[dissent <= dissent.min(initial=hits.shape[1] // 4)]
    return np.asarray(touched(best, len(marked)) & alike)
