"""A tracked instant's 3D samples: thinly through the volume, then densely where it may be filled."""

import numpy as np

from mvos_stream.core.arrays import Array
from mvos_stream.engine.kernel import kernel
from mvos_stream.engine.sheet import Sheet
from mvos_stream.engine.stage import Stage
from mvos_stream.engine.volume import FEWEST_POINTS
from mvos_stream.engine.window import Layer

PROBED_RAYS, PROBES = 60, 16
PROBED_DEPTH = 0.1  # of the cameras' reach, either way
SCOUTS = 1_500
FEWEST_SAMPLES, MOST_SAMPLES, PER_LEAD = 600, 8_000, 1.5
JITTER = 0.02  # of the cameras' reach: how far samples are scattered round the points that propose them
MOVING_SCOUTS, MOVING_MARGIN = 6000, 0.5  # moving cameras look round the subject, by this much of its size


class Sampler:
    def __init__(self, stage: Stage) -> None:
        self.stage = stage
        # The best sample on each ray of the last instant, so that a thin limb gets as many as it has rays.
        self.leads: Array = np.zeros((0, 3))
        self._cells: dict[str, Array] = {}  # per fixed camera, the cell under each point of the volume

    def scouts(self, layer: Layer, spare: int, rng: np.random.Generator) -> Array:
        """Points that may be subject: all but `spare` views are at work where they fall."""
        volume = self.stage.volume
        fixed = [sheet for sheet in layer.sheets if sheet.shot.name not in self.stage.moving]
        if len(fixed) < 2:
            near = self.leads if len(self.leads) > FEWEST_POINTS else volume.stage
            return volume.around(near, MOVING_MARGIN, MOVING_SCOUTS, rng)
        alive = np.arange(len(volume.outskirts), dtype=np.int32)
        idle = np.zeros(len(alive), np.uint8)
        for sheet in fixed:
            index = sheet.regions.cells.index.ravel()
            alive = alive[: _keep_active(alive, idle, spare, self._cells_in(sheet), index)]
        if len(alive) > SCOUTS:  # those that no view denies come first
            alive = alive[np.argpartition(idle[alive] + 1.3 * rng.random(len(alive)), SCOUTS)[:SCOUTS]]
        return np.asarray(volume.outskirts.take(alive, axis=0))

    def scatter(self, scouts: Array, rng: np.random.Generator) -> Array:
        proposals = np.concatenate([self.leads, scouts])
        if not len(proposals):
            return proposals
        volume = self.stage.volume
        count = min(max(int(PER_LEAD * len(proposals)), FEWEST_SAMPLES), MOST_SAMPLES)
        points = proposals.take(rng.integers(len(proposals), size=count), axis=0)
        points += (rng.random((count, 3)) - 0.5) @ (2 * JITTER * volume.reach * volume.axes)
        return points.compress(volume.above_floor(points), axis=0)

    def probe(self, layer: Layer, wanting: Array, near: Array, rng: np.random.Generator) -> Array:
        """Points along the rays of the most `wanting` superpixels, about as deep as the nearest of `near`.

        They find a limb that is too thin or too fast for scattered points.
        """
        volume, chosen = self.stage.volume, np.flatnonzero(wanting)
        if not len(near) or not len(chosen):
            return np.zeros((0, 3))
        chosen = chosen[np.argsort(rng.random(len(chosen)) - wanting[chosen])[:PROBED_RAYS]]
        near = near[:: len(near) // 200 + 1]
        parts = []
        for sheet, start in zip(layer.sheets, layer.starts, strict=False):
            own = chosen[(chosen >= start) & (chosen < start + len(sheet.regions))] - start
            if len(own):
                shot, cells = sheet.shot, sheet.regions.cells
                places = np.flatnonzero(cells.index >= 0)[own]
                eye, rays = shot.pose.centre, shot.lens.cell_directions(cells.side)[places] @ shot.pose.R
                towards = near - eye
                distance = np.linalg.norm(towards, axis=1)
                depth = distance[((rays @ towards.T) / distance).argmax(1)]
                steps = (np.arange(PROBES) + rng.random((len(own), 1))) / PROBES * 2 - 1
                depths = depth[:, None] + PROBED_DEPTH * volume.reach * steps
                parts.append((eye + depths[..., None] * rays[:, None]).reshape(-1, 3))
        points = np.concatenate(parts)
        return points.compress(volume.above_floor(points), axis=0)

    def _cells_in(self, sheet: Sheet) -> Array:
        shot = sheet.shot
        if shot.name not in self._cells:
            pixels = shot.lens.heed(self.stage.volume.outskirts, shot.pose)
            self._cells[shot.name] = shot.lens.raster.cell_of(pixels, sheet.regions.cells.side)
        return self._cells[shot.name]


@kernel
def _keep_active(alive: Array, idle: Array, spare: int, cell_of: Array, index: Array) -> int:
    count = 0
    for place in range(len(alive)):
        point = alive[place]
        alive[count] = point
        idle[point] += (cell_of[point] >= 0) & (index[cell_of[point]] < 0)
        count += idle[point] <= spare
    return count
