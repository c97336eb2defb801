"""Finding the floor of a rig that gives none: the plane on which the views' textures coincide."""

from collections.abc import Sequence

import cv2
import numpy as np

from mvos_stream.core.arrays import Array
from mvos_stream.engine.sheet import Shot
from mvos_stream.engine.volume import Volume

SIDE, BLOCKS = 36, 3  # points along the square that is compared, and its blocks
HALF_WIDTH = 0.25  # of that square, in the cameras' reach, as are the heights
HEIGHTS = np.arange(-0.7, 0.2, 0.008)  # above the cameras' focus
TILT = 0.045  # radians: how far from level the first guesses lean
MOST_VIEWS = 6
KEPT, CHILDREN, SHAKES = 6, 10, (1.0, 0.7, 0.5, 0.3, 0.15)
COINCIDING = 0.3  # the correlation that most blocks must reach


def find_floor(shots: Sequence[Shot], volume: Volume) -> Array | None:
    """The plane as in `Volume`, or None if the floor is too plain to tell."""
    shots = shots[:: -(-len(shots) // MOST_VIEWS)]
    texture, rng = _Texture(shots, volume), np.random.default_rng(0)
    tried = np.array([[*up, height] for up in _ups(shots, volume) for height in HEIGHTS])
    for shake in SHAKES:
        best = tried[np.argsort([-texture.fit(plane).mean() for plane in tried])[:KEPT]]
        steps = rng.normal(size=(KEPT * CHILDREN, 4)) * [TILT / 2, TILT / 2, TILT / 2, 0.004] * shake
        steps[:, :3] = steps[:, :3] @ volume.axes
        tried = np.vstack([best, np.repeat(best, CHILDREN, 0) + steps])
        tried[:, :3] /= np.linalg.norm(tried[:, :3], axis=1, keepdims=True)
    up, height = best[0, :3], best[0, 3]
    if np.median(texture.fit(best[0])) < COINCIDING:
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
        self._square = (
            (np.indices((SIDE, SIDE)).reshape(2, -1).T / (SIDE - 1) * 2 - 1) * HALF_WIDTH * volume.reach
        )

    def fit(self, plane: Array) -> Array:
        """Per block of the square, the mean correlation between views. `plane` is a normal and a height."""
        volume, up = self._volume, plane[:3] / np.linalg.norm(plane[:3])
        middle = volume.centre + plane[3] * volume.reach * up
        if any((shot.pose.centre - middle) @ up <= 0 for shot in self._shots):
            return np.zeros(1)
        side = volume.axes[np.abs(volume.axes @ up).argmin()]
        side = side - (side @ up) * up
        points = middle + self._square @ np.array([side, np.cross(up, side)])
        views = zip(self._shots, self._greys, strict=True)
        seen = np.stack([grey.take(shot.lens.project(points, shot.pose)) for shot, grey in views], -1)
        seen = seen.reshape(SIDE, SIDE, -1)
        detail = seen - cv2.blur(seen, (5, 5))
        detail = detail / (np.abs(detail) + 0.01) * (cv2.erode(seen, np.ones((5, 5))) > 0)
        apart, together = (
            cv2.resize(part, (BLOCKS, BLOCKS), interpolation=cv2.INTER_AREA).ravel()
            for part in ((detail**2).sum(2), detail.sum(2) ** 2)
        )
        return np.asarray((together - apart) / ((len(self._shots) - 1) * (apart + 0.1)))
