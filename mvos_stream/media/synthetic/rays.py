"""The ray through each pixel of a camera."""

import math

import numpy as np
from numba import njit

from mvos_stream.core.arrays import Array
from mvos_stream.core.camera import Camera

_NEWTON_STEPS = 8  # at most; from the neighbour's answer, three will do


def pixel_rays(camera: Camera) -> Array:
    """`camera.directions_of` each pixel: unit rays (height, width, 3) in the camera's frame, float32."""
    width, height = camera.size
    rays = np.empty((height, width, 3), np.float32)
    if camera.model == "pinhole" and not camera.dist[5:].any():
        _undistort(rays, np.linalg.inv(camera.K), np.pad(camera.dist, (0, 5)))
        # Where the lens model folds back, Newton's method goes astray.
        x, y = np.array([0, width - 1, 0, width - 1]), np.array([0, 0, height - 1, height - 1])
        if np.allclose(rays[y, x], camera.directions_of(np.column_stack([x, y])), rtol=0, atol=1e-7):
            return rays
    columns = np.arange(width, dtype=float)
    for top in range(0, height, 32):  # in strips, which stay in the cache
        rows = np.arange(top, min(top + 32, height), dtype=float)
        pixels = np.stack(np.meshgrid(columns, rows), axis=-1).reshape(-1, 2)
        rays[top : top + 32] = camera.directions_of(pixels).reshape(-1, width, 3)
    return rays


@njit(cache=True, nogil=True, error_model="numpy")
def _undistort(rays: Array, from_pixel: Array, dist: Array) -> None:
    """Invert OpenCV's five-term lens model."""
    k1, k2, p1, p2, k3 = dist[0], dist[1], dist[2], dist[3], dist[4]
    for row in range(rays.shape[0]):
        shift_x = shift_y = 0.0  # what undid the lens at the pixel before
        for column in range(rays.shape[1]):
            seen_x = from_pixel[0, 0] * column + from_pixel[0, 1] * row + from_pixel[0, 2]
            seen_y = from_pixel[1, 1] * row + from_pixel[1, 2]
            x, y = seen_x + shift_x, seen_y + shift_y
            for _ in range(_NEWTON_STEPS):
                r2 = x * x + y * y
                radial, slope = 1 + r2 * (k1 + r2 * (k2 + r2 * k3)), 2 * k1 + r2 * (4 * k2 + r2 * 6 * k3)
                off_x = x * radial + 2 * p1 * x * y + p2 * (r2 + 2 * x * x) - seen_x
                off_y = y * radial + p1 * (r2 + 2 * y * y) + 2 * p2 * x * y - seen_y
                xx = radial + slope * x * x + 2 * p1 * y + 6 * p2 * x
                yy = radial + slope * y * y + 6 * p1 * y + 2 * p2 * x
                xy = slope * x * y + 2 * p1 * x + 2 * p2 * y
                scale = 1 / (xx * yy - xy * xy)
                x, y = x - scale * (yy * off_x - xy * off_y), y - scale * (xx * off_y - xy * off_x)
                if abs(off_x) + abs(off_y) < 1e-8:  # the step has squared it
                    break
            shift_x, shift_y, z = x - seen_x, y - seen_y, 1 / math.sqrt(x * x + y * y + 1)
            rays[row, column, 0], rays[row, column, 1], rays[row, column, 2] = x * z, y * z, z
