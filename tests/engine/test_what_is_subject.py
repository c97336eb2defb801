"""What belongs in a mask and what does not."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from engine_kit import filmed, is_empty, mean_iou, pairs, rendered, segment, share_kept

from mvos_stream import InputError
from mvos_stream.media.synthetic import Scene, Timeline

DISC = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (7, 7))


def well_off(truth):
    return cv2.dilate(truth, DISC) == 0


def stray_share(scene, results):
    """Mask that is clear of the subject, against the subject's area."""
    stray, area = np.sum(
        [(mask[well_off(truth)].sum(), truth.sum()) for mask, truth in pairs(scene, results)], 0
    )
    return stray / area


@pytest.mark.parametrize("floor_is_given", [True, False])
@pytest.mark.parametrize("plates", [True, False])
def test_shadows_and_reflections_are_background(floor_is_given, plates):
    scene = Scene(21, frames=24, gloss=0.3)
    rig = scene.rig if floor_is_given else replace(scene.rig, up=None, floor=None)
    results = segment(scene, scene.plates if plates else None, rig=rig)[-8:]
    assert stray_share(scene, results) < 0.01
    assert mean_iou(scene, results) > 0.94


def test_people_and_what_they_carry_are_subject_and_a_bystander_is_not():
    scene = Scene(22, frames=20, figures=3, props=True, bystander=True)
    results = segment(scene, scene.plates)[4:]
    assert mean_iou(scene, results) > 0.95
    assert stray_share(scene, results) < 0.015


@pytest.mark.parametrize(("plates", "least"), [(True, 0.95), (False, 0.92)])
def test_a_screen_with_changing_pictures_is_background(plates, least):
    scene = Scene(23, frames=36, figures=2, screen=True)
    assert mean_iou(scene, segment(scene, scene.plates if plates else None)) > least


def test_gaps_between_limbs_stay_open_and_thin_limbs_stay_on():
    scene = Scene(24, frames=16, props=True)
    results = segment(scene, scene.plates)[2:]

    def gaps(truth):
        closed = cv2.morphologyEx(truth, cv2.MORPH_CLOSE, np.ones((11, 11), np.uint8))
        return (closed > 0) & (cv2.dilate(truth, np.ones((3, 3), np.uint8)) == 0)

    def thin(truth):
        return truth > cv2.morphologyEx(truth, cv2.MORPH_OPEN, DISC)

    assert share_kept(scene, results, gaps) < 0.05
    assert share_kept(scene, results, thin) > 0.85


def test_a_subject_behind_a_pillar_stays_whole_in_the_other_views():
    scene = Scene(0, frames=34, pillar=True)
    areas = [rendered(scene, index)[1]["cam01"].sum() for index in range(len(scene))]
    assert min(areas) < 0.4 * max(areas)
    results = segment(scene, scene.plates)
    assert min(mean_iou(scene, [result], scene.rig.names[1:]) for result in results) > 0.9


def test_a_subject_that_a_frame_cuts_off_stays_whole_in_the_other_views():
    scene = Scene(25, frames=20, fps=5, roam=2.2)
    results = segment(scene, scene.plates)
    cut_off = [
        r
        for r in results
        if any(truth[[0, -1]].any() or truth[:, [0, -1]].any() for _, truth in pairs(scene, [r]))
    ]
    assert len(cut_off) > 3
    assert share_kept(scene, cut_off, lambda truth: truth > 0) > 0.94


def test_a_close_up_does_not_shrink_the_stage():
    scene = Scene(26, cameras=6, frames=24, fps=5, roam=2.0, close_up=True)
    close_up, joints = scene.rig["cam06"], np.vstack([scene.bodies(i)[0]["end"] for i in range(len(scene))])
    pixels = close_up.project(joints, close_up.pose)
    assert ((pixels >= 0) & (pixels < close_up.size)).all(1).mean() < 0.3
    results = segment(scene, scene.plates)
    assert min(mean_iou(scene, [result], scene.rig.names[:5]) for result in results[1:]) > 0.92
    assert min(result.confidence["cam06"] for result in results) > 0.7


def test_the_other_views_supply_a_part_with_the_colour_behind_it():
    scene = Scene(27, frames=20, camouflage=True)
    assert mean_iou(scene, segment(scene, scene.plates)[5:], ["cam01"]) > 0.86


@pytest.mark.parametrize("plates", [True, False])
def test_two_views_work_and_more_are_no_worse(plates):
    scene, scores = Scene(28, cameras=8, frames=16), []
    for chosen in ((0, 2), (0, 2, 5), (0, 2, 4, 6), range(8)):
        names = [scene.rig.names[view] for view in chosen]
        instants = [{name: instant.images[name] for name in names} for instant in filmed(scene)]
        known = {name: scene.plates[name] for name in names if plates}
        results = segment(scene, known, instants, scene.rig.select(names))
        scores.append(mean_iou(scene, results[-6:], ["cam01", "cam03"]))
    assert scores[0] > 0.9
    assert np.all(scores > np.maximum.accumulate(scores) - 0.01)


@pytest.mark.parametrize("plates", [True, False])
def test_a_box_replaces_the_volume(plates):
    scene = Scene(29, frames=3, figures=2, timelines=(Timeline(still=(0, 3)),) * 2)
    middle = scene.bodies(0)[0]["end"].mean(0)
    box = [[*(middle[:2] - 0.3), 0], [*(middle[:2] + 0.3), 2]]
    result = segment(scene, scene.plates if plates else None, volume=box)[-1]
    shown = np.zeros(2)
    for camera in scene.rig.cameras:
        for figure, body in enumerate(scene.bodies(0)):
            x, y = np.rint(camera.project(body["end"], camera.pose)).astype(int).T
            shown[figure] += result.masks[camera.name][y, x].mean() / 255 / 4
    assert shown[0] > 0.8 and shown[1] < 0.5  # where the two overlap in a view, they are one part


def test_a_box_that_no_cameras_see_is_refused():
    with pytest.raises(InputError, match="no two cameras see the volume's box"):
        segment(Scene(frames=1), volume=[[500, 500, 0], [900, 900, 2000]])


def test_an_ignored_region_has_no_say_in_the_other_views():
    scene = Scene(30, frames=6)
    ignore = np.zeros(scene.size[::-1], np.uint8)
    ignore[:200] = 255
    blocked = filmed(
        scene,
        lambda _, name, image: (
            np.where(ignore[..., None], scene.plates[name], image) if name == "cam01" else image
        ),
    )
    results = segment(scene, scene.plates, blocked, ignore={"cam01": ignore})
    assert mean_iou(scene, results, scene.rig.names[1:]) > 0.94
    assert not any(result.faults or result.masks["cam01"][:200].any() for result in results)


def test_without_a_plate_an_empty_stage_gives_empty_masks():
    assert is_empty(segment(Scene(31, frames=12, figures=0, bystander=True)))
