"""The pixel cues and their sum, each against a plain slow version."""

import numpy as np
import pytest
from engine_kit import picture

from mvos_stream.engine.evidence import blend, change, motion
from mvos_stream.engine.evidence.backdrop import EDGE_TOLERANCE, Backdrop
from mvos_stream.engine.evidence.colours import Colours
from mvos_stream.engine.evidence.light import Noise
from mvos_stream.engine.features.pixels import LATTICE_WORDS, Pixels
from mvos_stream.engine.features.raster import all_lines

SHAPE = (38, 45)
NO_LINES = np.zeros((0, 3), np.uint32)


@pytest.fixture
def active(sheet):
    return sheet.regions.labels >= 0


@pytest.fixture
def lines(sheet):
    return sheet.regions.cells.lines


@pytest.fixture
def frame(sheet):
    return Pixels.read(sheet.shot.image)


@pytest.fixture(params=["plate", "learned"])
def backdrop(request, rng, frame):
    """The frame with noise, with more light in one part, and with other things in another."""
    image = frame.image + rng.normal(0, 2, frame.image.shape)
    image[:8] *= 1.4
    image[-8:] = picture(rng)[-8:]
    trust = None if request.param == "plate" else rng.random(SHAPE, np.float32)
    backdrop = Backdrop(np.clip(image, 0, 255).astype(np.uint8), trust)
    backdrop.light.noise = Noise(1.5, 2.0)
    return backdrop


def differences(image, reach):
    """Of green, across and down; zero in the columns that lack a neighbour."""
    green = np.pad(image[..., 1], reach, mode="edge")
    inner, span = np.s_[reach:-reach], 2 * reach
    found = np.array([green[inner, span:] - green[inner, :-span], green[span:, inner] - green[:-span, inner]])
    found[..., :reach] = found[..., -reach:] = 0
    return found


def test_change(frame, backdrop, lines, active):
    seen, known = frame.image.astype(float), backdrop.pixels.image.astype(float)
    noise, power = backdrop.light.noise, (known**2).sum(2) + 30
    edge = np.maximum(EDGE_TOLERANCE * backdrop.pixels.slope, change.FRAME_EDGE_TOLERANCE * frame.slope)
    ratio, unit = ((seen * known).sum(2) + 30) / power, np.sqrt(power / 3) / (noise.light + edge)
    tint = np.linalg.norm(seen - ratio[..., None] * known, axis=2)
    tolerance = noise.tint + edge + change.BLEED * abs(differences(seen, 3)).max(0)
    apart = np.hypot((ratio - 1) * unit, tint / tolerance)
    shaded = np.hypot(
        change.SHADOW + np.maximum(change.DARKEST_SHADOW - ratio, 0) * unit,
        tint / (tolerance + change.SHADOW_TINT * abs(known - seen)[..., 1]),
    )
    texture = differences(seen, 1)
    flat, kept = (texture**2).sum(0), ((texture - ratio * differences(known, 1)) ** 2).sum(0)
    hidden = change.TEXTURE * (kept - flat) / (kept + flat + change.TEXTURE_NOISE * noise.light**2)
    brighter = (ratio > 1) * (change.BRIGHTER if backdrop.is_plate else change.BRIGHTER_IF_LEARNED)
    altered, covered = (change.WEIGHT * (part / 3 - 1) + hidden for part in (apart, shaded))

    found, clear = change.change(frame, backdrop, lines), active & (abs(ratio - 1) > 1e-6)
    assert np.allclose(found.altered[active], altered[active], atol=1e-2)
    assert np.allclose(found.covered[clear], (covered + brighter)[clear], atol=1e-2)
    assert np.array_equal(found.differs, active & (apart > 3))
    assert np.array_equal(found.replaced, found.differs & (covered + brighter > change.REPLACED))


def test_a_shadow_differs_but_only_a_subject_replaces(rng):
    back = picture(rng) // 2 + 80
    image = back.copy()
    image[:, 15:30], image[:, 30:] = back[:, 15:30] * 0.7, (30, 40, 220)
    found = change.change(Pixels.read(image), Backdrop(back), all_lines(SHAPE))
    same, shadow, subject = np.s_[:, :14], np.s_[:, 16:29], np.s_[:, 31:]
    assert not found.differs[same].any() and (found.altered[same] < 0).all()
    assert found.differs[shadow].all() and not found.replaced[shadow].any()
    assert found.replaced[subject].all() and found.covered[shadow].max() < 0 < found.covered[subject].min()


