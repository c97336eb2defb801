"""Lights that go down: in linear light, a lamp faster than the rest, and warmer as filaments are."""

import numpy as np
from numba import njit

from mvos_stream.core.arrays import Array, Image

_TOWARDS_LAMP = np.array([0.17, -0.11, 0.1], np.float32)  # per metre
_LAMP_POWER, _AMBIENT_POWER = 1.5, 0.7  # each falls as this power of the room's level
_WARMTH = np.array([0.14, 0.0, -0.1])  # BGR, likewise
_STAGE = np.array([0, 0, 1], np.float32)
_STEPS = 1 << 14  # of linear light: finer than a grey level, even next to black


def level_at(index: int, start: int, stop: int, share: float) -> float:
    """The share of the full light that reaches the middle of the stage at a frame."""
    if index >= stop:
        return share
    return 1.0 if index <= start else 1 + (share - 1) * (index - start) / (stop - start)


def lamp_share(points: Array) -> Array:
    """How much of the full light at world points (..., 3) is the lamp's. It is half on the stage."""
    return np.asarray(0.5 + 0.4 * np.tanh((points - _STAGE) @ _TOWARDS_LAMP), np.float32)


def dim_image(image: Image, from_lamp: Array, level: float) -> None:
    """In place. `from_lamp` is the `lamp_share` of each pixel."""
    _dim(image, from_lamp, *_lights(level), _LINEAR, _ENCODED)


def dimmed_capsules(capsules: Array, level: float) -> Array:
    lamp, ambient = _lights(level)
    from_lamp = lamp_share((capsules["start"] + capsules["end"]) / 2)[:, None, None]
    dimmed = capsules.copy()
    dimmed["colours"] = _encode(_decode(capsules["colours"]) * (ambient + (lamp - ambient) * from_lamp))
    return dimmed


def _lights(level: float) -> tuple[Array, Array]:
    """What is left of the lamp and of the ambient light, in BGR."""
    lamp, ambient = level**_LAMP_POWER, level**_AMBIENT_POWER
    tint = level**_WARMTH * 2 * level / (lamp + ambient)
    return lamp * tint, ambient * tint


def _decode(grey: Array) -> Array:
    """Linear light from 0 to 1, of sRGB from 0 to 255."""
    return np.where(grey <= 10.31, grey / 255 / 12.92, ((grey / 255 + 0.055) / 1.055) ** 2.4)


def _encode(light: Array) -> Array:
    return 255 * np.where(light <= 0.0031308, 12.92 * light, 1.055 * light ** (1 / 2.4) - 0.055)


_LINEAR = _decode(np.arange(256)) * _STEPS
_ENCODED = np.rint(_encode(np.arange(_STEPS + 1) / _STEPS)).astype(np.uint8)


@njit(cache=True, nogil=True)
def _dim(image: Image, from_lamp: Array, lamp: Array, ambient: Array, linear: Array, encoded: Array) -> None:
    for y in range(image.shape[0]):
        for x in range(image.shape[1]):
            for channel in range(3):
                left = ambient[channel] + (lamp[channel] - ambient[channel]) * from_lamp[y, x]
                step = int(linear[image[y, x, channel]] * left + 0.5)
                image[y, x, channel] = encoded[min(step, len(encoded) - 1)]
