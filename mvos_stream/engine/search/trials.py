"""Seeds in several places, each grown just far enough to be judged."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np

from mvos_stream.core.arrays import Array
from mvos_stream.engine.links.samples import all_in
from mvos_stream.engine.search.choice import covered, merit
from mvos_stream.engine.search.coincidence import coincidence
from mvos_stream.engine.search.floor import Ground
from mvos_stream.engine.search.grow import Effort, Finding, grow
from mvos_stream.engine.search.scene import Scene
from mvos_stream.engine.search.seed import columns, standing_out
from mvos_stream.engine.volume import FEWEST_POINTS


@dataclass(frozen=True)
class Columns:
    count: int  # at most
    coincidence: float  # from which a sample adds to its stack
    blur: float  # of the stacks, in bins
    level: float  # of `standing_out`, from which a sample in the column is seed


TRIAL = Effort(
    superpixels=1200,
    samples=28_000,
    margin=0.31,
    rounds=4,
    open_rounds=2,
    words=0.55,
    shades=0.66,
    final=False,
)
SAMPLES = 150_000
LEVEL = 0.27  # of `standing_out`; lower is safer, since a seed that is too tight may not grow back
TIGHT = Columns(count=5, coincidence=0.18, blur=1.0, level=0.3)
LOOSE = Columns(count=1, coincidence=-0.5, blur=2.0, level=0.22)  # for views that differ in colour
DOUBTFUL = 1.0  # the merit below which the loose column is tried too
RARE_CELLS = 8.3  # how far round it a colour must be rare
ROUND_MOTION = (1.2, 0.5, 0.1)  # how far a subject may reach past its moving part, by that part's size
SURE = 1.5  # log-odds from which a backdrop or a stroke settles the seed
FLOOR_FIT = 0.03  # to trust a plane that was found


def anywhere(scene: Scene, rng: np.random.Generator) -> list[Finding]:
    """One seed of all that stands out, and some in upright columns.

    Clutter inflates the first round a small subject, and it joins several subjects into one.
    """
    volume = scene.volume
    points, hits = _on_stage(scene, rng)
    if len(points) < FEWEST_POINTS:  # the views of this instant share nothing
        return []
    background, up = _background(scene, points, hits, rng)
    score, known = standing_out(scene, hits, background), all_in(hits, scene.cues > SURE)
    inside = (score > LEVEL) | known
    wide = _trial(scene, points[inside], hits[inside], rng)
    rare = coincidence(scene, hits, scene.shade, np.ones(scene.count), np.full(hits.shape[1], RARE_CELLS))

    def seeds(how: Columns) -> Iterator[tuple[Array, Array]]:
        stack = np.maximum(rare - how.coincidence, 0) * score + known
        for keep in islice(columns(points, stack, how.blur, up, volume.axes), how.count):
            column, landed = points.compress(keep, axis=0), hits.compress(keep, axis=0)
            beside = background | ~scene.widened(scene.touched(landed))
            inside = standing_out(scene, landed, beside) > how.level
            yield column[inside], landed[inside]

    narrow: list[Finding] = []
    settled: list[Finding] = []  # a seed inside these has nothing to add
    for column, landed in seeds(TIGHT):
        if not covered(scene.painted(scene.touched(landed)), settled):
            narrow += _trial(scene, column, landed, rng)
            only_parts = wide and narrow and merit(wide[0]) > max(map(merit, narrow))
            settled = narrow + wide if only_parts else narrow
    if max(map(merit, wide + narrow), default=0) < DOUBTFUL:
        for column, landed in seeds(LOOSE):
            narrow += _trial(scene, column, landed, rng)
    return wide + narrow


def round_motion(scene: Scene, stirring: Array, rng: np.random.Generator) -> list[Finding]:
    """Seeds in boxes round 3D points that are known to move."""
    trials = []
    for margin in ROUND_MOTION:
        points, hits = scene.land(scene.volume.box(stirring, margin, SAMPLES // 3, rng), 0)
        inside = standing_out(scene, hits, scene.border | ~scene.touched(hits)) > LEVEL
        trials += _trial(scene, points[inside], hits[inside], rng)
    return trials


def _on_stage(scene: Scene, rng: np.random.Generator) -> tuple[Array, Array]:
    """Up to SAMPLES in the common volume, and their hits. Those that are not needed are not projected."""
    volume, landed = scene.volume, list[tuple[Array, Array]]()
    for drawn in np.split(volume.box(volume.stage, 0.05, 3 * SAMPLES, rng), 10):
        if sum(len(points) for points, _ in landed) < SAMPLES:
            landed.append(scene.land(drawn, volume.blind_views))
    points, hits = (np.concatenate(part)[:SAMPLES] for part in zip(*landed, strict=True))
    return points, hits


def _background(scene: Scene, points: Array, hits: Array, rng: np.random.Generator) -> tuple[Array, Array]:
    """The superpixels that are background from the start, and which way is up. The scene notes its floor."""
    sampled, ground, plane = scene.touched(hits), Ground(scene), scene.volume.floor
    background = (scene.border | ~sampled | (scene.cues < -SURE)) & (scene.cues < SURE)
    plane, fit = ground.fit(sampled, points, rng) if plane is None else (plane, 1.0)
    if fit > FLOOR_FIT and (inside := standing_out(scene, hits, background) > LEVEL).any():
        floor = ground.floor(plane, points[inside], hits[inside])
        background, scene.ground = background | floor, scene.painted(floor)
    return background, plane[:3]


def _trial(scene: Scene, points: Array, hits: Array, rng: np.random.Generator) -> list[Finding]:
    """What grows from some samples: one finding or none."""
    if len(points) < FEWEST_POINTS:
        return []
    found = grow(scene, [points], scene.painted(scene.touched(hits)), TRIAL, rng)
    return [found] if found else []
