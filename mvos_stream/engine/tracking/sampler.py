"""A tracked instant's 3D samples: thinly through the volume, then densely where it may be filled."""

import numpy as np

from mvos_stream.core.arrays import Array
from mvos_stream.engine.features.raster import grow
from mvos_stream.engine.kernel import kernel
from mvos_stream.engine.sheet import Sheet
from mvos_stream.engine.stage import Stage
from mvos_stream.engine.volume import FEWEST_POINTS
from mvos_stream.engine.window import Layer

SAMPLES = 2_000
JITTER = 0.02  # of the cameras' reach: how far samples are scattered round the points that propose them
MOVING_SCOUTS, MOVING_MARGIN = 30_000, 0.5  # moving cameras look round the subject, by this much of its size


class Sampler:
    def __init__(self, stage: Stage) -> None:
        self.stage = stage
        self._cells: dict[str, Array] = {}  # per fixed camera, the cell under each point of the volume
        self._covered: dict[str, Array] = {}  # and whether each cell looks into the volume at all

    def scouts(self, layer: Layer, last: Array, rng: np.random.Generator) -> Array:
        """Points that may be subject, as far as idle cells tell. `last` is where the subject was."""
        volume = self.stage.volume
        fixed = [sheet for sheet in layer.sheets if sheet.shot.name not in self.stage.moving]
        if len(fixed) < 2:
            near = last if len(last) > FEWEST_POINTS else volume.stage
            return volume.around(near, MOVING_MARGIN, MOVING_SCOUTS, rng)
        alive = np.arange(len(volume.outskirts), dtype=np.int32)
        for sheet in fixed:
            alive = alive[: _keep_active(alive, self._cells_in(sheet), sheet.regions.cells.index.ravel())]
        return np.asarray(volume.outskirts.take(alive, axis=0))

    def scatter(self, proposals: Array, rng: np.random.Generator) -> Array:
        if not len(proposals):
            return proposals
        volume = self.stage.volume
        points = proposals.take(rng.integers(len(proposals), size=SAMPLES), axis=0)
        points += (rng.random((SAMPLES, 3)) - 0.5) @ (2 * JITTER * volume.reach * volume.axes)
        return points.compress(volume.above_floor(points), axis=0)

    def covered(self, sheet: Sheet) -> Array:
        """Per superpixel, whether any sample could land on it."""
        index = sheet.regions.cells.index
        if sheet.shot.name in self.stage.moving:
            return np.ones(len(sheet.regions), bool)
        self._cells_in(sheet)
        return np.asarray(self._covered[sheet.shot.name][index >= 0])

    def _cells_in(self, sheet: Sheet) -> Array:
        shot, cells = sheet.shot, sheet.regions.cells
        if shot.name not in self._cells:
            pixels = shot.lens.project(self.stage.volume.outskirts, shot.pose)
            found = shot.lens.raster.cell_of(pixels, cells.side)
            hit = np.bincount(found[found >= 0], minlength=cells.index.size).reshape(cells.index.shape) > 0
            self._cells[shot.name], self._covered[shot.name] = found, grow(hit, 2) > 0
        return self._cells[shot.name]


@kernel
def _keep_active(alive: Array, cell_of: Array, index: Array) -> int:
    count = 0
    for place in range(len(alive)):
        point = alive[place]
        alive[count] = point
        count += (cell_of[point] < 0) | (index[cell_of[point]] >= 0)
    return count
