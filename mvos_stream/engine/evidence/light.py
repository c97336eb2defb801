"""Undoing what exposure, white balance and dimming have done to a frame since its backdrop was taken."""

from typing import NamedTuple

import numpy as np

from mvos_stream.core.arrays import Array
from mvos_stream.engine.features.cells import Cells, channels
from mvos_stream.engine.features.grids import bell, filtered
from mvos_stream.engine.kernel import kernel

PROBE_STRIDE = 2  # light and noise are measured in every so-many-th cell
TILE = 8  # cells to a side of one tile of uneven light
CLOSE = 0.05  # a probe whose light is further from its tile's than this share has little say
EVEN = 0.015  # a smaller gain is not worth applying
QUIET = 0.88  # noise is read from this quantile: a codec repeats most blocks exactly, so the median is 0
LOUDEST = 14.0  # more is a backdrop that does not fit
NOISE, TINT_NOISE = 0.65, 1.35  # against that quantile
LEAST_NOISE, LEAST_TINT_NOISE = 1.0, 1.3  # grey levels
_SPREAD, _MEAN = bell(0.7, 1), np.full(3, 1 / 3, np.float32)


class Noise(NamedTuple):
    """In grey levels."""

    light: float
    tint: float


class Light:
    """What brings the latest frame into the backdrop's light: a gain per channel, times a smooth one."""

    def __init__(self) -> None:
        self.noise = Noise(LEAST_NOISE, LEAST_TINT_NOISE)
        self.gain, self.is_even = np.ones(3, np.float32), True
        self.uneven: Array  # the smooth gain, per cell of the grid
        self._tiles: Array | None = None

    def measure(self, seen: Array, known: Array, occupied: Array) -> None:
        """Per cell of the grid: a uint32 colour of the frame, one of the backdrop, and if it is subject."""
        if self._tiles is None:
            self._tiles = np.ones([-(-side // TILE) for side in seen.shape], np.float32)
        self.gain, self.uneven, self.is_even, light, tint = _measure(seen, known, occupied, self._tiles)
        if light >= 0:
            self.noise = Noise(max(NOISE * light, LEAST_NOISE), max(TINT_NOISE * tint, LEAST_TINT_NOISE))

    def gains(self, cells: Cells) -> Array | None:
        """As `Pixels.read` takes them."""
        return None if self.is_even else _gains(self.gain, self.uneven, cells.place)


@kernel
def _measure(
    seen: Array, known: Array, occupied: Array, tiles: Array
) -> tuple[Array, Array, bool, float, float]:
    """Updates `tiles`. Returns `Light`'s fields, and the residuals, which are -1 with no set in sight."""
    probes, tile = _probes(seen, known, occupied, tiles.shape[1])
    gain, light, tint, is_even = np.ones(3, np.float32), -1.0, -1.0, True
    if len(tile):
        _median_gain(probes, gain)
        for _ in range(2):
            asked, say = _pull_of_tiles(probes, tile, gain, tiles)
            asked, say, held = filtered(asked, _SPREAD), filtered(say, _SPREAD), filtered(tiles, _MEAN)
            for y, x in np.ndindex(tiles.shape):
                tiles[y, x] = (asked[y, x] + 0.5 * held[y, x]) / (say[y, x] + 0.5)
        light, tint = _residuals(probes, tile, gain, tiles.ravel())
        is_even = _is_near_one(tiles.ravel(), EVEN) and _is_near_one(gain, EVEN / 3)
    if is_even:
        return np.ones(3, np.float32), np.ones(seen.shape, np.float32), True, light, tint
    return gain, _interpolated(tiles, seen.shape), False, light, tint


@kernel
def _is_near_one(gains: Array, tolerance: float) -> bool:
    off = 0
    for gain in gains:
        off += abs(gain - 1) >= tolerance
    return off == 0


@kernel
def _probes(seen: Array, known: Array, occupied: Array, columns: int) -> tuple[Array, Array]:
    """Off the subject: float32 rows of the frame's channels and the backdrop's; and the tiles."""
    colours, tile, count = np.empty((2, seen.size), np.uint32), np.empty(seen.size, np.uint32), 0
    for y in range(1, seen.shape[0], PROBE_STRIDE):
        for x in range(seen.shape[1] // PROBE_STRIDE):
            column, probe = np.uint32(x * PROBE_STRIDE + 1), np.uint32(count)
            colours[0, probe], colours[1, probe] = seen[y, column], known[y, column]
            tile[probe] = y // TILE * columns + column // TILE
            count += not occupied[y, column]
    probes = np.empty((6, count), np.float32)
    for picture in range(2):
        b, g, r = probes[3 * picture], probes[3 * picture + 1], probes[3 * picture + 2]
        for one in range(count):
            b[one], g[one], r[one] = channels(colours[picture, one])
    return probes, tile[:count]


@kernel
def _quantile(counts: Array, share: float) -> float:
    """Of a histogram, in bins, with each bin's values spread evenly over it."""
    total = place = 0
    for one in range(len(counts)):
        total += counts[one]
    left = total * share
    while counts[place] < left and place < len(counts) - 1:
        left -= counts[place]
        place += 1
    return float(place + left / max(counts[place], 1))


@kernel
def _median_gain(probes: Array, gain: Array) -> None:
    """A probe that is clipped in either picture tells no ratio, and counts only if all are."""
    f, per_unit, count = np.float32, np.float32(256), probes.shape[1]
    bins, says = np.empty(count, np.uint32), np.empty(count, np.uint32)
    for channel in range(3):
        counts = np.zeros(4096, np.int32)
        for probe in range(count):
            seen, known = probes[channel, probe] + f(1), probes[3 + channel, probe] + f(1)
            bins[probe] = np.int32(min(known / seen * per_unit + f(0.5), f(4095)))
            says[probe] = 1 if max(seen, known) > f(252) else 100
        for probe in range(count):
            counts[bins[probe]] += says[probe]
        gain[channel] = (_quantile(counts, 0.5) - 0.5) / per_unit


@kernel
def _pull_of_tiles(probes: Array, tile: Array, gain: Array, tiles: Array) -> tuple[Array, Array]:
    """Per tile, a weighted sum of the gains that its probes ask for, and the weight."""
    f, now = np.float32, tiles.ravel()
    blue, green, red = gain
    ratios, says = np.empty(len(tile), f), np.empty(len(tile), f)
    for probe in range(len(tile)):
        says[probe] = now[tile[probe]]
    for probe in range(len(tile)):
        seen = f(3) + blue * probes[0, probe] + green * probes[1, probe] + red * probes[2, probe]
        known = f(3) + probes[3, probe] + probes[4, probe] + probes[5, probe]
        ratios[probe] = ratio = known / seen
        off = (ratio / says[probe] - f(1)) * f(1 / CLOSE)
        says[probe] = min(known * f(1 / 200), f(1)) / (f(1) + off**2) ** 2
    asked, weight = np.zeros(len(now), f), np.zeros(len(now), f)
    for probe in range(len(tile)):
        asked[tile[probe]] += says[probe] * ratios[probe]
        weight[tile[probe]] += says[probe]
    return asked.reshape(tiles.shape), weight.reshape(tiles.shape)


@kernel
def _residuals(probes: Array, tile: Array, gain: Array, tiles: Array) -> tuple[float, float]:
    """In light and in tint, the residual that most of the probes stay under."""
    f, per_level = np.float32, np.float32(2)
    blue, green, red = gain
    scale, bins = np.empty(len(tile), f), np.empty((2, len(tile)), np.uint32)
    counts = np.zeros((2, 129), np.int32)
    for probe in range(len(tile)):
        scale[probe] = tiles[tile[probe]]
    for probe in range(len(tile)):
        b = scale[probe] * blue * probes[0, probe] - probes[3, probe]
        g = scale[probe] * green * probes[1, probe] - probes[4, probe]
        r = scale[probe] * red * probes[2, probe] - probes[5, probe]
        light = (b + g + r) * f(1 / 3)
        tint = np.sqrt(((b - light) ** 2 + (g - light) ** 2 + (r - light) ** 2) * f(1 / 2))
        bins[0, probe] = np.int32(min(abs(light) * per_level, f(128)))
        bins[1, probe] = np.int32(min(tint * per_level, f(128)))
    for probe in range(len(tile)):
        counts[0, bins[0, probe]] += 1
        counts[1, bins[1, probe]] += 1
    # A residual of over 8 levels, and far above the median, is a change in the scene.
    lights = counts[0, : max(16, int(4 * _quantile(counts[0], 0.5)))]
    tints = counts[1, : max(16, int(3 * _quantile(counts[1], 0.5)))]
    return min(_quantile(lights, QUIET) / 2, LOUDEST), min(_quantile(tints, QUIET) / 2, LOUDEST)


@kernel
def _interpolated(tiles: Array, grid: tuple[int, int]) -> Array:
    """Between the tiles' centres."""
    f, last_row, last_column = np.float32, tiles.shape[0] - 1, tiles.shape[1] - 1
    wide, out = np.empty((len(tiles), grid[1]), f), np.empty(grid, f)
    for x in range(grid[1]):
        at = min(max((x + 0.5) / TILE - 0.5, 0), last_column)
        left, right, share = int(at), min(int(at) + 1, last_column), f(at - int(at))
        for row in range(len(tiles)):
            wide[row, x] = tiles[row, left] + share * (tiles[row, right] - tiles[row, left])
    for y in range(grid[0]):
        at = min(max((y + 0.5) / TILE - 0.5, 0), last_row)
        upper, lower, share = wide[int(at)], wide[min(int(at) + 1, last_row)], f(at - int(at))
        for x in range(grid[1]):
            out[y, x] = upper[x] + share * (lower[x] - upper[x])
    return out


@kernel
def _gains(gain: Array, uneven: Array, place: Array) -> Array:
    out, flat = np.empty((3, len(place)), np.float32), uneven.ravel()
    for cell in range(len(place)):
        for channel in range(3):
            out[channel, cell] = gain[channel] * flat[place[cell]]
    return out
