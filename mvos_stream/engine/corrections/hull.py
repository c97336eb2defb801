"""Equations 4 and 6 for a stroked part: what 3D samples tell each view about it."""

from typing import NamedTuple

import numpy as np

from mvos_stream.core.arrays import Array
from mvos_stream.engine.corrections.canvas import Field
from mvos_stream.engine.lens import UNSEEN
from mvos_stream.engine.links.samples import padded
from mvos_stream.engine.tracking.dissent import allowance_of, ask
from mvos_stream.engine.volume import Volume

SHOWN, DENIED = 1.6, 3.0  # log-odds on a ray where all other views show the part, and where one denies it
MOST_DISSENT = 1.6
SLACK = 0.45  # the doubt of a sample that falls just beside the part
BLIND = 0.1  # and of one that a view does not see
AGREED, OWN = 0.5, 0.5  # a sample of the part has less dissent, and is on it in this share of the views
POINTS = 600


class Vote(NamedTuple):
    odds: Array  # per superpixel
    points: Array  # those that lie in the part


def vote(field: Field, points: Array, hits: Array, belief: Array) -> Vote:
    """On a part that is added. `belief` is from 0 to 1 per superpixel: how surely it shows the part."""
    views = hits.shape[1]
    doubt = np.minimum(1 - belief, np.where(field.beside(belief > 0.5), SLACK, 1))
    says = np.full(views, 1 / allowance_of(views), np.float32)

    def poll(doubts: Array, unseen: float) -> tuple[Array, Array, Array, Array]:
        return ask(hits, UNSEEN, padded(doubts.astype(np.float32), 0, 1), np.full_like(says, unseen), says)

    off_part, _, unshown, _ = poll(doubt, SLACK)
    _, dissent, denied, _ = poll(np.minimum(doubt, 1 - field.held), BLIND)  # the subject may hide it
    odds = SHOWN * np.maximum(1 - unshown, 0) - DENIED * np.minimum(denied, MOST_DISSENT)
    inside = np.flatnonzero((dissent < AGREED) & (np.einsum("sv->s", off_part) < (1 - OWN) * views))
    return Vote(odds, points[inside[:POINTS]])


def scattered(points: Array, count: int, width: float, volume: Volume, rng: np.random.Generator) -> Array:
    """Points near the given ones. `width` is against the cameras' reach."""
    if not len(points):
        return points
    offsets = (width * volume.reach * (rng.random((count, 3), np.float32) - 0.5)) @ volume.axes
    return volume.those_above_floor(points.take(rng.integers(len(points), size=count), axis=0) + offsets)
