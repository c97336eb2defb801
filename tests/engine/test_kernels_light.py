"""Undoing what has happened to a fixed camera since its backdrop was taken: other light, and a nudge."""

import cv2
import numpy as np
import pytest
from engine_kit import picture
from packed_kit import (
    SIDE,
    everywhere,
)

from mvos_stream.engine.evidence import light, slip
from mvos_stream.engine.evidence.backdrop import Backdrop
from mvos_stream.engine.features.pixels import Pixels

SIZE = (403, 301)
NOBODY = np.zeros((51, 68), bool)
SAME_LIGHT = np.ones(NOBODY.shape, np.float32)


@pytest.fixture
def back(rng):
    return picture(rng, SIZE, 2.5) // 2 + 50


@pytest.fixture
def probes(rng):
    """Rows of the frame's channels and the backdrop's."""
    known = rng.integers(20, 200, (500, 3))
    seen = np.rint(known / [1.1, 1, 0.9] + rng.normal(0, 2, known.shape))
    return np.ascontiguousarray(np.column_stack([seen, known]).T, np.float32)


def levels(image):
    return np.clip(np.rint(image), 0, 255).astype(np.uint8)


def gap(first, second):
    return cv2.absdiff(first, second).mean()


def matched(backdrop, image, occupied=NOBODY):
    """The image in the backdrop's light."""
    backdrop.watch(image, occupied, SIDE)
    cells = everywhere(image.shape)
    colours = cells.unpack(Pixels.read(image, cells, backdrop.light.gains(cells)).colour)
    return np.ascontiguousarray(colours[..., None].view(np.uint8)[..., :3])


