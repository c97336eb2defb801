"""From a stroke to its part: over its region, then along its rays to the other views."""

import numpy as np

from mvos_stream.core.arrays import Array
from mvos_stream.core.instant import NO_SAMPLES
from mvos_stream.engine.corrections.canvas import Canvas, Field
from mvos_stream.engine.corrections.carving import IN_FRONT, Carving, Subject
from mvos_stream.engine.corrections.depth import depths_of
from mvos_stream.engine.corrections.hull import scattered, vote
from mvos_stream.engine.corrections.palette import colour_odds
from mvos_stream.engine.corrections.part import JITTER, Found, chances_in, open_to
from mvos_stream.engine.corrections.stroke import Region, Stroke, region_of
from mvos_stream.engine.links.samples import padded, touched
from mvos_stream.engine.tracking.cues import CELL
from mvos_stream.engine.volume import FEWEST_POINTS, Volume, quorum

SAMPLES = 8000
ROUNDS = 3
SURROUND = 8  # cells round a part in which the rest's colours are counted
KNOWN, NEEDLESS = 0.8, 3.0  # a view whose mask meets this share of the stroke's rays; log-odds against adding
HOPE = 0.9  # the belief in a superpixel whose colour says nothing
WHOLE = 0.4  # as `Carving.vote` takes it: a stroke misses the limbs
DEEPER = 2.0  # what is removed may reach so much further than its depths


def spread(stroke: Stroke, canvas: Canvas, subject: Subject, rng: np.random.Generator) -> Found | None:
    """None for a needless stroke."""
    view, volume = [shot.name for shot in canvas.shots].index(stroke.name), subject.volume
    region = region_of(stroke, canvas, view)
    if region is None:
        return None
    if len(canvas.shots) > 1 and (depths := depths_of(canvas, view, region, stroke.adds, volume)):
        if stroke.adds:
            found = _added(canvas, view, region, depths, volume, rng)
        else:
            found = _removed(canvas, view, region, depths, subject)
        if len(found.points) >= FEWEST_POINTS:
            return found
    field = _round(canvas, region.member, NO_SAMPLES, stroke.adds)
    return Found(field, region.member[field.nodes], NO_SAMPLES)


def _added(
    canvas: Canvas, view: int, region: Region, depths: tuple[float, float], volume: Volume,
    rng: np.random.Generator,
) -> Found:  # fmt: skip
    """Rounds of colours, votes and cuts, on samples along the region's rays."""
    points = volume.those_above_floor(_behind(canvas, view, region.member, depths, rng))
    field = _round(canvas, region.member, points, True)
    hits, seeds, member = field.land(points), region.seeds[field.nodes], region.member[field.nodes]
    is_stroked = field.camera == field.camera[seeds][0]
    knowing = _knowing(field, hits, view, seeds)
    needless = NEEDLESS * knowing[field.camera] * (field.held < 0.5)
    prior = np.where(is_stroked, region.odds[field.nodes], -needless)
    rest = np.where(is_stroked, ~member, np.where(touched(hits, len(field)), 0.1, 1))
    for _ in range(ROUNDS):
        odds = prior + _colours(field, member, rest)
        belief = np.where(is_stroked, member, np.clip(HOPE + odds / 3, 0, 1))
        member = field.cut(odds + vote(field, points, hits, belief).odds)
        rest, inside = ~member, vote(field, points, hits, member.astype(np.float32)).points
        more = scattered(inside, SAMPLES // 4, 2 * JITTER, volume, rng)
        points, hits = np.vstack([more, points]), np.vstack([field.land(more), hits])
    return Found(field, member, inside, ~knowing & (knowing.sum() >= max(quorum(len(canvas.shots)), 2)))


def _removed(
    canvas: Canvas, view: int, region: Region, depths: tuple[float, float], subject: Subject
) -> Found:
    """The same, on the tracker's samples."""
    field = Field(canvas, open_to(canvas, False))
    carving, member = Carving(field, subject), region.member[field.nodes]
    is_stroked = field.camera == field.camera[member][0]
    prior = np.where(is_stroked, np.maximum(region.odds[field.nodes], -1), 0)
    is_deep = np.abs(carving.depths[view] - np.mean(depths)) < DEEPER * np.ptp(depths) / 2
    voted = carving.vote(is_deep & padded(member, False, False)[carving.hits[:, view]], WHOLE)
    examples, rest = member | (voted.odds > IN_FRONT), ~member & (voted.odds < 0)
    for _ in range(ROUNDS):
        member = field.cut(prior + voted.odds + _colours(field, examples, rest))
        voted = carving.vote(carving.sides(member.astype(np.float32), voted.points), WHOLE)
        examples, rest = member, ~member & (voted.odds <= IN_FRONT)
    return Found(field, member, voted.points)


def _colours(field: Field, part: Array, rest: Array) -> Array:
    return colour_odds(chances_in(field, part), chances_in(field, rest), field.camera, field.shade)


def _behind(
    canvas: Canvas, view: int, member: Array, depths: tuple[float, float], rng: np.random.Generator
) -> Array:
    """Points on the rays of some superpixels."""
    shot, nodes = canvas.shots[view], np.flatnonzero(member)
    pixels = canvas.centre[rng.choice(nodes, SAMPLES // 4)] + CELL * rng.uniform(-0.6, 0.6, (SAMPLES // 4, 2))
    rays = np.tile(shot.lens.rays(pixels, shot.pose), (4, 1))
    return np.asarray(shot.pose.centre + rays * rng.uniform(*depths, (len(rays), 1)))


def _round(canvas: Canvas, member: Array, points: Array, adds: bool) -> Field:
    marked = canvas.atlas.under(points, canvas.shots)
    marked[canvas.spot[member]] = True
    return Field(canvas, canvas.atlas.grown(marked, SURROUND)[canvas.spot] & open_to(canvas, adds))


def _knowing(field: Field, hits: Array, view: int, seeds: Array) -> Array:
    """Per camera of the rig, whether its mask has the part already."""
    atlas, is_held = field.canvas.atlas, padded(field.held > 0.5, False, False).take(hits)
    knowing = np.zeros(len(atlas.starts), bool)
    for other, shot in enumerate(field.canvas.shots):
        met = touched(hits[:, [view]], len(field), np.ascontiguousarray(is_held[:, other]))
        knowing[atlas.numbers[shot.name]] = met[seeds].mean() > KNOWN
    return knowing
