"""A view as the operator sees it. The mask is drawn into its frame here, so the two cannot come apart."""

from functools import lru_cache

import cv2
import numpy as np

from mvos_stream.core.arrays import Array, Image, Mask
from mvos_stream.media.overlay import outline
from mvos_stream.wire.pixels import Pixels
from mvos_stream.wire.preview import Tile, shrunk

MODES = ("outline", "cutout", "matte")
QUALITY = 85
IGNORED_BGR = (0, 170, 255)
SUBJECT_TINT = np.array([6.0, 24, 6, 0])  # or, black on black, either side of the line could be the subject
SQUARE_PX, SQUARE_GREYS = 16, (72, 96)


def drawn(tile: Tile, width: int, mode: str, strokes: Image | None) -> bytes:
    """As a JPEG file. A view without a mask is shown bare."""
    picture = shrunk(tile.pixels.decode(), width)
    if tile.mask is not None:
        picture = {"outline": _outline, "cutout": _cutout, "matte": _matte}[mode](picture, tile.mask)
    if tile.ignored is not None:
        picture = _tinted(picture, np.full_like(picture, IGNORED_BGR), tile.ignored, 0.4)
    if strokes is not None:
        small = shrunk(strokes, picture.shape[1])
        picture = _tinted(picture, small, small.max(axis=2), 0.7)
    return bytes(Pixels.of(picture, QUALITY).data)


def subject_box(mask: Mask) -> tuple[slice, slice]:
    left, top, width, height = cv2.boundingRect(mask)
    return np.s_[top : top + height, left : left + width]


def _outline(image: Image, mask: Mask) -> Array:
    hard = np.asarray(cv2.threshold(mask, 127, 255, cv2.THRESH_BINARY)[1], np.uint8)
    picture = outline(image, hard)
    return cv2.add(picture, SUBJECT_TINT, picture, hard)


def _matte(_: Image, mask: Mask) -> Array:
    return cv2.cvtColor(mask, cv2.COLOR_GRAY2BGR)


def _cutout(image: Image, mask: Mask) -> Array:
    return _tinted(_chequer(mask.shape), image, mask, 1.0)


def _tinted(under: Array, over: Array, where: Array, strength: float) -> Array:
    picture, box = under.copy(), subject_box(where)
    if where[box].size:
        share = where[box] * np.float32(strength / 255)
        picture[box] = cv2.blendLinear(over[box], under[box], share, 1 - share)
    return picture


@lru_cache(8)
def _chequer(shape: tuple[int, int]) -> Array:
    down, across = np.indices(shape, sparse=True)
    grey = np.array(SQUARE_GREYS, np.uint8)[(down // SQUARE_PX + across // SQUARE_PX) % 2]
    return cv2.cvtColor(grey, cv2.COLOR_GRAY2BGR)
