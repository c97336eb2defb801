"""A shadow on the floor shows in every view. Where another view sees the floor unchanged, there is none."""

import math
from collections.abc import Sequence

import numpy as np

from mvos_stream.core.arrays import Array
from mvos_stream.engine.features.cells import Cells
from mvos_stream.engine.kernel import kernel
from mvos_stream.engine.sheet import Shot
from mvos_stream.engine.volume import Volume

# Log-odds against a shadow where others see the floor unchanged, see no floor, and see it changed.
LIT, UNKNOWN, UNLIT = 2.3, 1.0, -0.45
WITNESSES = 4  # views that are asked
FURTHEST = 1.2  # of the cameras' reach: further from their focus, a ray has likely met a wall first


class FloorLight:
    """For one view, where the floor under each of its cells lies in other views."""

    def __init__(self) -> None:
        self._known: tuple[object, ...] = ()
        self._places: Array | None = None  # of every cell, once the views are seen to stand still

    def odds(self, shot: Shot, views: Sequence[tuple[Shot, Array]], volume: Volume, cells: Cells) -> Array:
        """float32 per active cell. `views` come with the unchanged share of each cell of their grids."""
        others = [view for view in views if view[0] is not shot]
        others = others[:: len(others) // (WITNESSES + 1) + 1]
        if volume.floor is None or not others:
            return np.zeros(len(cells), np.float32)
        shots, grids = zip(*others, strict=True)
        known, chosen = (volume.floor, shot.pose, *(other.pose for other in shots)), cells.place
        if len(known) != len(self._known) or any(a is not b for a, b in zip(known, self._known, strict=True)):
            self._known, self._places = known, None
            places = _find(shot, cells.side, chosen, shots, volume.floor, volume)
            chosen = np.arange(len(cells), dtype=np.uint32)
        else:
            if self._places is None:
                self._places = _find(shot, cells.side, slice(None), shots, volume.floor, volume)
            places = self._places
        return _odds(places, chosen, np.concatenate(grids, axis=None), (LIT, UNKNOWN, UNLIT))


def _find(
    shot: Shot, side: int, cells: Array | slice, others: Sequence[Shot], floor: Array, volume: Volume
) -> Array:
    """int32 (others, cells): a place in the others' grids, laid end to end, or -1."""
    eye, rays = shot.pose.centre, shot.lens.cell_directions(side)[cells] @ shot.pose.R
    depth = abs(floor[3] - eye @ floor[:3]) / np.maximum(-rays @ floor[:3], 1e-9)
    points = eye + depth[:, None] * rays
    near = ((points - volume.centre) ** 2).sum(1) < (FURTHEST * volume.reach) ** 2
    places, start = np.empty((len(others), len(points)), np.int32), 0
    for row, other in zip(places, others, strict=True):
        found = other.lens.raster.cell_of(other.lens.project(points, other.pose), side)
        row[:] = np.where(near & (found >= 0), start + found, -1)
        start += math.prod(other.lens.raster.grid(side))
    return places


@kernel
def _odds(places: Array, chosen: Array, same: Array, levels: tuple[float, float, float]) -> Array:
    (if_lit, if_unknown, if_unlit), odds = levels, np.empty(len(chosen), np.float32)
    for cell in range(len(chosen)):
        lit = np.float32(-1)
        for other in range(len(places)):
            place = places[other, chosen[cell]]
            if place >= 0:
                lit = max(lit, same[place])
        odds[cell] = if_unknown if lit < 0 else if_unlit + (if_lit - if_unlit) * lit * lit
    return odds
