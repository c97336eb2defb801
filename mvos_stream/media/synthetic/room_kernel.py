"""Ray casting of textured boxes."""

import math

import numpy as np
from numba import njit

from mvos_stream.core.arrays import Array, Image

BOX = np.dtype([("low", float, 3), ("high", float, 3), ("colours", float, (2, 3)), ("texture", np.int64)])
MOTTLED, BOARDS, BOOKS, PAINTING, CYCLORAMA, SCREEN, WOVEN, PANEL = range(8)
FACE_LIGHT = (0.9, 0.8, 1.0)  # by the axis that a face looks along


@njit(cache=True, nogil=True)
def draw_boxes(
    image: Image, depth: Array, rays: Array, rotation: Array, centre: Array, boxes: Array, spans: Array
) -> None:
    """Fill `image` and `depth` (along the ray) from a camera at `centre`. Some box must meet every ray.

    Box n is tried only within spans[n]: left, top, right and bottom, in pixels.
    """
    direction, inverse, point = np.empty(3), np.empty(3), np.empty(3)
    in_row = np.empty(len(boxes), np.int64)
    for y in range(depth.shape[0]):
        count = 0
        for number in range(len(boxes)):
            if spans[number, 1] <= y <= spans[number, 3]:
                in_row[count] = number
                count += 1
        for x in range(depth.shape[1]):
            for axis in range(3):
                direction[axis] = 1e-15
                for row in range(3):
                    direction[axis] += rotation[row, axis] * rays[y, x, row]
                inverse[axis] = 1 / direction[axis]
            nearest, met, facing = 1e3, 0, 2
            for place in range(count):
                number = in_row[place]
                if not spans[number, 0] <= x <= spans[number, 2]:
                    continue
                enters, leaves, face = 0.0, nearest, -1
                for axis in range(3):
                    low = (boxes[number]["low"][axis] - centre[axis]) * inverse[axis]
                    high = (boxes[number]["high"][axis] - centre[axis]) * inverse[axis]
                    if min(low, high) > enters:
                        enters, face = min(low, high), axis
                    leaves = min(leaves, max(low, high))
                if face >= 0 and enters < leaves:
                    nearest, met, facing = enters, number, face
            for axis in range(3):
                point[axis] = centre[axis] + nearest * direction[axis]
            u, v = point[1 if facing == 0 else 0], point[1 if facing == 2 else 2]
            mix = _texture(boxes[met]["texture"], u, v)
            lit = FACE_LIGHT[facing] * (1.04 - 0.004 * (point[0] ** 2 + point[1] ** 2))
            if facing != 2:
                lit *= min(0.8 + 0.3 * point[2], 1.0)  # less light gets down to the foot of things
            if boxes[met]["texture"] == CYCLORAMA:  # evenly lit, and of one grain wherever the camera looks
                mix, lit = _noise(70 * math.atan2(direction[1], direction[0]), 70 * direction[2]), 1.0
            elif boxes[met]["texture"] == PANEL:  # of one colour, whichever wall it is on
                lit = 1.0
            colours = boxes[met]["colours"]
            for channel in range(3):
                value = colours[0, channel] + mix * (colours[1, channel] - colours[0, channel])
                if boxes[met]["texture"] == BOOKS and mix > 0:
                    value *= 0.6 + 0.9 * _random(math.floor(u * 14), math.floor(v * 2.5) + 50 * channel)
                image[y, x, channel] = min(max(value * lit, 0.0), 255.0)
            depth[y, x] = nearest


@njit(cache=True, nogil=True)
def _texture(kind: int, u: float, v: float) -> float:
    """The share of a box's second colour at a point of a face, in metres."""
    if kind == BOARDS:
        board = math.floor(v * 5)
        length = math.floor(u * 0.7 + 7 * _random(board, 0))
        return 0.6 * _random(board, length) + 0.5 * _noise(u * 3 + 9 * board, v * 28)
    if kind == BOOKS:
        shelf = math.floor(v * 2.5)
        return 1.0 if v * 2.5 - shelf < 0.6 + 0.3 * _random(math.floor(u * 14), shelf) else 0.0
    if kind == WOVEN:
        return 0.35 * (math.floor(u * 20) % 2 + math.floor(v * 20) % 2) + 0.3 * _noise(u * 150, v * 150)
    if kind == PAINTING:
        return min(max(3 * _noise(u * 2.5, v * 4) - 1, 0.0), 1.0)
    return 0.6 * _noise(u * 1.7, v * 1.7) + 0.4 * _noise(u * 11, v * 11)


@njit(cache=True, nogil=True)
def _noise(u: float, v: float) -> float:
    """Random values on the whole numbers, blended smoothly between."""
    i, j = math.floor(u), math.floor(v)
    s, t = u - i, v - j
    s, t = s * s * (3 - 2 * s), t * t * (3 - 2 * t)
    below = _random(i, j) * (1 - s) + _random(i + 1, j) * s
    above = _random(i, j + 1) * (1 - s) + _random(i + 1, j + 1) * s
    return below * (1 - t) + above * t


@njit(cache=True, nogil=True)
def _random(i: int, j: int) -> float:
    mixed = (i * 73_856_093 ^ j * 19_349_663) & 0x7FFFFFFF
    mixed = (mixed ^ mixed >> 13) * 1_274_126_177 & 0x7FFFFFFF
    return ((mixed ^ mixed >> 16) & 0xFFFF) / 0xFFFF