@pytest.mark.parametrize("shape", [(1, 1), (2, 5), (7, 2)])
@pytest.mark.parametrize(("seen", "known"), [(0, 0), (0, 255), (255, 0)])
def test_change_is_finite_on_tiny_black_and_white_images(shape, seen, known):
    image, back = (np.full((*shape, 3), level, np.uint8) for level in (seen, known))
    found = change.change(Pixels.read(image), Backdrop(back), all_lines(shape))
    assert np.isfinite([found.altered, found.covered]).all() and (found.differs == (seen != known)).all()
    assert not change.change(Pixels.read(image), Backdrop(back), NO_LINES).differs.any()


def test_motion(rng, frame, lines, active):
    colour_odds = rng.normal(0, 2, LATTICE_WORDS).astype(np.float32)
    last = frame.image
    cue, held, moved_at, now = motion.Motion(last), last.astype(float), np.zeros(SHAPE), 0.0
    for step_s in (motion.STILL_S / 2, motion.MOVING_S / 2, motion.STILL_S):
        jumps = rng.normal(0, 15, last.shape) * (rng.random((*SHAPE, 1)) < 0.4)
        image, now = np.clip(last + jumps, 0, 255).astype(np.uint8), now + step_s
        pixels, gaps = Pixels.read(image), abs(image.astype(float) - last)
        noise = np.minimum(gaps[:: motion.PROBE_STRIDE, :: motion.PROBE_STRIDE], 6).mean()
        tolerance = motion.IN_THE_DARK + (1 - motion.IN_THE_DARK) * image[..., 1] / 128
        tolerance *= motion.LEAST_LEVELS + motion.DEVIATIONS * noise
        moved = active & (((image - held) ** 2).mean(2) > (tolerance + motion.SHIMMER * pixels.slope) ** 2)
        held[moved], moved_at[moved], last = image[moved], now, image
        fresh = np.maximum(1 - (now - moved_at) / motion.MOVING_S, 0) * (moved_at > 0)
        still = np.minimum((now - moved_at) / motion.STILL_S, 1)
        still *= np.minimum(motion.FLAT + pixels.slope / motion.STEEP, 1)
        still *= np.maximum(1 - motion.PROTECTION * np.maximum(colour_odds[pixels.words], 0), 0)

        odds, vouched = cue.odds(pixels, lines, colour_odds, now), np.ones(SHAPE, bool)
        cue.vouch_if_moved(lines, now - step_s / 2, vouched)
        assert 0 < moved.sum() < active.sum()
        assert np.allclose(odds[active], (motion.MOVING * fresh - motion.STILL * still)[active], atol=1e-4)
        assert np.array_equal(vouched, moved | ~active)


def test_blend(rng, sheet, frame, backdrop, active):
    colours, words, cells = Colours(), frame.words, sheet.regions.cells
    tables = rng.normal(0, 2, (4, LATTICE_WORDS)).astype(np.float32)
    colours.odds, colours.usual, colours.against_shade, colours.against_clutter = tables
    altered, covered, moved = rng.normal(1, 3, (3, *SHAPE)).astype(np.float32)
    changed = change.Change(altered, covered, *(rng.random((2, *SHAPE)) < 0.5))
    per_cell = rng.normal(2, 2, (2, 7, 8)).astype(np.float32)
    found = blend.blend(cells, words, colours, backdrop, changed, moved, *per_cell)

    unshaded, uncluttered = np.kron(per_cell, np.ones((6, 6)))[:, :38, :45]
    colour, usual, against_shade, against_clutter = tables[:, words]
    doubt = np.where(changed.differs, blend.DOUBT_IF_CHANGED, blend.DOUBT_IF_SAME) * (not backdrop.is_plate)
    sure = np.maximum(backdrop.trust - doubt * np.maximum(colours.odds[backdrop.pixels.words], 0), 0)
    known = np.minimum(altered + np.minimum(usual, blend.MOST_USUAL), covered + unshaded + against_shade)
    known = np.minimum(known + blend.COLOUR_WITH_BACKDROP * colour, blend.SUREST)
    odds = sure * known + (1 - sure) * (moved + blend.COLOUR * colour)
    stirring = np.minimum(np.minimum(altered, covered + blend.LIT * np.maximum(unshaded, 0)), blend.SUREST)
    stirred = active & (sure * stirring + (1 - sure) * moved > blend.STIRRING)
    calm = (uncluttered > blend.CALM) | (uncluttered + against_clutter > blend.CLEAR)
    assert np.allclose(found.odds[active], np.minimum(odds, uncluttered + against_clutter)[active], atol=1e-4)
    assert np.array_equal(found.stirred, stirred) and np.array_equal(found.vouched, stirred & calm)
