"""Boxes that are added to the set with a camera in mind."""

import numpy as np

from mvos_stream.core.arrays import Array
from mvos_stream.media.synthetic.figure_kernel import EVEN_LIGHT
from mvos_stream.media.synthetic.room import HALF_WIDTH, HEIGHT, Colour, against, box, wall_point
from mvos_stream.media.synthetic.room_kernel import MOTTLED, PANEL, SCREEN

_BLACK = ((0, 0, 0),) * 2
_STONE = ((176, 182, 186), (132, 138, 146))


def screens(eye: Array) -> list[tuple[object, ...]]:
    """Switched off, on the walls behind the stage as seen from `eye`."""
    return [against(*stretch, 0.1, (0.15, 2.7), _BLACK, SCREEN) for stretch in _behind_stage(eye, 1.1)]


def panels(eye: Array, cloth: Colour) -> list[tuple[object, ...]]:
    """On the walls behind the stage as seen from `eye`, in the colour of an evenly lit cloth."""
    colours = tuple(tuple(share * EVEN_LIGHT * np.array(cloth)) for share in (1.04, 0.96))
    return [against(*stretch, 0.12, (0, 2.7), colours, PANEL) for stretch in _behind_stage(eye, 1.3)]


def pillar(eye: Array) -> tuple[object, ...]:
    """A third of the way from `eye` to the middle of the stage, where it hides a strip half a metre wide."""
    (x, y), half = eye[:2] * 2 / 3, 0.055
    return box((x - half, y - half, 0), (x + half, y + half, HEIGHT), _STONE, MOTTLED)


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
