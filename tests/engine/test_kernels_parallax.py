"""A moving camera's backdrop, against trying every depth."""

import cv2
import numpy as np
from engine_kit import picture, random_sheet

from mvos_stream import Pose
from mvos_stream.engine.evidence import parallax
from mvos_stream.engine.links.flow import pick_probes


def random_mask(rng):
    return (rng.random((38, 45)) < 0.3).astype(np.uint8) * 255


def test_parallax_recalls_a_wall_except_where_it_was_hidden(rng):
    """A wall 4 away shifts by 40 * 0.3 / 4 = 3 pixels when the camera steps aside by 0.3."""
    wall, hidden = picture(rng, (48, 38), blur=2), np.zeros((38, 45), np.uint8)
    hidden[24:] = 255
    sheet = random_sheet(rng, active=1, image=wall[:, 3:].copy())
    aside = Pose(np.eye(3), [0.3, 1e-4, 3])  # a hair up too, or rounding may put the top row out of the image
    old = parallax.Keyframes(wall[None, :, :45].copy(), hidden[None], (aside,))
    past = parallax.recall(sheet.shot, sheet.regions, old, 2 / parallax.NEAREST, None)
    assert np.abs(past.image.astype(int) - sheet.shot.image)[:16, :32].mean() < 2
    assert past.trust[6:16, :32].mean() > 0.95 and not past.trust[24:].any()


def test_nothing_is_recalled_without_cells(rng):
    sheet = random_sheet(rng, active=0)
    old = parallax.Keyframes.of(sheet.shot, np.zeros((38, 45), np.uint8))
    past = parallax.recall(sheet.shot, sheet.regions, old, 2.0, np.array([0, -1, 0, -1.0]))
    assert np.array_equal(past.image, sheet.shot.image) and not past.trust.any() and not len(past.unmoved)


def bilinear(image, x, y):
    points = zip(np.clip(x, 0, 43.99).tolist(), np.clip(y, 0, 36.99).tolist(), strict=True)
    return np.array([cv2.getRectSubPix(image, (1, 1), at, patchType=cv2.CV_32F)[0, 0] for at in points])


def is_open(mask, x, y):
    inside = (x >= 0) & (x < 44) & (y >= 0) & (y < 37)
    return inside & (mask[np.clip(y + 0.5, 0, 37).astype(int), np.clip(x + 0.5, 0, 44).astype(int)] == 0)


def test_the_depth_sweep_and_the_warp_equal_trying_every_depth(rng, sheet):
    cells, active = sheet.regions.cells, sheet.regions.labels >= 0
    regions, (probes, filled) = sheet.regions, pick_probes(sheet.regions, sheet.shot.image)
    images, masks = np.array([picture(rng), picture(rng)]), np.array([random_mask(rng), random_mask(rng)])
    shifts = rng.normal(0, 3, (2, 2, len(regions), 2)).astype(np.float32)
    best = np.empty((len(regions), 6), np.float32)
    parallax._sweep(probes, filled, images, masks, shifts, 24, 0.25, best)
    for own in np.flatnonzero(filled):
        (x, y), colours_now = probes[own, : filled[own], :2].T, probes[own, : filled[own], 2:]
        tried = []  # keyframe, whether it is in the open, difference
        for key, (far, near) in enumerate(shifts[:, :, own]):
            for dx, dy in np.linspace(far, near, min(int(abs(near - far).max() + 1.7), 24)):
                difference = abs(bilinear(images[key], x + dx, y + dy) - colours_now).mean()
                tried.append((key, is_open(masks[key], x + dx, y + dy).mean() >= 0.75, difference))
        keys, opens, differences = map(np.array, zip(*tried, strict=True))
        open_share = max(opens[keys == key].mean() for key in (0, 1))
        wanted = differences[opens].min(initial=255), open_share, differences[keys == 0].min()
        assert np.allclose(best[own, 3:], wanted, atol=0.02)
    back, trust = np.zeros_like(images[0]), np.zeros((38, 45), np.float32)
    sure = rng.random(len(regions), np.float32)
    parallax._warp(regions.owner, cells.corner, cells.side, best, sure, images, masks, back, trust)
    assert not back[~active].any() and not trust[~active].any()
    for y, x in np.argwhere(active):
        key, dx, dy = best[regions.labels[y, x], :3]
        at = np.array([x + dx]), np.array([y + dy])
        found = key >= 0 and is_open(masks[int(key)], *at)[0]
        assert trust[y, x] == found * sure[regions.labels[y, x]]
        assert not found or np.allclose(back[y, x], bilinear(images[int(key)], *at), atol=1)
