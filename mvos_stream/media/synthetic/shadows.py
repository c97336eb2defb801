"""Soft shadows on the floor or a table: drawn once an instant as a map, then looked up by every view."""

from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np
from numba import njit

from mvos_stream.core.arrays import Array, Image

TO_LIGHT = np.array([0.45, -0.3, 0.84])
CELL = 0.02  # metres
# Where a metre of height falls on the floor, how much light that takes, and its blur in cells.
_LAMPS = ((-TO_LIGHT[:2] / TO_LIGHT[2], 0.3, 2.0), (np.array([0.1, 0.2]), 0.16, 5.0))
_MARGIN = 0.55  # metres: a body's radius and the widest blur
_SUBPIXEL_BITS = 4


@dataclass(frozen=True, eq=False)
class Shadow:
    darkness: Array  # (rows along y, columns along x), the share of light that is lost
    corner: Array  # x, y of the first cell
    level: float  # the height of the surface that it lies on
    cell: float  # metres

    @classmethod
    def of(cls, capsules: Array, level: float = 0.0, scale: float = 1.0) -> Self:
        """A `scale` under 1 makes the map finer and the shadow crisper, for something small."""
        cell, margin = CELL * scale, _MARGIN * scale
        ends = np.stack([capsules["start"], capsules["end"]], axis=1)
        fallen = np.array([ends[..., :2] + (ends[..., 2:] - level) * slope for slope, _, _ in _LAMPS])
        corner = np.floor((fallen.min(axis=(0, 1, 2)) - margin) / cell) * cell
        width, height = np.ceil((fallen.max(axis=(0, 1, 2)) + margin - corner) / cell).astype(int)
        cells = np.rint((fallen - corner) / cell * 2**_SUBPIXEL_BITS).astype(int).tolist()
        darkness = np.zeros((height, width), np.float32)
        for lines, (_, strength, blur) in zip(cells, _LAMPS, strict=True):
            hard = np.zeros_like(darkness)
            for (start, end), radius in zip(lines, capsules["radius"], strict=True):
                cv2.line(hard, start, end, (strength,), round(2 * radius / cell), shift=_SUBPIXEL_BITS)
            darkness += cv2.GaussianBlur(hard, (0, 0), blur)
        return cls(darkness, corner, level, cell)

    @property
    def outline(self) -> Array:
        """World points (n, 3) along the map's edge."""
        share = np.linspace(0, 1, 5)
        edge = [(s, t) for s in share for t in share if s in (0, 1) or t in (0, 1)]
        points = self.corner + np.array(edge) * self.darkness.shape[::-1] * self.cell
        return np.pad(points, ((0, 0), (0, 1)), constant_values=self.level)

    def cast(
        self, image: Image, depth: Array, rays: Array, rotation: Array, centre: Array, span: Array
    ) -> None:
        """Darken the surface's pixels within `span` (left, top, right, bottom)."""
        origin = (centre - [*self.corner, self.level]) / self.cell
        _darken(image, depth, rays, rotation / self.cell, origin, self.darkness, span)


@njit(cache=True, nogil=True)
def _darken(
    image: Image, depth: Array, rays: Array, rotation: Array, origin: Array, darkness: Array, span: Array
) -> None:
    point = np.empty(3)  # in cells
    for y in range(span[1], span[3] + 1):
        for x in range(span[0], span[2] + 1):
            for axis in range(3):
                point[axis] = origin[axis]
                for row in range(3):
                    point[axis] += depth[y, x] * rotation[row, axis] * rays[y, x, row]
            u, v, height = point[0], point[1], point[2]
            if -1 < height < 0.1 and 0 <= u < darkness.shape[1] - 1 and 0 <= v < darkness.shape[0] - 1:
                i, j = int(u), int(v)
                s, t = u - i, v - j
                near = darkness[j, i] * (1 - s) + darkness[j, i + 1] * s
                far = darkness[j + 1, i] * (1 - s) + darkness[j + 1, i + 1] * s
                for channel in range(3):
                    image[y, x, channel] = image[y, x, channel] * (1 - near * (1 - t) - far * t) + 0.5
