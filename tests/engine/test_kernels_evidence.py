"""The pixel cues and their sum, each against a plain slow version."""

import numpy as np
import pytest
from engine_kit import camera, picture
from packed_kit import (
    active_pixels,
    differences,
    everywhere,
    noise_image,
    packed,
    slope_of,
)

from mvos_stream.engine.evidence import blend, change, motion
from mvos_stream.engine.evidence.backdrop import EDGE_TOLERANCE, Backdrop
from mvos_stream.engine.evidence.colours import Colours
from mvos_stream.engine.evidence.light import Noise
from mvos_stream.engine.features.pixels import LATTICE_WORDS, Pixels, words_of
from mvos_stream.engine.lens import Lens
from mvos_stream.engine.sheet import Shot
from mvos_stream.engine.tracking.clock import Clock
from mvos_stream.engine.tracking.fixed import FixedCues

SHAPE = (38, 45)


@pytest.fixture
def frame(rng, cells):
    return picture(rng)[: cells.shape[0], : cells.shape[1]].copy()


@pytest.fixture(params=["plate", "learned"])
def backdrop(request, rng, frame):
    """The frame with noise, with more light in one part, and with other things in another."""
    image = frame + rng.normal(0, 2, frame.shape)
    image[:8] *= 1.4
    image[-8:] = noise_image(rng, image[-8:].shape[:2])
    trust = None if request.param == "plate" else rng.random(frame.shape[:2], np.float32)
    backdrop = Backdrop(np.clip(image, 0, 255).astype(np.uint8), trust)
    backdrop.light.noise = Noise(1.5, 2.0)
    return backdrop


def change_in(cells, image, backdrop):
    """With its arrays as images."""
    found = change.change(Pixels.read(image, cells, halo=change.BLEED_PX), backdrop.read(cells))
    return change.Change(*map(cells.unpack, found))


def test_change(cells, frame, backdrop):
    seen, known, active = frame.astype(float), backdrop.image.astype(float), active_pixels(cells)
    noise, power = backdrop.light.noise, (known**2).sum(2) + 30
    edge = np.maximum(EDGE_TOLERANCE * slope_of(known), change.FRAME_EDGE_TOLERANCE * slope_of(seen))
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
    brighter = (ratio > 1) * (change.BRIGHTER if backdrop.trust is None else change.BRIGHTER_IF_LEARNED)
    altered, covered = (change.WEIGHT * (part / 3 - 1) + hidden for part in (apart, shaded))

    found, clear = change_in(cells, frame, backdrop), active & (abs(ratio - 1) > 1e-6)
    assert np.allclose(found.altered[active], altered[active], atol=1e-2)
    assert np.allclose(found.covered[clear], (covered + brighter)[clear], atol=1e-2)
    assert np.array_equal(found.differs, active & (apart > 3))
    assert np.array_equal(found.replaced, found.differs & (covered + brighter > change.REPLACED))


def test_a_shadow_differs_but_only_a_subject_replaces(rng):
    back = picture(rng) // 2 + 80
    image = back.copy()
    image[:, 15:30], image[:, 30:] = back[:, 15:30] * 0.7, (30, 40, 220)
    found = change_in(everywhere(SHAPE), image, Backdrop(back))
    same, shadow, subject = np.s_[:, :14], np.s_[:, 16:29], np.s_[:, 31:]
    assert not found.differs[same].any() and (found.altered[same] < 0).all()
    assert found.differs[shadow].all() and not found.replaced[shadow].any()
    assert found.replaced[subject].all() and found.covered[shadow].max() < 0 < found.covered[subject].min()


@pytest.mark.parametrize("shape", [(1, 1), (2, 5), (7, 2)])
@pytest.mark.parametrize(("seen", "known"), [(0, 0), (0, 255), (255, 0)])
def test_change_is_finite_on_tiny_black_and_white_images(shape, seen, known):
    image, back = (np.full((*shape, 3), level, np.uint8) for level in (seen, known))
    found = change_in(everywhere(shape), image, Backdrop(back))
    assert np.isfinite([found.altered, found.covered]).all() and (found.differs == (seen != known)).all()


def test_change_refuses_pixels_with_too_small_a_halo(cells, frame):
    with pytest.raises(ValueError, match="with a halo of 3"):
        change.change(Pixels.read(frame, cells), Backdrop(frame).read(cells))


