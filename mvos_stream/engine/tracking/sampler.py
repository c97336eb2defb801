"""A tracked instant's 3D samples: thinly through the volume, then densely where it may be filled."""

from bisect import bisect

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
        alive = np.arange(len(volume.outskirts), dtype=np.uint32)
        idle = np.zeros(len(alive), np.uint8)
        for sheet in fixed:
            index = sheet.regions.cells.index.ravel()
            alive = alive[: _keep_active(alive, idle, spare, self._cells_in(sheet), index)]
        return _least_denied(volume.outskirts, alive, idle, spare, rng.random())

    def scatter(self, scouts: Array, rng: np.random.Generator) -> Array:
        volume, proposals = self.stage.volume, np.concatenate([self.leads, scouts])
        if not len(proposals):
            return proposals
        count = min(max(int(PER_LEAD * len(proposals)), FEWEST_SAMPLES), MOST_SAMPLES)
        draws = rng.random((count, 4), np.float32)
        points = _scatter(proposals, draws, volume.axes, 2 * JITTER * volume.reach)
        return volume.those_above_floor(points)

    def probe(self, layer: Layer, wanting: Array, near: Array, rng: np.random.Generator) -> Array:
        """Points along the rays of the most `wanting` superpixels, about as deep as the nearest of `near`.

        They find a limb that is too thin or too fast for scattered points. `wanting` is uint8, up to 2.
        """
        volume, draws = self.stage.volume, rng.random(PROBED_RAYS + 1)
        chosen = _most_wanting(wanting, draws[-1])
        if not len(near) or not len(chosen):
            return np.zeros((0, 3))
        near, points = near[:: len(near) // 200 + 1].T.copy(), np.empty((len(chosen), PROBES, 3))
        for view in {bisect(layer.starts, own) - 1 for own in chosen.tolist()}:
            shot, cells = layer.sheets[view].shot, layer.sheets[view].regions.cells
            _probe(
                chosen, layer.starts[view], cells.place, shot.lens.cell_directions(cells.side), shot.pose.R,
                shot.pose.centre, near, draws, PROBED_DEPTH * volume.reach, points,
            )  # fmt: skip
        return volume.those_above_floor(points.reshape(-1, 3))

    def forget(self, name: str) -> None:
        """What a camera heeds has changed."""
        self._cells.pop(name, None)

    def _cells_in(self, sheet: Sheet) -> Array:
        shot = sheet.shot
        if shot.name not in self._cells:
            pixels = shot.lens.heed(self.stage.volume.outskirts, shot.pose)
            self._cells[shot.name] = shot.lens.raster.cell_of(pixels, sheet.regions.cells.side)
        return self._cells[shot.name]


@kernel
def _keep_active(alive: Array, idle: Array, spare: int, cell_of: Array, index: Array) -> int:
    """Move the points that one more view leaves alive to the front, each with its count of idle cells."""
    is_idle, count = np.zeros(len(index) + 1, np.uint8), 0
    for cell in range(len(index)):
        is_idle[cell + 1] = index[cell] < 0
    for place in range(len(alive)):
        point = alive[place]
        denials = idle[place] + is_idle[np.uint32(cell_of[point] + 1)]
        alive[np.uint32(count)], idle[np.uint32(count)] = point, denials
        count += denials <= np.uint64(spare)
    return count


@kernel
def _least_denied(points: Array, alive: Array, idle: Array, spare: int, draw: float) -> Array:
    """Up to SCOUTS of the points that are alive. They lie in no order, so any stretch is a fair sample."""
    chosen, count, start = np.empty(SCOUTS + 1, np.uint32), 0, int(draw * len(alive))
    for denials in range(spare + 1):
        for first, end in ((start, len(alive)), (0, start)):
            for place in range(np.uint32(first), np.uint32(end)):
                if count == SCOUTS:
                    break
                chosen[np.uint32(count)] = alive[place]
                count += idle[place] == denials
    out = np.empty((count, 3))
    for one in range(count):
        for axis in range(3):
            out[one, axis] = points[chosen[one], axis]
    return out


@kernel
def _scatter(proposals: Array, draws: Array, axes: Array, width: float) -> Array:
    """A point per row of `draws`, which gives its place in a cube and the proposal at the centre."""
    points = np.empty((len(draws), 3))
    for one in range(len(draws)):
        source = np.uint32(np.float64(draws[one, 3]) * len(proposals))
        a, b, c = width * (draws[one, 0] - 0.5), width * (draws[one, 1] - 0.5), width * (draws[one, 2] - 0.5)
        for axis in range(3):
            centre = proposals[source, axis]
            points[one, axis] = centre + a * axes[0, axis] + b * axes[1, axis] + c * axes[2, axis]
    return points


@kernel
def _most_wanting(wanting: Array, draw: float) -> Array:
    """Up to PROBED_RAYS superpixels, spread evenly over those that want them equally."""
    chosen, equals, count = np.empty(PROBED_RAYS, np.int64), np.empty(len(wanting) + 1, np.int64), 0
    for level in (2, 1):
        found = 0
        for own in range(len(wanting)):
            equals[np.uint32(found)] = own
            found += wanting[own] == level
        room = min(found, PROBED_RAYS - count)
        for one in range(room):
            chosen[count + one] = equals[min(int((one + draw) * found / room), found - 1)]
        count += room
    return chosen[:count]


@kernel
def _probe(
    chosen: Array, start: int, place: Array, rays: Array, R: Array, eye: Array, near: Array, draws: Array,
    leeway: float, points: Array,
) -> None:  # fmt: skip
    """Fill the rows of `points` whose `chosen` superpixel is one of this view's. `near` is (3, n)."""
    towards, distance = np.empty(near.shape, np.float32), np.empty(near.shape[1])
    for one in range(len(distance)):
        x, y, z = near[0, one] - eye[0], near[1, one] - eye[1], near[2, one] - eye[2]
        distance[one] = np.sqrt(x**2 + y**2 + z**2)
        for axis in range(3):
            towards[axis, one] = (near[axis, one] - eye[axis]) / distance[one]
    for row in range(len(chosen)):
        if 0 <= chosen[row] - start < len(place):
            a, b, c = rays[place[chosen[row] - start]]
            ray = (
                a * R[0, 0] + b * R[1, 0] + c * R[2, 0],
                a * R[0, 1] + b * R[1, 1] + c * R[2, 1],
                a * R[0, 2] + b * R[1, 2] + c * R[2, 2],
            )
            closest, depth = -2.0, 0.0
            for one in range(len(distance)):
                along = ray[0] * towards[0, one] + ray[1] * towards[1, one] + ray[2] * towards[2, one]
                if along > closest:
                    closest, depth = along, distance[one]
            for probe in range(PROBES):
                step = leeway * ((probe + draws[row]) * (2 / PROBES) - 1)
                for axis in range(3):
                    points[row, probe, axis] = eye[axis] + (depth + step) * ray[axis]
