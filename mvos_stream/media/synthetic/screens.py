"""Screens on the walls: the film that they show, and where a view sees it."""

from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from mvos_stream.core.arrays import Array, Image

SHOT_SECONDS = 0.5
_WIDTH, _HEIGHT, _PX_PER_METRE, _PX_PER_RADIAN = 320, 176, 64, 440
_HUE_STEP = 69  # of 180: near the golden angle, so that no shot looks like the last few


def film_picture(rng: np.random.Generator, shot: int, seconds: float) -> Image:
    """A panning landscape with shapes that fly across it, `seconds` into the shot that `rng` stands for."""
    hues = (shot * _HUE_STEP + rng.uniform(-20, 20, 6) + [0, 0, 0, 0, 45, 90]) % 180
    hsv = np.column_stack([hues, rng.uniform(90, 240, 6), rng.uniform(90, 250, 6)]).astype(np.uint8)
    palette = cv2.cvtColor(hsv[None], cv2.COLOR_HSV2BGR)[0]
    pan = rng.choice([-1, 1]) * rng.uniform(1, 3) * seconds
    patch_from_pixel = np.array([[1 / 32, 0, pan], [0, 1 / 24, 0]])
    picture = cv2.warpAffine(
        palette[rng.integers(4, size=(8, 10))],
        patch_from_pixel,
        (_WIDTH, _HEIGHT),
        flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
        borderMode=cv2.BORDER_WRAP,
    )
    for colour in palette[rng.integers(2, 6, 12)].tolist():
        start = rng.uniform(0, [_WIDTH, _HEIGHT]) + rng.normal(0, 70, 2) * seconds
        ends = np.rint([start, start + rng.normal(0, 18, 2)]).astype(int).tolist()
        cv2.line(picture, ends[0], ends[1], colour, int(rng.integers(8, 36)), cv2.LINE_AA)
    return np.asarray(picture, np.uint8)


@dataclass(frozen=True, eq=False)
class ScreenPixels:
    window: tuple[slice, slice]  # of the view, round all its screens
    x: Array  # (rows, columns), in the film's picture
    y: Array
    lit: Array  # (rows, columns, 1): 1 on a screen, else 0

    @classmethod
    def find(cls, points: Array, screens: Array) -> Self:
        """From the world point (height, width, 3) of each pixel, and the screens' boxes."""
        lit = np.zeros(points.shape[:2], np.uint8)
        for box in screens:
            lit[cv2.inRange(points, box["low"] - 1e-3, box["high"] + 1e-3) > 0] = 1
        left, top, width, height = cv2.boundingRect(lit)
        window = np.s_[max(top - 1, 0) : top + height + 1, max(left - 1, 0) : left + width + 1]
        x, y, z = np.moveaxis(points[window], -1, 0)
        along_walls = np.arctan2(y, x) * _PX_PER_RADIAN  # so that a picture runs on round a corner
        return cls(window, along_walls, _HEIGHT - z * _PX_PER_METRE, lit[window][..., None])

    def show(self, image: Image, picture: Array, lens_blur_px: float) -> None:
        """Add the picture's light to an image in which the screens are black."""
        seen = cv2.remap(picture, self.x, self.y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)
        glow = cv2.GaussianBlur(seen * self.lit, (3, 3), lens_blur_px)
        image[self.window] = cv2.add(image[self.window], glow)
