"""The kernels of the cues, each against a plain slow version."""

import cv2
import numpy as np
import pytest
from engine_kit import picture, random_sheet

from mvos_stream import Pose
from mvos_stream.engine.evidence import backdrop as backdrops
from mvos_stream.engine.evidence import blend, change, colours, motion, parallax, seed
from mvos_stream.engine.evidence.histograms import Histograms, objectness
from mvos_stream.engine.features.pixels import LATTICE_WORDS, Pixels
from mvos_stream.engine.features.words import COLOUR_WORDS, WORDS
from mvos_stream.engine.links.flow import pick_probes


@pytest.fixture
def active(sheet):
    return sheet.regions.labels >= 0


@pytest.fixture
def lines(sheet):
    return sheet.regions.cells.lines


@pytest.fixture
def frame(sheet):
    return Pixels.read(sheet.shot.image)


@pytest.fixture
def backdrop(rng, frame):
    """The frame with noise, with more light in one part, and with other things in another."""
    image = frame.image + rng.normal(0, 2, frame.image.shape)
    image[:8] *= 1.4
    image[-8:] = picture(rng)[-8:]
    return backdrops.Backdrop(
        np.clip(image, 0, 255).astype(np.uint8), rng.random(image.shape[:2], np.float32)
    )


@pytest.fixture
def colour_odds(rng):
    return rng.normal(0, 2, LATTICE_WORDS).astype(np.float32)


def random_mask(rng):
    return (rng.random((38, 45)) < 0.3).astype(np.uint8) * 255


def test_gain_and_noise(rng):
    back, mask = picture(rng, (400, 300)) // 2 + 40, np.zeros((300, 400), np.uint8)
    image = np.clip(back * [1.2, 1.0, 0.9] + rng.normal(0, 3, back.shape), 0, 255).astype(np.uint8)
    image[:, :250], mask[:, :250] = 255, 255
    gain = np.ones(3)
    noise = backdrops._gain_and_noise(image, back, mask, 12, gain)
    seen, known = (part[6::12, 6::12][mask[6::12, 6::12] == 0].astype(float) for part in (image, back))
    assert np.allclose(gain, np.median((known + 1) / (seen + 1), axis=0), atol=2e-3)
    assert noise == pytest.approx(1.5 * np.minimum(abs(seen * gain - known), 8).mean())


def test_watching_for_change(frame, backdrop):
    squared = ((frame.image.astype(float) - backdrop.pixels.image) ** 2).sum(2)
    differs = squared > 27 * (backdrop.noise + backdrops.EDGE_TOLERANCE * backdrop.pixels.slope) ** 2
    probes = np.pad(differs, ((0, 4), (0, 3)))[1::3, 1::3].reshape(7, 2, 8, 2).sum((1, 3))
    assert np.array_equal(backdrop.changed_cells(frame.image, 6, (7, 8)), probes >= 2)


def test_learning_the_backdrop(rng, frame, backdrop, lines, active):
    differs, mask = rng.random(active.shape) < 0.5, random_mask(rng)
    old, trust = Pixels(*(part.copy() for part in backdrop.pixels)), backdrop.trust.copy()
    backdrop.learn(frame, lines, differs, mask, 0.3 / backdrops.TRUST_PER_S)
    trust += np.where(differs, -0.3, 0.3) * (active & (mask == 0))
    for now, before, seen in zip(backdrop.pixels, old, frame, strict=True):
        assert np.array_equal(now[trust < 0], seen[trust < 0]) and np.array_equal(
            now[trust >= 0], before[trust >= 0]
        )
    trust = np.clip(trust, 0, 1)
    backdrop.settle(np.array([[0, 1], [6, 7]]), 6, 0.3 / backdrops.TRUST_PER_S)
    trust[:6, 6:12] += 0.3
    trust[36:, 42:] += 0.3
    assert np.allclose(backdrop.trust, np.minimum(trust, 1), atol=1e-5)


