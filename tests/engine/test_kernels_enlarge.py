"""The step from a mask of the working image to one of the frame."""

import cv2
import numpy as np
import pytest
from engine_kit import picture

from mvos_stream.engine import enlarge
from mvos_stream.engine.features.raster import Raster
from mvos_stream.engine.refine import NO_PATCH, Patch
from mvos_stream.engine.sheet import Behind

SHAPE, WHOLE = (16, 20), np.s_[0:16, 0:20]


def raster_of(step):
    """With as much left over as shrinking can leave."""
    return Raster((21 * step - 1, 17 * step - 1), step, SHAPE)


def plain_lean(frame, small, behind, mask, step):
    """Per pixel of the frame, from -0.5 for background to 0.5 for subject."""
    frame, small, back = (255 * (part / 255) ** enlarge.GAMMA for part in (frame, small, behind.image))
    rim = cv2.morphologyEx(mask, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8)) > 0
    lean = np.zeros(np.multiply(SHAPE, step))
    for y, x in np.argwhere(rim):
        near = np.s_[max(y - 2, 0) : y + 3, max(x - 2, 0) : x + 3]
        say, on, off = np.where(rim[near], 0.07, 1), mask[near] > 0, mask[near] == 0

        def mean(image, side, near=near, say=say):
            return np.average(image[near][side], 0, say[side])

        detail = behind.trust[y, x] * (mean(small, off)[1] + 1) / (mean(back, off)[1] + 1)
        front, rest = mean(small, on), small - detail * back
        spread = mean((small - front) ** 2, on)[1] + mean((rest - mean(rest, off)) ** 2, off)[1]
        doubt = enlarge.FAINT * (front[1] + mean(small, off)[1] + 4) / 200 + 3 * enlarge.UNEVEN * spread
        for v, u in np.ndindex(step, step):
            down, right = (np.array([v, u]) + 0.5) / step - 0.5
            row, column = np.clip(y + int(np.sign(down)), 0, 15), np.clip(x + int(np.sign(right)), 0, 19)
            known = back[y, x] + abs(down) * (back[row, x] - back[y, x])
            known = mean(rest, off) + detail * (known + abs(right) * (back[y, column] - back[y, x]))
            at, towards = (y * step + v, x * step + u), front - known
            along = towards @ (frame[at] - known - enlarge.COVERED * towards)
            lean[at] = along / (towards @ towards + doubt)
    return np.clip(lean, -0.5, 0.5)


@pytest.mark.parametrize("step", [1, 2, 3])
@pytest.mark.parametrize("is_known", [False, True])
def test_enlarging_equals_leaning_each_pixel_of_the_rim(rng, step, is_known):
    raster = raster_of(step)
    frame, mask = picture(rng, raster.size, 4), cv2.circle(np.zeros(SHAPE, np.uint8), (15, 11), 6, 255, -1)
    mask[:2, :3] = 255
    behind = Behind(picture(rng, SHAPE[::-1], 4), rng.random(SHAPE, np.float32) * is_known)
    soft = cv2.resize(np.where(mask, enlarge._ON, enlarge._OFF).astype(np.uint8), None, fx=step, fy=step)
    lean = plain_lean(frame, raster.shrink(frame), behind, mask, step)
    soft = np.clip(soft + enlarge.LEAN * (enlarge._ON - enlarge._OFF) * lean + 0.5, 0, 255).astype(np.uint8)
    soft = np.pad(cv2.GaussianBlur(soft, (3, 3), 0.6) if step > 1 else soft, (0, step - 1), mode="edge")
    found = enlarge.enlarge(Patch(WHOLE, mask, behind if is_known else None), raster, frame)
    clear = (soft < 127) | (soft > 128)  # of rounding
    assert np.array_equal(found[clear], (soft[clear] > 127) * 255)


@pytest.mark.parametrize("step", [2, 3, 4])
def test_an_outline_is_recovered_finer_than_the_working_image(rng, step):
    raster, box = raster_of(step), np.s_[1:15, 3:19]
    truth = cv2.circle(np.zeros(raster.size[::-1], np.uint8), (11 * step, 8 * step), 5 * step - 1, 255, -1)
    back = picture(rng, raster.size, 3) // 2
    frame, mask = np.where(truth[..., None], np.uint8([60, 150, 230]), back), raster.shrink(truth) > 127
    behind = Behind(raster.shrink(back), np.ones(SHAPE, np.float32)).crop(box)
    found = enlarge.enlarge(Patch(box, mask[box] * np.uint8(255), behind), raster, frame)
    blocks = np.pad(np.kron(mask, np.full((step, step), 255)), (0, step - 1))
    assert np.count_nonzero(found != truth) < np.count_nonzero(blocks != truth) / 3


@pytest.mark.parametrize("level", [0, 255])
def test_a_flat_frame_leaves_the_outline_where_it_is(level):
    raster, mask = raster_of(2), np.zeros(SHAPE, np.uint8)
    frame, mask[:, 10:] = np.full((*raster.size[::-1], 3), level, np.uint8), 255
    found = enlarge.enlarge(Patch(WHOLE, mask), raster, frame)
    assert found[:, 20:].all() and not found[:, :20].any()
    assert np.array_equal(enlarge.enlarge(NO_PATCH, raster, frame), np.zeros_like(found))
