"""Undoing what has happened to a fixed camera since its backdrop was taken: other light, and a nudge."""

import cv2
import numpy as np
import pytest
from engine_kit import picture

from mvos_stream.engine.evidence import light, slip
from mvos_stream.engine.evidence.backdrop import Backdrop

SIZE = (403, 301)
NOBODY = np.zeros(SIZE[::-1], np.uint8)
SIDE = light.TILE * light.PROBE_STRIDE


@pytest.fixture
def back(rng):
    return picture(rng, SIZE, 2.5) // 2 + 50


@pytest.fixture
def probes(rng):
    """In six tiles."""
    known = rng.integers(20, 200, (500, 3))
    seen = np.rint(known / [1.1, 1, 0.9] + rng.normal(0, 2, known.shape))
    return np.column_stack([seen, known, rng.integers(6, size=500)]).astype(np.float32)


def levels(image):
    return np.clip(np.rint(image), 0, 255).astype(np.uint8)


def gap(first, second):
    return cv2.absdiff(first, second).mean()


@pytest.mark.parametrize("size", [(1, 1), (7, 30), (103, 55)])
def test_probes_lie_on_a_lattice_off_the_subject(rng, size):
    image, back = rng.integers(256, size=(2, *size[::-1], 3), dtype=np.uint8)
    subject, stride = (rng.random(size[::-1]) < 0.3) * np.uint8(255), light.PROBE_STRIDE
    y, x = np.nonzero(subject == 0)
    wanted = np.column_stack([image[y, x], back[y, x], y // SIDE * 3 + x // SIDE])
    on_lattice = (y % stride == stride // 2) & (x % stride == stride // 2)
    assert np.array_equal(light._probes(image, back, subject, stride, SIDE, 3), wanted[on_lattice])


def test_the_gain_is_the_median_of_the_probes_that_are_not_clipped(probes):
    gain, ratios = np.ones(3, np.float32), (probes[:, 3:6] + 1) / (probes[:, :3] + 1)
    light._median_gain(np.vstack([probes, np.float32([[255, 255, 255, 90, 90, 90, 0]] * 600)]), gain)
    assert np.allclose(gain, np.median(ratios, axis=0), atol=3e-3)


def test_the_pull_of_tiles_and_the_residuals(rng, probes):
    gain, uneven = np.float32([1.1, 1, 0.9]), rng.uniform(0.99, 1.01, 7).astype(np.float32)
    seen, known, tile = probes[:, :3] * gain, probes[:, 3:6], probes[:, 6].astype(int)
    ratio, sums = (known.sum(1) + 3) / (seen.sum(1) + 3), np.full((7, 2), np.nan, np.float32)
    say = np.minimum((known.sum(1) + 3) / 200, 1) / (1 + ((ratio / uneven[tile] - 1) / light.CLOSE) ** 2) ** 2
    light._pull_of_tiles(probes, gain, uneven, light.CLOSE, sums)
    assert np.allclose(sums.T, [np.bincount(tile, part, 7) for part in (say * ratio, say)], atol=1e-2)

    rest = seen * uneven[tile, None] - known
    wanted = np.quantile([abs(rest.mean(1)), rest.std(1, ddof=1)], light.QUIET, axis=1)
    assert np.allclose(light._residuals(probes, gain, uneven, light.QUIET, light.LOUDEST), wanted, atol=0.15)


@pytest.mark.parametrize("tiles", [(1, 1), (3, 4)])
def test_the_gains_of_tiles_are_interpolated(rng, tiles):
    image = picture(rng, (tiles[1] * SIDE - 5, tiles[0] * SIDE - 7))
    gain, uneven = np.float32([1.6, 1, 0.5]), rng.uniform(0.7, 1.3, tiles).astype(np.float32)
    matched = np.empty_like(image)
    light._apply(image.reshape(len(image), -1), gain, uneven, SIDE, matched.reshape(len(image), -1))
    smooth = cv2.resize(uneven, None, fx=SIDE, fy=SIDE)[:-7, :-5, None]
    assert abs(matched - np.minimum(image * gain * smooth, 255)).max() < 0.51


def test_exposure_and_white_balance_are_undone_beside_a_large_subject(back):
    image, subject = levels(back * [1.2, 1.0, 0.8]), NOBODY.copy()
    image[:, :250], subject[:, :250] = 30, 255
    assert gap(Backdrop(back).match_light(image, subject)[:, 250:], back[:, 250:]) < 0.7


def test_uneven_dimming_is_undone_within_a_few_frames(back):
    image, backdrop = levels(back * np.linspace(0.6, 0.9, SIZE[0])[:, None]), Backdrop(back)
    for _ in range(5):
        matched = backdrop.match_light(image, NOBODY)
    assert gap(matched, back) < 2


def test_the_noise_follows_the_sensor(rng, back):
    matcher, noises = light.Light(back.shape), []
    for deviation in (0, 2.5, 4):
        matcher.match(levels(back + rng.normal(0, deviation, back.shape)), back, NOBODY)
        noises.append(matcher.noise)
    assert noises[0] == (light.LEAST_NOISE, light.LEAST_TINT_NOISE) and (np.diff(noises, axis=0) > 0).all()


def test_a_frame_is_left_alone_in_the_same_light_or_with_no_set_in_sight(back):
    darker = back // 2
    assert light.Light(back.shape).match(back, back, NOBODY) is back
    assert light.Light(back.shape).match(darker, back, ~NOBODY) is darker


@pytest.mark.parametrize("level", [0, 255])
def test_the_light_recovers_from_a_blackout_or_a_flash(back, level):
    backdrop = Backdrop(back)
    for _ in range(10):
        backdrop.match_light(np.full_like(back, level), NOBODY)
        assert np.isfinite(backdrop.light.noise).all()
    for _ in range(3):
        matched = backdrop.match_light(back, NOBODY)
    assert gap(matched, back) < 1


def test_a_known_slip_is_recovered_beside_a_subject(rng, back):
    matrix = cv2.getRotationMatrix2D((200, 150), 0.4, 1) + np.array([[0, 0, 2.3], [0, 0, -1.6]])
    image, backdrop = slip.slipped(back, matrix), Backdrop(back)
    image[100:, :80] = picture(rng, (80, 201))
    found = slip.slip_between(back, image)
    assert abs((found - matrix) @ [[0, 403, 0, 403], [0, 0, 301, 301], [1, 1, 1, 1]]).max() < 0.3
    backdrop.slip(found)
    assert gap(backdrop.pixels.image[:, 80:], image[:, 80:]) < 0.5
    assert backdrop.trust.dtype == np.float32 and np.allclose(backdrop.trust, 1)


def test_no_slip_is_found_in_the_same_another_or_a_flat_picture(rng, back):
    flat = np.full_like(back, 90)
    for pair in ((back, back), (back, picture(rng, SIZE)), (flat, back), (back[:3, :3], back[:3, :3])):
        assert slip.slip_between(*pair) is None


def test_a_slip_is_sought_on_sudden_change_and_then_only_now_and_then(back):
    watch, image = slip.SlipWatch(), np.roll(back, 2, axis=1)
    shares = np.array([0.5, 2, 2, 2, 2, 4]) * slip.SUSPICIOUS
    sought = [watch.check(back, image, share, 0.4 * slip.CHECK_S) is not None for share in shares]
    assert sought == [False, True, False, False, True, True]
