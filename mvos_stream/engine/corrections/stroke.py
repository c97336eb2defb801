"""One stroke, and the region that it means in its own view."""

from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np

from mvos_stream.core.arrays import Array
from mvos_stream.engine.corrections.canvas import Canvas, Field
from mvos_stream.engine.corrections.palette import SAME_VIEW, change_odds, colour_odds, counted, smoothed
from mvos_stream.engine.corrections.part import open_to
from mvos_stream.engine.features.grids import grow
from mvos_stream.engine.links.adjacent import geodesic
from mvos_stream.engine.tracking.cues import LIGHTNESS

BRUSH_PX = 15  # half the widest brush, in the frame. What is wider was filled in on purpose
CORE = 0.6  # the outer share of a brush's half width, which may overshoot
APART_PX, MOST_STROKES = 8, 3  # marks that lie closer are one stroke; per view and colour
SLIP_PX = 2  # so far past the mask's outline, a stroke asks for nothing
SEED_PIXELS = 2  # of the core, in a superpixel
CERTAIN = 30.0  # log-odds
ASIDE, LEAST_ASIDE_PX = 0.3, 10.0  # how far a region usually reaches from its stroke, against its length
BEYOND = 2.0  # and at most, against the stroke's distance from the mask's outline
FARTHEST = 2.5  # times that reach
NEAR, PER_ASIDE = 0.4, 1.2  # log-odds beside the stroke, and their fall with distance
TEXTURE_STEP, PER_LINK, FLOOD = 3.0, 1.0, 6.0  # in tone: a step that is free, the toll of any, their limit
ROUNDS = 3
GROWN = 0.3  # the weight as an example of what is not under the stroke
SURELY_REST = 1.0  # from this far aside, anything is an example of the rest too
MOST_OF_IT = 0.8  # a red stroke that takes this share of a piece of the mask takes all of it


class Stroke(NamedTuple):
    frame: int  # that it came with
    name: str
    adds: bool  # blue
    core: Array  # bool per working pixel: the middle of the brush
    barred: Array  # and that of the other colour's


def strokes_in(index: int, name: str, guide: Array, step: int) -> Iterator[Stroke]:
    """`guide` is as in `Shot`, and `step` as in `Raster`."""
    blue, red = (_core(marked, step) for marked in (guide > 0, guide < 0))
    for adds, core, barred in ((False, red, blue), (True, blue, red)):
        if not core.any():
            continue
        _, labels, stats, _ = cv2.connectedComponentsWithStats(grow(core, APART_PX))
        rank = np.minimum(np.argsort(np.argsort(-stats[1:, cv2.CC_STAT_AREA])), MOST_STROKES - 1)
        ranks = np.append(-1, rank).astype(np.int8)[np.asarray(labels, np.intp)]
        for number in range(rank.max() + 1):
            yield Stroke(index, name, adds, core & (ranks == number), barred)


def _core(marked: Array, step: int) -> Array:
    if not marked.any():
        return marked
    depth, reach = _distance_to(~marked), BRUSH_PX // step + 1
    deepest = cv2.dilate(depth, np.ones((2 * reach + 1,) * 2, np.uint8))
    return np.asarray(depth > CORE * np.minimum(deepest, reach))


def _distance_to(marked: Array) -> Array:
    """In pixels. With none marked, OpenCV gives the largest float."""
    return np.asarray(
        np.minimum(cv2.distanceTransform((~marked).view(np.uint8), cv2.DIST_L2, 3), marked.size)
    )


class Region(NamedTuple):
    """Per superpixel of the canvas."""

    seeds: Array  # under the stroke
    member: Array
    odds: Array  # all that the stroke says, without colours


def region_of(stroke: Stroke, canvas: Canvas, view: int) -> Region | None:
    """None if the stroke asks for nothing that is not so already."""
    regions, span = canvas.layer.sheets[view].regions, canvas.span(view)
    is_right = (regions.paint(canvas.held[span]) > 0.5) == stroke.adds
    wanted = stroke.core & (grow(is_right, SLIP_PX) == 0)

    def under(pixels: Array, least: int) -> Array:
        marked = np.zeros(len(canvas.held), bool)
        marked[span] = np.bincount(regions.labels[pixels], minlength=len(regions)) >= least
        return marked

    if not under(wanted, SEED_PIXELS).any():
        return None
    wanted = stroke.core & ~is_right
    _, _, width, height = cv2.boundingRect(wanted.view(np.uint8))
    x, y = np.rint(regions.centre).astype(int).T
    aside = np.full(len(canvas.held), np.inf)
    aside[span] = _distance_to(wanted)[y, x]
    # A stroke runs along the middle of what is wrong, which so reaches about as far as to the mask's outline.
    to_outline = np.median(_distance_to(is_right)[wanted])
    aside /= min(ASIDE * np.hypot(width, height) + LEAST_ASIDE_PX, BEYOND * float(to_outline) + SLIP_PX)
    seeds, barred = under(wanted, SEED_PIXELS), under(stroke.barred, 1)
    odds = np.where(seeds, CERTAIN, np.where(barred, -CERTAIN, NEAR - PER_ASIDE * np.minimum(aside, 4)))
    field = Field(canvas, open_to(canvas, stroke.adds) & (aside < (FARTHEST if stroke.adds else np.inf)))
    if stroke.adds:
        odds += change_odds(canvas.changed, canvas.changed[seeds].mean())
    member = _grown(field, seeds[field.nodes], odds[field.nodes], aside[field.nodes])
    if not stroke.adds:
        member |= _remnants(field, member) & ~barred[field.nodes]
    return Region(seeds, field.on_canvas(member), odds) if member.any() else None


def _grown(field: Field, seeds: Array, prior: Array, aside: Array) -> Array:
    """Rounds of colours and cuts, as in GrabCut. What the seeds flood is no example of the rest at first."""
    gap = (field.tone[field.links.first] - field.tone[field.links.second]) * (LIGHTNESS / 2, 1, 1)
    climb = np.maximum(np.linalg.norm(gap, axis=1) - TEXTURE_STEP, 0) + PER_LINK
    flooded = geodesic(field.links._replace(weight=climb.astype(np.float32)), np.where(seeds, 0, np.inf))
    member, rest, camera = seeds, (flooded > FLOOD) | (aside > SURELY_REST), np.zeros(len(field), np.intp)
    for _ in range(ROUNDS):
        examples = (field.area * (seeds + GROWN * member), field.area * rest * np.clip(aside, 0.1, 1))
        counts = np.vstack([counted(camera, field.shade, weight, 1) for weight in examples])
        part, others = smoothed(counts, SAME_VIEW) / (counts.sum(1, keepdims=True) + 1)
        odds = prior + colour_odds(part[None], others[None], camera, field.shade)
        member = field.joined(field.cut(odds), seeds)
        rest = ~member | (aside > SURELY_REST)
    return member


def _remnants(field: Field, member: Array) -> Array:
    """The rest of the mask's pieces that `member` takes most of."""
    touched = field.joined(np.ones(len(field), bool), member)
    held = field.area * field.held
    return np.asarray(touched & (held @ member > MOST_OF_IT * held @ touched))
