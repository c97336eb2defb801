import cv2
import numpy as np
import pytest

from mvos_stream.engine.dilate import dilate


@pytest.mark.parametrize("radius", [0, 1, 2, 5, 13, 25, 70])
def test_dilation_equals_a_plain_one_with_a_disc(radius):
    rng = np.random.default_rng(radius)
    y, x = np.ogrid[-radius : radius + 1, -radius : radius + 1]
    disc = (x * x + y * y <= radius * radius).astype(np.uint8)
    for share in (0, 0.001, 0.02, 1) * 5:
        mask = (rng.random(rng.integers(1, 90, 2)) < share).astype(np.uint8) * 255
        np.testing.assert_array_equal(dilate(mask, radius), cv2.dilate(mask, disc), strict=True)
