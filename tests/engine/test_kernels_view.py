"""A view's passage between pixels, cells and superpixels, each kernel against a plain slow version."""

import cv2
import numpy as np
import pytest
from engine_kit import SIZE, picture, whole

from mvos_stream.engine.evidence.blend import Evidence
from mvos_stream.engine.features.cells import Cells
from mvos_stream.engine.features.raster import Raster
from mvos_stream.engine.features.superpixels import superpixels
from mvos_stream.engine.features.tone import tones
from mvos_stream.engine.patch import NO_PATCH, Patch
from mvos_stream.engine.tracking import pooling, statues, view

RASTER, SIDE = Raster.of(SIZE), 6
GRID = RASTER.grid(SIDE)


@pytest.fixture(params=[0, 0.7, 1])
def read(rng, request):
    return Cells.of(RASTER, SIDE, rng.random(GRID) < request.param)


def some_of(rng, cells):
    return Cells.of(RASTER, SIDE, (cells.index >= 0) & (rng.random(GRID) < 0.7))


def random_evidence(rng, cells):
    """Images of odds and of stirred pixels, and both packed."""
    odds, stirred = rng.normal(-1.5, 1, RASTER.shape).astype(np.float32), rng.random(RASTER.shape) < 0.18
    return odds, stirred, Evidence(cells.pack(odds), cells.pack(stirred), cells.pack(stirred))


def count_per_cell(marked):
    """A cell that is cut short repeats its last row and column."""
    full = np.pad(marked, [(0, -length % SIDE) for length in marked.shape], mode="edge")
    return full.reshape(GRID[0], SIDE, GRID[1], SIDE).sum((1, 3))


def test_hopeful_cells_lean_stir_or_are_occupied_and_have_a_rim(rng, read):
    (odds, stirred, evidence), occupied = random_evidence(rng, read), rng.random(GRID) < 0.03
    hopeful = occupied | (count_per_cell(odds > 0) >= pooling.HOPEFUL_PIXELS)
    hopeful |= count_per_cell(stirred) >= pooling.STIRRED_PIXELS
    active = read.index >= 0
    wanted = active & (cv2.dilate((hopeful & active).view(np.uint8), None) > 0)
    assert np.array_equal(pooling.hopeful_cells(read, evidence, occupied), wanted)


def test_pooling_takes_the_mean_over_each_superpixel(rng, read):
    (odds, stirred, evidence), cells, image = random_evidence(rng, read), some_of(rng, read), picture(rng)
    regions = superpixels(tones(image, cells.at), cells, 10.0, 2)
    per_pixel, *means = pooling.pool(read, evidence, regions)
    active = regions.labels >= 0
    assert np.array_equal(per_pixel[active], odds[active])
    sizes = np.bincount(regions.labels[active], None, len(cells))
    for found, values in zip(means, (odds, stirred), strict=True):
        sums = np.bincount(regions.labels[active], values[active], len(cells))
        assert np.allclose(found, sums / np.maximum(sizes, 1), atol=1e-5)


@pytest.mark.parametrize("box", [(0, 0, 38, 45), (4, 7, 20, 11), (25, 33, 13, 12), (0, 0, 0, 0)])
def test_a_patch_is_laid_out_and_occupies_the_cells_whose_middles_it_holds(rng, box):
    patch = Patch(*box[:2], (rng.random(box[2:]) < 0.6) * np.uint8(255), NO_PATCH.image)
    mask, occupied = view._lay_out(*patch[:3], RASTER.shape, SIDE)
    middles = np.pad(whole(patch), (0, SIDE))[SIDE // 2 :: SIDE, SIDE // 2 :: SIDE]
    assert np.array_equal(mask, whole(patch))
    assert np.array_equal(occupied, middles[: GRID[0], : GRID[1]] > 0)


def test_verdicts_pass_from_superpixels_to_the_cells_that_were_read(rng, read):
    cells, occupied = some_of(rng, read), rng.random(GRID) < 0.2
    explained, refuted = rng.random((2, len(cells))) < 0.3
    found = view._verdicts(cells.place, explained, refuted, read.index, len(read), occupied)
    supported, active = cells.on_grid(explained), read.index >= 0
    wanted = supported[active], cells.on_grid(refuted)[active], supported | occupied
    assert all(map(np.array_equal, found, wanted, strict=True))


@pytest.mark.parametrize("count", [0, 5, 40])
def test_flow_is_lost_if_it_is_poor_where_the_subject_seems_to_be(rng, count):
    for scale in (0.3, 0.8, 1):
        quality, odds = scale * rng.random(count, np.float32), rng.normal(size=count).astype(np.float32)
        likely = quality[odds > 0]
        assert view._is_lost(quality, odds) == (likely.sum() < view.BRIDGED * len(likely))


@pytest.mark.parametrize("points", [0, 500])
def test_the_points_of_a_statue_that_are_unseen_or_changed_are_counted(rng, read, points):
    altered, (differs, replaced) = rng.random(RASTER.shape, np.float32), rng.random((2, *RASTER.shape)) < 0.3
    pixels = np.maximum(rng.integers(-200, altered.size, points, np.int32), -1)
    objects, packed = (
        rng.integers(4, size=points, dtype=np.int32),
        map(read.pack, (altered, differs, replaced)),
    )
    found = statues._count_gone(pixels, objects, 4, read.index, SIDE, SIZE[0], *packed, 0.5)
    gone = read.unpack(read.pack(replaced | (differs & (altered > 0.5))))
    assert np.array_equal(found, np.bincount(objects, (pixels < 0) | gone.take(pixels), 4))
