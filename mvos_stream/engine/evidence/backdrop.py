"""What a fixed camera shows without the subject: a plate, or what has been learned in its place."""

from __future__ import annotations

import cv2
import numpy as np

from mvos_stream.core.arrays import Array, Image, Mask
from mvos_stream.engine.evidence.light import Light
from mvos_stream.engine.evidence.slip import slipped
from mvos_stream.engine.features.pixels import Pixels
from mvos_stream.engine.kernel import kernel
from mvos_stream.engine.refine import Patch

EDGE_TOLERANCE = 0.055  # grey levels of noise per unit of slope: edges shimmer
WATCH = 0.8  # of the noise: a cell is looked at a little before its pixels count as changed
SHADED = 0.4  # how fast a shadow wears trust down, against any other change
TRUST_PER_S = 6.0
GHOST_BIAS, GHOST_LEVEL = 1.1, 300.0  # an outline must show this much more in the backdrop than in the frame


class Backdrop:
    def __init__(self, image: Image, trust: Array | None = None, lines: Array | None = None) -> None:
        """`trust` is float32 from 0 to 1 per pixel. Without it the image is a plate."""
        self.pixels = Pixels.read(image.copy(), lines)
        self.is_plate = trust is None
        self.trust = np.ones(image.shape[:2], np.float32) if trust is None else trust.copy()
        self.light = Light(image.shape)

    def match_light(self, image: Image, subject: Mask) -> Image:
        return self.light.match(image, self.pixels.image, subject)

    def changed_cells(self, image: Image, side: int, grid: tuple[int, int]) -> Array:
        """The cells in which two of four probes differ from the backdrop."""
        probes = np.zeros(grid, np.uint8)
        noise = WATCH * max(self.light.noise)
        _watch(image, self.pixels.image, self.pixels.slope, side, noise, EDGE_TOLERANCE, probes)
        return probes >= 2

    def learn(
        self, pixels: Pixels, lines: Array, differs: Array, replaced: Array, subject: Mask, seconds: float
    ) -> None:
        """Off the mask, a pixel gains trust if it matches. Otherwise it loses it, and is then replaced."""
        _learn(
            lines,
            *pixels,
            differs,
            replaced,
            subject,
            seconds * TRUST_PER_S,
            SHADED,
            *self.pixels,
            self.trust,
        )

    def take(self, pixels: Pixels, lines: Array) -> None:
        """Replace the backdrop on `lines`."""
        _take(lines, *pixels, *self.pixels)

    def slip(self, matrix: Array) -> None:
        self.pixels = Pixels.read(slipped(self.pixels.image, matrix))
        self.trust = slipped(self.trust, matrix, cv2.INTER_LINEAR)

    def settle(self, cells: Array, side: int, seconds: float) -> None:
        """Idle cells, given as rows of (row, column), match the backdrop and so gain trust."""
        _settle(cells, side, seconds * TRUST_PER_S, self.trust)

    def forget_ghosts(self, pixels: Pixels, patch: Patch, stale: Array) -> None:
        """Distrust parts of the mask whose outline is in the backdrop: the subject was learned there.

        `stale` marks, in the patch's box, the pixels that differ from the backdrop but no longer move.
        """
        stale = stale & (patch.mask > 0)
        count, parts = cv2.connectedComponents(stale.view(np.uint8), connectivity=4)
        rim = stale & (cv2.erode(patch.mask, np.ones((5, 5), np.uint8)) == 0)
        lean = self.pixels.slope[patch.box][rim] - GHOST_BIAS * pixels.slope[patch.box][rim]
        ghosts = np.bincount(parts[rim], lean, count) > GHOST_LEVEL
        if ghosts.any():
            self.trust[patch.box][ghosts.take(np.asarray(parts, np.int32))] = 0


@kernel
def _watch(
    image: Image, back: Image, slope: Array, side: int, noise: float, edge: float, probes: Array
) -> None:
    f, i, stride = np.float32, np.int32, np.uint64(side // 2)
    quiet = f(27 * noise**2)  # three deviations in each of three channels
    for y in range(np.uint64(stride // 2), np.uint64(image.shape[0]), stride):
        for x in range(np.uint64(stride // 2), np.uint64(image.shape[1]), stride):
            b, g = i(image[y, x, 0]) - i(back[y, x, 0]), i(image[y, x, 1]) - i(back[y, x, 1])
            r = i(image[y, x, 2]) - i(back[y, x, 2])
            squared = f(b * b + g * g + r * r)
            if squared > quiet and squared > 27 * (noise + edge * slope[y, x]) ** 2:
                probes[i(y) // side, i(x) // side] += 1


@kernel
def _learn(
    lines: Array, image: Image, slope: Array, words: Array, differs: Array, replaced: Array, subject: Mask,
    rate: float, shaded: float, back: Image, back_slope: Array, back_words: Array, trust: Array,
) -> None:  # fmt: skip
    for line in range(len(lines)):
        y = lines[line, 0]
        for x in range(np.int64(lines[line, 1]), np.int64(lines[line, 2])):
            if not subject[y, x]:
                gain = -1 if replaced[y, x] else -shaded if differs[y, x] else 1
                trust[y, x] = min(trust[y, x] + rate * gain, 1)
                if trust[y, x] < 0:
                    trust[y, x], back_slope[y, x], back_words[y, x] = 0, slope[y, x], words[y, x]
                    for channel in range(3):
                        back[y, x, channel] = image[y, x, channel]


@kernel
def _take(
    lines: Array, image: Image, slope: Array, words: Array, back: Image, back_slope: Array, back_words: Array
) -> None:
    for line in range(len(lines)):
        y = lines[line, 0]
        for x in range(np.int64(lines[line, 1]), np.int64(lines[line, 2])):
            back_slope[y, x], back_words[y, x] = slope[y, x], words[y, x]
            for channel in range(3):
                back[y, x, channel] = image[y, x, channel]


@kernel
def _settle(cells: Array, side: int, rate: float, trust: Array) -> None:
    for cell in range(len(cells)):
        top, left = cells[cell, 0] * side, cells[cell, 1] * side
        for y in range(top, min(top + side, trust.shape[0])):
            for x in range(left, min(left + side, trust.shape[1])):
                trust[y, x] = min(trust[y, x] + rate, 1)
