"""How far a view and its superpixels are believed, and which of its parts are kept."""

import cv2
import numpy as np
import pytest
from engine_kit import random_sheet

from mvos_stream.engine.graph.energy import NO_LINKS, Links
from mvos_stream.engine.lens import IDLE
from mvos_stream.engine.tracking import parts, standing
from mvos_stream.engine.tracking.dissent import AGREED, HIDDEN
from mvos_stream.engine.tracking.geometry import empty_ray
from mvos_stream.engine.tracking.parts import anchored

ONE_VIEW = (standing.REFUTED + HIDDEN) / 2  # the dissent when one view of four denies a ray


def heard(rng, dissent, anchor=False, staged=True, trust=1.0, **before):
    """A sheet whose superpixels all hear the same."""
    sheet = random_sheet(rng)
    count, sheet.trust = len(sheet.regions), trust
    for name, value in ({"stirred": 1} | before).items():
        getattr(sheet, name)[:] = value
    standing.hear(sheet, np.full(count, dissent, np.float32), np.full(count, anchor), np.full(count, staged))
    assert sheet.bias.dtype == np.float32
    return sheet


def test_trust_falls_fast_rises_slowly_and_stays_in_range():
    blamed, step_s = standing.BLAMELESS + standing.BLAMED, standing.FALL_S / 2
    assert standing.trust_after(1, standing.BLAMELESS, step_s) == 1
    assert standing.trust_after(1, blamed, step_s) == pytest.approx(0.5)
    assert standing.trust_after(0, 0, step_s) == pytest.approx(step_s / standing.RISE_S)
    assert standing.trust_after(0.5, 1, 99) == 0 and standing.trust_after(0.5, 0, 99) == 1


def test_standing_follows_the_flow_and_fades(rng, sheet):
    before = random_sheet(rng)
    before.standing[:3], before.subject[0] = [1, 1, -1], True
    links = Links(np.int32([0, 1, 2, 3, 3]), np.int32([0, 1, 2, 0, IDLE]), np.ones(5, np.float32))
    standing.carry_standing(sheet, before, links, standing.HALF_LIFE_S)
    assert (
        sheet.standing[:4] == pytest.approx([0.5, 0, -0.5, 0.25], abs=0.01) and not sheet.standing[4:].any()
    )
    standing.carry_standing(sheet, random_sheet(rng, active=0), NO_LINKS, 0.03)
    assert np.array_equal(sheet.standing, np.zeros(len(sheet.regions)))


def test_agreement_makes_an_insider_and_refutation_an_outsider(rng):
    sheet = heard(rng, AGREED / 2, anchor=True)
    assert sheet.explained.all() and sheet.anchors.all() and (sheet.standing == 1).all()
    sheet = heard(rng, ONE_VIEW)
    assert (
        sheet.refuted.all() and (sheet.standing == -1).all() and np.allclose(sheet.bias, empty_ray(ONE_VIEW))
    )
    assert not heard(rng, ONE_VIEW, stirred=0).standing.any()
    assert not heard(rng, ONE_VIEW, trust=0.0).bias.any()


def test_an_insider_is_excused_while_one_view_hides_it(rng):
    sheet = heard(rng, ONE_VIEW, standing=1)
    assert sheet.anchors.all() and not sheet.refuted.any() and not sheet.explained.any()
    assert np.allclose(sheet.bias, empty_ray(standing.EXCUSED))
    assert not heard(rng, ONE_VIEW, staged=False, standing=1).anchors.any()  # it has left
    assert heard(rng, HIDDEN + 0.1, standing=1).refuted.all()


def test_an_outsider_stays_out_until_another_view_shows_its_tone(rng):
    sheet = heard(rng, 0, anchor=True, standing=-1)
    assert not sheet.anchors.any() and not sheet.explained.any() and (sheet.bias < 0).all()
    assert heard(rng, 0, anchor=True, standing=-1, alike=1).explained.all()


def two_parts(rng):
    """A sheet, and the superpixels of a large part at one border and a small one at the other."""
    sheet = random_sheet(rng, active=1, side=2)
    column = np.indices(sheet.regions.cells.index.shape)[1].ravel()
    large, small = column < 12, column > 19
    sheet.subject, sheet.explained[:], sheet.alike[:] = large | small, True, 1
    return sheet, large, small


def test_only_parts_that_are_anchored_are_kept(rng):
    sheet, large, small = two_parts(rng)
    assert np.array_equal(anchored(sheet, large | small), large | small)
    assert not anchored(sheet, large & small).any()
    by_chance = large.copy()
    by_chance[-1] = True
    assert np.array_equal(anchored(sheet, by_chance), large)


