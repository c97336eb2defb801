"""Fast projection into a camera's working image, for any lens that `Camera` describes."""

import numpy as np

from mvos_stream.core.arrays import Array, Mask
from mvos_stream.core.camera import Camera, Pose
from mvos_stream.engine.features.raster import Raster
from mvos_stream.engine.kernel import kernel

UNSEEN, IDLE = -2, -1  # where a 3D point lands, if not on a superpixel
KNOTS = 96  # per side of the table; interpolation is then good to a tenth of a pixel
_NONE_IGNORED = np.zeros((0, 0), bool)


class Lens:
    """The camera's projection, tabulated over stereographic directions: those pass 90 degrees."""

    def __init__(self, camera: Camera, ignored: Mask | None = None) -> None:
        self.camera, self.raster = camera, Raster.of(camera.size)
        self.ignore(ignored)
        self._cell_directions: dict[int, Array] = {}
        spread = np.meshgrid(*(np.linspace(-1, side, 17) for side in camera.size))
        rays = camera.directions_of(np.stack(spread, -1).reshape(-1, 2))
        flat = rays[:, :2] / (1 + rays[:, 2:])
        margin = 0.02 * np.ptp(flat, axis=0) + 1e-9
        low, high = flat.min(0) - margin, flat.max(0) + margin
        knots = np.stack(np.meshgrid(*np.linspace(low, high, KNOTS).T), -1).reshape(-1, 2)
        pixels = camera.pixels_of(np.column_stack([2 * knots, 1 - (knots**2).sum(1)]))
        self._table = ((pixels + 0.5) / self.raster.step).reshape(KNOTS, KNOTS, 2).astype(np.float32)
        self._frame = np.concatenate([low, (KNOTS - 1) / (high - low)]).astype(np.float32)

    def ignore(self, ignored: Mask | None) -> None:
        """`ignored` marks pixels of the frame that are never subject, and say nothing of what lies behind."""
        self.ignored = None if ignored is None else self.raster.shrink(ignored) > 127  # per working pixel

    def project(self, points: Array, pose: Pose) -> Array:
        """int32 per world point: its working pixel as y * width + x, or -1 if the camera does not see it."""
        return _project(points, pose.R, pose.t, self._table, self._frame, *self.raster.shape)

    def land(self, points: Array, pose: Pose, labels: Array, start: int, hits: Array, view: int) -> None:
        """Fill a column of `hits` with `start` plus the label that each point falls on, IDLE or UNSEEN."""
        ignored = _NONE_IGNORED if self.ignored is None else self.ignored
        _land(points, pose.R, pose.t, self._table, self._frame, ignored, labels, start, hits, view)

    def heed(self, points: Array, pose: Pose) -> Array:
        """As `project`, with ignored pixels as unseen."""
        pixels = self.project(points, pose)
        if self.ignored is not None:
            pixels[self.ignored.take(pixels)] = -1
        return pixels

    def rays(self, working_xy: Array, pose: Pose) -> Array:
        """Unit directions in the world through points of the working image."""
        pixels = (working_xy.astype(np.float64) + 0.5) * self.raster.step - 0.5
        return np.asarray(self.camera.directions_of(pixels) @ pose.R)

    def cell_directions(self, side: int) -> Array:
        """Unit directions in the camera through the middle of each cell of the flattened grid."""
        if side not in self._cell_directions:
            middles = (np.indices(self.raster.grid(side))[::-1].reshape(2, -1).T + 0.5) * side
            self._cell_directions[side] = self.camera.directions_of(middles * self.raster.step - 0.5)
        return self._cell_directions[side]


@kernel
def _project(points: Array, R: Array, t: Array, table: Array, frame: Array, height: int, width: int) -> Array:
    """In three passes, so that the two which read no table vectorise. NaN stands for unseen."""
    f, i = np.float32, np.int32
    count, flat, knots = len(points), points.ravel(), table.ravel()
    (xx, xy, xz), (yx, yy, yz), (zx, zy, zz), (to_x, to_y, to_z) = R[0], R[1], R[2], t
    low_u, low_v, per_u, per_v = frame
    rights, downs, pixels = np.empty(count, f), np.empty(count, f), np.empty(count, i)
    for point in range(count):
        a, b, c = flat[3 * point], flat[3 * point + 1], flat[3 * point + 2]
        x, y = f(xx * a + xy * b + xz * c + to_x), f(yx * a + yy * b + yz * c + to_y)
        z = f(zx * a + zy * b + zz * c + to_z)
        scale = f(1) / (z + np.sqrt(x * x + y * y + z * z))
        u, v = (x * scale - low_u) * per_u, (y * scale - low_v) * per_v
        inside = (u >= f(0)) & (u < f(KNOTS - 1)) & (v >= f(0)) & (v < f(KNOTS - 1))
        u, v = u if inside else f(0), v if inside else f(0)
        rights[point] = u - f(i(u)) if inside else f(np.nan)
        downs[point] = v - f(i(v))
        pixels[point] = 2 * (i(v) * KNOTS + i(u))
    for point in range(count):
        knot, right, down = np.uint32(pixels[point]), rights[point], downs[point]
        rights[point], downs[point] = _blend(knots, knot, right, down), _blend(knots, knot + 1, right, down)
    for point in range(count):
        x, y = rights[point], downs[point]
        inside = (x >= f(0)) & (x < f(width)) & (y >= f(0)) & (y < f(height))  # false for NaN
        pixels[point] = i(y) * width + i(x) if inside else -1
    return pixels


@kernel
def _blend(knots: Array, knot: np.uint32, right: np.float32, down: np.float32) -> np.float32:
    upper = knots[knot] + right * (knots[knot + 2] - knots[knot])
    lower = knots[knot + 2 * KNOTS] + right * (knots[knot + 2 * KNOTS + 2] - knots[knot + 2 * KNOTS])
    return np.float32(upper + down * (lower - upper))


@kernel
def _land(
    points: Array, R: Array, t: Array, table: Array, frame: Array, ignored: Array, labels: Array, start: int,
    hits: Array, view: int,
) -> None:  # fmt: skip
    pixels = _project(points, R, t, table, frame, labels.shape[0], labels.shape[1])
    flat, is_ignored, column = labels.ravel(), ignored.ravel(), np.uint32(view)
    for point in range(len(pixels) if len(is_ignored) else 0):
        if is_ignored[pixels[point]]:
            pixels[point] = -1
    for point in range(len(pixels)):
        label = flat[np.uint32(max(pixels[point], 0))]
        hit = IDLE + (start + label - IDLE) * (label >= 0)
        hits[point, column] = UNSEEN + (hit - UNSEEN) * (pixels[point] >= 0)
