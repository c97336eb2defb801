"""What the search found that has not moved since. Its seed is pinned, however lively the rest is."""

from collections.abc import Sequence

import cv2
import numpy as np

from mvos_stream.core.arrays import Array
from mvos_stream.engine.evidence.seed import GONE
from mvos_stream.engine.features.grids import grow
from mvos_stream.engine.kernel import kernel
from mvos_stream.engine.sheet import Shot
from mvos_stream.engine.tracking.fixed import FixedCues
from mvos_stream.engine.tracking.view import View
from mvos_stream.engine.volume import Volume

APART = 0.03  # of the cameras' reach: a gap that parts two objects
GROUNDED = 0.04  # and how near to the floor an object must come, to stand on it
FEWEST_SHARE = 0.04  # of the points, for an object to count
WOKEN = 0.11  # the share of an object that every view shows replaced, once it has moved
LIMB = 4  # how many of those gaps an object reaches past its dense part
HALO_PX = 7  # the points are sparse


class Statues:
    def __init__(self, points: Array, shots: Sequence[Shot], views: Sequence[View], volume: Volume) -> None:
        pairs = zip(shots, views, strict=True)
        self._pixels = {view: shot.lens.project(points, shot.pose) for shot, view in pairs}
        self._object = objects_among(points, volume)
        self._sizes = np.bincount(self._object)
        self._still = self._sizes > FEWEST_SHARE * len(points)
        if volume.floor is not None:  # a phantom, made of unrelated furniture in each view, floats
            low = points @ volume.floor[:3] - volume.floor[3] < GROUNDED * volume.reach
            self._still &= np.bincount(self._object, low) > 0
        self._pin()

    def watch(self, views: Sequence[View]) -> None:
        """Let go of the objects that have moved, by the views of a tracked instant."""
        if not self._still.any():
            return
        shares = [self._gone_in(view) for view in self._pixels if view in views]
        if len(shares) > 1 and (woken := self._still & (np.min(shares, axis=0) > WOKEN * self._sizes)).any():
            self._still &= ~woken
            self._pin()

    def _gone_in(self, view: View) -> Array:
        cells, change = view.sight.cells, view.sight.change
        return _count_gone(
            self._pixels[view], self._object, len(self._sizes), cells.index, cells.side, cells.shape[1],
            change.altered, change.differs, change.replaced, GONE,
        )  # fmt: skip

    def _pin(self) -> None:
        for view, pixels in self._pixels.items():
            if isinstance(view.cues, FixedCues) and view.cues.seed:
                region = np.zeros_like(view.subject)
                region.flat[pixels[self._still[self._object] & (pixels >= 0)]] = 1
                view.cues.seed.pin(grow(region, HALO_PX))


@kernel
def _count_gone(
    pixels: Array, objects: Array, count: int, index: Array, side: int, width: int, altered: Array,
    differs: Array, replaced: Array, level: float,
) -> Array:  # fmt: skip
    """Per object, its points that a view does not see, or sees changed."""
    n, gone = np.uint32, np.zeros(count)
    for point in range(len(pixels)):
        if pixels[point] < 0:
            gone[objects[point]] += 1
            continue
        y, x = divmod(n(pixels[point]), n(width))
        (row, down), (column, right) = divmod(n(y), n(side)), divmod(n(x), n(side))
        cell = index[row, column]
        if cell >= 0:
            pixel = n(down) * n(side) + n(right)
            is_altered = differs[pixel, cell] and altered[pixel, cell] > level
            gone[objects[point]] += is_altered or replaced[pixel, cell]
    return gone


def objects_among(points: Array, volume: Volume, sparse: float = 0.0) -> Array:
    """Per point, the number of its object, by their footprints.

    A square with no more than the share `sparse` of the points joins no objects, and is 0 unless one is near.
    """
    if not len(points):
        return np.zeros(0, np.int32)
    up, gap = -volume.axes[1] if volume.floor is None else volume.floor[:3], APART * volume.reach
    plan = points @ np.linalg.svd(up[None])[2][1:].T
    x, y = ((plan - plan.min(0)) / gap).astype(int).T
    shape = x.max() + 1, y.max() + 1
    footprints = np.bincount(x * shape[1] + y, minlength=shape[0] * shape[1]).reshape(shape) > sparse * len(x)
    objects = cv2.connectedComponents(footprints.view(np.uint8))[1].astype(np.float32)
    for _ in range(LIMB if sparse else 0):
        objects = np.where(objects, objects, cv2.dilate(objects, np.ones((3, 3), np.uint8)))
    return np.asarray(objects[x, y], np.int32)