def test_a_part_whose_tones_no_other_view_shows_is_dropped(rng):
    sheet, large, small = two_parts(rng)
    sheet.alike[small] = 0
    assert np.array_equal(anchored(sheet, large | small), large)
    sheet.explained[small] = False  # hidden from the others, it cannot be judged
    assert np.array_equal(anchored(sheet, large | small), large | small)
    sheet.explained[small], sheet.alike[:] = True, small
    assert np.array_equal(anchored(sheet, large | small), large | small)  # a larger part is never dropped


def test_a_distrusted_view_keeps_its_large_parts(rng):
    sheet, large, small = two_parts(rng)
    sheet.trust = 0.0
    assert np.array_equal(anchored(sheet, large & small), large)
    assert np.array_equal(anchored(sheet, small), large | small)


@pytest.mark.parametrize("trust", [0.0, 1.0])
@pytest.mark.parametrize("active", [0, 0.5])
def test_a_sheet_without_a_subject_keeps_nothing(rng, active, trust):
    sheet = random_sheet(rng, active=active)
    sheet.trust = trust
    assert np.array_equal(anchored(sheet, ~sheet.subject), sheet.subject)


def test_carrying_is_a_weighted_mean_over_the_links(rng, sheet):
    before, count = random_sheet(rng), len(sheet.regions)
    before.standing[:] = rng.uniform(-1, 1, len(before.regions))
    before.subject[:] = rng.random(len(before.regions)) < 0.5
    first, second = rng.integers(count, size=80, dtype=np.int32), rng.integers(IDLE, 20, 80, np.int32)
    weight, kept = rng.random(80, np.float32), np.append(np.minimum(before.standing, before.subject), 0)
    standing.carry_standing(sheet, before, Links(first, second, weight), 0.0)
    total, say = (np.bincount(first, part, count) for part in (kept[second] * weight, weight))
    assert np.allclose(sheet.standing, total / (say + 0.01), atol=1e-5)


@pytest.mark.parametrize("trust", [0.3, 0.95])
def test_hearing_equals_its_rules_on_arrays(rng, trust):
    sheet = random_sheet(rng, side=2)
    count, sheet.trust = len(sheet.regions), trust
    sheet.stirred[:], sheet.alike[:], dissent = rng.random((3, count), np.float32) * np.float32(
        [[1], [1], [2]]
    )
    anchors, staged = rng.random((2, count)) < 0.5
    was = rng.uniform(-1, 1, count).astype(np.float32)
    sheet.standing[:], sheet.bias[:] = was, 1
    standing.hear(sheet, dissent, anchors, staged)

    stirred = sheet.stirred > standing.STIRRED
    outsider = (was < standing.OUTSIDER) & (sheet.alike < standing.ALIKE) & stirred
    dissent, anchors = np.maximum(dissent, outsider), anchors & ~outsider
    excused = (was > standing.INSIDER) & (dissent < HIDDEN)
    charge = np.where(excused, np.minimum(dissent, standing.EXCUSED), dissent) * trust
    wanted = np.where(anchors, 1, was * (excused | outsider))
    wanted[sheet.refuted & ~outsider & stirred] = -1
    assert np.array_equal(sheet.explained, dissent < AGREED)
    assert np.array_equal(sheet.refuted, charge > standing.REFUTED)
    assert np.array_equal(sheet.anchors, anchors | (excused & staged))
    assert np.array_equal(sheet.standing, wanted)
    assert np.allclose(sheet.bias, 1 + np.array([*map(empty_ray, charge.tolist())]), atol=1e-5)


@pytest.mark.parametrize("trust", [0.0, 1.0])
def test_keeping_parts_equals_its_rules_on_connected_components(rng, trust):
    sheet = random_sheet(rng, side=1)
    cells, count, sheet.trust = sheet.regions.cells, len(sheet.regions), trust
    sheet.subject, anchors, sheet.explained = rng.random((3, count)) < [[0.1], [0.2], [0.8]]
    sheet.alike[:] = rng.random(count) ** 3
    grown = cv2.dilate(cells.on_grid(sheet.subject).view(np.uint8), None)
    part = cv2.connectedComponents(grown)[1].flat[cells.place]
    says = 1, anchors, sheet.alike, sheet.explained
    size, held, alike, judged = (np.bincount(part, sheet.subject * say) for say in says)
    kept = held > parts.ANCHORED * size
    if trust:
        likeness = alike / (judged + parts.BENEFIT) * kept
        likest, best_size = likeness.max(), size[likeness.argmax()]
        unlike = alike + parts.BENEFIT * likest < parts.ALIKE * likest * (judged + parts.BENEFIT)
        kept &= ~(unlike & (judged > size / 2) & (size < parts.SMALLER * best_size))
    else:
        kept |= size > parts.LARGE * size.max()
    assert np.array_equal(anchored(sheet, anchors), sheet.subject & kept[part])
