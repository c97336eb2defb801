"""The convex outlines of a subject, over instants and views.

An outline is its farthest point in each of a fixed set of directions. All outlines then have one shape of
array, and one between two instants is the blend of both.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np

from mvos_stream.calibration.silhouettes.moves import after_move
from mvos_stream.core.arrays import Array, Mask
from mvos_stream.core.camera import Camera, Pose

DIRECTIONS = 128
SPECK = 0.08  # a part of a mask with less than this share of the largest is left out
BORDER = 0.008  # of the frame's side: an outline this near the border may go on beyond it
STILL = 0.02  # of the frame: outlines that differ by less show the same stance
_ANGLES = np.linspace(0, 2 * np.pi, DIRECTIONS, endpoint=False)
_OUTWARD = np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)])


def outline_of(mask: Mask | None) -> Array:
    """(DIRECTIONS, 2), as shares of the mask's width and height; NaN if it shows nothing."""
    parts = () if mask is None else cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    areas = [cv2.contourArea(part) for part in parts]
    if mask is None or not any(areas):
        return np.full((DIRECTIONS, 2), np.nan)
    least = SPECK * max(areas)
    points = np.concatenate([part[:, 0] for part, area in zip(parts, areas, strict=True) if area >= least])
    farthest = points[np.argmax(_OUTWARD @ points.T, axis=1)] + 0.5 * _OUTWARD
    return np.asarray((farthest + 0.5) / mask.shape[::-1])


@dataclass(frozen=True, eq=False)
class Outlines:
    """Arrays are by instant, then by view."""

    cameras: tuple[Camera, ...]
    points: Array  # as from `outline_of`
    rays: Array  # through the points, in the camera's frame
    whole: Array  # bool per point: it is there, and clear of the frame's border
    rotations: Array  # camera from world
    centres: Array
    runs: Array  # per instant: the number of its run. The instants of a run are evenly spaced in time
    stances: int  # how many of the instants differ from one another

    @classmethod
    def of(
        cls,
        cameras: Sequence[Camera],
        masks: Sequence[Mapping[str, Mask]],
        poses: Sequence[Mapping[str, Pose]],
        runs: Sequence[int],
    ) -> Outlines:
        """Masks may be of any scale. A view without a pose has its camera's."""
        points = np.array([[outline_of(views.get(camera.name)) for camera in cameras] for views in masks])
        placed = [[given.get(camera.name, camera.pose) for camera in cameras] for given in poses]
        return cls(
            tuple(cameras),
            points,
            np.stack([_rays(camera, points[:, view]) for view, camera in enumerate(cameras)], axis=1),
            np.asarray(((points > BORDER) & (points < 1 - BORDER)).all(-1)),
            np.array([[pose.R for pose in row] for row in placed]),
            np.array([[pose.centre for pose in row] for row in placed]),
            np.array(runs),
            _stances(points),
        )

    @cached_property
    def focals(self) -> Array:
        return np.array([np.sqrt(camera.K[0, 0] * camera.K[1, 1]) for camera in self.cameras])

    @cached_property
    def diagonals(self) -> Array:
        return np.array([np.hypot(*camera.size) for camera in self.cameras])

    @property
    def shown(self) -> Array:
        """bool (instants, views)."""
        return np.asarray(np.isfinite(self.points[:, :, 0, 0]))

    def moved(self, moves: Mapping[int, Array]) -> Outlines:
        """The same pictures, from cameras that have made these moves."""
        rotations, centres = self.rotations.copy(), self.centres.copy()
        for view, move in moves.items():
            rotations[:, view], centres[:, view] = after_move(rotations[:, view], centres[:, view], move)
        return replace(self, rotations=rotations, centres=centres)

    def paired(self, sources: Mapping[int, int]) -> Outlines:
        """With some cameras given the pictures of other views."""
        order = [sources.get(view, view) for view in range(len(self.cameras))]
        points, rays = self.points[:, order], self.rays.copy()
        for view in sources:
            rays[:, view] = _rays(self.cameras[view], points[:, view])
        return replace(self, points=points, rays=rays, whole=self.whole[:, order])

    def advanced(self, view: int, steps: float) -> Outlines:
        """With one view read so many instants later, and absent where that is outside the run."""
        wanted = np.arange(len(self.runs)) + steps
        before, after = (
            np.clip(near, 0, len(wanted) - 1).astype(int) for near in (np.floor(wanted), np.ceil(wanted))
        )
        inside = (before <= wanted) & (wanted <= after)
        inside &= (self.runs[before] == self.runs) & (self.runs[after] == self.runs)

        def blended(values: Array) -> Array:
            values, own = values.copy(), values[:, view]
            values[:, view] = own[before] + steps % 1 * (own[after] - own[before])
            return values

        whole = self.whole.copy()
        whole[:, view] = whole[before, view] & whole[after, view] & inside[:, None]
        rays, rotations, centres = map(blended, (self.rays, self.rotations, self.centres))
        return replace(self, rays=rays, whole=whole, rotations=rotations, centres=centres)

    def only(self, chosen: Array) -> Outlines:
        """Without the outlines that are false in `chosen`, which broadcasts to (instants, views)."""
        return replace(self, whole=self.whole & chosen[..., None])


def _stances(points: Array) -> int:
    """Most of the outlines must differ, so that a flickering shadow is not taken for motion."""
    kept: list[Array] = []
    for now in points[np.isfinite(points).any((1, 2, 3))]:
        apart = (np.nan_to_num(np.abs(now - then).max(-1)) for then in kept)
        if all(np.mean(gaps > STILL) > 0.3 for gaps in apart):
            kept.append(now)
    return len(kept)


def _rays(camera: Camera, points: Array) -> Array:
    pixels = np.nan_to_num(points.reshape(-1, 2)) * camera.size - 0.5
    return camera.directions_of(pixels).reshape(*points.shape[:-1], 3)