def test_motion(rng, cells, frame):
    colour_odds = rng.normal(0, 2, LATTICE_WORDS).astype(np.float32)
    cue, last, active = motion.Motion(frame, everywhere(cells.shape)), frame, active_pixels(cells)
    held, moved_at, now = frame.astype(float), np.zeros(cells.shape), 0.0
    for step_s in (motion.STILL_S / 2, motion.MOVING_S / 2, motion.STILL_S):
        jumps = rng.normal(0, 15, last.shape) * (rng.random((*cells.shape, 1)) < 0.4)
        image, now = np.clip(last + jumps, 0, 255).astype(np.uint8), now + step_s
        slope, gaps = slope_of(image), abs(image.astype(float) - last)
        noise = np.minimum(gaps[:: motion.PROBE_STRIDE, :: motion.PROBE_STRIDE], 6).mean()
        tolerance = motion.IN_THE_DARK + (1 - motion.IN_THE_DARK) * image[..., 1] / 128
        tolerance *= motion.LEAST_LEVELS + motion.DEVIATIONS * noise
        moved = active & (((image - held) ** 2).mean(2) > (tolerance + motion.SHIMMER * slope) ** 2)
        held[moved], moved_at[moved], last = image[moved], now, image
        fresh = np.maximum(1 - (now - moved_at) / motion.MOVING_S, 0) * (moved_at > 0)
        still = np.minimum((now - moved_at) / motion.STILL_S, 1)
        still *= np.minimum(motion.FLAT + slope / motion.STEEP, 1)
        still *= np.maximum(1 - motion.PROTECTION * np.maximum(colour_odds[words_of(image, 1)], 0), 0)

        odds, moves, is_recent, rests = map(
            cells.unpack, cue.read(image, Pixels.read(image, cells), cells, colour_odds, now)
        )
        assert active.sum() < 2 or 0 < moved.sum() < active.sum()
        assert np.allclose(odds[active], (motion.MOVING * fresh - motion.STILL * still)[active], atol=1e-4)
        assert np.array_equal(moves, moved)
        assert np.array_equal(is_recent, moved_at > max(now - motion.RECENT_S, 0))
        assert np.array_equal(rests, active & (moved_at < now - motion.RECENT_S))


def test_nothing_moves_in_a_first_frame_that_is_in_another_light(rng):
    back, lens, cells, clock = picture(rng), Lens(camera()), everywhere(SHAPE), Clock()
    cues = FixedCues(lens.raster, Backdrop(back, np.ones(SHAPE, np.float32)))
    shot = Shot(lens, lens.camera.pose, back // 2)
    cues.watch(shot, np.zeros(cells.index.shape, bool), np.zeros((0, 3)), clock)
    pixels = Pixels.read(shot.image, cells, cues.gains(cells))
    cues.weigh(shot, pixels, cells, np.zeros(LATTICE_WORDS, np.float32), clock)
    assert cues.gains(cells) is not None and not cues._movement.moves.any()


def test_blend(rng, cells, frame, backdrop):
    colours, words, back = Colours(), Pixels.read(frame, cells).words, backdrop.read(cells)
    tables = rng.normal(0, 2, (4, LATTICE_WORDS)).astype(np.float32)
    colours.odds, colours.usual, colours.against_shade, colours.against_clutter = tables
    altered, covered, moved = rng.normal(1, 3, (3, *words.shape)).astype(np.float32)
    changed = change.Change(altered, covered, *(rng.random((2, *words.shape)) < 0.5))
    unshaded, uncluttered = rng.normal(2, 2, (2, len(cells))).astype(np.float32)
    is_plate = back.trust is None
    found = blend.blend(words, colours, back, changed, None if is_plate else moved, unshaded, uncluttered)

    colour, usual, against_shade, against_clutter = tables[:, words]
    doubt = np.where(changed.differs, blend.DOUBT_IF_CHANGED, blend.DOUBT_IF_SAME)
    doubt *= np.maximum(colours.odds[back.pixels.words], 0)
    sure = 1 if is_plate else np.maximum(packed(cells, backdrop.trust) - doubt, 0)
    known = np.minimum(altered + np.minimum(usual, blend.MOST_USUAL), covered + unshaded + against_shade)
    known = np.minimum(known + blend.COLOUR_WITH_BACKDROP * colour, blend.SUREST)
    odds = sure * known + (1 - sure) * (moved + blend.COLOUR * colour)
    stirring = np.minimum(np.minimum(altered, covered + blend.LIT * np.maximum(unshaded, 0)), blend.SUREST)
    stirred = sure * stirring + (1 - sure) * moved > blend.STIRRING
    calm = (uncluttered > blend.CALM) | (uncluttered + against_clutter > blend.CLEAR)
    assert np.allclose(found.odds, np.minimum(odds, uncluttered + against_clutter), atol=1e-4)
    assert np.array_equal(found.stirred, stirred) and np.array_equal(found.vouched, stirred & calm)
