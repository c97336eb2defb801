"""The subject's visual hull, as a signed distance on a grid, and its outline in any view."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from mvos_stream.core.arrays import Array, Mask
from mvos_stream.engine.sheet import Shot
from mvos_stream.engine.volume import Volume

CUBES = 1_000_000  # about
MARGIN = 0.15  # round the subject's points, against its size
FAR = 0.12  # distances are cut off here, against that size too
RAYS = 10_000  # per view, about
# Each mask loses some thin part, so of many views a few are outvoted. Few views have none to spare.
NEEDED, OUTVOTED = 6, 0.2  # the views that a hull needs, and the share of the others that may deny a point


class Silhouette(NamedTuple):
    shot: Shot
    mask: Mask  # of the working image


class Trace(NamedTuple):
    """Images of the working size. Lengths are in sizes of the subject."""

    inside: Array  # float32: how far within the hull the pixel's ray passes; below 0 if it misses
    spot: Array  # float32 (h, w, 3): where it meets the hull, or comes closest


class Grid:
    """Cubes in a box round some 3D points."""

    def __init__(self, points: Array, volume: Volume) -> None:
        self.volume, self.axes = volume, volume.axes
        turned = np.einsum("pi,ji->pj", points, volume.axes)
        self.size = float(np.ptp(turned, axis=0).max())
        self.low, extent = turned.min(0) - MARGIN * self.size, np.ptp(turned, axis=0) + 2 * MARGIN * self.size
        self.side = float(extent.prod() / CUBES) ** (1 / 3)
        self.shape = np.ceil(extent / self.side).astype(int)
        middles = self.low + (np.indices(tuple(self.shape)).reshape(3, -1).T + 0.5) * self.side
        self.points = np.ascontiguousarray(np.einsum("pj,ji->pi", middles, self.axes))
        self.centre = points.mean(0)

    def direction_to(self, shot: Shot) -> Array:
        away = shot.pose.centre - self.centre
        return np.asarray(away / np.linalg.norm(away))

    def pixels_across(self, shot: Shot) -> float:
        """The subject's size in a view's working pixels."""
        away = max(float(np.linalg.norm(shot.pose.centre - self.centre)), self.size / 2)
        return float(self.size * shot.lens.camera.K[0, 0] / shot.lens.raster.step / away)


class Shape:
    def __init__(self, grid: Grid, inside: Array) -> None:
        """`inside` is float32 per cube: how far it is within the hull, in sizes of the subject."""
        self.grid, self.inside = grid, inside
        self._padded = np.pad(inside.reshape(grid.shape), 1, constant_values=-FAR)

    @classmethod
    def carved(cls, grid: Grid, silhouettes: Sequence[Silhouette], spare: int) -> Shape:
        """At least `spare` views may deny a point."""
        spare = max(int(OUTVOTED * (len(silhouettes) - NEEDED)), spare)
        least = np.full((1 + spare, len(grid.points)), FAR, np.float32)
        seeing = np.zeros(len(grid.points), np.int16)
        for shot, mask in silhouettes:
            pixels = shot.lens.heed(grid.points, shot.pose)
            seeing += pixels >= 0
            distance = np.append(_signed_distance(mask) / grid.pixels_across(shot), np.float32(FAR))[pixels]
            for row in least:  # an insertion sort, of all cubes at once
                row[:], distance = np.minimum(row, distance), np.maximum(row, distance)
        return cls(grid, np.where(2 * seeing >= len(silhouettes), np.maximum(least[-1], -FAR), -FAR))

    def trace(self, shot: Shot) -> Trace:
        grid, (height, width) = self.grid, shot.lens.raster.shape
        stride = max(round((height * width / RAYS) ** 0.5), 1)
        rows, columns = -(-height // stride), -(-width // stride)
        xs, ys = (np.arange(columns) + 0.5) * width / columns, (np.arange(rows) + 0.5) * height / rows
        rays = shot.lens.rays(np.stack(np.meshgrid(xs, ys), -1).reshape(-1, 2) - 0.5, shot.pose)
        eye = (grid.axes @ shot.pose.centre - grid.low) / grid.side
        inside, spot = self._march(
            eye.astype(np.float32), np.einsum("pi,ji->pj", rays, grid.axes).astype(np.float32)
        )
        spot = (spot * np.float32(grid.side / grid.size)).reshape(rows, columns, 3)
        return Trace(
            cv2.resize(inside.reshape(rows, columns), (width, height)),
            cv2.resize(spot, (width, height), interpolation=cv2.INTER_NEAREST_EXACT),
        )

    def _march(self, eye: Array, rays: Array) -> tuple[Array, Array]:
        """In the grid's own axes, with a cube as the unit."""
        shape = self.grid.shape.astype(np.float32)
        walls = np.stack([-eye, shape - eye])[:, None] / np.where(rays == 0, np.float32(1e-9), rays)
        near, far = np.maximum(walls.min(0).max(1), 0), walls.max(0).min(1)
        inside, reach, met = np.full(len(rays), -FAR, np.float32), near.copy(), np.flatnonzero(far > near)
        steps = np.linspace(0, 1, int(shape.max()), dtype=np.float32)
        along = near[met, None] + (far - near)[met, None] * steps
        cubes = np.zeros(along.shape, np.int32)
        for axis, length in enumerate(self._padded.shape):
            cubes = cubes * length + (eye[axis] + 1 + rays[met, axis, None] * along).astype(np.int32)
        values = self._padded.take(cubes, mode="clip")
        inside[met] = values.max(1)
        reach[met] = along[np.arange(len(met)), np.minimum(values, 0).argmax(1)]
        return inside, eye + rays * reach[:, None]


def _signed_distance(mask: Mask) -> Array:
    """In pixels from the outline, above 0 within it. The image's border is no outline."""
    within, without = (cv2.distanceTransform(side, cv2.DIST_L2, 5) for side in (mask, ~mask))
    return np.asarray(np.where(mask > 0, within - 0.5, 0.5 - without).clip(-1e4, 1e4))
