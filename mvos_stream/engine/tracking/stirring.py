"""Slight motion, gathered over time. Where it lies off the mask, the search has picked the wrong thing."""

from collections.abc import Sequence

import cv2
import numpy as np

from mvos_stream.core.arrays import Array, Mask
from mvos_stream.engine.features.grids import grow
from mvos_stream.engine.sheet import Shot
from mvos_stream.engine.volume import FEWEST_POINTS, Volume

INSTANTS = 3  # a pixel must have changed this often, together with its neighbours
SLACK_PX = 4
SAMPLES = 200_000
PADDING = 0.02  # of the cameras' reach, so that even one point spans a box
COVERED, COVERED_IF_TAUGHT = 0.2, 0.01  # the masks are right if they hold this share of what stirs


class Stirring:
    def __init__(self, shape: tuple[int, int]) -> None:
        self._instants = np.zeros(shape, np.uint8)

    def add(self, differs: Array) -> None:
        together = cv2.erode(differs.view(np.uint8), np.ones((2, 2), np.uint8))
        cv2.add(self._instants, together, self._instants)

    def take(self) -> Array:
        """The pixels that stir. Each call forgets half, or passers-by would fill every view in time."""
        stirred = grow(self._instants >= INSTANTS, SLACK_PX)
        self._instants >>= 1
        return stirred


def overlooked(
    shots: Sequence[Shot],
    stirrings: Sequence[Stirring],
    masks: Sequence[Mask],
    volume: Volume,
    rng: np.random.Generator,
    is_taught: bool = False,
) -> Array | None:
    """3D points that stir in every view, if the masks miss them. Those from hints get more credit."""
    stirred = [stirring.take() for stirring in stirrings]
    if not all(pixels.any() for pixels in stirred):
        return None
    points = _inside(volume.stage, shots, stirred)
    if len(points):  # the volume's own points are too thin for a small animal
        padded = np.vstack([points, points + PADDING * volume.reach * volume.axes.sum(0)])
        points = _inside(volume.around(padded, 0.5, SAMPLES, rng), shots, stirred)
    held = _inside(points, shots, [grow(mask, SLACK_PX) for mask in masks])
    covered = COVERED_IF_TAUGHT if is_taught else COVERED
    return points if len(points) >= FEWEST_POINTS and len(held) < covered * len(points) else None


def _inside(points: Array, shots: Sequence[Shot], images: Sequence[Array]) -> Array:
    for shot, image in zip(shots, images, strict=True):
        pixels = shot.lens.project(points, shot.pose)
        points = points.compress((pixels >= 0) & (image.take(pixels) > 0), axis=0)
    return points
