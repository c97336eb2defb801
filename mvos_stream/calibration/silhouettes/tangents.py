"""Epipolar tangents: how far two views of one subject disagree.

Two planes through both cameras touch the subject, so each touches the outline in both views, whatever the
subject's shape. The miss is how far apart the two views put such a plane.
"""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mvos_stream.calibration.silhouettes.outlines import Outlines
from mvos_stream.core.arrays import Array

PARTNERS = 12  # of many views, each is compared with about this many
NOISE = 1e-3  # of the frame's diagonal: what good masks miss by under an exact calibration
_SIDES = np.array([[-1], [1]])  # a miss is the second view's angle less the first's
_NEXT, _LAST = np.array([1, 2, 0]), np.array([2, 0, 1])


def pairs_of(views: int, involving: Collection[int] | None = None) -> Array:
    """int (pairs, 2): the views to compare, or those pairs of them that hold one of `involving`."""
    first, second = np.triu_indices(views, 1)
    if views > PARTNERS + 1:
        gaps = np.linspace(0, views // 2, PARTNERS // 2 + 1)[1:].round()
        spread = np.isin(np.minimum(second - first, views - second + first), gaps)
        first, second = first[spread], second[spread]
    pairs = np.column_stack([first, second])
    return pairs if involving is None else pairs[np.isin(pairs, list(involving)).any(1)]


@dataclass(frozen=True, eq=False)
class Tangents:
    """Arrays are by tangent, then by its two views."""

    instants: Array  # per tangent
    views: Array
    rays: Array  # in the world, to where the plane touches the outline
    rotations: Array
    centres: Array
    px_per_radian: Array  # per tangent, as the plane turns about the line between the cameras
    diagonals: Array  # per tangent
    independent: float  # how many they count as: a subject that stands still repeats its tangents

    @classmethod
    def of(cls, outlines: Outlines, pairs: Array) -> Tangents:
        """There are none where a camera sees the other behind the subject, or the frame cuts the outline."""
        rotations, centres = outlines.rotations[:, pairs], outlines.centres[:, pairs]
        rays = outlines.rays[:, pairs]  # (instants, pairs, 2, points, 3)
        line = _unit(centres[:, :, 1] - centres[:, :, 0])
        line_in_cam = np.einsum("tpvij,tpj->tpvi", rotations, line)
        across = _unit(_cross(line_in_cam, rays[..., ::16, :].sum(-2)))
        flat = rays @ np.stack([across, _cross(across, line_in_cam)], axis=-1)
        slopes = flat[..., 0] / np.maximum(flat[..., 1], 1e-9)
        touching = np.stack([slopes.argmin(-1), slopes.argmax(-1)], axis=-1)
        whole = np.take_along_axis(outlines.whole[:, pairs], touching, -1)
        instant, pair, side = np.nonzero((whole & (flat[..., 1].min(-1) > 0)[..., None]).all(2))
        views, rotations = pairs[pair], rotations[instant, pair]
        touched = outlines.rays[instant[:, None], views, touching[instant, pair, :, side]]
        touched = _unit(np.einsum("nvij,nvi->nvj", rotations, touched))
        levers = np.linalg.norm(_cross(line[instant, pair, None], touched), axis=-1)
        scales = (levers * outlines.focals[views]).mean(1)
        diagonals = outlines.diagonals[views].mean(1)
        independent = len(views) * min(1, outlines.stances / max(1, len(np.unique(instant))))
        return cls(instant, views, touched, rotations, centres[instant, pair], scales, diagonals, independent)

    def __len__(self) -> int:
        return len(self.views)

    @cached_property
    def misses(self) -> Array:
        """Signed, as shares of the frame's diagonal."""
        line, first, second = _unit(self.centres[:, 1] - self.centres[:, 0]), self.rays[:, 0], self.rays[:, 1]
        sine = (_cross(first, second) * line).sum(1)
        cosine = (first * second).sum(1) - (first * line).sum(1) * (second * line).sum(1)
        return np.asarray(np.arctan2(sine, cosine) * self.px_per_radian / self.diagonals)

    @property
    def median(self) -> float:
        """As a share of the diagonal. Like the two below, it is NaN if there is no tangent."""
        return float(np.median(np.abs(self.misses))) if len(self) else np.nan

    @property
    def median_px(self) -> float:
        return float(np.median(np.abs(self.misses) * self.diagonals)) if len(self) else np.nan

    @property
    def level(self) -> float:
        """A geometric mean of the misses. Unlike the median, it feels a fault that few pairs can see."""
        return level_of(self.misses)

    @property
    def slopes(self) -> Array:
        """(tangents, 2, 6): the misses' derivatives by each view's move."""
        span = self.centres[:, 1] - self.centres[:, 0]
        line = _unit(span)
        normals = _cross(line[:, None], self.rays)
        by_turn = _cross(self.rays, normals) / (normals**2).sum(-1, keepdims=True) * _SIDES
        # A step turns the line between the cameras, which is as if both rays turned the other way.
        by_step = _cross(line, by_turn.sum(1)) / np.linalg.norm(span, axis=1, keepdims=True)
        in_world = np.stack([by_turn, by_step[:, None] * _SIDES], axis=2)
        in_cam = np.einsum("nvij,nvkj->nvki", self.rotations, in_world).reshape(-1, 2, 6)
        return np.asarray(in_cam * (self.px_per_radian / self.diagonals)[:, None, None])


def tangents_of(outlines: Outlines, involving: Collection[int] | None = None) -> Tangents:
    return Tangents.of(outlines, pairs_of(len(outlines.cameras), involving))


def tangents_without(outlines: Outlines, views: Collection[int]) -> Tangents:
    pairs = pairs_of(len(outlines.cameras))
    return Tangents.of(outlines, pairs[~np.isin(pairs, list(views)).any(1)])


def level_of(misses: Array) -> float:
    return float(np.exp(np.log(np.hypot(misses, NOISE)).mean())) if len(misses) else np.nan


def _cross(a: Array, b: Array) -> Array:
    """On arrays this small, np.cross spends most of a fit's time on its arguments."""
    return np.asarray(a[..., _NEXT] * b[..., _LAST] - a[..., _LAST] * b[..., _NEXT])


def _unit(vectors: Array) -> Array:
    return np.asarray(vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-300))
