"""The pixel cut, against a cut of the whole image."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from engine_kit import random_sheet

from mvos_stream.engine.graph.energy import Energy, Links
from mvos_stream.engine.graph.solver import min_cut
from mvos_stream.engine.refine import NO_PATCH, PAST_LEVELS, Refinement, refine
from mvos_stream.engine.sheet import Earlier

HOW = Refinement(3, 1.5, 5.0, 0.6, 0.5, 0.0, lightness=2.0)


def local_odds(sheet, subject, y, x, tolerance):
    regions = sheet.regions
    near = regions.cells.index[max(y // 6 - 3, 0) : y // 6 + 4, max(x // 6 - 3, 0) : x // 6 + 4].ravel()
    near = near[near >= 0]
    say = regions.area[near] / (1 + ((regions.centre[near] - [x, y]) ** 2).sum(1) / 81)
    alike = 1 / (1 + ((regions.tone[near] - sheet.tone[y, x]) ** 2).sum(1) / tolerance**2) ** 2
    front, back = (
        say[side] @ alike[side] / (say[side].sum() + 0.3) for side in (subject[near], ~subject[near])
    )
    return np.clip(np.log((front + 1e-3) / (back + 1e-3)), -3, 3)


def past_odds(sheet, y, x):
    before, mask, shift = sheet.earlier
    u, v = shift[sheet.regions.labels[y, x]] + [x, y]
    if not (0 <= v < 38 and 0 <= u < 45):
        return 0
    squared = ((sheet.shot.image[y, x].astype(float) - before[v, u]) ** 2).mean()
    return (1 if mask[v, u] else -1) / (1 + squared / PAST_LEVELS**2)


def plain_cut(sheet, subject, how):
    """Every pixel is a node, and those outside the band are held to their labels."""
    regions, active = sheet.regions, sheet.regions.labels >= 0
    coarse = regions.paint(subject * np.uint8(255))
    nearby = cv2.blur(coarse, (2 * how.band_px + 1,) * 2)
    allowed = regions.paint(sheet.explained & (subject | ~sheet.subject))
    disputed = np.where(coarse, sheet.evidence < -how.dispute, allowed & (sheet.evidence > how.dispute))
    band = active & ((nearby % 255 > 0) | (cv2.dilate(disputed.view(np.uint8), None) > 0))
    odds = sheet.evidence + how.bias * regions.paint(sheet.bias) + how.coarse * (nearby / 127.5 - 1)
    for y, x in np.argwhere(band).tolist():
        odds[y, x] += how.local * local_odds(sheet, subject, y, x, how.tolerance)
        odds[y, x] += how.past * past_odds(sheet, y, x)
    odds = np.where(band, odds, np.where(coarse, 1e3, -1e3)).astype(np.float32)
    node = np.arange(odds.size, dtype=np.int32).reshape(odds.shape)
    tone = np.where(active[..., None], sheet.tone, 0).reshape(-1, 3) * [how.lightness, 1, 1]
    first, second = np.append(node[:, 1:], node[1:]), np.append(node[:, :-1], node[:-1])
    steps = ((tone[first] - tone[second]) ** 2).sum(1) * (active.take(first) & active.take(second))
    weight = (how.smooth * (0.1 + 1 / (1 + steps / how.contrast**2))).astype(np.float32)
    return min_cut(Energy(odds.ravel(), Links(first, second, weight).as_edges())).reshape(odds.shape)


@pytest.mark.parametrize("active", [0.8, 1])
@pytest.mark.parametrize("term", [{}, {"local": 0.7}, {"dispute": 1.5}, {"past": 4.0}], ids=str)
def test_the_band_cut_equals_a_cut_of_the_whole_image_with_the_rest_held(rng, active, term):
    sheet, how = random_sheet(rng, active=active), replace(HOW, **term)
    regions, idle = sheet.regions, sheet.regions.labels < 0
    sheet.evidence = np.where(idle, np.nan, 2 * sheet.evidence).astype(np.float32)
    sheet.tone[idle], sheet.bias = np.nan, rng.normal(size=len(regions)).astype(np.float32)
    subject = regions.centre @ [1, 0.5] < 42
    sheet.explained, sheet.subject = rng.random((2, len(regions))) < [[0.7], [0.3]]
    shift = rng.integers(-3, 4, (len(regions), 2), np.int32)
    sheet.earlier = Earlier(sheet.shot.image, (rng.random(idle.shape) < 0.5) * np.uint8(255), shift)
    found = refine(sheet, subject, how).whole(idle.shape)
    assert np.array_equal(found > 0, plain_cut(sheet, subject, how))
    assert not np.array_equal(found > 0, regions.paint(subject))
    assert np.array_equal(found, refine(sheet, subject, HOW).whole(idle.shape)) == (not term)


def test_a_gap_too_thin_for_superpixels_is_opened_where_pixels_dispute_it(rng):
    sheet = random_sheet(rng, active=1)
    sheet.evidence[:], sheet.evidence[10:30, 20:22] = 5, -9
    subject = np.ones(len(sheet.regions), bool)
    assert refine(sheet, subject, HOW).mask.all()
    assert np.array_equal(refine(sheet, subject, replace(HOW, dispute=1.5)).mask > 0, sheet.evidence > 0)


@pytest.mark.parametrize("active", [0, 1])
def test_no_subject_gives_no_patch(rng, active):
    sheet = random_sheet(rng, active=active)
    assert refine(sheet, sheet.subject, HOW) is NO_PATCH
