"""Undoing what exposure, white balance and dimming have done to a frame since its backdrop was taken."""

from typing import NamedTuple

import cv2
import numpy as np

from mvos_stream.core.arrays import Array, Image, Mask
from mvos_stream.engine.features.raster import rows
from mvos_stream.engine.kernel import kernel

PROBE_STRIDE = 12  # light and noise are measured on every so-many-th pixel
TILE = 4  # probes to a side of one tile of uneven light
CLOSE = 0.05  # a probe whose light is further from its tile's than this share has little say
EVEN = 0.015  # a smaller gain is not worth applying
QUIET = 0.88  # noise is read from this quantile: a codec repeats most blocks exactly, so the median is 0
LOUDEST = 14.0  # more is a backdrop that does not fit
NOISE, TINT_NOISE = 0.65, 1.35  # against that quantile
LEAST_NOISE, LEAST_TINT_NOISE = 1.0, 1.3  # grey levels


class Noise(NamedTuple):
    """In grey levels."""

    light: float
    tint: float


class Light:
    def __init__(self, shape: tuple[int, ...]) -> None:
        self.noise = Noise(LEAST_NOISE, LEAST_TINT_NOISE)  # of the latest frame
        self._uneven = np.ones([-(-side // (TILE * PROBE_STRIDE)) for side in shape[:2]], np.float32)

    def match(self, image: Image, back: Image, subject: Mask) -> Image:
        """The image in the backdrop's light: a gain per channel, times one that varies smoothly."""
        probes = _probes(image, back, subject, PROBE_STRIDE, TILE * PROBE_STRIDE, self._uneven.shape[1])
        if not len(probes):
            return image
        gain, sums = np.ones(3, np.float32), np.empty((*self._uneven.shape, 2), np.float32)
        _median_gain(probes, gain)
        for _ in range(2):
            _pull_of_tiles(probes, gain, self._uneven.ravel(), CLOSE, sums.reshape(-1, 2))
            spread = cv2.GaussianBlur(sums, (3, 3), 0.7)
            self._uneven = (spread[..., 0] + 0.5 * cv2.blur(self._uneven, (3, 3))) / (spread[..., 1] + 0.5)
        light, tint = _residuals(probes, gain, self._uneven.ravel(), QUIET, LOUDEST)
        self.noise = Noise(max(NOISE * light, LEAST_NOISE), max(TINT_NOISE * tint, LEAST_TINT_NOISE))
        if np.abs(self._uneven - 1).max() < EVEN and np.abs(gain - 1).max() < EVEN / 3:
            return image
        matched = np.empty_like(image)
        _apply(rows(image), gain, self._uneven, TILE * PROBE_STRIDE, rows(matched))
        return matched


@kernel
def _probes(image: Image, back: Image, subject: Mask, stride: int, side: int, columns: int) -> Array:
    """float32 rows, off the subject: the image's colour, the backdrop's, and the tile."""
    probes, count = (
        np.empty(((image.shape[0] // stride + 1) * (image.shape[1] // stride + 1), 7), np.float32),
        0,
    )
    for y in range(stride // 2, image.shape[0], stride):
        for x in range(stride // 2, image.shape[1], stride):
            for channel in range(3):
                probes[count, channel], probes[count, 3 + channel] = image[y, x, channel], back[y, x, channel]
            probes[count, 6] = y // side * columns + x // side
            count += subject[y, x] == 0
    return probes[:count]


@kernel
def _quantile(counts: Array, share: float) -> float:
    """Of a histogram, in bins, with each bin's values spread evenly over it."""
    left, place = counts.sum() * share, 0
    while counts[place] < left and place < len(counts) - 1:
        left -= counts[place]
        place += 1
    return float(place + left / max(counts[place], 1))


@kernel
def _median_gain(probes: Array, gain: Array) -> None:
    """A probe that is clipped in either picture tells no ratio, and counts only if all are."""
    counts, per_unit = np.zeros(4096, np.int32), np.float32(256)
    for channel in range(3):
        counts.fill(0)
        for probe in range(len(probes)):
            seen, known = probes[probe, channel] + 1, probes[probe, 3 + channel] + 1
            counts[min(int(known / seen * per_unit + 0.5), len(counts) - 1)] += (
                1 if max(seen, known) > 252 else 100
            )
        gain[channel] = (_quantile(counts, 0.5) - 0.5) / per_unit


@kernel
def _pull_of_tiles(probes: Array, gain: Array, uneven: Array, close: float, sums: Array) -> None:
    """Per tile, a weighted sum of the gains that its probes ask for, and the weight."""
    f = np.float32
    sums.fill(0)
    for probe in range(len(probes)):
        seen = known = f(3)
        for channel in range(3):
            seen, known = seen + gain[channel] * probes[probe, channel], known + probes[probe, 3 + channel]
        tile, ratio = int(probes[probe, 6]), known / seen
        say = min(known * f(1 / 200), f(1)) / (f(1) + ((ratio / uneven[tile] - f(1)) / f(close)) ** 2) ** 2
        sums[tile, 0] += say * ratio
        sums[tile, 1] += say


@kernel
def _residuals(probes: Array, gain: Array, uneven: Array, share: float, most: float) -> tuple[float, float]:
    """In light and in tint, the residual that `share` of the probes stay under."""
    f, per_level = np.float32, np.float32(2)
    counts = np.zeros((2, 129), np.int32)
    for probe in range(len(probes)):
        scale = uneven[int(probes[probe, 6])]
        b = scale * gain[0] * probes[probe, 0] - probes[probe, 3]
        g = scale * gain[1] * probes[probe, 1] - probes[probe, 4]
        r = scale * gain[2] * probes[probe, 2] - probes[probe, 5]
        light = (b + g + r) * f(1 / 3)
        tint = np.sqrt(((b - light) ** 2 + (g - light) ** 2 + (r - light) ** 2) * f(1 / 2))
        counts[0, min(int(abs(light) * per_level), 128)] += 1
        counts[1, min(int(tint * per_level), 128)] += 1
    # A residual of over 8 levels, and far above the median, is a change in the scene.
    lights, tints = counts[0, : max(16, int(4 * _quantile(counts[0], 0.5)))], counts[1]
    tints = tints[: max(16, int(3 * _quantile(tints, 0.5)))]
    return min(_quantile(lights, share) / 2, most), min(_quantile(tints, share) / 2, most)


@kernel
def _apply(image: Array, gain: Array, uneven: Array, side: int, matched: Array) -> None:
    """The tiles' gains are interpolated between their centres."""
    f, last_row, last_column = np.float32, uneven.shape[0] - 1, uneven.shape[1] - 1
    wide = np.empty((len(uneven), image.shape[1]), np.float32)
    for x in range(image.shape[1] // 3):
        at = min(max((f(x) + f(0.5)) / f(side) - f(0.5), f(0)), f(last_column))
        left, right, share = int(at), min(int(at) + 1, last_column), at - f(int(at))
        for row in range(len(uneven)):
            for channel in range(3):
                wide[row, 3 * x + channel] = gain[channel] * (
                    uneven[row, left] + share * (uneven[row, right] - uneven[row, left])
                )
    for y in range(len(image)):
        at = min(max((f(y) + f(0.5)) / f(side) - f(0.5), f(0)), f(last_row))
        upper, lower, share = wide[int(at)], wide[min(int(at) + 1, last_row)], at - f(int(at))
        for x in range(image.shape[1]):
            scaled = f(image[y, x]) * (upper[x] + share * (lower[x] - upper[x])) + f(0.5)
            matched[y, x] = np.int32(min(scaled, f(255)))
