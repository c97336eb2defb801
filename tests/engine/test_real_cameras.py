"""Cameras as they really are: their light changes, they get nudged, and they fail."""

from contextlib import ExitStack
from dataclasses import replace
from functools import cache

import cv2
import numpy as np
import pytest
from engine_kit import as_it_is, filmed, mean_iou, segment

from mvos_stream import Fault, Pose, Segmenter
from mvos_stream.jobs.review.checkpoints import copied
from mvos_stream.media.synthetic import Scene

WALK = Scene(51, frames=24)
STEP, SETTLED = 14, 17
OTHERS = ("cam01", "cam03", "cam04")


def undisturbed(plates):
    return mean_iou(WALK, as_it_is(WALK, plates)[SETTLED:])


@pytest.fixture(scope="module")
def from_the_step():
    """from_the_step(plates, change): the results, if cam02's frames change. The time before is run once."""

    @cache
    def before(plates):
        segmenter = stack.enter_context(Segmenter(WALK.rig, WALK.plates if plates else None))
        return segmenter, [segmenter.push(instant)[0] for instant in instants[:STEP]]

    def run(plates, change):
        segmenter, results = before(plates)
        twin = copied(segmenter)[0]
        changed = (
            replace(i, images=i.images | {"cam02": change(i.images["cam02"])}) for i in instants[STEP:]
        )
        return results + [twin.push(instant)[0] for instant in changed]

    instants = list(filmed(WALK))
    with ExitStack() as stack:
        yield run


def shifted(image, x, y):
    return cv2.warpAffine(
        image, np.float32([[1, 0, x], [0, 1, y]]), image.shape[1::-1], borderMode=cv2.BORDER_REPLICATE
    )


def turned(rig, degrees):
    """The rig with a wrong pose for cam02."""
    turn, wrong = cv2.Rodrigues(np.radians([0.7, 0.7, 0]) * degrees)[0], rig["cam02"]
    pose = Pose(turn @ wrong.pose.R, turn @ wrong.pose.t)
    return replace(rig, cameras=[replace(c, pose=pose) if c is wrong else c for c in rig.cameras])


@pytest.mark.parametrize("plates", [True, False])
@pytest.mark.parametrize("gain", [(1.3, 1.3, 1.3), (0.6, 0.6, 0.6), (0.85, 1, 1.15)])
def test_a_step_in_exposure_or_white_balance_costs_little(from_the_step, gain, plates):
    results = from_the_step(plates, lambda image: cv2.transform(image, np.diag(gain)))
    assert mean_iou(WALK, results[SETTLED:]) > undisturbed(plates) - 0.02
    assert not results[-1].faults


@pytest.mark.parametrize("plates", [True, False])
def test_dimming_costs_little(plates):
    dimmed = replace(WALK, dimming=(STEP - 4, STEP, 0.4))
    results = segment(dimmed, WALK.plates if plates else None)
    assert mean_iou(dimmed, results[SETTLED:]) > undisturbed(plates) - 0.02


@pytest.mark.parametrize("slip", [(0.6, 0), (4, -3)])
def test_a_plate_that_has_slipped_costs_little(slip):
    results = segment(WALK, {name: shifted(plate, *slip) for name, plate in WALK.plates.items()})
    assert mean_iou(WALK, results[3:]) > mean_iou(WALK, as_it_is(WALK, True)[3:]) - 0.02


def test_a_plate_that_no_longer_fits_is_named_and_trusted_less():
    scene = replace(WALK, frames=50, fps=10)
    results = segment(scene, scene.plates | {"cam02": Scene(52).plates["cam02"]})
    assert results[5].faults == results[-1].faults == {"cam02": (Fault.STALE_PLATE,)}
    assert mean_iou(scene, results[3:], OTHERS) > 0.94
    assert mean_iou(scene, results[3:], ["cam02"]) > 0.75


@pytest.mark.parametrize("plates", [True, False])
def test_a_view_that_is_two_stops_darker_keeps_its_subject(plates):
    def darken(_, name, image):
        return cv2.convertScaleAbs(image, alpha=0.25 ** (1 / 2.2)) if name == "cam02" else image

    known = {name: darken(0, name, plate) for name, plate in WALK.plates.items() if plates}
    assert mean_iou(WALK, segment(WALK, known, filmed(WALK, darken))[SETTLED:], ["cam02"]) > 0.92


@pytest.mark.parametrize(("plates", "least"), [(True, 0.88), (False, 0.7)])
def test_grey_cameras_work(plates, least):
    def grey(_, __, image):
        return cv2.cvtColor(cv2.cvtColor(image, cv2.COLOR_BGR2GRAY), cv2.COLOR_GRAY2BGR)

    known = {name: grey(0, name, plate) for name, plate in WALK.plates.items() if plates}
    assert mean_iou(WALK, segment(WALK, known, filmed(WALK, grey))[SETTLED:]) > least


@pytest.mark.parametrize("plates", [True, False])
def test_a_black_frame_is_named_and_is_no_subject(from_the_step, plates):
    results = from_the_step(plates, np.zeros_like)[STEP:]
    assert all(r.faults == {"cam02": (Fault.BLANK,)} and not r.masks["cam02"].any() for r in results)
    assert mean_iou(WALK, results, OTHERS) > 0.93


@pytest.mark.parametrize("plates", [True, False])
def test_a_frozen_frame_is_named_keeps_its_own_mask_and_has_no_say(from_the_step, plates):
    frozen = WALK.instant(STEP - 1).images["cam02"]
    results = from_the_step(plates, lambda _: frozen)
    assert results[-1].faults == {"cam02": (Fault.FROZEN,)} and results[-1].confidence["cam02"] == 0
    assert np.array_equal(results[-1].masks["cam02"], results[STEP - 1].masks["cam02"])
    assert mean_iou(WALK, results[STEP:], OTHERS) > 0.93


@pytest.mark.parametrize("plates", [True, False])
def test_a_calibration_that_is_a_little_off_costs_little(plates):
    degrees = np.degrees(10 / 1920 * WALK.size[0] / WALK.rig["cam02"].K[0, 0])  # 10 px at 1080p
    results = segment(WALK, WALK.plates if plates else None, rig=turned(WALK.rig, degrees))
    assert mean_iou(WALK, results[SETTLED:]) > undisturbed(plates) - 0.01
    assert not results[-1].faults


@pytest.mark.parametrize("degrees", [5, 15])
def test_a_view_that_disagrees_is_named_and_stops_cutting_the_others(degrees):
    results = segment(WALK, WALK.plates, rig=turned(WALK.rig, degrees))
    assert results[-1].faults == {"cam02": (Fault.DISAGREES,)}
    assert results[-1].confidence["cam02"] < 0.7 < min(results[-1].confidence[name] for name in OTHERS)
    assert mean_iou(WALK, results[SETTLED:]) > undisturbed(True) - 0.02


def test_a_view_on_the_verge_of_being_named_does_not_cut_the_others_either():
    results = segment(WALK, WALK.plates, rig=turned(WALK.rig, 4))
    assert mean_iou(WALK, results[SETTLED:]) > undisturbed(True) - 0.02
