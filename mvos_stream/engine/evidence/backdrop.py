"""What a fixed camera shows without the subject: a plate, or what has been learned in its place."""

from typing import NamedTuple

import cv2
import numpy as np

from mvos_stream.core.arrays import Array, Image
from mvos_stream.engine.evidence.light import Light, Noise
from mvos_stream.engine.evidence.probes import changed_cells, note_probes, read_probes
from mvos_stream.engine.evidence.slip import slipped
from mvos_stream.engine.features.cells import Cells
from mvos_stream.engine.features.pixels import Pixels
from mvos_stream.engine.kernel import kernel

EDGE_TOLERANCE = 0.055  # grey levels of noise per unit of slope: edges shimmer
WATCH = 0.8  # of the noise: a cell is looked at a little before its pixels count as changed
SHADED = 0.4  # how fast a shadow wears trust down, against any other change
TRUST_PER_S = 6.0


class Known(NamedTuple):
    """A backdrop in the active cells."""

    pixels: Pixels
    trust: Array | None  # packed float32, 0 to 1; a plate has none
    noise: Noise


class Backdrop:
    def __init__(self, image: Image, trust: Array | None = None) -> None:
        """`trust` is float32 from 0 to 1 per pixel. Without it the image is a plate.

        Neither is copied: `learn` and `take` write to both, which must be contiguous.
        """
        self.image, self.trust, self.light = image, trust, Light()
        self._probes: Array | None = None
        self._unsettled_s: Array | None = None  # per cell of the grid: until it is fully trusted, if idle

    def read(self, cells: Cells) -> Known:
        trust = None if self.trust is None else cells.pack(self.trust)
        return Known(Pixels.read(self.image, cells), trust, self.light.noise)

    def watch(self, image: Image, occupied: Array, side: int) -> Array:
        """Measure the light off the `occupied` cells, and return the cells that differ from the backdrop."""
        light, seen = self.light, read_probes(image, side)
        if self._probes is None:
            self._probes = np.empty_like(seen)
            corners = np.indices(occupied.shape, np.int32)[::-1].reshape(2, -1) * np.int32(side)
            note_probes(self.image, corners, side, self._probes)
        light.measure(seen[0, 0], self._probes[0, 0], occupied)
        noise = WATCH * max(light.noise)
        return changed_cells(seen, self._probes, light.gain, light.uneven, noise, EDGE_TOLERANCE)

    def learn(
        self, pixels: Pixels, cells: Cells, differs: Array, replaced: Array, masked: Array, seconds: float
    ) -> None:
        """Off the mask, a pixel gains trust if it matches. Otherwise it loses it, and is then replaced.

        Idle cells match.
        """
        assert self.trust is not None
        if self._unsettled_s is None:
            self._unsettled_s = np.full(cells.index.shape, 1 / TRUST_PER_S)
        renewed = _learn(
            cells.at, cells.corner, cells.side, pixels.colour, differs, replaced, masked,
            seconds * TRUST_PER_S, self.image, self.trust,
        )  # fmt: skip
        self._note(cells.corner.compress(renewed, axis=1), cells.side)
        _settle(cells.index, cells.side, seconds, self._unsettled_s, self.trust)

    def take(self, pixels: Pixels, cells: Cells) -> None:
        """Replace the backdrop in `cells`."""
        self.image.reshape(-1, 3)[cells.at] = pixels.colour[..., None] >> np.array([0, 8, 16], np.uint32)
        self._note(cells.corner, cells.side)

    def teach(self, pixels: Pixels, cells: Cells, is_set: Array, is_mistaken: Array) -> None:
        """Take the pixels that are known to show the set, and distrust those where it holds the subject."""
        assert self.trust is not None
        known = self.read(cells).pixels.colour
        self.take(pixels._replace(colour=np.where(is_set, pixels.colour, known)), cells)
        self.trust[cells.unpack(is_mistaken)] = 0
        self.trust[cells.unpack(is_set)] = 1

    def slip(self, matrix: Array) -> None:
        self.image, self._probes = slipped(self.image, matrix), None
        if self.trust is not None:
            self.trust = slipped(self.trust, matrix, cv2.INTER_LINEAR)

    def _note(self, corner: Array, side: int) -> None:
        if self._probes is not None:
            note_probes(self.image, corner, side, self._probes)


@kernel
def _learn(
    at: Array, corner: Array, side: int, colour: Array, differs: Array, replaced: Array, masked: Array,
    rate: float, back: Image, trust: Array,
) -> Array:  # fmt: skip
    """Returns the cells in which a pixel was replaced."""
    f, image, trusts = np.float32, back.ravel(), trust.ravel()
    gains, renewed = np.empty(at.shape[1], f), np.zeros(at.shape[1], np.bool_)
    for pixel in range(len(at)):
        # In a cell whose corner lies at or beyond these, this pixel is a repeat, and must not learn again.
        bottom, right = np.int32(trust.shape[0] - pixel // side), np.int32(trust.shape[1] - pixel % side)
        for cell in range(len(gains)):
            learns = (masked[pixel, cell] == 0) & (corner[0, cell] < right) & (corner[1, cell] < bottom)
            gain = f(-SHADED) if differs[pixel, cell] else f(1)
            gains[cell] = f(rate) * (f(-1) if replaced[pixel, cell] else gain) * f(learns)
        for cell in range(len(gains)):
            place = at[pixel, cell]
            trusts[place] = now = min(trusts[place] + gains[cell], f(1))
            if now < 0:
                trusts[place], renewed[cell] = 0, True
                for channel in range(3):
                    image[3 * place + channel] = colour[pixel, cell] >> 8 * channel
    return renewed


@kernel
def _settle(index: Array, side: int, seconds: float, unsettled_s: Array, trust: Array) -> None:
    """Idle cells gain trust, for as long as it takes to gain all of it."""
    rate = np.float32(seconds * TRUST_PER_S)
    for row in range(index.shape[0]):
        for column in range(index.shape[1]):
            if index[row, column] >= 0:
                unsettled_s[row, column] = 1 / TRUST_PER_S
            elif unsettled_s[row, column] > 0:
                unsettled_s[row, column] -= seconds
                left, right = np.uint32(column * side), np.uint32(min(column * side + side, trust.shape[1]))
                for y in range(row * side, min(row * side + side, trust.shape[0])):
                    for x in range(left, right):
                        trust[y, x] = min(trust[y, x] + rate, np.float32(1))
