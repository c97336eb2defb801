"""Keeping a plate up to date: what has come to stay in the set joins the backdrop, until it goes again."""

import numpy as np

from mvos_stream.core.arrays import Array, Image
from mvos_stream.engine.evidence.backdrop import Backdrop
from mvos_stream.engine.features.pixels import Pixels
from mvos_stream.engine.features.raster import Cells, Raster
from mvos_stream.engine.kernel import kernel

STAY_S = 2.0  # for so long a cell must differ from the backdrop, clear of the subject
RESTORED = 1.2  # the mean difference from the plate, against the noise, at which a cell is as it was
STALE = 0.25  # the share of the set that no longer fits the plate
STALE_NOISE = 7.0  # grey levels: a misfit all over the picture reads as more noise than a sensor has


class Plate:
    def __init__(self, raster: Raster, side: int, backdrop: Backdrop) -> None:
        self.image = backdrop.pixels.image.copy()
        self.is_stale = False
        self._raster, self._side, self._backdrop = raster, side, backdrop
        self._differing_s = np.zeros(raster.grid(side), np.float32)
        self.renewed = np.zeros(raster.grid(side), bool)

    def restore(self, image: Image, changed: Array) -> bool:
        """Give the plate back to the renewed cells among `changed` that show it again; returns if any did."""
        doubtful = changed & self.renewed
        if not doubtful.any():
            return False
        gaps = np.empty(np.count_nonzero(doubtful), np.float32)
        _mean_gaps(Cells.of(self._raster, self._side, doubtful.view(np.uint8)).boxes, image, self.image, gaps)
        doubtful[doubtful] = gaps < RESTORED * max(self._backdrop.light.noise) + 1
        self.renewed &= ~doubtful
        return self._take(self.image, doubtful)

    def renew(self, image: Image, changed: Array, clear: Array, seconds: float) -> None:
        """Per cell: whether it differs from the backdrop, and whether it is well clear of the subject."""
        self._differing_s = (self._differing_s + np.float32(seconds)) * (changed & clear)
        due = self._differing_s > STAY_S
        self._differing_s[due] = 0
        self.renewed |= due
        self._take(image, due)
        unfit = np.count_nonzero((changed | self.renewed) & clear)
        is_unfit = bool(unfit > STALE * np.count_nonzero(clear) + 0.02 * clear.size)
        self.is_stale = is_unfit or self._backdrop.light.noise.light > STALE_NOISE

    def _take(self, image: Image, chosen: Array) -> bool:
        if chosen.any():
            lines = Cells.of(self._raster, self._side, chosen.view(np.uint8)).lines
            self._backdrop.take(Pixels.read(image, lines), lines)
        return bool(chosen.any())


@kernel
def _mean_gaps(boxes: Array, first: Image, second: Image, gaps: Array) -> None:
    for box in range(len(boxes)):
        total = count = 0
        for y in range(np.int64(boxes[box, 0]), np.int64(boxes[box, 1])):
            for x in range(np.int64(boxes[box, 2]), np.int64(boxes[box, 3])):
                for channel in range(3):
                    total += int(abs(np.int32(first[y, x, channel]) - np.int32(second[y, x, channel])))
                count += 3
        gaps[box] = total / count
