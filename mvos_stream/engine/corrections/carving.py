"""A part that is removed, as a share of the tracker's 3D samples. Each ray shows whichever side is nearer."""

from functools import cached_property

import numpy as np

from mvos_stream.core.arrays import Array
from mvos_stream.engine.corrections.canvas import Canvas, Field
from mvos_stream.engine.corrections.hull import POINTS, Vote, scattered
from mvos_stream.engine.links.samples import best_on_ray, padded, summed
from mvos_stream.engine.tracking.statues import objects_among
from mvos_stream.engine.volume import Volume

PER_RAY, MOST_POINTS, JITTER = 5, 16_000, 0.02  # the tracker's samples miss some rays, so more are drawn
ALONE, IN_FRONT = 3.0, 1.2  # log-odds on a ray that meets only one side, and that meets it first
ATTACHED, BACKED = 1.2, -0.8  # those for a small part of an object: alone, and with the subject behind
DEPTH = 0.06  # of the cameras' reach: a nearer lead counts less
MOST_VIEWS = 0.6  # a sample is the part's if this share of the views says so
STAYS, VOXEL = 0.2, 0.03  # what it adds to a sample that the part was near; how near, against that reach
LARGE = 0.2  # the share of its object from which a part is not small
SPARSE = 0.003  # as `objects_among` takes it, so that an outstretched arm joins no two people
SLOTS = 65_537  # of a hash of voxels
FAR = 1e3


class Subject:
    """The tracker's samples of an instant, which all removed parts share."""

    def __init__(self, canvas: Canvas, points: Array, volume: Volume, rng: np.random.Generator) -> None:
        self._canvas, self._tracked, self.volume, self._rng = canvas, points, volume, rng
        self._off_mask = padded(canvas.held < 0.3, False, False)

    @cached_property
    def samples(self) -> tuple[Array, Array, Array]:
        """Points, their hits, and the numbers of their objects."""
        canvas = self._canvas
        count = min(int(PER_RAY * canvas.held.sum() / len(canvas.shots)), MOST_POINTS)
        points = np.vstack([self._tracked, scattered(self._tracked, count, JITTER, self.volume, self._rng)])
        hits = canvas.layer.land(points)
        inside = np.flatnonzero(summed(hits, self._off_mask) <= len(canvas.shots) // 4)
        points = points.take(inside, axis=0)
        return points, hits.take(inside, axis=0), objects_among(points, self.volume, SPARSE)


class Carving:
    def __init__(self, field: Field, subject: Subject) -> None:
        self._field, self._reach = field, subject.volume.reach
        points, hits, objects = subject.samples
        hits = field.renumbered(hits)
        near = np.flatnonzero(summed(hits, padded(np.ones(len(field)), 0, 0)))
        self.points, self.hits = points.take(near, axis=0), hits.take(near, axis=0)
        self._object, self._sizes = objects[near], np.bincount(objects)
        offsets = (self.points - shot.pose.centre for shot in field.canvas.shots)
        self.depths = np.sqrt([np.einsum("sc,sc->s", one, one) for one in offsets])  # (views, samples)

    def sides(self, belief: Array, before: Array) -> Array:
        """Whether each sample is the part's, by a belief per superpixel and the points where the part was."""
        seen = summed(self.hits, padded(np.ones(len(belief)), 0, 1))
        share = summed(self.hits, padded(belief, 0, 0)) / seen
        was_here = np.zeros(SLOTS, bool)
        was_here[self._voxels(before)] = True
        return np.asarray(share + STAYS * was_here[self._voxels(self.points)] > MOST_VIEWS)

    def vote(self, is_part: Array, whole: float) -> Vote:
        """An object goes with the part if more than the share `whole` of its samples does."""
        counts = np.bincount(self._object, is_part, len(self._sizes))
        is_taken = counts > whole * self._sizes
        is_part = is_part | is_taken[self._object]
        part, kept = (self._nearest(some) for some in (is_part, ~is_part))
        lead, meets_both = np.clip((kept - part) / DEPTH, -1, 1), np.maximum(part, kept) < FAR
        if counts @ np.bincount(self._object, is_part, len(counts)) > LARGE * (counts @ self._sizes):
            odds = lead * np.where(meets_both, IN_FRONT, ALONE)
        else:
            odds = np.where(part == FAR, -ALONE, np.where(meets_both, BACKED, ATTACHED))
        return Vote(odds, self.points[is_part][:POINTS])

    def _voxels(self, points: Array) -> Array:
        x, y, z = np.floor(points.T / (VOXEL * self._reach)).astype(np.int64)
        return np.asarray((x * 1601 + y * 41 + z) % SLOTS)

    def _nearest(self, some: Array) -> Array:
        """Per superpixel, the depth of the nearest of some samples, against the cameras' reach."""
        chosen = np.flatnonzero(some)
        hits, depths = self.hits.take(chosen, axis=0).T.reshape(-1, 1), self.depths.take(chosen, axis=1)
        return -best_on_ray(hits, depths.ravel() / -self._reach, len(self._field), -FAR)
