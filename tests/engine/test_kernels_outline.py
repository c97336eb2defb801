"""The pixel cut, against a cut of the whole image."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from engine_kit import picture, random_sheet, whole

from mvos_stream.engine.band import DOUBTED_BIAS, WIDEST_PX, Band, find_band, marked_pixels
from mvos_stream.engine.evidence.local_tones import STRONGEST, TOLERANCE, add_local_odds
from mvos_stream.engine.features.tone import tone_image
from mvos_stream.engine.graph.energy import Energy, Links
from mvos_stream.engine.graph.solver import min_cut
from mvos_stream.engine.patch import NO_PATCH
from mvos_stream.engine.refine import PAST_LEVELS, Refinement, cut_whole_image, refine
from mvos_stream.engine.sheet import Earlier

HOW = Refinement(3, 1.5, 5.0, 0.6, 0.5, 0.0, lightness=2.0)
SUBJECTS = {
    "corner": lambda x, y: x + y / 2 < 42,
    "far corner": lambda x, y: (x > 32) & (y > 25),
    "island": lambda x, y: np.hypot(x - 24, y - 20) < 7,
    "everything": lambda x, y: x >= 0,
}


def scene(rng, active, shape):
    """A sheet with all that the cut reads, and a subject in it."""
    sheet = random_sheet(rng, active=active)
    regions, idle = sheet.regions, sheet.regions.labels < 0
    sheet.evidence = np.where(idle, np.nan, 2 * sheet.evidence).astype(np.float32)
    sheet.bias = rng.normal(size=len(regions)).astype(np.float32)
    sheet.explained, sheet.subject = rng.random((2, len(regions))) < [[0.7], [0.3]]
    shift = rng.integers(-3, 4, (len(regions), 2), np.int32)
    before = sheet.shot.image // 8 * 7 + picture(rng) // 8
    sheet.earlier = Earlier(before, (rng.random(idle.shape) < 0.5) * np.uint8(255), shift)
    return sheet, SUBJECTS[shape](*regions.centre.T)


def allowed_in(sheet, subject):
    return sheet.explained & (subject | ~sheet.subject)


def band_of(sheet, subject, how):
    regions, allowed = sheet.regions, allowed_in(sheet, subject)
    given = regions.labels, sheet.evidence, regions.cells.corner, 6, subject, allowed, sheet.bias
    return Band(*find_band(*given, how.band_px, how.sure, how.dispute))


def plain_band(sheet, subject, how):
    """The box round the subject; and in it the superpixels' labels, the band, and the depth inside."""
    regions, room = sheet.regions, 6 + how.band_px + 2
    xs, ys = regions.cells.corner[:, subject]
    box = tuple(slice(max(part.min() - room, 0), part.max() + 6 + room) for part in (ys, xs))
    coarse, evidence, wide = regions.paint(subject)[box], sheet.evidence[box], 2 * how.band_px + 1
    near = cv2.boxFilter(coarse.view(np.uint8), -1, (wide, wide), None, None, False, cv2.BORDER_REPLICATE)
    agreement = np.where(coarse, evidence, -evidence)
    doubted = (agreement < how.sure) | regions.paint(subject & (sheet.bias < DOUBTED_BIAS))[box]
    disputed = regions.paint(subject | allowed_in(sheet, subject))[box] & (agreement < -how.dispute)
    doubted, disputed = (cv2.dilate(part.view(np.uint8), None) > 0 for part in (doubted, disputed))
    band = (regions.labels[box] >= 0) & (((near % wide**2 > 0) & doubted) | disputed)
    return box, coarse, band, 2.0 * near / wide**2 - 1