def test_change(frame, backdrop, lines, active):
    odds, differs = change.change(frame, backdrop, lines)
    seen, known = frame.image.astype(float), backdrop.pixels.image.astype(float)
    shimmer = np.maximum(
        backdrops.EDGE_TOLERANCE * backdrop.pixels.slope, change.FRAME_EDGE_TOLERANCE * frame.slope
    )
    tolerance, power = backdrop.noise + shimmer, (known**2).sum(2) + 30
    ratio, unit = ((seen * known).sum(2) + 30) / power, np.sqrt(power / 3) / tolerance
    tint = np.linalg.norm(seen - ratio[..., None] * known, axis=2)
    tint /= tolerance + change.SHADOW_TINT * np.maximum(known - seen, 0)[..., 1]
    light = abs(ratio - 1) * unit
    shadow = change.SHADOW_DEVIATIONS + np.maximum(change.DARKEST_SHADOW - ratio, 0) * unit
    deviations = np.hypot(np.where(ratio < 1, np.minimum(light, shadow), light), tint)
    assert np.allclose(odds[active], change.WEIGHT * np.minimum(deviations / 3 - 1, 1.2)[active], atol=1e-2)
    assert np.array_equal(differs, active & (np.hypot(light, tint) > 3))


def test_motion(frame, backdrop, lines, active, colour_odds):
    held, cue = backdrop.pixels.image, motion.Motion(backdrop.pixels.image)
    odds = cue.odds(frame, lines, colour_odds, 2.0, 0.03)
    tolerance = 2 * (0.4 + 0.6 * frame.image[..., 1] / 128) + 0.04 * frame.slope
    moved = active & (
        ((frame.image.astype(float) - held) ** 2).mean(2) > (motion.DEVIATIONS * tolerance) ** 2
    )
    still = 0.03 / motion.STILL_S * np.minimum(0.15 + frame.slope / 18, 1)
    still *= np.maximum(1 - motion.PROTECTION * np.maximum(colour_odds[frame.words], 0), 0)
    assert 0 < moved.sum() < active.sum()
    assert np.allclose(odds[active], np.where(moved, motion.MOVING, -motion.STILL * still)[active], atol=1e-4)
    vouched = active.copy()
    cue.vouch_if_moved(lines, 0.01, vouched)
    assert np.array_equal(vouched, moved)


def test_blend(rng, frame, backdrop, lines, active, colour_odds):
    (changed, moved), differs = rng.normal(0, 2, (2, 38, 45)).astype(np.float32), rng.random((38, 45)) < 0.5
    odds, vouched = blend.blend(lines, frame.words, colour_odds, backdrop, changed, differs, moved)
    doubt = np.where(differs, blend.DOUBT_IF_CHANGED, blend.DOUBT_IF_SAME) * np.maximum(
        colour_odds[backdrop.pixels.words], 0
    )
    sure, colour = np.maximum(backdrop.trust - doubt, 0), blend.COLOUR * colour_odds[frame.words]
    known, unknown = changed + np.clip(2 * colour, *blend.COLOUR_WITH_BACKDROP), moved + colour
    assert np.allclose(odds[active], (sure * known + (1 - sure) * unknown)[active], atol=1e-4)
    assert np.array_equal(vouched, active & (sure * changed + (1 - sure) * moved > blend.VOUCHING))


def test_the_seed_holds_where_nothing_changed(rng, sheet, frame, lines, active):
    mask, differs, odds = random_mask(rng), rng.random((38, 45)) < 0.5, sheet.evidence.copy()
    cue = seed.Seed(mask, frame.words)
    cue.fade(np.log(1.5))
    cue.hold(lines, differs, np.full((38, 45), 0.25, np.float32), odds)
    halfway = (sheet.evidence + np.where(mask, seed.ODDS, -seed.ODDS)) / 2
    assert np.allclose(odds, np.where(active & ~differs, halfway, sheet.evidence), atol=1e-5)


