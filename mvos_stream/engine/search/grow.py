"""From seed samples to labels: cut and re-estimate the models in turn."""

from dataclasses import dataclass

import numpy as np

from mvos_stream.core.arrays import Array
from mvos_stream.engine.evidence.appearance import Appearance
from mvos_stream.engine.graph.energy import NO_LINKS, Energy
from mvos_stream.engine.graph.solver import minimise
from mvos_stream.engine.links.samples import all_in, padded, summed, worst_views
from mvos_stream.engine.search.scene import Scene
from mvos_stream.engine.volume import FEWEST_POINTS, quorum

ROUNDS, OPEN_ROUNDS = 6, 3  # in the open ones, what the other views allow is not yet learned as background
SAMPLES, SAMPLE_NODES = 100_000, 4_000
MARGIN = 0.5  # room for the subject to grow, against its size
JOINT = 1.2  # what all samples together gain, per superpixel of subject
OFF_HULL, UNSAMPLED, BORDER = 1.0, 3.0, 5.0  # odds against a superpixel


@dataclass(frozen=True, eq=False)
class Finding:
    explained: Array  # per superpixel: under a sample that is subject in every view
    energy: Energy  # of the last cut
    points: Array  # those samples
    consistency: float  # the share of the masks that is explained


def grow(
    scene: Scene, looks: list[Appearance], points: Array, hits: Array, rng: np.random.Generator
) -> Finding:
    layer, views = scene.layer, len(scene.sheets)
    subject = explained = scene.touched(hits)
    for turn in range(ROUNDS):
        if len(points) < FEWEST_POINTS:
            nothing = Energy(np.full(scene.count, -1, np.float32), NO_LINKS.as_edges())
            return Finding(np.zeros(scene.count, bool), nothing, points[:0], 0.0)
        points, hits = scene.draw(points, MARGIN, SAMPLES, views - quorum(views), rng)
        support = worst_views(hits, padded(subject.astype(np.float32), 1, 0))[1]
        hull = support > 0  # what the other views allow
        background = ~subject & ~hull if turn < OPEN_ROUNDS else ~subject
        odds = _appearance(scene, looks, subject & hull, background) + scene.cues
        objectness = _soft_minimum(hits, odds)
        chosen = np.flatnonzero(objectness > 0)[:SAMPLE_NODES]
        gains = JOINT * objectness[chosen] * subject.sum() / max(len(chosen), 1)
        odds -= BORDER * scene.border + OFF_HULL * ~hull + UNSAMPLED * np.isinf(support)
        layer.weigh(odds * scene.area, hits[chosen], gains, np.ones(views))
        before, subject = subject, minimise(layer.energy)[: scene.count]
        solid = all_in(hits, subject)
        points, explained = points.compress(solid, axis=0), scene.touched(hits.compress(solid, axis=0))
        if turn >= OPEN_ROUNDS and np.array_equal(before, subject):
            break
    shares = np.bincount(scene.view, scene.area * explained) / (
        np.bincount(scene.view, scene.area * subject) + 0.01
    )
    return Finding(explained, layer.energy, points, float(shares.mean()))


def _appearance(scene: Scene, looks: list[Appearance], subject: Array, background: Array) -> Array:
    """A view's subject model comes from the other views only."""
    models = np.array(
        [look.model(part) for look, part in zip(looks, scene.layer.split(subject), strict=True)]
    )
    others = (models.sum(0) - models) / (len(looks) - 1)
    size = [float(scene.area @ subject) / len(looks)] * len(looks)
    return np.concatenate(
        scene.workers.map(Appearance.odds, looks, others, scene.layer.split(background), size)
    )


def _soft_minimum(hits: Array, odds: Array) -> Array:
    """Objectness: at most 1, less each view's doubt. A view that is sure of background outweighs the rest."""
    doubt = summed(hits, padded(np.logaddexp(0, -odds), 0, 0))
    return np.asarray(1 - doubt / (1.5 * (hits.shape[1] - 1) ** 0.5))
