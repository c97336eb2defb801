"""The instant again, only round some bodies, with superpixels whose size follows theirs."""

from collections.abc import Sequence

import numpy as np

from mvos_stream.core.arrays import Array
from mvos_stream.engine.features.cells import Cells
from mvos_stream.engine.features.dense import Described, redrawn
from mvos_stream.engine.search.scene import Scene
from mvos_stream.engine.sheet import Shot

SMALLEST_SIDE_PX = 4
ROOM_PX = 8


def close_up(whole: Scene, bodies: Sequence[Array], margin: float, superpixels: int) -> Scene:
    """`bodies` are sets of 3D points; `margin` is the room round each, against its size in the picture."""

    def closer(view: Described) -> Described:
        raster = view.sheet.shot.lens.raster
        boxes = [box for points in bodies if (box := _box(view.sheet.shot, points, margin))]
        wanted = np.full(raster.shape, not boxes)
        for top, bottom, left, right in boxes:
            wanted[top:bottom, left:right] = True
        share = np.count_nonzero(wanted) / (superpixels * len(bodies) ** 0.5)
        side = max(round(share**0.5), SMALLEST_SIDE_PX)
        active = np.full(raster.grid(side), not boxes, np.uint8)
        for top, bottom, left, right in boxes:
            active[top // side : -(-bottom // side), left // side : -(-right // side)] = 1
        return redrawn(view, Cells.of(raster, side, active))

    return Scene(whole.workers.map(closer, whole.views), whole.volume, whole.workers)


def _box(shot: Shot, points: Array, margin: float) -> tuple[int, int, int, int] | None:
    pixels = shot.lens.project(points, shot.pose)
    y, x = np.divmod(pixels[pixels >= 0], shot.lens.raster.shape[1])
    if not len(y):
        return None
    room = int(margin * max(np.ptp(y), np.ptp(x))) + ROOM_PX
    return max(y.min() - room, 0), y.max() + room, max(x.min() - room, 0), x.max() + room
