"""The search, stage by stage: seed, take the floor out, grow, and try again if the views disagree."""

from collections.abc import Sequence

import numpy as np

from mvos_stream.core.arrays import Array
from mvos_stream.engine.evidence.appearance import Appearance
from mvos_stream.engine.features.dense import Described, Detail
from mvos_stream.engine.links.samples import all_in
from mvos_stream.engine.search.floor import Ground
from mvos_stream.engine.search.grow import Finding, grow
from mvos_stream.engine.search.scene import Scene
from mvos_stream.engine.search.seed import best_column, standing_out
from mvos_stream.engine.volume import FEWEST_POINTS, Volume
from mvos_stream.engine.window import Layer
from mvos_stream.engine.workers import Workers

DETAIL = Detail(superpixels=3000, stride=2)
SEED_SAMPLES = 150_000
SEED_LEVEL = 0.28  # lower is safer: a seed that is too tight never grows back
ROUND_MOTION = (1.2, 0.5, 0.1)  # how far a subject may reach past its moving part, by that part's size
SURE = 1.5  # log-odds from which a backdrop or a stroke settles the seed
FLOOR_FIT = 0.03  # to trust a plane that was found
CONSISTENT, BETTER = 0.85, 0.1  # try again below this consistency; keep a retry that gains this much


def search(
    views: Sequence[Described],
    volume: Volume,
    stirring: Array | None,
    workers: Workers,
    rng: np.random.Generator,
) -> tuple[Layer, Array]:
    """The instant's layer, ready to cut, and 3D points of the subject.

    `stirring` are 3D points that are known to move, if any.
    """
    scene = Scene(views, volume, workers)
    looks = workers.map(lambda view: Appearance(view.sheet.regions, view.histograms), views)
    found = _anywhere(scene, looks, rng) if stirring is None else _round(stirring, scene, looks, rng)
    layer = scene.layer
    layer.energy = found.energy
    for sheet, explained in zip(layer.sheets, layer.split(found.explained), strict=True):
        sheet.explained = explained
    return layer, found.points


def _anywhere(scene: Scene, looks: list[Appearance], rng: np.random.Generator) -> Finding:
    volume = scene.volume
    drawn = scene.draw(volume.stage, 0.05, 3 * SEED_SAMPLES, volume.blind_views, rng)
    points, hits = (part[:SEED_SAMPLES] for part in drawn)
    if len(points) < FEWEST_POINTS:  # the views of this instant share nothing
        return grow(scene, looks, points, hits, rng)
    background = (scene.border | ~scene.touched(hits) | (scene.cues < -SURE)) & (scene.cues < SURE)
    score = standing_out(scene, hits, background)
    inside, ground = score > SEED_LEVEL, Ground(scene)
    plane, fit = volume.floor, 1.0
    if plane is None:
        plane, fit = ground.fit(~scene.touched(hits[inside]), points, rng)
    if fit > FLOOR_FIT and inside.any():
        background |= ground.floor(plane, points[inside], hits[inside])
        score = standing_out(scene, hits, background)
    score = np.maximum(score, all_in(hits, scene.cues > SURE))
    found = grow(scene, looks, points[score > SEED_LEVEL], hits[score > SEED_LEVEL], rng)
    if found.consistency < CONSISTENT and score.any():  # clutter inflates the seed of a small subject
        keep = best_column(points, score, plane[:3], volume.axes)
        points, hits = points[keep], hits[keep]
        inside = standing_out(scene, hits, background | ~scene.widened(scene.touched(hits))) > SEED_LEVEL
        retry = grow(scene, looks, points[inside], hits[inside], rng)
        if retry.consistency > found.consistency + BETTER:
            found = retry
    return found


def _round(stirring: Array, scene: Scene, looks: list[Appearance], rng: np.random.Generator) -> Finding:
    """The widest box round the motion that gives one consistent object."""
    findings = []
    for margin in ROUND_MOTION:
        points, hits = scene.draw(stirring, margin, SEED_SAMPLES // 3, 0, rng)
        inside = standing_out(scene, hits, scene.border | ~scene.touched(hits)) > SEED_LEVEL
        findings.append(grow(scene, looks, points[inside], hits[inside], rng))
        if findings[-1].consistency >= CONSISTENT:
            break
    return max(findings, key=lambda found: found.consistency)
