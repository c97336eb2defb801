"""A shadow on the floor shows in every view. Where another view sees the floor unchanged, there is none."""

from collections.abc import Sequence

import numpy as np

from mvos_stream.core.arrays import Array
from mvos_stream.engine.sheet import Shot
from mvos_stream.engine.volume import Volume

# Log-odds against a shadow where others see the floor unchanged, see no floor, and see it changed.
LIT, UNKNOWN, UNLIT = 2.3, 1.0, -0.45
WITNESSES = 4  # views that are asked
FURTHEST = 1.2  # of the cameras' reach: further from their focus, a ray has likely met a wall first


class FloorLight:
    """For one view, where the floor under each of its cells lies in other views."""

    def __init__(self, shot: Shot, side: int) -> None:
        self._side, self._grid = side, shot.lens.raster.grid(side)
        self._known: tuple[object, ...] = ()
        self._places: list[Array] = []

    def odds(self, shot: Shot, views: Sequence[tuple[Shot, Array]], volume: Volume) -> Array:
        """float32 per cell. `views` come with the unchanged share of each of their cells."""
        others = [view for view in views if view[0] is not shot]
        others = others[:: len(others) // (WITNESSES + 1) + 1]
        if volume.floor is None or not others:
            return np.zeros(self._grid, np.float32)
        known = (volume.floor, shot.pose, *(other.pose for other, _ in others))
        if len(known) != len(self._known) or any(a is not b for a, b in zip(known, self._known, strict=True)):
            self._known = known
            self._places = self._find(shot, [other for other, _ in others], volume.floor, volume)
        lit = np.full(self._grid[0] * self._grid[1], -1, np.float32)
        for (_, same), places in zip(others, self._places, strict=True):
            np.maximum(lit, np.append(same, np.float32(-1)).take(places), out=lit)
        return np.where(lit < 0, np.float32(UNKNOWN), UNLIT + (LIT - UNLIT) * lit * lit).reshape(self._grid)

    def _find(self, shot: Shot, others: Sequence[Shot], floor: Array, volume: Volume) -> list[Array]:
        eye, rays = shot.pose.centre, shot.lens.cell_directions(self._side) @ shot.pose.R
        depth = abs(floor[3] - eye @ floor[:3]) / np.maximum(-rays @ floor[:3], 1e-9)
        points = eye + depth[:, None] * rays
        near = ((points - volume.centre) ** 2).sum(1) < (FURTHEST * volume.reach) ** 2
        return [
            np.where(near, other.lens.raster.cell_of(other.lens.project(points, other.pose), self._side), -1)
            for other in others
        ]
