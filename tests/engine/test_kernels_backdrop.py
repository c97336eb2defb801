"""Watching and learning a backdrop, and keeping a plate up to date."""

import numpy as np
import pytest
from engine_kit import SIZE, picture

from mvos_stream.engine.evidence import plate as plates
from mvos_stream.engine.evidence.backdrop import EDGE_TOLERANCE, SHADED, TRUST_PER_S, WATCH, Backdrop
from mvos_stream.engine.features.pixels import Pixels
from mvos_stream.engine.features.raster import Raster
from mvos_stream.engine.refine import Patch

SHAPE, GRID = (38, 45), (7, 8)
EVERYWHERE = np.ones(GRID, bool)


@pytest.fixture
def backdrop(rng):
    return Backdrop(picture(rng), rng.random(SHAPE, np.float32))


def assert_taken(backdrop, old, frame, taken):
    for now, before, seen in zip(backdrop.pixels, Pixels.read(old), Pixels.read(frame), strict=True):
        assert np.array_equal(now[taken], seen[taken]) and np.array_equal(now[~taken], before[~taken])


def test_watching_for_change(rng, backdrop):
    back, slope, _ = backdrop.pixels
    image = np.clip(back + rng.normal(0, 10, back.shape), 0, 255).astype(np.uint8)
    tolerance = WATCH * max(backdrop.light.noise) + EDGE_TOLERANCE * slope
    differs = ((image.astype(float) - back) ** 2).mean(2) > (3 * tolerance) ** 2
    probes = np.pad(differs, ((0, 4), (0, 3)))[1::3, 1::3].reshape(7, 2, 8, 2).sum((1, 3))
    assert np.array_equal(backdrop.changed_cells(image, 6, GRID), probes >= 2)
    assert 0 < (probes >= 2).mean() < 1


def test_learning_the_backdrop(rng, sheet, backdrop):
    frame, lines, active = sheet.shot.image, sheet.regions.cells.lines, sheet.regions.labels >= 0
    differs, replaced, on = rng.random(SHAPE) < [[[0.6]], [[0.3]], [[0]]]
    on[:, :12] = True
    old, trust = backdrop.pixels.image.copy(), backdrop.trust.copy()
    backdrop.learn(Pixels.read(frame, lines), lines, differs, replaced, on * np.uint8(255), 0.3 / TRUST_PER_S)
    trust += 0.3 * np.select([replaced, differs], [-1, -SHADED], 1) * (active & ~on)
    assert_taken(backdrop, old, frame, trust < 0)
    trust = np.clip(trust, 0, 1)
    backdrop.settle(np.array([[0, 1], [6, 7]]), 6, 0.3 / TRUST_PER_S)
    backdrop.settle(np.zeros((0, 2), int), 6, 1.0)
    trust[:6, 6:12] += 0.3
    trust[36:, 42:] += 0.3
    assert np.allclose(backdrop.trust, np.minimum(trust, 1), atol=1e-5)


def test_taking_part_of_a_frame_leaves_the_callers_image_alone(rng, sheet):
    old, frame, lines = picture(rng), sheet.shot.image, sheet.regions.cells.lines
    backdrop = Backdrop(old)
    backdrop.take(Pixels.read(frame, lines), lines)
    assert_taken(backdrop, old, frame, sheet.regions.labels >= 0)
    assert not np.array_equal(old, backdrop.pixels.image)


def test_an_outline_that_only_the_backdrop_shows_is_a_ghost():
    back, frame = np.full((2, *SHAPE, 3), 60, np.uint8)
    ghost, subject = np.zeros((2, *SHAPE), bool)
    ghost[8:30, 5:18], subject[8:30, 25:40] = True, True
    back[ghost], frame[subject] = 200, 200
    backdrop, box = Backdrop(back, np.ones(SHAPE, np.float32)), np.s_[4:38, 2:45]
    patch = Patch(box, (ghost | subject)[box] * np.uint8(255))
    backdrop.forget_ghosts(Pixels.read(frame), patch, np.zeros(patch.mask.shape, bool))
    assert backdrop.trust.all()
    backdrop.forget_ghosts(Pixels.read(frame), patch, patch.mask > 0)
    assert np.array_equal(backdrop.trust, ~ghost)


def test_mean_gaps(rng, sheet):
    boxes, first, second = sheet.regions.cells.boxes, sheet.shot.image, picture(rng)
    gaps, plain = np.empty(len(boxes), np.float32), abs(first.astype(int) - second)
    plates._mean_gaps(boxes, first, second, gaps)
    assert np.allclose(gaps, [plain[top:bottom, left:right].mean() for top, bottom, left, right in boxes])


def test_what_stays_joins_the_plate_until_it_goes_again(rng):
    empty = picture(rng) // 2
    backdrop, furnished = Backdrop(empty), empty.copy()
    plate, clear = plates.Plate(Raster.of(SIZE), 6, backdrop), EVERYWHERE.copy()
    furnished[30:, 36:], furnished[:12, :12], clear[:2, :2] = 250, 250, False
    changed = backdrop.changed_cells(furnished, 6, GRID)
    for seen in (changed, ~EVERYWHERE, changed):  # a break starts the wait anew
        plate.renew(furnished, seen, clear, 0.6 * plates.STAY_S)
    assert np.array_equal(backdrop.pixels.image, empty)

    plate.renew(furnished, changed, clear, 0.6 * plates.STAY_S)
    assert np.array_equal(backdrop.changed_cells(furnished, 6, GRID), ~clear) and not plate.is_stale
    assert not plate.restore(255 - furnished // 2, EVERYWHERE)
    assert plate.restore(empty, backdrop.changed_cells(empty, 6, GRID))
    assert all(map(np.array_equal, backdrop.pixels, Pixels.read(empty)))
    assert not plate.restore(empty, EVERYWHERE)


def test_a_plate_of_another_set_stays_stale_once_it_is_renewed(rng):
    plate, image = plates.Plate(Raster.of(SIZE), 6, Backdrop(picture(rng))), picture(rng)
    plate.renew(image, EVERYWHERE, ~EVERYWHERE, 0.1)
    assert not plate.is_stale
    for changed in (EVERYWHERE, ~EVERYWHERE):
        plate.renew(image, changed, EVERYWHERE, 2 * plates.STAY_S)
        assert plate.is_stale
