"""The paper's texture vector: gradient magnitude at four scales and the Laplacian at two."""

import cv2
import numpy as np

from mvos_stream.core.arrays import Array

GRADIENT_SCALES_PX = (0.7, 1.2, 2.0, 3.2)
LAPLACIAN_SCALES = 2  # the finest of them
NOISE = 0.2  # responses below this differ by chance only


def texture(lightness: Array, stride: int) -> Array:
    """float32 (h, w, 6) of log responses at every `stride`-th pixel, stored response by response."""
    responses = np.empty(
        (len(GRADIENT_SCALES_PX) + LAPLACIAN_SCALES, *lightness[::stride, ::stride].shape), np.float32
    )
    for number, scale in enumerate(GRADIENT_SCALES_PX):
        smooth = cv2.GaussianBlur(lightness, (0, 0), scale)
        across, down = (
            cv2.Sobel(smooth, -1, dx, 1 - dx, scale=scale / 8)[::stride, ::stride] for dx in (1, 0)
        )
        np.sqrt(across * across + down * down, out=responses[number])
        if number < LAPLACIAN_SCALES:
            bend = cv2.Laplacian(smooth, -1, scale=scale**2)[::stride, ::stride]
            np.abs(bend, out=responses[len(GRADIENT_SCALES_PX) + number])
    responses += np.float32(NOISE)
    return np.moveaxis(np.log(responses, out=responses), 0, 2)
