"""Pictures for checking masks by eye."""

from collections.abc import Mapping, Sequence
from math import ceil, sqrt

import cv2
import numpy as np

from mvos_stream.core.arrays import Image, Mask

OUTLINE_BGR = (60, 255, 60)
BACKDROP_GREY = 24
BACKGROUND_DIMMING = 0.6
TILE_SIZE = (480, 270)


def outline(image: Image, mask: Mask) -> Image:
    """A copy of the frame with the mask's edge drawn on it and the background dimmed."""
    picture = cv2.convertScaleAbs(image, alpha=BACKGROUND_DIMMING)
    cv2.copyTo(image, mask, picture)
    contours, _ = cv2.findContours(mask, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
    cv2.drawContours(picture, contours, -1, OUTLINE_BGR, max(1, round(max(mask.shape) / 640)))
    return np.asarray(picture, np.uint8)


def tile(image: Image, mask: Mask | None = None, label: str = "", size: tuple[int, int] = TILE_SIZE) -> Image:
    """A view of any shape, centred in a picture of `size` (width, height), outlined and labelled."""
    scale = min(size[0] / image.shape[1], size[1] / image.shape[0])
    width, height = (max(1, round(side * scale)) for side in image.shape[1::-1])
    small = np.asarray(cv2.resize(image, (width, height), interpolation=cv2.INTER_AREA), np.uint8)
    if mask is not None:  # outlined after scaling, so that the line stays sharp
        covered = cv2.resize(mask, (width, height), interpolation=cv2.INTER_AREA) > 127
        small = outline(small, covered.astype(np.uint8))
    picture = np.full((size[1], size[0], 3), BACKDROP_GREY, np.uint8)
    left, top = (size[0] - width) // 2, (size[1] - height) // 2
    picture[top : top + height, left : left + width] = small
    if label:
        (length, _), _ = cv2.getTextSize(label, cv2.FONT_HERSHEY_SIMPLEX, 0.45, 1)
        picture[:20, : length + 10] //= 3
        cv2.putText(picture, label, (5, 14), cv2.FONT_HERSHEY_SIMPLEX, 0.45, (255, 255, 255), 1, cv2.LINE_AA)
    return picture


def grid(tiles: Sequence[Image], columns: int | None = None) -> Image:
    """Tiles of one size in rows; about as many rows as columns unless told."""
    columns = columns or ceil(sqrt(len(tiles)))
    cells = [*tiles, *[np.full_like(tiles[0], BACKDROP_GREY)] * (-len(tiles) % columns)]
    return np.vstack([np.hstack(cells[start : start + columns]) for start in range(0, len(cells), columns)])


def outlined_views(
    frames: Mapping[str, Image],
    masks: Mapping[str, Mask],
    caption: str = "",
    columns: int | None = None,
    size: tuple[int, int] = TILE_SIZE,
) -> Image:
    """All views of one instant in a grid, each with its name and outline."""
    tiles = [
        tile(image, masks.get(name), f"{name}  {caption}".strip(), size) for name, image in frames.items()
    ]
    return grid(tiles, columns)
