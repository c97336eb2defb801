"""`--method paper` on a scene that meets the paper's assumptions."""

from dataclasses import replace

import numpy as np
import pytest
from engine_kit import BLUE, RED, iou, mean_iou, rendered, same_masks, segment, stroke_down

from mvos_stream import Segmenter
from mvos_stream.engine import paper
from mvos_stream.media.synthetic import Scene

SMALL = {"size": (320, 200), "frames": 3}
ROOM = Scene(cameras=3, **SMALL)


@pytest.mark.parametrize("seed", range(2))
def test_it_reaches_the_papers_accuracy(seed):
    scene = Scene.for_paper(seed=seed, frames=2)
    results = segment(scene, method="paper")
    right = [
        np.mean(mask == rendered(scene, one.index)[1][name])
        for one in results
        for name, mask in one.masks.items()
    ]
    assert min(right) > 0.97 and mean_iou(scene, results) > 0.85


@pytest.mark.parametrize("scene", [Scene.for_paper(**SMALL), ROOM], ids=["its own scene", "a room"])
def test_no_foreground_sample_projects_on_a_background_superpixel(scene):
    with Segmenter(scene.rig, method="paper") as segmenter:
        for instant in scene:
            segmenter.push(instant)
        for moment in segmenter._engine._method._moments:
            layer, (first, second, _, _) = moment.layer, moment.layer.energy.edges
            assert len(moment.hits) == paper.SAMPLES and (moment.hits >= 0).all()
            chosen = layer.labels[layer.count :].sum()
            junctions = (first >= layer.count) & layer.labels[first]
            assert junctions.sum() == 3 * chosen > 0
            assert layer.subject[second[junctions]].all()


def test_it_stops_when_no_label_changes():
    scene = Scene.for_paper(**SMALL)
    with Segmenter(scene.rig, method="paper") as segmenter:
        segmenter.push(scene.instant(0))
        method = segmenter._engine._method
        method._estimate(scene.rig.names)
        method._weigh(method._moments[0])
        assert not method._window.cut()


def test_still_regions_count_as_background(monkeypatch):
    scene = replace(ROOM, noise=0.0, frames=4)
    with_the_cue = mean_iou(scene, segment(scene, method="paper")[-1:])
    monkeypatch.setattr(paper, "STILL_LEVELS", -1)
    assert with_the_cue > mean_iou(scene, segment(scene, method="paper")[-1:])


def test_the_windows_length_changes_the_result_and_the_same_input_does_not():
    scene = replace(ROOM, size=(160, 100), frames=4)
    two = segment(scene, method="paper", window=2)
    assert same_masks(two, segment(scene, method="paper", window=2))
    assert not same_masks(two, segment(scene, method="paper", window=4))


def test_strokes_mend_later_frames_and_reach_the_other_views_through_the_samples():
    scene = replace(ROOM, frames=2)
    strokes = stroke_down(scene.truth(0)["cam01"], BLUE)
    strokes[::8][scene.truth(0)["cam01"][::8] == 0] = RED
    scores, in_the_hull = [], []
    for given in (None, {0: {"cam01": strokes}}):
        with Segmenter(scene.rig, method="paper", strokes=given) as segmenter:
            (last,) = [segmenter.push(instant) for instant in scene][-1]
            in_the_hull.append(segmenter._engine._window.newest.sheet_of("cam02").explained.sum())
        scores.append(iou(last.masks["cam01"], scene.truth(1)["cam01"]))
    assert scores[1] > scores[0] and in_the_hull[1] != in_the_hull[0]
