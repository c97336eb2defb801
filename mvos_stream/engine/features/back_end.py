"""The choice of what draws the superpixels."""

from typing import Protocol

import numpy as np

from mvos_stream.core.arrays import Array, Image
from mvos_stream.engine.features import fast_slic
from mvos_stream.engine.features.cells import Cells
from mvos_stream.engine.features.superpixels import Superpixels, from_owners, superpixels


class BackEnd(Protocol):
    def __call__(
        self, image: Image, tone: Array, cells: Cells, compactness: float, rounds: int, lightness: float = 1.0
    ) -> Superpixels:
        """As `superpixels`, given the BGR working image too."""


def back_end(name: str) -> BackEnd:
    """`name` is `Options.superpixels`. Raises InputError if that one is not installed."""
    if name == "builtin":
        return builtin
    fast_slic.architecture()
    return _by_fast_slic


def builtin(
    image: Image, tone: Array, cells: Cells, compactness: float, rounds: int, lightness: float = 1.0
) -> Superpixels:
    return superpixels(tone, cells, compactness, rounds, lightness)


def _by_fast_slic(
    image: Image, tone: Array, cells: Cells, compactness: float, rounds: int, lightness: float = 1.0
) -> Superpixels:
    """Its distance and its rounds are not ours, so it keeps settings of its own."""
    return from_owners(cells.pack(fast_slic.labels_of(image, cells).view(np.uint16)), tone, cells)