def test_colour_counts_and_odds(rng, sheet, frame, active):
    cells, mask, vouched = sheet.regions.cells, random_mask(rng), rng.random((38, 45)) < 0.5
    supported, model = rng.random(len(cells)) < 0.5, colours.Colours()
    model.count(frame.words, cells, mask, vouched, supported, 0.03)
    on = active & vouched & ((mask > 0) | np.kron(cells.on_grid(supported), np.ones((6, 6), bool))[:38, :45])
    parts = active & ~on & (mask == 0), on, ~active
    near, subject, scene = (np.bincount(frame.words[part], minlength=LATTICE_WORDS) for part in parts)
    assert np.array_equal(model.counts, [near, subject])
    model.update(np.zeros(LATTICE_WORDS, np.float32), np.float32(0), frame.words[~active])
    back = (1 - colours.WHOLE_SCENE) * near / near.sum() + colours.WHOLE_SCENE * scene / scene.sum()
    plain = np.log((subject / subject.sum() + colours.UNHEARD) / (back + colours.UNHEARD))
    assert np.allclose(model.odds, np.clip(plain, -colours.STRONGEST, colours.STRONGEST), atol=1e-3)


def test_objectness_equals_its_formula(rng):
    models = [Histograms(*rng.integers(1, 99, (3, WORDS))) for _ in range(3)]
    kinds = rng.integers(COLOUR_WORDS, size=(50, 3)), rng.integers(COLOUR_WORDS, WORDS, (50, 3))
    words = np.stack(kinds, axis=2).astype(np.uint8)
    subject, background, region = (
        np.array([np.exp(getattr(model, part))[words[:, view]].prod(1) for view, model in enumerate(models)])
        for part in ("subject", "background", "region")
    )
    rival = np.mean([background[k] * np.delete(region, k, 0).prod(0) for k in range(3)], axis=0)
    assert np.allclose(objectness(words, models), np.log(subject.prod(0) / rival), atol=1e-3)


def test_parallax_recalls_a_wall_except_where_it_was_hidden(rng):
    """A wall 4 away shifts by 40 * 0.3 / 4 = 3 pixels when the camera steps aside by 0.3."""
    wall, hidden = picture(rng, (48, 38), blur=2), np.zeros((38, 45), np.uint8)
    hidden[24:] = 255
    sheet = random_sheet(rng, active=1, image=wall[:, 3:].copy())
    old = parallax.Keyframes(wall[None, :, :45].copy(), hidden[None], (Pose(np.eye(3), [0.3, 0, 3]),))
    past = parallax.recall(sheet.shot, sheet.regions, old, 2 / parallax.NEAREST, None)
    assert np.abs(past.image.astype(int) - sheet.shot.image)[:16, :32].mean() < 2
    assert past.trust[6:16, :32].mean() > 0.95 and not past.trust[24:].any()


def bilinear(image, x, y):
    points = zip(np.clip(x, 0, 43.99).tolist(), np.clip(y, 0, 36.99).tolist(), strict=True)
    return np.array([cv2.getRectSubPix(image, (1, 1), at, patchType=cv2.CV_32F)[0, 0] for at in points])


def is_open(mask, x, y):
    inside = (x >= 0) & (x < 44) & (y >= 0) & (y < 37)
    return inside & (mask[np.clip(y + 0.5, 0, 37).astype(int), np.clip(x + 0.5, 0, 44).astype(int)] == 0)


def test_the_depth_sweep_and_the_warp_equal_trying_every_depth(rng, sheet, lines, active):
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
    back, trust, sure = (
        np.zeros_like(images[0]),
        np.zeros((38, 45), np.float32),
        rng.random(len(regions), np.float32),
    )
    parallax._warp(regions.labels, lines, best, sure, images, masks, back, trust)
    for y, x in np.argwhere(active):
        key, dx, dy = best[regions.labels[y, x], :3]
        at = np.array([x + dx]), np.array([y + dy])
        found = key >= 0 and is_open(masks[int(key)], *at)[0]
        assert trust[y, x] == found * sure[regions.labels[y, x]]
        assert not found or np.allclose(back[y, x], bilinear(images[int(key)], *at), atol=1)
