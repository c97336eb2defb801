"""Strokes, taking them back, and ignore masks that change in the middle of a take."""

import copy
from dataclasses import replace

import numpy as np
import pytest
from engine_kit import BLUE, RED, filmed, iou, is_empty, mean_iou, rendered, same_masks, segment, stroke_down

from bench.brush import strokes_for
from bench.lasting_strokes import lengthened
from bench.mistakes import MISTAKES
from mvos_stream import Segmenter
from mvos_stream.engine.corrections import corrections
from mvos_stream.engine.evidence.strokes import CERTAIN, stroke_odds
from mvos_stream.engine.features.raster import Raster
from mvos_stream.media.synthetic import Scene, Timeline

ONE = Scene(5, size=(320, 180), frames=10, roam=0.8)
TWO = replace(ONE, figures=2)  # the same figure, and another across from it
STILL = replace(ONE, timelines=(Timeline(still=(0, 10)),))
OTHERS = ["cam02", "cam03", "cam04"]


def on_figure(index, colour, name="cam01", scene=ONE):
    return {name: stroke_down(rendered(scene, index)[1][name], colour)}


def on_second_figure(index, name="cam01"):
    return {name: stroke_down(rendered(TWO, index)[1][name] & ~rendered(ONE, index)[1][name], RED)}


def on_wall(colour, name="cam01"):
    strokes = np.zeros((180, 320, 3), np.uint8)
    strokes[10:16, 10:60] = colour
    return {name: strokes}


def operated(scene, plates, strokes, withdrawals=None, instants=None, **options):
    """`withdrawals` gives the frame whose strokes are taken back, by the frame before which that happens."""
    results = []
    with Segmenter(scene.rig, plates, **options) as segmenter:
        for instant in instants or filmed(scene):
            if instant.index in (withdrawals or {}):
                results += segmenter.withdraw_strokes(withdrawals[instant.index])
            results += segmenter.push(instant, strokes.get(instant.index))
        return results + segmenter.flush()


@pytest.mark.parametrize("lookahead", [0, 2])
def test_a_red_stroke_removes_one_walker_of_two_from_all_views_at_once_and_for_good(lookahead):
    results = operated(TWO, TWO.plates, {2: on_second_figure(2)}, lookahead=lookahead)
    assert mean_iou(ONE, results[:2], OTHERS) < 0.65
    assert mean_iou(ONE, results[2:3], OTHERS) > 0.8 and mean_iou(ONE, results[-1:]) > 0.8
    walker = ONE.bodies(9)[0]["end"].mean(0)
    assert np.mean(np.linalg.norm((results[-1].samples - walker)[:, :2], axis=1) < 0.7) > 0.75


def test_a_blue_stroke_adds_a_figure_that_is_in_the_plates_to_all_views():
    results = operated(STILL, STILL.instant(0).images, {2: on_figure(2, BLUE, scene=STILL)})
    assert is_empty(results[:2])
    assert mean_iou(STILL, results[2:3], OTHERS) > 0.6 and mean_iou(STILL, results[-1:]) > 0.6
    assert len(results[-1].samples) and min(results[-1].confidence.values()) > 0.5


@pytest.mark.parametrize("later", [0, 1])
def test_strokes_in_two_views_on_one_frame_or_the_next(later):
    strokes = {2: on_second_figure(2)}
    strokes[2 + later] = strokes.get(2 + later, {}) | on_second_figure(2 + later, "cam03")
    assert mean_iou(ONE, operated(TWO, TWO.plates, strokes)[3:]) > 0.8


def test_needless_strokes_change_nothing():
    strokes = {2: on_figure(2, BLUE), 3: on_wall(RED), 4: on_wall((0, 0, 0))}
    assert same_masks(operated(ONE, ONE.plates, strokes), segment(ONE, ONE.plates))


def test_a_stroke_on_a_repeated_frame_waits_for_the_next():
    instants = list(filmed(TWO))
    instants[3] = replace(instants[3], images={**instants[3].images, "cam01": instants[2].images["cam01"]})
    assert mean_iou(ONE, operated(TWO, TWO.plates, {3: on_second_figure(2)}, instants=instants)[5:]) > 0.8


@pytest.mark.parametrize("has_plates", [True, False])
def test_after_an_undo_the_masks_are_those_of_a_run_without_the_stroke(has_plates):
    plates = ONE.plates if has_plates else None
    plain = segment(ONE, plates)
    results = operated(ONE, plates, {0: on_wall(BLUE), 3: on_figure(3, RED)}, {6: 3, 7: 0, 8: 5})
    assert results[2].masks["cam01"][12, 30] and mean_iou(ONE, results[5:6]) < 0.2
    assert results[6].masks["cam01"][12, 30] and mean_iou(ONE, results[6:7], OTHERS) > 0.6
    assert same_masks(results[7:], plain[7:])


