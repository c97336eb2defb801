"""Watching and learning a backdrop, and keeping a plate up to date."""

import numpy as np
import pytest
from engine_kit import SIZE, picture
from packed_kit import (
    SIDE,
    active_pixels,
    cells_of,
    everywhere,
    noise_image,
    packed,
    per_pixel,
    slope_of,
)

from mvos_stream.engine.evidence import plate as plates
from mvos_stream.engine.evidence.backdrop import EDGE_TOLERANCE, SHADED, TRUST_PER_S, WATCH, Backdrop
from mvos_stream.engine.evidence.ghosts import distrust_ghosts
from mvos_stream.engine.evidence.probes import changed_cells, read_probes
from mvos_stream.engine.features.cells import Cells
from mvos_stream.engine.features.pixels import Pixels
from mvos_stream.engine.features.raster import Raster
from mvos_stream.engine.patch import Patch

SHAPE, GRID = (38, 45), (7, 8)
EVERYWHERE = np.ones(GRID, bool)


@pytest.fixture
def backdrop(rng, cells):
    """It has been watched, so it holds probes."""
    backdrop = Backdrop(noise_image(rng, cells.shape), rng.random(cells.shape, np.float32))
    backdrop.watch(backdrop.image, np.zeros(cells.index.shape, bool), SIDE)
    return backdrop


def at_probes(image):
    """(2, 2, rows, columns) of an image's entries."""
    y, x = (np.minimum(np.add.outer([1, 4], range(0, size, SIDE)), size - 1) for size in image.shape[:2])
    return image[y[:, None, :, None], x[None, :, None, :]]


def assert_probes_are_fresh(backdrop):
    wanted = at_probes(np.dstack([backdrop.image, slope_of(backdrop.image)]))
    assert np.array_equal(backdrop._probes[..., None].view(np.uint8), wanted)


def assert_taken(backdrop, old, frame, taken):
    assert np.array_equal(backdrop.image, np.where(taken[..., None], frame, old))
    assert_probes_are_fresh(backdrop)


def test_watching_for_change(rng, cells):
    back = noise_image(rng, cells.shape) // 8 + 100
    backdrop, image = Backdrop(back), (back + rng.normal(0, 5, back.shape)).astype(np.uint8)
    found = backdrop.watch(image, np.ones(cells.index.shape, bool), SIDE)  # no light is measured
    tolerance = WATCH * max(backdrop.light.noise) + EDGE_TOLERANCE * slope_of(back)
    differs = ((image.astype(float) - back) ** 2).mean(2) > (3 * tolerance) ** 2
    assert np.array_equal(found, at_probes(differs).sum((0, 1)) >= 2)
    assert cells.shape != SHAPE or 0 < found.mean() < 1


def test_probes_are_compared_in_the_backdrops_light(rng):
    image, gain = picture(rng), np.float32([1.9, 1, 0.7])
    uneven = rng.uniform(0.8, 1.2, GRID).astype(np.float32)
    back = np.minimum(image * gain * per_pixel(uneven, SHAPE)[..., None], 255).astype(np.uint8)
    seen, known = read_probes(image, SIDE), read_probes(back, SIDE)
    assert not changed_cells(seen, known, gain, uneven, 0.5, 0.0).any()
    assert changed_cells(seen, known, gain, 0.5 * uneven, 0.5, 0.0).all()


def test_learning_the_backdrop(rng, cells, backdrop):
    """A pixel that a cell at the border repeats learns once, like any other."""
    frame, active = noise_image(rng, cells.shape), active_pixels(cells)
    differs, replaced, on = rng.random((3, *cells.shape)) < [[[0.6]], [[0.3]], [[0.2]]]
    old, trust = backdrop.image.copy(), backdrop.trust.copy()
    cues = (packed(cells, image) for image in (differs, replaced, on * np.uint8(255)))
    backdrop.learn(Pixels.read(frame, cells), cells, *cues, 0.3 / TRUST_PER_S)
    trust += 0.3 * np.select([~active, on, replaced, differs], [1, 0, -1, -SHADED], 1)
    assert_taken(backdrop, old, frame, trust < 0)
    assert np.allclose(backdrop.trust, trust.clip(0, 1), atol=1e-5)


def test_idle_cells_gain_trust_until_they_are_settled(rng):
    cells, backdrop = cells_of(rng, "idle"), Backdrop(picture(rng), np.zeros(SHAPE, np.float32))
    pixels, nothing = Pixels.read(backdrop.image, cells), np.zeros(cells.at.shape, bool)
    for wanted in (0.4, 0.8, 1, 1):
        backdrop.learn(pixels, cells, nothing, nothing, nothing.view(np.uint8), 0.4 / TRUST_PER_S)
        assert np.allclose(backdrop.trust, wanted)


