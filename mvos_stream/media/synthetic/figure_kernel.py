"""Ray casting of capsules over a picture of the room."""

import math

import numpy as np
from numba import njit

from mvos_stream.core.arrays import Array, Image, Mask

CAPSULE = np.dtype(
    [
        ("start", float, 3),
        ("end", float, 3),
        ("radius", float),
        ("left", float, 3),  # the body's left, which keeps the pattern on the cloth as the body turns
        ("colours", float, (2, 3)),  # BGR of the ground and of the pattern
        ("flat", float),  # the share of its shading that gives way to EVEN_LIGHT
        ("label", np.uint8),  # its value in the mask
    ]
)
EVEN_LIGHT = 0.84  # the mean of the shading on a torso
TILE = 12  # pixels that share one list of nearby capsules
Vector = tuple[float, float, float]
_kernel = njit(cache=True, nogil=True, error_model="numpy")  # without the checks for division by zero


@_kernel
def draw_capsules(
    image: Image,
    mask: Mask,
    coverage: Array,
    depth: Array,
    rays: Array,
    capsules: Array,
    light: Vector,
    gain: Array,
) -> None:
    """Paint capsules, given in the camera's frame like `light`, where they are nearer than `depth`.

    The mask takes the label that the ray through a pixel's centre meets. Edge pixels mix nine rays' colours,
    and `coverage` takes the mean of the same rays' labels.
    """
    height, width = depth.shape
    everyone = np.arange(len(capsules))
    in_tile, in_pixel = everyone.copy(), everyone.copy()
    for top in range(0, height, TILE):
        for left in range(0, width, TILE):
            bottom, right = min(top + TILE, height), min(left + TILE, width)
            y, x = (top + bottom) // 2, (left + right) // 2
            middle = _vector(rays[y, x])
            down = _minus(_vector(rays[y - 1, x]), middle, 1.0)
            across = _minus(_vector(rays[y, x - 1]), middle, 1.0)
            pitch = math.sqrt(max(_dot(down, down), _dot(across, across)))  # a pixel, as an angle
            nearby, _ = _select(capsules, everyone, len(capsules), middle, 0.8 * TILE * pitch, in_tile)
            for y in range(top, bottom if nearby else top):
                for x in range(left, right):
                    ray = _vector(rays[y, x])
                    touching, covered = _select(capsules, in_tile, nearby, ray, 0.6 * pitch, in_pixel)
                    if not touching:
                        continue
                    reach = 0 if covered else 1
                    total, labels = (0.0, 0.0, 0.0), 0.0
                    for j in range(-reach, reach + 1):
                        for i in range(-reach, reach + 1):
                            sample = _unit(_minus(_minus(ray, down, j / 3), across, i / 3))
                            met, distance = _nearest(capsules, in_pixel, touching, sample)
                            colour = _vector(image[y, x])
                            if distance < depth[y, x]:
                                colour = _shade(capsules[met], sample, distance, light, gain)
                                labels += capsules[met]["label"]
                                if i == 0 and j == 0:
                                    mask[y, x] = capsules[met]["label"]
                            total = _minus(total, colour, -1 / (2 * reach + 1) ** 2)
                    coverage[y, x] = labels / (2 * reach + 1) ** 2 + 0.5
                    for channel in range(3):
                        image[y, x, channel] = min(total[channel] + 0.5, 255.0)


@_kernel
def _select(
    capsules: Array, among: Array, count: int, ray: Vector, spread: float, chosen: Array
) -> tuple[int, bool]:
    """Put in `chosen` those of among[:count] that touch a cone round a ray: how many, and if one fills it."""
    found, covered = 0, False
    for place in range(count):
        gap, distance = _gap(capsules[among[place]], ray)
        if gap < spread * distance:
            chosen[found] = among[place]
            found += 1
            covered |= gap < -spread * distance
    return found, covered


