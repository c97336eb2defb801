import pkgutil

import numpy as np
import pytest
from command_kit import tables

from bench import ablation, accuracy, hints, speed
from bench.mog2 import Mog2
from bench.scoring import Scorer
from mvos_stream.media.images import write_image


def square(left, side=20):
    mask = np.zeros((100, 100), np.uint8)
    mask[10 : 10 + side, left : left + side] = 255
    return mask


def figures(folder, references, masks):
    (folder / "truth/a").mkdir(parents=True)
    for index, reference in enumerate(references):
        write_image(folder / f"truth/a/{index:06d}.png", reference)
    scorer = Scorer(folder, ["a"])
    for index, mask in enumerate(masks):
        scorer.add(index, {"a": mask})
    return scorer.figures()


def test_hints_are_damaged_in_one_view_and_scored(pristine_take):
    (rows,) = tables(hints.main, pristine_take, "--frames", 1)
    assert [row["first view's hints"] for row in rows] == ["no hints", *hints.DAMAGE]
    assert all(float(row["other masks"]) > 0.8 for row in rows[1:]) and rows[3]["their IoU"] == "0.000"


def test_figures_worked_out_by_hand(tmp_path):
    found = figures(tmp_path, [square(10), square(10), square(0, 0)], [square(10), square(20), square(0, 5)])
    assert found == pytest.approx(
        {
            "iou": (1 + 1 / 3) / 2,
            "worst": 1 / 3 + 0.05 * 2 / 3,
            "edge": (1 + 24 / 76) / 2,  # eleven pixels of the top and bottom edges, and one below each corner
            "accuracy": 1 - (400 + 25) / 30_000,
            "flicker": 400 / 400,
            "stray": 25 / 10_000,
            "missing": 0,
        }
    )


def test_unsure_pixels_do_not_count_and_a_missing_mask_is_empty(tmp_path):
    reference = square(10) | square(50) // 255 * 128
    found = figures(tmp_path, [reference, reference], [square(10) | square(50)])
    assert (found["iou"], found["edge"], found["missing"]) == (0.5, 0.5, 0.5)


def test_the_peer_is_no_straw_man(small_scene):
    subtractor = Mog2(small_scene.plates["cam01"])
    found = [subtractor.mask(instant.images["cam01"]) for instant in small_scene][-1]
    wanted = small_scene.truth(7)["cam01"]
    assert (found & wanted).sum() / (found | wanted).sum() > 0.7


def test_accuracy_prints_both_methods(pristine_take):
    [[row]] = tables(accuracy.main, pristine_take.parent, "--takes", "small", "--views", "2", "--window", "3")
    assert (row["take"], row["views"]) == ("small", "2")
    assert 0.4 < float(row["iou"]) <= 1 and 0.4 < float(row["MOG2 iou"]) <= 1


def test_speed_times_every_interface(pristine_take):
    [python], [command], [stream] = tables(speed.main, pristine_take, "--soft")
    assert float(python["worst ms"]) >= float(python["mean ms"]) and float(python["MOG2 mean ms"]) > 0
    assert float(command["seconds"]) > 0 and command["frames"] == "8"
    assert float(stream["lossless instants/s"]) > 0


def test_every_switch_of_the_ablation_names_a_part_of_the_engine():
    for switches in ablation.SWITCHES.values():
        assert [pkgutil.resolve_name(f"mvos_stream.engine.{name}") for name in switches] != [
            *switches.values()
        ]
