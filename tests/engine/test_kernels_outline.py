"""The pixel cut and the step to full size, each against a plain slow version."""

import cv2
import numpy as np
import pytest
from engine_kit import picture, random_sheet

from mvos_stream.engine import enlarge
from mvos_stream.engine.features.raster import Raster
from mvos_stream.engine.graph.energy import Energy, Links
from mvos_stream.engine.graph.solver import min_cut
from mvos_stream.engine.refine import Patch, Refinement, refine


def local_odds(sheet, subject, y, x, tolerance):
    regions = sheet.regions
    near = regions.cells.index[max(y // 6 - 3, 0) : y // 6 + 4, max(x // 6 - 3, 0) : x // 6 + 4].ravel()
    say = regions.area[near] / (1 + ((regions.centre[near] - [x, y]) ** 2).sum(1) / 81)
    alike = 1 / (1 + ((regions.tone[near] - sheet.tone[y, x]) ** 2).sum(1) / tolerance**2) ** 2
    front, back = (
        say[side] @ alike[side] / (say[side].sum() + 0.3) for side in (subject[near], ~subject[near])
    )
    return np.clip(np.log((front + 1e-3) / (back + 1e-3)), -3, 3)


def test_the_band_cut_equals_a_cut_of_the_whole_image_with_the_rest_held(rng):
    sheet, how = random_sheet(rng, active=1), Refinement(3, 1.5, 5.0, 0.6, 0.5, 0.7, lightness=2.0)
    sheet.bias = rng.normal(size=len(sheet.regions)).astype(np.float32)
    subject = sheet.regions.centre @ [1, 0.5] < 33
    coarse = sheet.regions.paint(subject * np.uint8(255))
    nearby = cv2.blur(coarse, (7, 7))
    odds = sheet.evidence + how.bias * sheet.regions.paint(sheet.bias) + how.coarse * (nearby / 127.5 - 1)
    for y, x in np.ndindex(odds.shape):
        odds[y, x] += how.local * local_odds(sheet, subject, y, x, how.tolerance)
    odds = np.select([nearby == 0, nearby == 255], [-1e3, 1e3], odds).astype(np.float32)
    node, tone = (
        np.arange(odds.size, dtype=np.int32).reshape(odds.shape),
        sheet.tone.reshape(-1, 3) * [2, 1, 1],
    )
    first, second = np.append(node[:, 1:], node[1:]), np.append(node[:, :-1], node[:-1])
    weight = how.smooth * (0.1 + 1 / (1 + ((tone[first] - tone[second]) ** 2).sum(1) / how.contrast**2))
    wanted = min_cut(Energy(odds.ravel(), Links(first, second, weight.astype(np.float32)).as_edges()))
    found = refine(sheet, subject, how).whole(odds.shape)
    assert np.array_equal(found.ravel() > 0, wanted) and not np.array_equal(found, coarse)


@pytest.mark.parametrize("step", [1, 2, 3])
def test_enlarging_leans_the_rim_to_the_nearer_colour(rng, step):
    raster = Raster((20 * step + step - 1, 16 * step), step, (16, 20))
    frame, mask = picture(rng, raster.size), cv2.circle(np.zeros((16, 20), np.uint8), (15, 8), 6, 255, -1)
    small, soft = raster.shrink(frame), cv2.resize(mask, None, fx=step, fy=step).astype(float)
    rim = cv2.morphologyEx(mask, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8)) > 0
    for y, x in np.argwhere(rim):
        near = np.s_[max(y - 2, 0) : y + 3, max(x - 2, 0) : x + 3]
        say = np.where(rim[near], 0.1, 1)
        back, front = (
            np.average(small[near][side], 0, say[side]) for side in (mask[near] == 0, mask[near] > 0)
        )
        block = np.s_[y * step : (y + 1) * step, x * step : (x + 1) * step]
        nearer = ((frame[block] - back) ** 2 - (frame[block] - front) ** 2).sum(2)
        soft[block] += 255 * enlarge.LEAN * nearer / (2 * ((front - back) ** 2).sum() + enlarge.FAINT)
    wanted = np.pad(soft > 127.5, ((0, 0), (0, step - 1)), mode="edge")
    assert np.array_equal(enlarge.enlarge(Patch(np.s_[0:16, 0:20], mask), raster, frame), wanted * 255)
