"""Plates, volume and resets in the middle of a take."""

from dataclasses import replace

import pytest
from engine_kit import filmed, mean_iou

from mvos_stream import InputError, Segmenter
from mvos_stream.media.synthetic import Scene

SCENE = Scene(size=(320, 180), frames=10)
CHANGES = {
    "plates": lambda segmenter: segmenter.set_backgrounds(SCENE.plates),
    "volume": lambda segmenter: segmenter.set_volume([-2, -2, 0, 2, 2, 2]),
    "reset": Segmenter.reset,
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_change_loses_no_result_and_goes_on_counting(change):
    results = []
    with Segmenter(SCENE.rig, SCENE.plates, lookahead=2) as segmenter:
        for instant in filmed(SCENE):
            results += segmenter.push(instant.images)
            results += CHANGES[change](segmenter) if instant.index == 4 else []
        results += segmenter.flush()
    assert [result.index for result in results] == list(range(10)) and mean_iou(SCENE, results) > 0.88


@pytest.mark.parametrize("change", ["volume", "reset"])
def test_the_plate_of_an_empty_start_is_not_taken_again_with_the_subject_in_it(change):
    with Segmenter(SCENE.rig, start="empty") as segmenter:
        for instant in filmed(replace(SCENE, figures=0, frames=5)):
            segmenter.push(instant)
        CHANGES[change](segmenter)
        results = [result for instant in list(filmed(SCENE))[5:] for result in segmenter.push(instant)]
    assert mean_iou(SCENE, results) > 0.88


def test_a_refused_change_changes_nothing():
    with Segmenter(SCENE.rig, SCENE.plates) as segmenter:
        with pytest.raises(InputError):
            segmenter.set_volume([0, 0, 90, 1, 1, 91])
        with pytest.raises(InputError):
            segmenter.set_backgrounds({"cam01": SCENE.plates["cam01"][:9]})
        assert segmenter.options.volume is None and mean_iou(SCENE, list(segmenter.run(filmed(SCENE)))) > 0.88
