"""Where the backdrop is not known, what moves is subject and what stays still is background.

Times are in seconds of the subject's own clock, which runs slowly while the subject does.
"""

import numpy as np

from mvos_stream.core.arrays import Array, Image
from mvos_stream.engine.features.pixels import Pixels
from mvos_stream.engine.kernel import kernel

MOVING, MOVING_S = 1.0, 0.025  # log-odds of a pixel that has just moved, and how long they last
STILL, STILL_S = 3.2, 0.07  # log-odds against a still pixel, and how long they take to build up
DEVIATIONS, LEAST_LEVELS = 2.4, 1.7  # of the noise, and grey levels at least, for a pixel to have moved
SHIMMER, IN_THE_DARK = 0.09, 0.6  # more levels per unit of slope; the share of the noise that black has
FLAT, STEEP = (
    0.28,
    16.0,
)  # what stillness counts where the picture is flat; the slope from which it counts in full
PROBE_STRIDE = 16
PROTECTION = 0.3  # how far the subject's colours excuse stillness, per unit of their log-odds


class Motion:
    def __init__(self, image: Image) -> None:
        self._held = image.copy()  # the colour that each pixel took when it last moved
        self._probes = image[::PROBE_STRIDE, ::PROBE_STRIDE].astype(np.int16).ravel()
        self.moved_at = np.zeros(image.shape[:2])  # 0: never. float32 would blur the frames of a long day

    def odds(self, pixels: Pixels, lines: Array, colour_odds: Array, now: float) -> Array:
        """float32 log-odds on `lines`. `colour_odds` is per word."""
        odds = np.empty(pixels.slope.shape, np.float32)
        probes = pixels.image[::PROBE_STRIDE, ::PROBE_STRIDE].astype(np.int16).ravel()
        gaps, self._probes = np.minimum(np.abs(probes - self._probes), 6), probes
        # From frame to frame, so that a codec's key frame raises it for just that frame.
        levels = LEAST_LEVELS + DEVIATIONS * float(gaps.mean())
        constants = np.array(
            [MOVING, MOVING_S, STILL, STILL_S, levels, PROTECTION, SHIMMER, IN_THE_DARK, FLAT, STEEP],
            np.float32,
        )
        _motion(lines, *pixels, colour_odds, constants, now, self._held, self.moved_at, odds)
        return odds

    def vouch_if_moved(self, lines: Array, since_s: float, vouched: Array) -> None:
        """Clear `vouched` where a pixel has not moved since then."""
        _vouch(lines, self.moved_at, max(since_s, 0.0), vouched)


@kernel
def _vouch(lines: Array, moved_at: Array, since_s: float, vouched: Array) -> None:
    for line in range(len(lines)):
        y = lines[line, 0]
        for x in range(np.int64(lines[line, 1]), np.int64(lines[line, 2])):
            vouched[y, x] &= moved_at[y, x] > since_s


@kernel
def _motion(
    lines: Array, image: Image, slope: Array, words: Array, colour_odds: Array, constants: Array,
    now: float, held: Image, moved_at: Array, odds: Array,
) -> None:  # fmt: skip
    f = np.float32
    moving, moving_s, still, still_s, levels, protection, shimmer, dark, flat, steepest = constants
    for line in range(len(lines)):
        y = lines[line, 0]
        for x in range(np.int64(lines[line, 1]), np.int64(lines[line, 2])):
            squared, steep = f(0), f(slope[y, x])
            for channel in range(3):
                squared += (f(image[y, x, channel]) - f(held[y, x, channel])) ** 2
            tolerance = levels * (dark + (f(1) - dark) * f(1 / 128) * f(image[y, x, 1])) + shimmer * steep
            if squared > f(3) * tolerance**2:
                moved_at[y, x] = now
                for channel in range(3):
                    held[y, x, channel] = image[y, x, channel]
            age = f(now - moved_at[y, x])
            # Stillness says little where the picture is flat or has the subject's colours.
            against = min(age / still_s, f(1)) * min(flat + steep / steepest, f(1))
            against *= max(f(1) - protection * max(colour_odds[words[y, x]], f(0)), f(0))
            fresh = max(f(1) - age / moving_s, f(0)) if moved_at[y, x] else f(0)
            odds[y, x] = moving * fresh - still * against