def local_odds(sheet, subject, tone, y, x, reach):
    regions = sheet.regions
    rows, columns = (slice(max(at // 6 - reach, 0), at // 6 + reach + 1) for at in (y, x))
    near = regions.cells.index[rows, columns].ravel()
    near = near[near >= 0]
    say = regions.area[near] / (1 + ((regions.centre[near] - [x, y]) ** 2).sum(1) / 81)
    alike = 1 / (1 + ((regions.tone[near] - tone[y, x]) ** 2).sum(1) / TOLERANCE**2) ** 2
    front, back = (
        say[side] @ alike[side] / (say[side].sum() + 0.3) for side in (subject[near], ~subject[near])
    )
    return np.clip(np.log((front + 1e-3) / (back + 1e-3)), -STRONGEST, STRONGEST)


def past_odds(sheet, y, x):
    before, mask, shift = sheet.earlier
    u, v = shift[sheet.regions.labels[y, x]] + [x, y]
    if not (0 <= v < 38 and 0 <= u < 45):
        return 0
    squared = ((sheet.shot.image[y, x].astype(float) - before[v, u]) ** 2).mean()
    return (1 if mask[v, u] else -1) / (1 + squared / PAST_LEVELS**2)


def grid_energy(odds, tone, how):
    node = np.arange(odds.size, dtype=np.int32).reshape(odds.shape)
    tone = tone.reshape(-1, 3) * [how.lightness, 1, 1]
    first, second = np.append(node[:, 1:], node[1:]), np.append(node[:, :-1], node[:-1])
    steps = ((tone[first] - tone[second]) ** 2).sum(1)
    weight = (how.smooth * (0.1 + 1 / (1 + steps / how.contrast**2))).astype(np.float32)
    return Energy(odds.astype(np.float32).ravel(), Links(first, second, weight).as_edges())


def plain_energy(sheet, subject, how):
    """Every pixel of the box is a node, and those off the band are held to their labels."""
    box, coarse, band, inside = plain_band(sheet, subject, how)
    odds = (sheet.evidence + how.bias * sheet.regions.paint(sheet.bias))[box] + how.coarse * inside
    for y, x in np.argwhere(band).tolist() if how.past else ():
        odds[y, x] += how.past * past_odds(sheet, y + box[0].start, x + box[1].start)
    if how.local:  # by a series, which has a test of its own
        local = np.zeros(band.sum(), np.float32)
        add_local_odds(band_of(sheet, subject, how), sheet.toned, sheet.regions, subject, 3, how.local, local)
        odds[band] += local
    odds = np.where(band, odds, np.where(coarse, 1e3, -1e3))
    return box, grid_energy(odds, tone_image(sheet.toned)[box], how)


@pytest.mark.parametrize("shape", SUBJECTS)
@pytest.mark.parametrize("active", [0.8, 1])
@pytest.mark.parametrize(
    "term",
    [{}, {"sure": -1.0}, {"sure": -1.0, "dispute": 3.0}, {"band_px": 0}, {"band_px": WIDEST_PX}],
    ids=str,
)
def test_the_band_is_the_outline_where_in_doubt_and_whatever_is_disputed(rng, shape, active, term):
    (sheet, subject), how = scene(rng, active, shape), replace(HOW, **term)
    found, (box, coarse, band, inside) = band_of(sheet, subject, how), plain_band(sheet, subject, how)
    assert (found.top, found.left) == (box[0].start, box[1].start) and np.array_equal(found.mask, coarse)
    assert np.array_equal([found.ys, found.xs], band.nonzero())
    assert np.allclose(found.inside, inside[band], atol=1e-6)


@pytest.mark.parametrize("band_px", [-1, WIDEST_PX + 1])
def test_a_band_that_cannot_be_counted_is_refused(band_px):
    with pytest.raises(ValueError, match="band_px must be from 0 to 7"):
        replace(HOW, band_px=band_px)


@pytest.mark.parametrize("share", [0, 0.3, 1])
def test_marked_pixels_come_in_raster_order(rng, share):
    marked = (rng.random((30, 21)) < share).view(np.uint8)
    assert np.array_equal(marked_pixels(marked), marked.nonzero())


@pytest.mark.parametrize("shape", SUBJECTS)
@pytest.mark.parametrize(("active", "reach"), [(0.8, 3), (1, 1)])
def test_local_odds_compare_the_mixtures_of_the_two_sides(rng, shape, active, reach):
    sheet, subject = scene(rng, active, shape)
    band, tone = band_of(sheet, subject, HOW), tone_image(sheet.toned)
    odds, pixels = np.ones(len(band.ys), np.float32), np.c_[band.ys, band.xs] + [band.top, band.left]
    add_local_odds(band, sheet.toned, sheet.regions, subject, reach, 0.5, odds)
    wanted = [1 + 0.5 * local_odds(sheet, subject, tone, y, x, reach) for y, x in pixels[::3].tolist()]
    assert np.allclose(odds[::3], wanted, atol=0.006)


@pytest.mark.parametrize("shape", SUBJECTS)
@pytest.mark.parametrize("active", [0.8, 1])
@pytest.mark.parametrize(
    "term", [{}, {"local": 0.7}, {"dispute": 1.5}, {"past": 4.0}, {"sure": -2.0}], ids=str
)
def test_the_band_cut_equals_a_cut_of_the_whole_box_with_the_rest_held(rng, shape, active, term):
    """So folding the links to pixels off the band into the odds keeps the minimum."""
    (sheet, subject), how = scene(rng, active, shape), replace(HOW, **term)
    found, (box, energy) = whole(refine(sheet, subject, how)), plain_energy(sheet, subject, how)
    wanted = np.zeros_like(found)
    wanted[box].flat = 255 * min_cut(energy)
    assert energy.of(found[box].ravel() > 0) == pytest.approx(energy.of(min_cut(energy)), abs=1e-3)
    assert np.array_equal(found, wanted)
    if shape == "corner":
        assert not np.array_equal(found > 0, sheet.regions.paint(subject))
        assert np.array_equal(found, whole(refine(sheet, subject, HOW))) == (not term)


def test_the_whole_image_is_cut_as_the_solver_cuts_it(sheet):
    wanted = min_cut(grid_energy(sheet.evidence, tone_image(sheet.toned), replace(HOW, lightness=1.0)))
    found = cut_whole_image(sheet, sheet.evidence.copy(), HOW.smooth, HOW.contrast)
    assert np.array_equal(whole(found).ravel(), 255 * wanted)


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
