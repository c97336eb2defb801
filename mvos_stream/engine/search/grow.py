"""From a first guess to labels: cut and re-estimate the models in turn.

The first rounds are open: what the other views allow is not learned as background, and a
coincidence of colours can add a part. The later ones weigh all that by the models alone.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mvos_stream.core.arrays import Array
from mvos_stream.engine.graph.energy import NO_LINKS, Energy, Links, join_edges, join_links
from mvos_stream.engine.graph.solver import minimise
from mvos_stream.engine.links.samples import best_on_ray
from mvos_stream.engine.links.similar import affinity, chi_squared, similar
from mvos_stream.engine.search.beside import beside_subject
from mvos_stream.engine.search.close_up import close_up
from mvos_stream.engine.search.cloud import Cloud
from mvos_stream.engine.search.coincidence import coincidence
from mvos_stream.engine.search.looks import Looks
from mvos_stream.engine.search.scene import Scene
from mvos_stream.engine.search.witness import testimony, witnesses
from mvos_stream.engine.volume import FEWEST_POINTS

SMOOTH = 3.7  # equation 2
SIMILAR = 0.17  # equation 3, among the superpixels beside the subject
WITNESS = 9.0  # the cost of a superpixel that no sample explains
HABIT = 0.81  # the odds of its last label, when witnesses are chosen
IN_HULL = 0.5  # odds for a ray through the thick of the other views' hull
CLOSED = 0.22  # odds against every superpixel, after the open rounds
HULL_DOUBT = 0.28  # how much less such a ray teaches the background's models
UNSAMPLED, BORDER, GROUND = 3.0, 5.0, 1.3  # odds against a superpixel
NEW_PART = 3.4  # the weight of a coincidence
CHANCE, CHANCE_OF_TWO = 0.6, 1.6  # the coincidence that rays meet by luck; what two views add to that
CHANCE_REACH = 0.57  # against the subject's size
FIRST_LOOK, SECOND_LOOK = 0.77, 1.8  # how much more strictly than for a seed colours must coincide
ASTRAY = 3.0  # odds against a piece that a round has found off the stage, or not beside the first guess
KEPT_POINTS = 4_000


@dataclass(frozen=True)
class Effort:
    superpixels: int  # per view, about
    samples: int
    margin: float  # room for the subject to grow, against its size
    rounds: int
    open_rounds: int
    words: float  # the weights of the two models of looks
    shades: float
    final: bool  # only then is equation 3 in the cut, and what is off the stage dropped


@dataclass(frozen=True, eq=False)
class Finding:
    scene: Scene
    subject: Array  # per superpixel
    masks: list[Array]  # the same, as bool working images
    explained: Array  # per superpixel: under a sample that is subject in every view
    points: Array  # some of those samples
    energy: Energy  # of the last cut
    saving: float  # by that cut, against all background


def grow(
    whole: Scene, bodies: Sequence[Array], masks: Sequence[Array], effort: Effort, rng: np.random.Generator
) -> Finding | None:
    """Grow from bool working images, round `bodies` of 3D points. None if nothing is left."""
    scene = close_up(whole, bodies, 1.2 * effort.margin, effort.superpixels)
    cloud, looks = (
        Cloud(scene, bodies, effort.margin, effort.samples, rng),
        Looks(scene, effort.words, effort.shades),
    )
    subject, odds = scene.read(masks) > 0.5, np.zeros(scene.count, np.float32)
    prior = scene.cues - BORDER * scene.border - (GROUND * scene.read(whole.ground) if whole.ground else 0)
    beside = beside_subject(scene, subject)
    links = join_links([scene.links.scaled(SMOOTH), _similar(scene, beside) if effort.final else NO_LINKS])
    for turn in range(effort.rounds):
        if turn % 2 == 0:
            if len(cloud.solid(subject)[0]) < FEWEST_POINTS:
                return None
            cloud.refine(subject)
        hull, thickness = cloud.hull(subject)
        sure, habit = subject & hull, HABIT * (2 * subject.astype(np.float32) - 1)
        if not sure.any():
            return None
        witness = witnesses(cloud.hits, scene.smoothed(odds + 2 * habit))
        unsampled, shade = (witness < 0) | scene.rim, looks.levelled(sure)
        background = ~subject * (1 - HULL_DOUBT * thickness)
        if turn < effort.open_rounds:
            background *= ~hull
        odds = looks.odds(shade, cloud.spots(witness), sure, background, ~unsampled)
        if turn < effort.open_rounds:
            if turn % 2 == 0:
                new = _new_parts(scene, cloud.hits, shade * (SECOND_LOOK if turn else FIRST_LOOK), subject)
            odds = np.maximum(odds, new)
        else:
            odds -= CLOSED
        odds += prior + IN_HULL * thickness - UNSAMPLED * unsampled
        energy = _energy(scene, links, cloud.hits, odds, habit, subject | hull)
        labels = minimise(energy)
        subject = labels[: scene.count]
        if effort.final and turn < effort.rounds - 1:
            astray = subject & ~cloud.on_stage(subject, beside)
            prior, subject = prior - ASTRAY * astray, subject & ~astray
    points, hits = cloud.solid(subject)
    if len(points) < FEWEST_POINTS:
        return None
    kept = points[rng.permutation(len(points))[:KEPT_POINTS]]
    return Finding(
        scene, subject, scene.painted(subject), scene.touched(hits), kept, energy, -energy.of(labels)
    )


def _similar(scene: Scene, beside: Array) -> Links:
    if not SIMILAR:
        return NO_LINKS

    def in_view(words: Array, touching: Links, near: Array) -> Links:
        pairs, usual = similar(words * near[:, None], 5), chi_squared(touching, words, words).mean()
        return pairs.scaled(SIMILAR * affinity(chi_squared(pairs, words, words), usual))

    words, touching = [view.histograms for view in scene.views], [one.touching for one in scene.sheets]
    return scene.joined(scene.workers.map(in_view, words, touching, scene.layer.split(beside)))


def _new_parts(scene: Scene, hits: Array, shade: Array, subject: Array) -> Array:
    """Log-odds per superpixel, from the best coincidence on its ray."""
    reach = CHANCE_REACH * np.sqrt(scene.per_view(subject)) + 2
    best = best_on_ray(hits, coincidence(scene, hits, shade, ~subject, reach), scene.count, -2)
    return np.asarray(NEW_PART * (best - CHANCE - CHANCE_OF_TWO / (hits.shape[1] - 1)) - 2 * (best < 0))


def _energy(scene: Scene, links: Links, hits: Array, odds: Array, habit: Array, likely: Array) -> Energy:
    witness = witnesses(hits, scene.smoothed(odds + habit))
    claims = (witness >= 0) & (likely | (scene.smoothed(odds) > -1))  # the rest would only slow the cut
    samples, edges = testimony(hits, witness, WITNESS * scene.area * claims)
    odds = np.append((odds - WITNESS * ~claims) * scene.area, np.zeros(samples)).astype(np.float32)
    return Energy(odds, join_edges([(links.as_edges(), 0, 0), (edges, 0, 0)]))
