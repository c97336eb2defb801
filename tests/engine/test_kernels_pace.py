"""Telling how fast things go: the subject's clock, and views that stand still while it moves."""

import numpy as np
import pytest
from engine_kit import camera, picture

from mvos_stream.engine.freezing import BLANK_LEVELS, FROZEN_FRAMES, Repeats, _equal, is_blank
from mvos_stream.engine.lens import Lens
from mvos_stream.engine.sheet import Shot
from mvos_stream.engine.tracking.clock import FULL_PACE, LONGEST_STEP_S, SLOWEST, Clock

LENSES = [Lens(camera(name)) for name in "abc"]


def shots(*images):
    return [Shot(lens, lens.camera.pose, image) for lens, image in zip(LENSES, images, strict=False)]


@pytest.mark.parametrize("fps", [15, 60])
@pytest.mark.parametrize(("speed", "pace"), [(0, SLOWEST), (0.5, 0.25), (3, 1)])
def test_the_pace_follows_the_subject_at_any_frame_rate(fps, speed, pace):
    clock = Clock()
    clock.tick(1 / fps)
    clock.follow(1000 * speed * FULL_PACE / fps, 1000)
    clock.tick(1 / fps)
    assert clock.step_s == pytest.approx(pace / fps) and clock.now_s == pytest.approx((SLOWEST + pace) / fps)


def test_with_nothing_watched_time_is_real_but_a_gap_is_cut_short():
    clock = Clock()
    clock.follow(0, 0)
    clock.tick(60.0)
    assert (clock.elapsed_s, clock.step_s) == (60, LONGEST_STEP_S)


def test_one_frame_of_flicker_is_not_lively():
    clock, lively = Clock(), []
    for moved in (0, 100, 0, 100, 100):
        clock.tick(0.03)
        clock.follow(moved, 100)
        lively.append(clock.liveliness)
    assert lively == [0, 0, 0, 0, 1 - SLOWEST]


def test_a_frame_is_blank_only_if_no_pixel_stands_out(rng):
    image = rng.integers(BLANK_LEVELS, size=(70, 131, 3), dtype=np.uint8) + np.uint8([200, 16, 0])
    assert is_blank(image) and is_blank(image[:1, :1])
    image[69, 130, 2] = BLANK_LEVELS
    assert not is_blank(image)


@pytest.mark.parametrize("shape", [(1, 1, 3), (3, 5, 3)])
def test_any_one_level_tells_images_apart(rng, shape):
    image = rng.integers(256, size=shape, dtype=np.uint8)
    assert _equal(image, image.copy())
    for at in np.ndindex(shape):
        other = image.copy()
        other[at] ^= 1
        assert not _equal(image, other)


def test_a_frozen_view_is_counted_stays_so_through_a_rest_and_thaws(rng):
    repeats, stuck = Repeats(), picture(rng)
    for count in range(FROZEN_FRAMES + 1):
        moving = picture(rng)
        assert repeats.find(shots(stuck, moving, moving), True) == ({"a": count} if count else {})
    assert repeats.find(shots(stuck, moving ^ 1, moving ^ 1), True) == {"a": FROZEN_FRAMES}
    thawed = stuck.copy()
    thawed[-1, -1, 0] ^= 1
    assert not repeats.find(shots(thawed, picture(rng), picture(rng)), True)


def test_a_repeat_is_no_fault_unless_a_subject_moves_in_most_other_views(rng):
    still, other = picture(rng), picture(rng)
    for images, anyone in (
        ((still, other, other), False),
        ((still, still, still), True),
        ((still, still ^ 1, other), True),
        ((still,), True),
        ((), True),
    ):
        repeats = Repeats()
        repeats.find(shots(still, still, still), True)
        assert not repeats.find(shots(*images), anyone)
