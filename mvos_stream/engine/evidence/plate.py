"""Keeping a plate up to date: what has come to stay in the set joins the backdrop, until it goes again."""

import numpy as np

from mvos_stream.core.arrays import Array, Image
from mvos_stream.engine.evidence.backdrop import Backdrop
from mvos_stream.engine.features.cells import Cells
from mvos_stream.engine.features.grids import grow
from mvos_stream.engine.features.pixels import Pixels
from mvos_stream.engine.features.raster import Raster
from mvos_stream.engine.kernel import kernel

STAY_S = 2.0  # for so long a cell must differ from the backdrop, clear of the subject
RESTORED = 1.2  # the mean difference from the plate, against the noise, at which a cell is as it was
STALE = 0.25  # the share of the set that no longer fits the plate
STALE_NOISE = 7.0  # grey levels: a misfit all over the picture reads as more noise than a sensor has


class Plate:
    def __init__(self, raster: Raster, side: int, backdrop: Backdrop) -> None:
        self.image = backdrop.image.copy()
        self.is_stale = False
        self.original: Array | None = None  # per cell, whether none near it is renewed; None if all are so
        self._raster, self._side, self._backdrop = raster, side, backdrop
        self._differing_s = np.zeros(raster.grid(side), np.float32)
        self._renewed = np.zeros(raster.grid(side), bool)

    def restore(self, image: Image, changed: Array) -> None:
        """Give the plate back to the renewed cells among `changed` that show it again, and unmark those."""
        if self.original is None:
            return
        doubtful = changed & self._renewed
        if not doubtful.any():
            return
        cells, light = Cells.of(self._raster, self._side, doubtful), self._backdrop.light
        seen, known = Pixels.read(image, cells, light.gains(cells)), Pixels.read(self.image, cells)
        restored = _mean_gaps(seen.colour, known.colour) < RESTORED * max(light.noise) + 1
        if restored.any():
            self.give_back(cells.on_grid(restored))
            changed.flat[cells.place[restored]] = False

    def give_back(self, marked: Array) -> None:
        """Undo the renewal of these cells of the grid."""
        cells = Cells.of(self._raster, self._side, marked & self._renewed)
        self._take(Pixels.read(self.image, cells), cells, renewed=False)

    def renew(self, image: Image, changed: Array, clear: Array, seconds: float) -> None:
        """Per cell: whether it differs from the backdrop, and whether it is well clear of the subject."""
        light = self._backdrop.light
        any_due, is_unfit = _wait(changed, clear, self._renewed, seconds, self._differing_s)
        if any_due:
            due = self._differing_s > STAY_S
            self._differing_s[due] = 0
            cells = Cells.of(self._raster, self._side, due)
            self._take(Pixels.read(image, cells, light.gains(cells)), cells, renewed=True)
        self.is_stale = is_unfit or light.noise.light > STALE_NOISE

    def _take(self, pixels: Pixels, cells: Cells, renewed: bool) -> None:
        self._backdrop.take(pixels, cells)
        self._renewed.flat[cells.place] = renewed
        self.original = grow(self._renewed, 1) == 0 if self._renewed.any() else None


@kernel
def _wait(changed: Array, clear: Array, renewed: Array, seconds: float, waited_s: Array) -> tuple[bool, bool]:
    """Returns whether any cell has differed for long enough, and whether too much of the set is unfit."""
    differs, is_clear, is_renewed, waits = changed.ravel(), clear.ravel(), renewed.ravel(), waited_s.ravel()
    f, due, unfit, seen = np.float32, 0, 0, 0
    for cell in range(len(waits)):
        waits[cell] = (waits[cell] + f(seconds)) * f(differs[cell] & is_clear[cell])
        due += waits[cell] > f(STAY_S)
        unfit += (differs[cell] | is_renewed[cell]) & is_clear[cell]
        seen += is_clear[cell]
    return due > 0, unfit > STALE * seen + 0.02 * len(waits)


@kernel
def _mean_gaps(first: Array, second: Array) -> Array:
    """Per cell, in grey levels, between two packed arrays of colours."""
    i, gaps = np.int32, np.zeros(first.shape[1], np.float32)
    for pixel in range(len(first)):
        for cell in range(len(gaps)):
            for shift in (0, 8, 16):
                gap = i(first[pixel, cell] >> shift & 255) - i(second[pixel, cell] >> shift & 255)
                gaps[cell] += np.float32(abs(gap)) / np.float32(3 * len(first))
    return gaps
