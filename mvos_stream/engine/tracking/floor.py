"""Finding the floor of a rig that gives none: the plane on which the views' textures coincide."""

from collections.abc import Sequence

import cv2
import numpy as np

from mvos_stream.core.arrays import Array
from mvos_stream.engine.kernel import kernel
from mvos_stream.engine.sheet import Shot
from mvos_stream.engine.volume import Volume

SIDE, BLOCKS = 36, 3  # points along the square that is compared, and its blocks
HALF_WIDTH = 0.25  # of that square, in the cameras' reach, as are the heights
HEIGHTS = np.arange(-0.7, 0.2, 0.008)  # above the cameras' focus
TILT = 0.045  # radians: how far from level the first guesses lean
MOST_VIEWS = 6
BATCH = 16  # planes whose points stay in the cache
KEPT, CHILDREN, SHAKES = 6, 10, (1.0, 0.7, 0.5, 0.3, 0.15)
COINCIDING = 0.3  # the correlation that most blocks must reach


def find_floor(shots: Sequence[Shot], volume: Volume) -> Array | None:
    """The plane as in `Volume`, or None if the floor is too plain to tell."""
    shots = shots[:: -(-len(shots) // MOST_VIEWS)]
    texture, rng = _Texture(shots, volume), np.random.default_rng(0)
    tried = np.array([[*up, height] for up in _ups(shots, volume) for height in HEIGHTS])
    for shake in SHAKES:
        best = tried[np.argsort(-texture.fits(tried).mean(1))[:KEPT]]
        steps = rng.normal(size=(KEPT * CHILDREN, 4)) * [TILT / 2, TILT / 2, TILT / 2, 0.004] * shake
        steps[:, :3] = steps[:, :3] @ volume.axes
        tried = np.vstack([best, np.repeat(best, CHILDREN, 0) + steps])
        tried[:, :3] /= np.linalg.norm(tried[:, :3], axis=1, keepdims=True)
    up, height = best[0, :3], best[0, 3]
    if np.median(texture.fits(best[:1])) < COINCIDING:
        return None
    return np.append(up, up @ volume.centre + height * volume.reach)


def _ups(shots: Sequence[Shot], volume: Volume) -> list[Array]:
    """Guesses. A camera is level in one of its image's axes, and the cameras look down more than up."""
    rotations, eyes = (
        np.array([shot.pose.R for shot in shots]),
        np.array([shot.pose.centre for shot in shots]),
    )
    rough = -rotations[:, 1].mean(0)
    if np.linalg.norm(rough) < 0.7:  # some lie on their side
        rough = eyes.mean(0) - volume.centre
    level = np.array([R[np.abs(R[:2] @ rough).argmin()] for R in rotations])
    rough = rough / (np.linalg.norm(rough) + 1e-30)
    across, along, up = np.linalg.eigh(level.T @ level - 0.01 * np.outer(rough, rough))[1].T[::-1]
    up = up * np.sign(up @ rough)
    return [up, *(up + TILT * lean for lean in (across, -across, along, -along))]


class _Texture:
    def __init__(self, shots: Sequence[Shot], volume: Volume) -> None:
        self._shots, self._volume = shots, volume
        greys = (np.log(cv2.extractChannel(shot.image, 1) + np.float32(10)) for shot in shots)
        self._greys = [np.append(cv2.GaussianBlur(grey, (0, 0), 1.2), np.float32(0)) for grey in greys]
        self._eyes = np.array([shot.pose.centre for shot in shots])
        square = (np.indices((SIDE, SIDE)).reshape(2, -1).T / (SIDE - 1) * 2 - 1) * HALF_WIDTH * volume.reach
        self._square = np.column_stack([square, np.ones(len(square))])

    def fits(self, planes: Array) -> Array:
        """Per plane and block of its square, the views' mean correlation. A plane is up and a height."""
        volume, ups = self._volume, planes[:, :3] / np.linalg.norm(planes[:, :3], axis=1, keepdims=True)
        middles = volume.centre + planes[:, 3:] * volume.reach * ups
        sides = volume.axes[np.abs(ups @ volume.axes.T).argmin(1)]
        sides = sides - (sides * ups).sum(1, keepdims=True) * ups
        frames = np.stack([sides, np.cross(ups, sides), middles], axis=1)
        under_cameras = np.flatnonzero((self._eyes @ ups.T > (middles * ups).sum(1)).all(0))
        fits = np.zeros((len(planes), BLOCKS**2))
        for start in range(0, len(under_cameras), BATCH):
            batch = under_cameras[start : start + BATCH]
            points = (self._square @ frames[batch]).reshape(-1, 3)
            views = zip(self._shots, self._greys, strict=True)
            seen = np.array([grey.take(shot.lens.project(points, shot.pose)) for shot, grey in views])
            fits[batch] = correlations(seen.reshape(len(seen), -1, SIDE, SIDE))
        return fits


def correlations(seen: Array) -> Array:
    """(planes, blocks) from float32 (views, planes, SIDE, SIDE) of grey levels, which are 0 out of sight."""
    sums = np.empty((seen.shape[1], 2, SIDE, SIDE), np.float32)
    _detail(seen, sums)
    by_block = np.kron(np.eye(BLOCKS, dtype=np.float32), np.full(SIDE // BLOCKS, BLOCKS / SIDE, np.float32))
    apart, together = (by_block @ sums @ by_block.T).reshape(len(sums), 2, -1).swapaxes(0, 1)
    return np.asarray((together - apart) / ((len(seen) - 1) * (apart + 0.1)))


@kernel
def _detail(seen: Array, sums: Array) -> None:
    """Per plane and point, of the views' detail: the sum of its squares, and the square of its sum.

    Detail is about the sign of a level against the mean of the 5 x 5 round it, or 0 unless all are seen.
    The square is mirrored at its border and laid out flat, so that the loops are long and vectorise.
    """
    f, side = np.float32, seen.shape[2]
    wide = side + 4
    mirrored = np.empty(wide, np.uint32)
    for at in range(wide):
        mirrored[at] = side - 1 - abs(side - 1 - abs(at - 2))
    level, across = np.empty(wide * wide, f), np.empty(wide * wide, f)
    counted, apart, together = np.empty(wide * wide, f), np.empty(wide * side, f), np.empty(wide * side, f)
    one_down, two_down, three_down, four_down = (
        across[wide:],
        across[2 * wide :],
        across[3 * wide :],
        across[4 * wide :],
    )
    middle = level[2 * wide + 2 :]
    for plane in range(seen.shape[1]):
        apart.fill(0)
        together.fill(0)
        for view in range(len(seen)):
            for y in range(wide):
                for x in range(wide):
                    level[np.uint32(y * wide + x)] = seen[view, plane, mirrored[y], mirrored[x]]
            for n in range(wide * wide):  # a point out of sight makes every sum that it is in negative
                counted[n] = level[n] if level[n] > 0 else f(-1e4)
            for n in range(wide * wide - 4):
                across[n] = counted[n] + counted[n + 1] + counted[n + 2] + counted[n + 3] + counted[n + 4]
            for n in range(wide * side - 4):
                total = across[n] + one_down[n] + two_down[n] + three_down[n] + four_down[n]
                step = middle[n] - total / f(25)
                detail = step / (abs(step) + f(0.01)) if total > 0 else f(0)
                apart[n] += detail * detail
                together[n] += detail
        for y in range(side):
            for x in range(side):
                sums[plane, 0, y, x], sums[plane, 1, y, x] = apart[y * wide + x], together[y * wide + x] ** 2
