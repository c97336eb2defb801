"""A still life for photogrammetry: an object on a mat on a table."""

from itertools import product

import numpy as np

from mvos_stream.core.arrays import Array
from mvos_stream.media.synthetic.figure import SHIRTS
from mvos_stream.media.synthetic.figure_kernel import CAPSULE
from mvos_stream.media.synthetic.room import box
from mvos_stream.media.synthetic.room_kernel import BOARDS, MOTTLED, WOVEN

TABLE_TOP, MAT_TOP = 0.74, 0.743
MIDDLE = MAT_TOP + 0.15  # the height that cameras aim at
SCALE = 0.27  # of the object and its ring of cameras, against a figure and the stage's
# BGR
_WOODS = (((70, 100, 145), (45, 68, 105)), ((165, 195, 215), (130, 160, 188)))
_MATS = (
    ((205, 212, 215), (150, 158, 165)),
    ((105, 85, 70), (140, 120, 100)),
    ((110, 140, 125), (160, 185, 175)),
)
# Start, end and radius in centimetres, and which of four colours.
_Part = tuple[tuple[float, float, float], tuple[float, float, float], float, int]
_PONY: tuple[_Part, ...] = (
    ((-7, 0, 16), (6, 0, 16), 5.5, 0),
    *(((1.15 * x, 1.2 * y, 1.7), (x, y, 14), 1.7, 1) for x, y in product((-8, 7), (-3.6, 3.6))),
    ((7, 0, 18), (11, 0, 27), 2.8, 0),
    ((11, 0, 28), (17, 0, 26), 3.3, 2),
    *(((10, y, 30), (9, 1.6 * y, 34), 0.8, 1) for y in (-2, 2)),
    ((-12, 0, 18), (-18, 0, 11), 0.9, 3),
    ((-1, -2, 19), (-1, 2, 19), 4, 3),
)
_KETTLE: tuple[_Part, ...] = (
    ((0, 0, 10), (0, 0, 13), 10, 0),
    *(((x, y, 1.6), (0.8 * x, 0.8 * y, 5), 1.6, 3) for x, y in product((-5, 5), repeat=2)),
    ((0, 0, 18), (0, 0, 19), 6, 1),
    ((0, 0, 26), (0, 0, 27), 1.8, 3),
    ((8, 0, 9), (14, 0, 13), 2.1, 1),
    ((14, 0, 13), (18, 0, 22), 1.4, 1),
    ((-7, 0, 19), (-16, 0, 21), 1.1, 2),
    ((-16, 0, 21), (-17, 0, 11), 1.1, 2),
    ((-17, 0, 11), (-8, 0, 7), 1.1, 2),
)
_ROBOT: tuple[_Part, ...] = (
    ((0, 0, 16), (0, 0, 19), 6, 0),
    ((0, -1.5, 28), (0, 1.5, 28), 4, 2),
    ((0, 0, 31), (0, 1, 36), 0.5, 3),
    *(((-1, y, 2.2), (4, y, 2.2), 2.2, 3) for y in (-5.5, 5.5)),
    *(((0, y, 3), (0, 0.6 * y, 13), 1.9, 1) for y in (-5.5, 5.5)),
    *(((0, 0.5 * y, 22), (1, y, 18), 1.5, 1) for y in (-11, 11)),
    ((1, 11, 18), (5, 15, 26), 1.7, 2),
    ((1, -11, 18), (7, -12, 12), 1.7, 2),
)


def exhibited_object(rng: np.random.Generator, number: int) -> Array:
    """An array of CAPSULE that stands on the mat. `number` picks a pony, a kettle or a robot."""
    starts, ends, radii, paints = map(np.array, zip(*(_PONY, _KETTLE, _ROBOT)[number % 3], strict=True))
    heading = rng.uniform(0, 2 * np.pi)
    cos, sin = np.cos(heading), np.sin(heading)
    world_from_object = np.array([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]])
    capsules = np.zeros(len(radii), CAPSULE)
    for name, points in ("start", starts), ("end", ends):
        capsules[name] = points / 100 @ world_from_object.T + [0, 0, MAT_TOP]
    capsules["radius"], capsules["colours"] = radii / 100, rng.permutation(SHIRTS)[paints]
    capsules["left"], capsules["label"] = world_from_object[:, 1], 255
    return capsules


def table_and_mat(rng: np.random.Generator) -> list[tuple[object, ...]]:
    wood, mat = _WOODS[rng.integers(len(_WOODS))], _MATS[rng.integers(len(_MATS))]
    half_x, half_y = rng.uniform(0.24, 0.32, 2)
    return [
        box((-0.7, -0.5, TABLE_TOP - 0.04), (0.7, 0.5, TABLE_TOP), wood, BOARDS),
        box((-half_x, -half_y, TABLE_TOP), (half_x, half_y, MAT_TOP), mat, WOVEN),
        *(
            box((x - 0.03, y - 0.03, 0), (x + 0.03, y + 0.03, TABLE_TOP - 0.04), wood, MOTTLED)
            for x, y in product((-0.62, 0.62), (-0.42, 0.42))
        ),
    ]