@_kernel
def _nearest(capsules: Array, among: Array, count: int, ray: Vector) -> tuple[int, float]:
    met, nearest = 0, math.inf
    for place in range(count):
        distance = _hit(capsules[among[place]], ray)
        if distance < nearest:
            met, nearest = among[place], distance
    return met, nearest


@_kernel
def _gap(capsule: Array, ray: Vector) -> tuple[float, float]:
    """By how much a ray passes a capsule (negative if it goes through), and how far its far end is."""
    start, end = _vector(capsule["start"]), _vector(capsule["end"])
    along_start, along_end = _dot(start, ray), _dot(end, ray)
    far = max(along_start, along_end) + float(capsule["radius"])
    if far <= 0:
        return math.inf, 1.0
    flat_start = _minus(start, ray, along_start)  # the axis as seen along the ray
    flat_axis = _minus(_minus(end, ray, along_end), flat_start, 1.0)
    share = min(max(-_dot(flat_start, flat_axis) / (_dot(flat_axis, flat_axis) + 1e-18), 0.0), 1.0)
    closest = _minus(flat_start, flat_axis, -share)
    return math.sqrt(_dot(closest, closest)) - float(capsule["radius"]), far


@_kernel
def _hit(capsule: Array, ray: Vector) -> float:
    """The distance to where a ray from the origin enters a capsule: its tube, or a ball at either end."""
    start, end, radius = _vector(capsule["start"]), _vector(capsule["end"]), float(capsule["radius"])
    span = _minus(end, start, 1.0)
    axis = _unit(span)
    tube = _entry(_minus(start, axis, _dot(start, axis)), _minus(ray, axis, _dot(ray, axis)), radius)
    if 0 <= tube * _dot(ray, axis) - _dot(start, axis) <= _dot(span, axis):
        return tube
    return min(_entry(start, ray, radius), _entry(end, ray, radius))


@_kernel
def _entry(centre: Vector, direction: Vector, radius: float) -> float:
    """The smallest t, if positive, at which t * direction is `radius` from `centre`."""
    square, half = _dot(direction, direction) + 1e-18, _dot(direction, centre)
    discriminant = half * half - square * (_dot(centre, centre) - radius * radius)
    if discriminant < 0:
        return math.inf
    distance = (half - math.sqrt(discriminant)) / square
    return distance if distance > 0 else math.inf


@_kernel
def _shade(capsule: Array, ray: Vector, distance: float, light: Vector, gain: Array) -> Vector:
    start = _vector(capsule["start"])
    span = _minus(_vector(capsule["end"]), start, 1.0)
    axis = _unit(span)
    point = _minus((distance * ray[0], distance * ray[1], distance * ray[2]), start, 1.0)
    along, aside = _dot(point, axis), _dot(point, _vector(capsule["left"]))
    normal = _unit(_minus(point, axis, min(max(along, 0.0), _dot(span, axis))))
    stripes = min(max(3 * math.sin(58 * along) - 1, 0.0), 1.0)
    folds = 1 + 0.07 * math.sin(31 * along + 4 * math.sin(45 * aside))
    lit = folds * (0.7 + 0.34 * _dot(normal, light) - 0.12 * _dot(normal, ray))
    lit += float(capsule["flat"]) * (EVEN_LIGHT - lit)
    ground, pattern = _vector(capsule["colours"][0]), _vector(capsule["colours"][1])
    cloth = _minus(ground, _minus(ground, pattern, 1.0), stripes)
    return cloth[0] * lit * gain[0], cloth[1] * lit * gain[1], cloth[2] * lit * gain[2]


@_kernel
def _vector(values: Array) -> Vector:
    return float(np.float64(values[0])), float(np.float64(values[1])), float(np.float64(values[2]))


@_kernel
def _dot(a: Vector, b: Vector) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@_kernel
def _minus(a: Vector, b: Vector, times: float) -> Vector:
    return a[0] - times * b[0], a[1] - times * b[1], a[2] - times * b[2]


@_kernel
def _unit(a: Vector) -> Vector:
    length = math.sqrt(_dot(a, a)) + 1e-18
    return a[0] / length, a[1] / length, a[2] / length
