"""The step from a mask of the working image to one of the frame."""

import cv2
import numpy as np
import pytest
from engine_kit import picture

from mvos_stream.engine import enlarge, rim
from mvos_stream.engine.features.raster import Raster
from mvos_stream.engine.patch import NO_PATCH, Behind, Patch

SHAPE = (16, 20)


def raster_of(step):
    """With as much left over as shrinking can leave."""
    return Raster((21 * step - 1, 17 * step - 1), step, SHAPE)


def plain_lean(frame, small, behind, mask, step):
    """Per pixel of the frame, from -0.5 for background to 0.5 for subject; and the rim."""
    frame, small, back = (255 * (part / 255) ** 1.5 for part in (frame, small, behind.image))
    on_rim = cv2.morphologyEx(mask, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8)) > 0
    lean = np.zeros(np.multiply(SHAPE, step))
    for y, x in np.argwhere(on_rim):
        near = tuple(np.clip(rim.STENCIL + np.array([y, x]), 0, np.subtract(SHAPE, 1)).T)
        say, on, off = np.where(on_rim[near], rim.ON_RIM, 1), mask[near] > 0, mask[near] == 0
        if not (on.any() and off.any()):
            continue

        def mean(image, side, near=near, say=say):
            return np.average(image[near][side], 0, say[side])

        detail = behind.trust[y, x] * (mean(small, off)[1] + 1) / (mean(back, off)[1] + 1)
        front, rest = mean(small, on), small - detail * back
        spread = mean((small - front) ** 2, on)[1] + mean((rest - mean(rest, off)) ** 2, off)[1]
        doubt = rim.FAINT * (front[1] + mean(small, off)[1] + 4) / 200 + 3 * rim.UNEVEN * spread
        for v, u in np.ndindex(step, step):
            down, right = (np.array([v, u]) + 0.5) / step - 0.5
            row, column = np.clip(y + int(np.sign(down)), 0, 15), np.clip(x + int(np.sign(right)), 0, 19)
            known = back[y, x] + abs(down) * (back[row, x] - back[y, x])
            known = mean(rest, off) + detail * (known + abs(right) * (back[y, column] - back[y, x]))
            at, towards = (y * step + v, x * step + u), front - known
            along = towards @ (frame[at] - known - rim.COVERED * towards)
            lean[at] = along / (towards @ towards + doubt)
    return np.clip(lean, -0.5, 0.5), on_rim


def blocks_of(mask, step):
    return np.kron(mask, np.ones((step, step), mask.dtype))


@pytest.mark.parametrize("step", [1, 2, 3, 4])
@pytest.mark.parametrize("backdrop", ["none", "plate", "learned"])
def test_enlarging_equals_leaning_each_pixel_of_the_rim(rng, step, backdrop):
    raster = raster_of(step)
    frame, mask = picture(rng, raster.size, 4), cv2.circle(np.zeros(SHAPE, np.uint8), (15, 11), 6, 255, -1)
    mask[:2, :3] = mask[7, 2] = mask[13, 1:3] = 255
    small, back, trust = raster.shrink(frame), picture(rng, SHAPE[::-1], 4), rng.random(SHAPE, np.float32)
    behind, plain = {
        "none": (None, Behind(small, 0 * trust)),
        "plate": (Behind(back, None), Behind(back, 0 * trust + 1)),
        "learned": (Behind(back, trust),) * 2,
    }[backdrop]
    lean, on_rim = plain_lean(frame, small, plain, mask, step)
    hard, on_rim = mask / 255 - 0.5, blocks_of(on_rim, step)
    soft = cv2.resize(hard, None, fx=step, fy=step) + enlarge.LEAN * lean
    if step > 1:
        soft = np.where(on_rim, soft, blocks_of(hard, step))
        soft = cv2.GaussianBlur(soft, (3, 3), 0.6, borderType=cv2.BORDER_REPLICATE)
    soft = np.pad(np.where(on_rim, soft, blocks_of(hard, step)), (0, step - 1), mode="edge")
    found = enlarge.enlarge(Patch(0, 0, mask, small, behind), raster, frame)
    clear = abs(soft) > 0.01  # of rounding
    assert clear.mean() > 0.98 and np.array_equal(found[clear], (soft[clear] > 0) * 255)


@pytest.mark.parametrize("step", [1, 2, 3, 4])
def test_a_subject_that_fills_the_image_fills_what_shrinking_left_over(rng, step):
    raster = raster_of(step)
    frame = picture(rng, raster.size)
    patch = Patch(0, 0, np.full(SHAPE, 255, np.uint8), raster.shrink(frame))
    assert (enlarge.enlarge(patch, raster, frame) == 255).all()


@pytest.mark.parametrize("step", [2, 3, 4])
def test_an_outline_is_recovered_finer_than_the_working_image(rng, step):
    raster, box = raster_of(step), np.s_[1:15, 3:19]
    truth = cv2.circle(np.zeros(raster.size[::-1], np.uint8), (11 * step, 8 * step), 5 * step - 1, 255, -1)
    back = picture(rng, raster.size, 3) // 2
    frame, mask = np.where(truth[..., None], np.uint8([60, 150, 230]), back), raster.shrink(truth) > 127
    behind = Behind(raster.shrink(back), np.ones(SHAPE, np.float32))
    patch = Patch(1, 3, mask[box] * np.uint8(255), raster.shrink(frame), behind)
    found = enlarge.enlarge(patch, raster, frame)
    blocks = np.pad(np.kron(mask, np.full((step, step), 255)), (0, step - 1))
    assert np.count_nonzero(found != truth) < np.count_nonzero(blocks != truth) / 3


@pytest.mark.parametrize("level", [0, 255])
def test_a_flat_frame_leaves_the_outline_where_it_is(level):
    raster, mask = raster_of(2), np.zeros(SHAPE, np.uint8)
    frame, mask[:, 10:] = np.full((*raster.size[::-1], 3), level, np.uint8), 255
    found = enlarge.enlarge(Patch(0, 0, mask, raster.shrink(frame)), raster, frame)
    assert found[:, 20:].all() and not found[:, :20].any()
    assert np.array_equal(enlarge.enlarge(NO_PATCH, raster, frame), np.zeros_like(found))