@pytest.mark.parametrize("grid", [(1, 1), (2, 5), (17, 20)])
def test_probes_lie_on_a_lattice_off_the_subject(rng, grid):
    image, back = rng.integers(256, size=(2, *grid, 4), dtype=np.uint8)
    occupied = rng.random(grid) < 0.3
    y, x = np.nonzero(~occupied & (np.indices(grid) % light.PROBE_STRIDE == 1).all(0))
    probes, tile = light._probes(image.view(np.uint32)[..., 0], back.view(np.uint32)[..., 0], occupied, 3)
    assert np.array_equal(probes.T, np.column_stack([image[y, x, :3], back[y, x, :3]]))
    assert np.array_equal(tile, y // light.TILE * 3 + x // light.TILE)


def test_the_gain_is_the_median_of_the_probes_that_are_not_clipped(probes):
    gain, ratios = np.ones(3, np.float32), (probes[3:] + 1) / (probes[:3] + 1)
    clipped = np.repeat(np.float32([255, 90]), 3)[:, None].repeat(600, 1)
    light._median_gain(np.hstack([probes, clipped]), gain)
    assert np.allclose(gain, np.median(ratios, axis=1), atol=3e-3)


def test_the_pull_of_tiles_and_the_residuals(rng, probes):
    gain, uneven = np.float32([1.1, 1, 0.9]), rng.uniform(0.99, 1.01, 8).astype(np.float32)
    seen, known, tile = probes[:3].T * gain, probes[3:].T, rng.integers(6, size=500, dtype=np.uint32)
    ratio = (known.sum(1) + 3) / (seen.sum(1) + 3)
    say = np.minimum((known.sum(1) + 3) / 200, 1) / (1 + ((ratio / uneven[tile] - 1) / light.CLOSE) ** 2) ** 2
    sums = light._pull_of_tiles(probes, tile, gain, uneven.reshape(2, 4))
    assert np.allclose(
        sums, [np.bincount(tile, part, 8).reshape(2, 4) for part in (say * ratio, say)], atol=1e-2
    )

    rest = seen * uneven[tile, None] - known
    wanted = np.quantile([abs(rest.mean(1)), rest.std(1, ddof=1)], light.QUIET, axis=1)
    assert np.allclose(light._residuals(probes, tile, gain, uneven), wanted, atol=0.15)


@pytest.mark.parametrize("active", [0, 0.7])
@pytest.mark.parametrize("tiles", [(1, 1), (3, 4)])
def test_the_gains_of_tiles_are_interpolated(rng, tiles, active):
    gain, uneven = np.float32([1.6, 1, 0.5]), rng.uniform(0.7, 1.3, tiles).astype(np.float32)
    smooth = cv2.resize(uneven, None, fx=light.TILE, fy=light.TILE)[:-7, :-5]
    found, chosen = light._interpolated(uneven, smooth.shape), rng.random(smooth.shape) < active
    assert np.allclose(found, smooth, atol=1e-5)
    gains = light._gains(gain, found, np.flatnonzero(chosen).astype(np.uint32))
    assert np.allclose(gains, np.outer(gain, smooth[chosen]), atol=1e-5)


def test_exposure_and_white_balance_are_undone_beside_a_large_subject(back):
    image, occupied = levels(back * [1.2, 1.0, 0.8]), NOBODY.copy()
    image[:, :252], occupied[:, : 252 // SIDE] = 30, True
    assert gap(matched(Backdrop(back), image, occupied)[:, 252:], back[:, 252:]) < 0.7


def test_uneven_dimming_is_undone_within_a_few_frames(back):
    image, backdrop = levels(back * np.linspace(0.6, 0.9, SIZE[0])[:, None]), Backdrop(back)
    for _ in range(5):
        found = matched(backdrop, image)
    assert gap(found, back) < 2


def test_the_noise_follows_the_sensor(rng, back):
    backdrop, noises = Backdrop(back), []
    for deviation in (0, 2.5, 4):
        backdrop.watch(levels(back + rng.normal(0, deviation, back.shape)), NOBODY, SIDE)
        noises.append(backdrop.light.noise)
    assert noises[0] == (light.LEAST_NOISE, light.LEAST_TINT_NOISE) and (np.diff(noises, axis=0) > 0).all()


def test_a_frame_is_left_alone_in_the_same_light_or_with_no_set_in_sight(back):
    for image, occupied in ((back, NOBODY), (back // 2, ~NOBODY)):
        backdrop = Backdrop(back)
        backdrop.watch(image, occupied, SIDE)
        assert backdrop.light.gains(everywhere(back.shape)) is None


@pytest.mark.parametrize("level", [0, 255])
def test_the_light_recovers_from_a_blackout_or_a_flash(back, level):
    backdrop = Backdrop(back)
    for _ in range(10):
        backdrop.watch(np.full_like(back, level), NOBODY, SIDE)
        assert np.isfinite(backdrop.light.noise).all()
    for _ in range(3):
        found = matched(backdrop, back)
    assert gap(found, back) < 1


@pytest.mark.parametrize("gain", [1, 2])
def test_a_known_slip_is_recovered_beside_a_subject(rng, back, gain):
    matrix = cv2.getRotationMatrix2D((200, 150), 0.4, 1) + np.array([[0, 0, 2.3], [0, 0, -1.6]])
    image, backdrop = slip.slipped(back, matrix), Backdrop(back, np.ones(SIZE[::-1], np.float32))
    image[100:, :80] = picture(rng, (80, 201))
    found = slip.slip_between(back, image // gain, gain * SAME_LIGHT)
    assert abs((found - matrix) @ [[0, 403, 0, 403], [0, 0, 301, 301], [1, 1, 1, 1]]).max() < 0.3
    backdrop.slip(found)
    assert gap(backdrop.image[:, 80:], image[:, 80:]) < 0.5
    assert backdrop.trust.dtype == np.float32 and np.allclose(backdrop.trust, 1)


def test_no_slip_is_found_in_the_same_another_or_a_flat_picture(rng, back):
    flat = np.full_like(back, 90)
    tiny = [(back[:side, :side],) * 2 for side in (1, 3)]
    for pair in ((back, back), (back, picture(rng, SIZE)), (flat, back), *tiny):
        assert slip.slip_between(*pair, SAME_LIGHT) is None


def test_a_slip_is_sought_on_sudden_change_and_then_only_now_and_then():
    watch = slip.SlipWatch()
    shares = np.array([0.5, 2, 2, 2, 2, 4]) * slip.SUSPICIOUS
    sought = [watch.is_due(share, 0.4 * slip.CHECK_S) for share in shares]
    assert sought == [False, True, False, False, True, True]
