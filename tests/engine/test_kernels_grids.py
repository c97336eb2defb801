"""Shrinking frames, and the small image operations, each against numpy or OpenCV."""

import cv2
import numpy as np
import pytest

from mvos_stream.engine.features import grids
from mvos_stream.engine.features.raster import Raster

SHAPES = [(1, 1), (1, 9), (9, 1), (2, 3), (23, 31)]


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("radius", [0, 1, 4])
def test_a_filter_equals_opencv(rng, shape, radius):
    grid, taps = rng.normal(size=shape).astype(np.float32), grids.bell(1.5, radius)
    wanted = cv2.sepFilter2D(grid, -1, taps, taps, borderType=cv2.BORDER_REPLICATE)
    found = grids.filtered(grid, taps)
    assert found.dtype == np.float32 and np.allclose(found, wanted, atol=1e-5)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("radius", [1, 2, 7])
def test_counting_and_growing_marks(rng, shape, radius):
    for share in (0, 0.1, 1):
        marked = (rng.random(shape) < share).astype(np.uint8)
        windows = np.lib.stride_tricks.sliding_window_view(
            np.pad(marked, radius, "edge"), (2 * radius + 1,) * 2
        )
        assert np.array_equal(grids.count_near(marked, radius), windows.sum((2, 3)))
        assert np.array_equal(grids.grow(marked > 0, radius), windows.max((2, 3)))


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("diagonal", [False, True])
def test_components_equal_opencv(rng, shape, diagonal):
    y, x = np.indices(shape)
    most_runs = [(x + y) % 2 == 0, x % 2 == 0]
    for marks in most_runs + [rng.random(shape) < share for share in (0, 0.2, 0.4, 0.5, 0.6, 0.8, 1)]:
        marked = marks * np.uint8(255)
        parts, count = grids.components(marked, diagonal)
        wanted_count, wanted = cv2.connectedComponents(marked, connectivity=8 if diagonal else 4)
        assert count == wanted_count and np.array_equal(parts > 0, marks)
        assert len(set(zip(parts[marks], wanted[marks], strict=True))) == count - 1
        assert list(dict.fromkeys(parts[marks])) == list(range(1, count))


@pytest.mark.parametrize("step", range(1, 7))
@pytest.mark.parametrize("shape", [(1, 1), (5, 37)])
def test_shrinking_takes_the_middle_of_each_block(rng, step, shape):
    for leftover in {0, step - 1}:
        height, width = shape[0] * step + leftover, shape[1] * step + leftover
        raster = Raster((width, height), step, shape)
        frame = rng.integers(256, size=(height, width, 3), dtype=np.uint8)
        blocks = frame[: shape[0] * step, : shape[1] * step].reshape(shape[0], step, shape[1], step, 3)
        middle = slice((step - 1) // 2, step // 2 + 1)
        wanted = np.floor(blocks[:, middle, :, middle].mean((1, 3)) + 0.5)
        read_only = np.frombuffer(frame.tobytes(), np.uint8).reshape(frame.shape)
        strided, backwards = frame.repeat(2, 1)[:, ::2], frame[::-1, :, ::-1].copy()[::-1, :, ::-1]
        for given in (frame, read_only, strided, backwards, np.asfortranarray(frame)):
            small = raster.shrink(given)
            assert np.array_equal(small, wanted) and not np.shares_memory(small, given)
            assert small.flags.c_contiguous and small.flags.writeable
        assert frame.flags.writeable
        assert np.array_equal(raster.shrink(frame[..., 1]), wanted[..., 1])


def test_a_frame_of_another_size_is_not_shrunk():
    with pytest.raises(ValueError, match=r"size \(8, 6\), not \(6, 8\)"):
        Raster((8, 6), 2, (3, 4)).shrink(np.zeros((8, 6, 3), np.uint8))


def test_the_cell_of_each_pixel():
    y, x = np.indices((38, 45)).reshape(2, -1)
    assert Raster.of((45, 38)).cell_of(np.arange(-1, y.size), 6).tolist() == [-1, *(y // 6 * 8 + x // 6)]
