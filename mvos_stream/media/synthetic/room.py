"""The set: a room with furniture along its walls, as an array of boxes."""

import numpy as np

from mvos_stream.core.arrays import Array
from mvos_stream.media.synthetic.room_kernel import BOARDS, BOOKS, BOX, CYCLORAMA, MOTTLED, PAINTING

HALF_WIDTH, HEIGHT = 5.2, 3.6
# BGR
WALLS = ((196, 205, 210), (190, 180, 160), (170, 192, 180), (178, 196, 216))
FURNITURE = ((60, 88, 128), (120, 104, 84), (84, 110, 92), (72, 76, 150), (150, 158, 165), (70, 140, 180))
FLOOR = ((104, 140, 176), (78, 108, 146))
BACKDROPS = (
    ((70, 150, 50), (45, 105, 30)),
    ((200, 110, 40), (150, 70, 25)),
    ((170, 165, 160), (125, 120, 118)),
)
Colour = tuple[float, ...]
NO_BOXES = np.zeros(0, BOX)


def furnished_room(rng: np.random.Generator, fittings: Array = NO_BOXES) -> Array:
    """Furniture that would be in the way of the boxes `fittings` is left out."""
    boxes = [_floor(FLOOR, BOARDS)]
    for wall, paint in enumerate(rng.permutation(WALLS)):
        boxes.append(_wall(wall, (paint, paint * 0.86)))
        boxes.append(against(wall, 0, 2 * HALF_WIDTH, 0.03, (0, 0.12), (FURNITURE[4],) * 2, MOTTLED))
        for place, kind in zip((-3.3, -1.1, 1.1, 3.3), rng.permutation(4), strict=True):
            piece = _furniture(rng, wall, place + rng.uniform(-0.25, 0.25), kind)
            if not _overlap(np.array(piece, BOX), fittings):
                boxes += piece
    ceiling = box((-9, -9, HEIGHT), (9, 9, HEIGHT + 1), (WALLS[0],) * 2, MOTTLED)
    return np.array([*boxes, ceiling], BOX)


def backdrop(view: int) -> Array:
    """An even cyclorama in one view's own colours. Three views in a row share none."""
    colours = BACKDROPS[view % len(BACKDROPS)]
    boxes = np.array([_floor(colours, MOTTLED), *(_wall(wall, colours, 20.0) for wall in range(4))], BOX)
    boxes["texture"] = CYCLORAMA
    return boxes


def wall_point(wall: int, points: Array) -> Array:
    """World x, y of points (n, 2) that are given as towards a wall and along it."""
    return np.asarray(points @ np.linalg.matrix_power(np.array([[0, 1], [-1, 0]]), wall))


def _overlap(some: Array, others: Array) -> bool:
    meet = (some["low"][:, None] < others["high"]) & (others["low"] < some["high"][:, None])
    return bool(meet.all(axis=-1).any())


def _furniture(rng: np.random.Generator, wall: int, place: float, kind: int) -> list[tuple[object, ...]]:
    main, other = rng.permutation(FURNITURE)[:2]
    plain, accent, width = (main, main * 0.75), (other * 1.25, other), rng.uniform(1.1, 1.6)
    if kind == 0:  # a bookcase
        return [
            against(wall, place, width, 0.36, (0, 2.1), plain, MOTTLED),
            against(wall, place, width - 0.12, 0.37, (0.08, 2.02), (main * 0.45, main), BOOKS),
        ]
    if kind == 1:  # a sofa under a painting
        return [
            against(wall, place, width + 0.2, 0.75, (0, 0.42), plain, MOTTLED),
            against(wall, place, width + 0.2, 0.25, (0, 0.88), plain, MOTTLED),
            against(wall, place, width, 0.04, (1.35, 2.15), (other * 1.4, main * 0.9), PAINTING),
        ]
    if kind == 2:  # stacked crates
        return [
            against(wall, place, 0.9, 0.7, (0, 0.6), plain, BOARDS),
            against(wall, place + 0.1, 0.55, 0.5, (0.6, 1.05), accent, MOTTLED),
        ]
    return [  # a cabinet under a window
        against(wall, place, width, 0.45, (0, 0.8), plain, BOARDS),
        against(wall, place, width, 0.04, (1.2, 2.5), ((235, 238, 240),) * 2, MOTTLED),
        against(wall, place, width - 0.14, 0.05, (1.27, 2.43), ((255, 225, 185), (250, 248, 245)), PAINTING),
    ]


def _floor(colours: tuple[Colour, ...], texture: int) -> tuple[object, ...]:
    return box((-9, -9, -1), (9, 9, 0), colours, texture)


def _wall(wall: int, colours: tuple[Colour, ...], height: float = HEIGHT) -> tuple[object, ...]:
    return against(wall, 0, 2 * HALF_WIDTH + 1, 0, (0, height), colours, MOTTLED)


def against(
    wall: int,
    place: float,
    width: float,
    depth: float,
    heights: tuple[float, float],
    colours: tuple[Colour, ...],
    texture: int,
) -> tuple[object, ...]:
    """A box that stands `depth` out of one of the four walls."""
    corners = np.array([[HALF_WIDTH - depth, place - width / 2], [HALF_WIDTH + 0.1, place + width / 2]])
    corners = wall_point(wall, corners)
    return box((*corners.min(axis=0), heights[0]), (*corners.max(axis=0), heights[1]), colours, texture)


def box(
    low: tuple[float, ...], high: tuple[float, ...], colours: tuple[Colour, ...], texture: int
) -> tuple[object, ...]:
    return low, high, colours, texture
