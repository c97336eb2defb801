import numpy as np
import pytest
from command_kit import tables

from bench import stills, superpixels
from bench.superpixels import Score
from mvos_stream.media.synthetic import Scene


def last_row(benchmark, *arguments):
    return tables(benchmark, *arguments)[-1][-1]


def test_a_still_scene_is_timed_beside_grabcut(pristine_take):
    row = last_row(stills.main, pristine_take, "--only", "grabcut")
    assert 0.4 < float(row["GrabCut IoU"]) <= 1 and row["speed against GrabCut"].endswith("x")


def test_the_papers_iterations_are_counted():
    assert 1 <= stills.paper_iterations(Scene.for_paper(size=(160, 100)))["iterations"] <= 20


@pytest.mark.parametrize(("edge", "recall", "best_iou"), [(10, 1, 1), (11, 1, 10 / 11), (14, 0, 10 / 14)])
def test_quality_worked_out_by_hand(edge, recall, best_iou):
    labels, reference = np.zeros((10, 20), np.int16), np.zeros((10, 20), np.uint8)
    labels[:, 10:], reference[:, :edge] = 1, 255
    assert superpixels.quality(labels, reference, 10) == pytest.approx((recall, 1, best_iou))


def test_speeds_are_compared_at_equal_recall():
    own = [Score("ragged", 1, 0.9, 2.0, 1), Score("smooth", 2, 0.9, 1.0, 1)]
    peers = [Score("fast", 4, 0.8, 1.5, 1), Score("beaten", 5, 0.7, 1.5, 1), Score("best", 8, 0.95, 1.5, 1)]
    rows = superpixels.at_equal_recall(own, peers)
    assert [(row["fast-slic"], row["our speed"], row["with borders no longer"]) for row in rows] == [
        ("fast", "4.0x", "2.0x"),
        ("best", "not reached", "not reached"),
    ]


def test_superpixels_are_timed_beside_fast_slic(pristine_take):
    pytest.importorskip("fast_slic")
    assert 0.5 < float(last_row(superpixels.main, pristine_take, "--views", 2)["recall"]) <= 1
