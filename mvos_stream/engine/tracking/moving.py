"""The cues of a camera that moves. It has no backdrop, so it rests on colour, flow and the other views."""

import numpy as np

from mvos_stream.core.arrays import Array, Image, Mask
from mvos_stream.engine.features.pixels import Pixels
from mvos_stream.engine.features.raster import Cells
from mvos_stream.engine.refine import Patch, Refinement
from mvos_stream.engine.sheet import Shot
from mvos_stream.engine.tracking.clock import Clock
from mvos_stream.engine.tracking.view import CELL

MARGIN, TIME_WEIGHT = 4, 1.5
REFINEMENT = Refinement(band_px=4, smooth=3.0, contrast=9.0, coarse=0.6, bias=1.0, local=0.0)
COLOUR = 1.0


class MovingCues:
    def __init__(self) -> None:
        self.margin, self.time_weight, self.refinement = MARGIN, TIME_WEIGHT, REFINEMENT

    def watch(self, shot: Shot, subject: Mask, points: Array) -> tuple[Image, Array]:
        raster = shot.lens.raster
        pixels = shot.lens.project(points, shot.pose)
        y, x = np.divmod(pixels[pixels >= 0], raster.shape[1])
        candidates = np.zeros(raster.grid(CELL), bool)
        candidates[y // CELL, x // CELL] = True
        return shot.image, candidates

    def weigh(
        self, shot: Shot, pixels: Pixels, cells: Cells, colour_odds: Array, clock: Clock
    ) -> tuple[Array, Array]:
        odds = np.zeros(pixels.words.shape, np.float32)
        box = cells.extent()
        odds[box] = (COLOUR * colour_odds).take(pixels.words[box], mode="clip")
        return odds, np.ones(odds.shape, bool)

    def begin(self, shot: Shot, subject: Mask) -> None:
        pass

    def learn(self, pixels: Pixels, cells: Cells, patch: Patch, subject: Mask, clock: Clock) -> None:
        pass

    def scene_words(self, image: Image, side: int) -> Array:
        y, x = (axis.ravel() for axis in np.mgrid[: image.shape[0] : side, : image.shape[1] : side])
        return Pixels.read(image, np.column_stack([y, y + 1, x, x + 1]).astype(np.int32)).words[
            ::side, ::side
        ]