def test_undoing_a_stroke_brings_back_the_one_that_it_overruled():
    red = on_second_figure(1)
    blue = {"cam01": on_second_figure(3)["cam01"][..., ::-1]}
    results = operated(TWO, TWO.plates, {1: red, 3: blue}, {6: 3})
    assert mean_iou(TWO, results[5:6], ["cam01"]) > 0.7 and mean_iou(ONE, results[6:]) > 0.8


def test_the_papers_method_starts_again_only_for_a_frame_that_had_strokes():
    with Segmenter(ONE.rig, method="paper", lookahead=1) as segmenter:
        segmenter.push(ONE.instant(0), on_wall(BLUE))
        assert segmenter.withdraw_strokes(1) == []
        assert [result.index for result in segmenter.withdraw_strokes(0)] == [0]


def test_past_the_limit_the_stroke_that_does_least_ends(monkeypatch):
    monkeypatch.setattr(corrections, "MOST_PARTS", 3)
    strokes = {index: on_wall(RED if index % 2 else BLUE) for index in range(2, 10)}
    with Segmenter(TWO.rig, TWO.plates, strokes={1: on_second_figure(1), **strokes}) as segmenter:
        results = [result for instant in filmed(TWO) for result in segmenter.push(instant)]
        parts = segmenter._engine._method.corrections._parts
        assert len(copy.deepcopy(parts)) <= 3 and parts[0].frame == 1
    assert mean_iou(ONE, results[-1:], OTHERS) > 0.75


def test_stroke_odds_mark_the_working_pixel_of_every_stroked_one(rng):
    raster, strokes = Raster.of((1283, 721)), np.zeros((721, 1283, 3), np.uint8)
    assert not stroke_odds(strokes, raster).any()
    wanted = np.zeros(raster.shape)
    for colour, sign in ((BLUE, 1), (RED, -1), ((0, 255, 0), 0)):
        y, x = rng.integers(720), rng.integers(1282)
        strokes[y, x], wanted[y // 2, x // 2] = colour, sign * CERTAIN
    assert np.array_equal(stroke_odds(strokes[:, ::-1].copy()[:, ::-1], raster), wanted)


@pytest.mark.parametrize("has_plates", [True, False])
def test_a_subject_that_stood_still_under_an_ignore_mask_is_back_once_that_is_erased(has_plates):
    scene, painted = replace(STILL, fps=10), np.zeros((180, 320), np.uint8)
    painted[70:] = 255
    frames = [instant.images for instant in filmed(STILL)]
    with Segmenter(scene.rig, STILL.plates if has_plates else None) as segmenter:
        (first,) = segmenter.push(frames[0])
        segmenter.set_ignore({"cam01": painted})
        for images in frames * 3:
            segmenter.push(images)
        segmenter.set_ignore(None)
        (last,) = [segmenter.push(images) for images in frames[:4]][-1]
    assert iou(last.masks["cam01"], first.masks["cam01"]) > 0.85


@pytest.mark.parametrize(("has_plates", "lookahead"), [(True, 0), (False, 2)])
def test_ignore_masks_are_painted_and_erased_in_the_middle_of_a_take(has_plates, lookahead):
    scene = replace(ONE, frames=16)
    plates, painted, results = scene.plates if has_plates else None, np.zeros((180, 320), np.uint8), []
    painted[90:] = 255
    with Segmenter(scene.rig, plates, lookahead=lookahead) as segmenter:
        for instant in filmed(scene):
            if instant.index in (6, 12):
                segmenter.set_ignore({"cam01": painted} if instant.index == 6 else None)
            results += segmenter.push(instant)
        results += segmenter.flush()
    assert not any(result.masks["cam01"][90:].any() for result in results[6:12])
    assert mean_iou(scene, results[6:12], OTHERS) > 0.8
    assert iou(results[11].masks["cam01"], rendered(scene, 11)[1]["cam01"] & ~painted) > 0.75
    assert mean_iou(scene, results[14:], ["cam01"]) > 0.8


def test_a_removed_figure_lets_go_of_the_subject_who_has_brushed_past_it():
    scene = lengthened(MISTAKES["unwanted-still-figure"][0], 6.5, 15, (480, 270), 100)
    instants = list(map(scene.instant, range(len(scene))))
    (first,) = segment(scene, scene.plates, instants[5:6])
    strokes = {5: dict([strokes_for(first.masks, scene.truth(5), "careful")])}
    assert mean_iou(scene, segment(scene, scene.plates, instants, strokes=strokes)[-10:]) > 0.8
