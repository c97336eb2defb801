"""Subjects that stop, start, come and go."""

from dataclasses import replace
from itertools import cycle, islice, product

import pytest
from engine_kit import filmed, is_empty, mean_iou, pairs, rendered, segment

from bench.drift import first_and_last_iou
from mvos_stream import Fault, Segmenter
from mvos_stream.engine.tracking.clock import LONGEST_STEP_S
from mvos_stream.media.synthetic import Scene, Timeline

with_and_without_plates = pytest.mark.parametrize("plates", [True, False])


def scores_along(scene, order, plates):
    """The IoU of each instant, when a scene's frames are shown in this order."""
    with Segmenter(scene.rig, scene.plates if plates else None) as segmenter:
        results = (segmenter.push(rendered(scene, index)[0].images)[0] for index in order)
        return [
            mean_iou(scene, [replace(result, index=index)])
            for result, index in zip(results, order, strict=True)
        ]


@pytest.mark.parametrize(
    ("plates", "stop", "cameras", "size"),
    [(True, 12, 3, (320, 180)), (False, 12, 4, (480, 270)), (False, 0, 3, (480, 270))],
)
def test_a_subject_that_stands_still_for_a_minute_does_not_fade(plates, stop, cameras, size):
    scene = Scene(41, cameras, size, frames=stop + 20, fps=10, timelines=(Timeline(still=(stop, 999)),))
    scores = scores_along(scene, [*range(stop), *islice(cycle(range(stop, stop + 20)), 600)], plates)
    assert min(scores[stop:]) > scores[stop] - 0.02 > 0.85


def test_one_who_is_still_from_the_first_frame_is_found_beside_one_who_moves():
    scene = Scene(42, frames=40, figures=2, timelines=(Timeline(still=(0, 999)),))
    assert mean_iou(scene, segment(scene)[-10:]) > 0.87  # rounding differs by processor


@with_and_without_plates
def test_one_who_walks_off_leaves_no_ghost(plates):
    scene = Scene(43, size=(480, 270), frames=44, fps=15, timelines=(Timeline(leave=12, still=(0, 6)),))
    results = segment(scene, scene.plates if plates else None)
    assert mean_iou(scene, results[12:18]) > 0.9
    gone = [result for result in results if not any(truth.any() for _, truth in pairs(scene, [result]))]
    assert len(gone) > 10 and is_empty(gone[3:])
    assert not any(Fault.LOST in faults for result in results for faults in result.faults.values())


@pytest.mark.parametrize(("seed", "plates"), list(product([44, 45], [True, False])))
def test_whoever_enters_is_found_within_five_frames(seed, plates):
    scene = Scene(seed, size=(480, 270), frames=36, timelines=(Timeline(enter=8),))
    results = segment(scene, scene.plates if plates else None)
    entered = next(r.index for r in results if any(truth.any() for _, truth in pairs(scene, [r])))
    assert is_empty(results[:8])
    assert min(mean_iou(scene, [result]) for result in results[entered + 5 :]) > 0.85


@with_and_without_plates
def test_looking_ahead_is_no_worse(plates):
    scene = Scene(47, size=(480, 270), frames=12, figures=2)
    live, ahead = (segment(scene, scene.plates if plates else None, lookahead=n) for n in (0, 3))
    assert mean_iou(scene, ahead) > mean_iou(scene, live) - 0.001


def test_a_subject_that_vanishes_is_reported_lost():
    scene = Scene(48, size=(480, 270), frames=10)
    results = segment(
        scene, scene.plates, filmed(scene, lambda i, name, image: image if i < 6 else scene.plates[name])
    )
    assert not results[5].faults and min(results[5].confidence.values()) > 0.9
    assert results[-1].faults == dict.fromkeys(scene.rig.names, (Fault.LOST,))
    assert max(results[-1].confidence.values()) == 0


def test_masks_drift_by_less_than_a_hundredth_in_five_minutes():
    """Judged on 100 s at the lowest frame rate that the engine's clock keeps up with.

    `bench.drift` runs the whole time at 30 fps.
    """
    first, last = first_and_last_iou(laps=30, fps=1 / LONGEST_STEP_S, plates=True)
    assert last == pytest.approx(first, abs=0.0025) and last > 0.88


def test_a_learned_background_does_not_wear_out():
    first, last = first_and_last_iou(laps=20, fps=1 / LONGEST_STEP_S, plates=False)
    assert last > first - 0.01 and last > 0.8
