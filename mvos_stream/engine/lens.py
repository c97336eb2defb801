"""Fast projection into a camera's working image, for any lens that `Camera` describes."""

import numpy as np

from mvos_stream.core.arrays import Array, Mask
from mvos_stream.core.camera import Camera, Pose
from mvos_stream.engine.features.raster import Raster
from mvos_stream.engine.kernel import kernel

KNOTS = 96  # per side of the table; interpolation is then good to a tenth of a pixel


class Lens:
    """The camera's projection, tabulated over stereographic directions: those pass 90 degrees."""

    def __init__(self, camera: Camera, ignored: Mask | None = None) -> None:
        """`ignored` marks pixels of the frame that are never subject, and say nothing of what lies behind."""
        self.camera, self.raster = camera, Raster.of(camera.size)
        self.ignored = None if ignored is None else self.raster.shrink(ignored) > 127  # per working pixel
        self._cell_directions: dict[int, Array] = {}
        spread = np.stack(np.meshgrid(*(np.linspace(-1, side, 17) for side in camera.size)), -1).reshape(
            -1, 2
        )
        rays = camera.directions_of(spread)
        flat = rays[:, :2] / (1 + rays[:, 2:])
        margin = 0.02 * np.ptp(flat, axis=0) + 1e-9
        low, high = flat.min(0) - margin, flat.max(0) + margin
        knots = np.stack(np.meshgrid(*np.linspace(low, high, KNOTS).T), -1).reshape(-1, 2)
        pixels = camera.pixels_of(np.column_stack([2 * knots, 1 - (knots**2).sum(1)]))
        self._table = ((pixels + 0.5) / self.raster.step).reshape(KNOTS, KNOTS, 2).astype(np.float32)
        self._frame = np.concatenate([low, (KNOTS - 1) / (high - low)]).astype(np.float32)

    def project(self, points: Array, pose: Pose) -> Array:
        """int32 per world point: its working pixel as y * width + x, or -1 if the camera does not see it."""
        pixels = np.empty(len(points), np.int32)
        _project(points, pose.R, pose.t, self._table, self._frame, *self.raster.shape, pixels)
        return pixels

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
def _project(
    points: Array, R: Array, t: Array, table: Array, frame: Array, height: int, width: int, pixels: Array
) -> None:
    f, last = np.float32, np.float32(len(table) - 1)
    for point in range(len(points)):
        a, b, c = points[point, 0], points[point, 1], points[point, 2]
        x = f(R[0, 0] * a + R[0, 1] * b + R[0, 2] * c + t[0])
        y = f(R[1, 0] * a + R[1, 1] * b + R[1, 2] * c + t[1])
        z = f(R[2, 0] * a + R[2, 1] * b + R[2, 2] * c + t[2])
        scale = f(1) / (z + np.sqrt(x * x + y * y + z * z))
        u, v = (x * scale - frame[0]) * frame[2], (y * scale - frame[1]) * frame[3]
        pixels[point] = -1
        if 0 <= u < last and 0 <= v < last:
            column, row = np.uint32(u), np.uint32(v)
            right, down = u - f(column), v - f(row)
            x = _blend(table, row, column, 0, right, down)
            y = _blend(table, row, column, 1, right, down)
            if 0 <= x < width and 0 <= y < height:  # false for NaN, where the lens folds back
                pixels[point] = np.int32(y) * width + np.int32(x)


@kernel
def _blend(
    table: Array, row: np.uint32, column: np.uint32, axis: int, right: np.float32, down: np.float32
) -> np.float32:
    one = np.uint32(1)
    upper = table[row, column, axis] + right * (table[row, column + one, axis] - table[row, column, axis])
    lower = table[row + one, column, axis]
    lower += right * (table[row + one, column + one, axis] - lower)
    return np.float32(upper + down * (lower - upper))
