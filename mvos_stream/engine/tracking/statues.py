"""What the search found that has not moved since. It stays subject, however lively the rest of the stage."""

from collections.abc import Mapping, Sequence

import cv2
import numpy as np

from mvos_stream.core.arrays import Array
from mvos_stream.engine.features.raster import grow
from mvos_stream.engine.sheet import Shot
from mvos_stream.engine.volume import Volume

APART = 0.03  # of the cameras' reach: a gap that parts two objects
GROUNDED = 0.04  # and how near to the floor an object must come, to stand on it
FEWEST_SHARE = 0.04  # of the points, for an object to count
WOKEN = 0.11  # the share of an object that has changed in every view, once it has moved
HALO_PX = 7  # the points are sparse


class Statues:
    def __init__(self, points: Array, shots: Sequence[Shot], volume: Volume) -> None:
        self._shapes = {shot.name: shot.lens.raster.shape for shot in shots}
        self._pixels = {shot.name: shot.lens.project(points, shot.pose) for shot in shots}
        up = -volume.axes[1] if volume.floor is None else volume.floor[:3]
        self._object = _objects(points, up, APART * volume.reach)
        self._sizes = np.bincount(self._object)
        self._still = self._sizes > FEWEST_SHARE * len(points)
        if volume.floor is not None:  # a phantom, made of unrelated furniture in each view, floats
            low = points @ up - volume.floor[3] < GROUNDED * volume.reach
            self._still &= np.bincount(self._object, low) > 0

    @property
    def remain(self) -> bool:
        return bool(self._still.any())

    def watch(self, differs: Mapping[str, Array]) -> bool:
        """`differs` marks each view's pixels that are not as the search saw them. Returns if any object woke."""
        shares = [
            np.bincount(self._object, (pixels < 0) | differs[name].take(pixels)) / np.maximum(self._sizes, 1)
            for name, pixels in self._pixels.items()
            if name in differs
        ]
        woken = self._still & (np.min(shares, axis=0) > WOKEN if len(shares) > 1 else False)
        self._still &= ~woken
        return bool(np.any(woken))

    def region(self, name: str) -> Array:
        """uint8 per working pixel of a view: where it shows them."""
        pixels, region = self._pixels[name], np.zeros(self._shapes[name], np.uint8)
        region.flat[pixels[self._still[self._object] & (pixels >= 0)]] = 1
        return grow(region, HALO_PX)


def _objects(points: Array, up: Array, gap: float) -> Array:
    """Per point, the number of its object, by their footprints."""
    if not len(points):
        return np.zeros(0, np.int32)
    plan = points @ np.linalg.svd(up[None])[2][1:].T
    x, y = ((plan - plan.min(0)) / gap).astype(int).T
    footprints = np.zeros((x.max() + 1, y.max() + 1), np.uint8)
    footprints[x, y] = 1
    return np.asarray(cv2.connectedComponents(footprints)[1][x, y], np.int32)