def test_taking_part_of_a_frame(rng, cells, backdrop):
    old, frame = backdrop.image.copy(), noise_image(rng, cells.shape)
    backdrop.take(Pixels.read(frame, cells), cells)
    assert_taken(backdrop, old, frame, active_pixels(cells))


def test_the_probes_of_a_sliver_follow_the_cell_beside_it(rng):
    shape, chosen = (13, 13), np.zeros((3, 3), bool)
    backdrop, chosen[1, 1] = Backdrop(noise_image(rng, shape) // 4), True
    backdrop.watch(backdrop.image, chosen, SIDE)
    cells = Cells.of(Raster.of(shape), SIDE, chosen)
    backdrop.take(Pixels.read(noise_image(rng, shape), cells), cells)
    assert_probes_are_fresh(backdrop)


def test_the_probes_follow_a_slip(cells, backdrop):
    backdrop.slip(np.array([[1, 0, 1.5], [0, 1, -2]]))
    assert not backdrop.watch(backdrop.image, np.zeros(cells.index.shape, bool), SIDE).any()
    assert_probes_are_fresh(backdrop)


def trust_after_ghosts(cells, frame, back, patch, rests):
    trust, mask = np.ones(cells.shape, np.float32), np.zeros(cells.shape, np.uint8)
    mask[patch.box] = patch.mask
    masked, pixels = packed(cells, mask), (Pixels.read(image, cells) for image in (frame, back))
    distrust_ghosts(cells, *pixels, patch, masked > 0, np.full(masked.shape, rests), masked, trust)
    return trust


@pytest.mark.parametrize("place", [np.s_[8:30, 25:40], np.s_[20:, 30:]])
def test_an_outline_that_only_the_backdrop_shows_is_a_ghost(place):
    back, frame = np.full((2, *SHAPE, 3), 60, np.uint8)
    ghost, subject = np.zeros((2, *SHAPE), bool)
    ghost[place], subject[8:30, 5:18] = True, True
    back[ghost], frame[subject] = 200, 200
    cells, patch = everywhere(SHAPE), Patch(4, 2, (ghost | subject)[4:, 2:] * np.uint8(255), frame)
    assert trust_after_ghosts(cells, frame, back, patch, rests=False).all()
    assert np.array_equal(trust_after_ghosts(cells, frame, back, patch, rests=True), ~ghost)


def test_a_mask_with_no_outline_is_no_ghost(rng, cells):
    back = noise_image(rng, cells.shape)
    patch = Patch(0, 0, np.full(cells.shape, 255, np.uint8), back)
    assert trust_after_ghosts(cells, 0 * back, back, patch, rests=True).all()


def test_mean_gaps(rng, cells):
    first, second = noise_image(rng, cells.shape), noise_image(rng, cells.shape)
    gaps = plates._mean_gaps(Pixels.read(first, cells).colour, Pixels.read(second, cells).colour)
    assert np.allclose(gaps, packed(cells, abs(first.astype(int) - second)).mean((0, 2)), atol=1e-3)


def test_what_stays_joins_the_plate_until_it_goes_again(rng):
    empty = picture(rng) // 2
    backdrop, furnished = Backdrop(empty.copy()), empty.copy()
    plate, clear = plates.Plate(Raster.of(SIZE), SIDE, backdrop), EVERYWHERE.copy()
    furnished[30:, 36:], furnished[:12, :12], clear[:2, :2] = 250, 250, False
    changed = backdrop.watch(furnished, EVERYWHERE, SIDE)
    for seen in (changed, ~EVERYWHERE, changed):  # a break starts the wait anew
        plate.renew(furnished, seen, clear, 0.6 * plates.STAY_S)
    assert np.array_equal(backdrop.image, empty) and plate.original is None

    plate.renew(furnished, changed, clear, 0.6 * plates.STAY_S)
    assert np.array_equal(backdrop.watch(furnished, EVERYWHERE, SIDE), ~clear) and not plate.is_stale
    assert np.array_equal(np.argwhere(~plate.original)[[0, -1]], [[4, 5], [6, 7]])
    assert_probes_are_fresh(backdrop)

    changed = EVERYWHERE.copy()
    plate.restore(255 - furnished // 2, changed)
    assert changed.all() and (backdrop.image[30:, 36:] == 250).all()
    changed = backdrop.watch(empty, EVERYWHERE, SIDE)
    plate.restore(empty, changed)
    assert np.array_equal(backdrop.image, empty) and not changed.any() and plate.original is None
    assert_probes_are_fresh(backdrop)


def test_a_plate_of_another_set_stays_stale_once_it_is_renewed(rng):
    plate, image = plates.Plate(Raster.of(SIZE), SIDE, Backdrop(picture(rng))), picture(rng)
    plate.renew(image, EVERYWHERE, ~EVERYWHERE, 0.1)
    assert not plate.is_stale
    for changed in (EVERYWHERE, ~EVERYWHERE):
        plate.renew(image, changed, EVERYWHERE, 2 * plates.STAY_S)
        assert plate.is_stale
