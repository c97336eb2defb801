"""Boxes that are added to the set with a camera in mind."""

import numpy as np

from mvos_stream.core.arrays import Array
from mvos_stream.media.synthetic.room import HALF_WIDTH, against, wall_point
from mvos_stream.media.synthetic.room_kernel import SCREEN

_BLACK = ((0, 0, 0),) * 2


def screens(eye: Array) -> list[tuple[object, ...]]:
    """Switched off, on the walls behind the stage as seen from `eye`."""
    return [against(*stretch, 0.1, (0.15, 2.7), _BLACK, SCREEN) for stretch in _behind_stage(eye, 1.1)]


def _behind_stage(eye: Array, radius: float) -> list[tuple[int, float, float]]:
    """Wall, place and width of what is seen from `eye` through a circle round the middle of the stage."""
    places, stretches = np.linspace(-HALF_WIDTH, HALF_WIDTH, 105), []
    for wall in range(4):
        sights = wall_point(wall, np.column_stack([np.full_like(places, HALF_WIDTH), places])) - eye[:2]
        sights /= np.linalg.norm(sights, axis=1, keepdims=True)
        behind = places[(np.abs(sights @ [eye[1], -eye[0]]) < radius) & (sights @ eye[:2] < 0)]
        if len(behind) > 1:
            stretches.append((wall, float(behind.mean()), float(np.ptp(behind))))
    return stretches
