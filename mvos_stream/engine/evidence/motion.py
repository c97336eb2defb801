"""Where the backdrop is not known, what moves is subject and what stays still is background.

Times are in seconds of the subject's own clock, which runs slowly while the subject does.
"""

from typing import NamedTuple

import numpy as np

from mvos_stream.core.arrays import Array, Image
from mvos_stream.engine.features.cells import Cells, channels
from mvos_stream.engine.features.pixels import Pixels
from mvos_stream.engine.kernel import kernel

MOVING, MOVING_S = 1.0, 0.025  # log-odds of a pixel that has just moved, and how long they last
STILL, STILL_S = 3.2, 0.07  # log-odds against a still pixel, and how long they take to build up
DEVIATIONS, LEAST_LEVELS = 2.4, 1.7  # of the noise, and grey levels at least, for a pixel to have moved
SHIMMER, IN_THE_DARK = 0.09, 0.6  # more levels per unit of slope; the share of the noise that black has
FLAT, STEEP = 0.28, 16.0  # what stillness counts in flat parts; the slope from which it counts in full
PROBE_STRIDE = 16
PROTECTION = 0.3  # how far the subject's colours excuse stillness, per unit of their log-odds
RECENT_S = 0.05  # a pixel that moved longer ago vouches for nothing, and may be a ghost


class Movement(NamedTuple):
    """Packed (see `Cells`)."""

    odds: Array  # float32
    moves: Array  # bool: in this very instant
    is_recent: Array  # bool: within RECENT_S
    rests: Array  # bool: it has been watched for that long, and has not


class Motion:
    def __init__(self, image: Image, everywhere: Cells, gains: Array | None = None) -> None:
        """`gains` bring the image into the light in which later pixels are read."""
        # Per pixel of every cell: the colour that it took when it last moved, and when that was.
        self._held = Pixels.read(image, everywhere, gains).colour
        self._moved_at = np.zeros(self._held.shape)  # 0: never. float32 would blur the frames of a long day
        self._probes = image[::PROBE_STRIDE, ::PROBE_STRIDE].copy()

    def read(self, image: Image, pixels: Pixels, cells: Cells, colour_odds: Array, now: float) -> Movement:
        """`pixels` are the image's, and `colour_odds` is per word."""
        # From frame to frame, so that a codec's key frame raises it for just that frame.
        levels = LEAST_LEVELS + DEVIATIONS * _flicker(image, self._probes)
        found = _motion(
            cells.place, pixels.colour, pixels.slope, pixels.words, colour_odds, (MOVING, STILL, levels, now),
            self._held, self._moved_at,
        )  # fmt: skip
        return Movement(*found)


@kernel
def _flicker(image: Image, probes: Array) -> float:
    """The usual change of the probes, which are then brought up to date."""
    total = 0
    for y in range(probes.shape[0]):
        for x in range(probes.shape[1]):
            for channel in range(3):
                level = image[y * PROBE_STRIDE, x * PROBE_STRIDE, channel]
                total += min(abs(int(np.int64(level) - np.int64(probes[y, x, channel]))), 6)
                probes[y, x, channel] = level
    return total / probes.size


@kernel
def _motion(
    place: Array, colour: Array, slope: Array, words: Array, colour_odds: Array, constants: tuple[float, ...],
    held: Array, moved_at: Array,
) -> tuple[Array, Array, Array, Array]:  # fmt: skip
    f, count, now = np.float32, len(place), constants[3]
    moving, still, levels = f(constants[0]), f(constants[1]), f(constants[2])
    odds, moves = np.empty(slope.shape, f), np.empty(slope.shape, np.bool_)
    is_recent, rests = np.empty(slope.shape, np.bool_), np.empty(slope.shape, np.bool_)
    before, last, own = np.empty(count, np.uint32), np.empty(count), np.empty(count, f)
    for pixel in range(len(slope)):
        for cell in range(count):
            before[cell], last[cell] = held[pixel, place[cell]], moved_at[pixel, place[cell]]
            own[cell] = colour_odds[words[pixel, cell]]
        for cell in range(count):
            seen, was, when = colour[pixel, cell], before[cell], last[cell]
            (b, g, r), (held_b, held_g, held_r) = channels(seen), channels(was)
            tolerance = levels * (f(IN_THE_DARK) + f((1 - IN_THE_DARK) / 128) * g)
            tolerance += f(SHIMMER) * f(slope[pixel, cell])
            moved = (b - held_b) ** 2 + (g - held_g) ** 2 + (r - held_r) ** 2 > f(3) * tolerance**2
            moves[pixel, cell] = moved
            before[cell], last[cell] = seen if moved else was, now if moved else when
        for cell in range(count):
            held[pixel, place[cell]], moved_at[pixel, place[cell]] = before[cell], last[cell]
        for cell in range(count):
            age, ever = f(now - last[cell]), last[cell] > 0
            # Stillness says little where the picture is flat or has the subject's colours.
            against = min(age * f(1 / STILL_S), f(1))
            against *= min(f(FLAT) + f(slope[pixel, cell]) * f(1 / STEEP), f(1))
            against *= max(f(1) - f(PROTECTION) * max(own[cell], f(0)), f(0))
            odds[pixel, cell] = moving * max(f(1) - age * f(1 / MOVING_S), f(0)) * f(ever) - still * against
            is_recent[pixel, cell], rests[pixel, cell] = ever & (age < f(RECENT_S)), age > f(RECENT_S)
    return odds, moves, is_recent, rests
