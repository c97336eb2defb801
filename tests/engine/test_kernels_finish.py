import cv2
import numpy as np
import pytest
from engine_kit import picture

from mvos_stream.engine.dilate import dilate
from mvos_stream.engine.matte import _steps, _unmix


@pytest.mark.parametrize("radius", [0, 1, 2, 5, 13, 25, 70])
def test_dilation_equals_a_plain_one_with_a_disc(radius):
    rng = np.random.default_rng(radius)
    y, x = np.ogrid[-radius : radius + 1, -radius : radius + 1]
    disc = (x * x + y * y <= radius * radius).astype(np.uint8)
    for share in (0, 0.001, 0.02, 1) * 5:
        mask = (rng.random(rng.integers(1, 90, 2)) < share).astype(np.uint8) * 255
        np.testing.assert_array_equal(dilate(mask, radius), cv2.dilate(mask, disc), strict=True)


def blobs(rng):
    return (picture(rng, blur=3)[..., 0] > 120) * np.uint8(255)


@pytest.mark.parametrize("seed", range(4))
def test_steps_equal_a_plain_walk_along_rows_and_columns(seed):
    rng, reach = np.random.default_rng(seed), 5
    frame, mask, sums = picture(rng), blobs(rng), np.zeros(2)
    for image, on in ((frame, mask), (frame.swapaxes(0, 1), mask.T)):
        for y, x in (
            np.argwhere(on[reach:-reach, reach:-reach] != on[reach:-reach, reach - 1 : -reach - 1]) + reach
        ):
            square = all(on[y - 1, u] == on[y + 1, u] for u in (x - 2, x + 1))
            if square and on[y, x - reach] != on[y, x + reach - 1]:
                colours = image[y, x - reach : x + reach].astype(float)
                whole = colours[-1] - colours[0]
                sums += np.clip(np.diff(colours @ whole).max(), 0, whole @ whole), whole @ whole
    assert sums.all()
    np.testing.assert_allclose(_steps(frame, mask, reach), sums)


@pytest.mark.parametrize("reach", [1, 3])
def test_unmixing_equals_plain_weighted_means(reach):
    rng, noise, toe = np.random.default_rng(reach), 20.0, 0.04
    frame, mask = picture(rng), blobs(rng)
    shape, depth = (rng.integers(0, top, mask.shape, np.uint8) for top in (256, 5))
    doubts, purity, nearness = tables = tuple(rng.random(n, np.float32) for n in (3, 256, 2 * reach + 1))
    found, wanted = mask.copy(), mask.astype(float)
    _unmix(frame, mask, shape, depth, tables, noise, toe, found)
    for y, x in np.argwhere(depth < len(doubts)):
        near = np.zeros(np.add(mask.shape, 2 * reach))
        near[y : y + len(nearness), x : x + len(nearness)] = np.outer(nearness, nearness)
        say, alpha = near[reach:-reach, reach:-reach] * purity[depth], shape[y, x] / 255
        sides = [(frame[side], say[side]) for side in (mask > 0, mask == 0)]
        if all(weights.any() for _, weights in sides):
            front, back = (np.average(colours, 0, weights) for colours, weights in sides)
            spreads = [np.cov(colours.T, aweights=weights, ddof=0).trace() for colours, weights in sides]
            contrast = (front - back) @ (front - back)
            by_colour = (frame[y, x] - back) @ (front - back) / contrast
            trust = contrast / (noise + np.dot([alpha, 1 - alpha], spreads))
            alpha = np.average([by_colour, alpha], weights=[trust, 1 / doubts[depth[y, x]]])
        wanted[y, x] = 255 * np.clip((alpha - toe) / (1 - 2 * toe), 0, 1)
    np.testing.assert_allclose(found, wanted, atol=0.51)
