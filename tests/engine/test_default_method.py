"""The default method on the synthetic studio, in each situation that users bring."""

import ctypes
import platform
import subprocess
import sys
from contextlib import contextmanager
from dataclasses import replace

import cv2
import numpy as np
import pytest
from engine_kit import (
    BLUE,
    as_it_is,
    filmed,
    iou,
    is_empty,
    mean_iou,
    rendered,
    same_masks,
    segment,
    stroke_down,
)

from mvos_stream import Pose, Segmenter
from mvos_stream.engine.links import sift
from mvos_stream.engine.tracking import view
from mvos_stream.media.synthetic import Scene, Timeline

WALK = Scene(3, size=(480, 270), frames=16, bystander=True)
HAND_HELD = Scene(7, size=(480, 270), frames=16, moving=True)
M_PERTURB = -6  # from glibc's malloc.h


@contextmanager
def new_memory_holding(byte):
    mallopt = ctypes.CDLL(None).mallopt
    mallopt(M_PERTURB, ~byte & 255)
    try:
        assert (np.empty(10_000, np.uint8) == byte).all()
        yield
    finally:
        mallopt(M_PERTURB, 0)


def test_with_a_plate_shadows_and_a_bystander_are_background():
    results = as_it_is(WALK, True)
    assert mean_iou(WALK, results) > 0.93
    assert min(results[-1].confidence.values()) > 0.9


def test_several_figures_and_cameras_of_different_sizes():
    scene = Scene(2, sizes=((1282, 721), (360, 480)), frames=6, figures=3)
    assert mean_iou(scene, segment(scene, scene.plates)) > 0.93


def test_an_empty_stage_gives_empty_masks():
    scene = replace(WALK, figures=0)
    assert not any(mask.any() for result in segment(scene, scene.plates) for mask in result.masks.values())


def test_the_first_frames_can_serve_as_the_plate():
    scene = replace(WALK, frames=60, bystander=False, timelines=(Timeline(enter=8),))
    results = segment(scene, start="empty")
    assert not any(mask.any() for result in results[:8] for mask in result.masks.values())
    assert mean_iou(scene, results[-5:]) > 0.93


def test_without_a_plate_and_after_reading_the_take_first():
    causal = mean_iou(WALK, as_it_is(WALK, False))
    with Segmenter(WALK.rig) as segmenter:
        segmenter.learn(filmed(WALK))
        assert mean_iou(WALK, list(segmenter.run(filmed(WALK)))) >= causal > 0.85


def test_reading_a_still_take_first_changes_nothing():
    scene = Scene(5, size=(480, 270), frames=6, timelines=(Timeline(still=(0, 6)),))
    with Segmenter(scene.rig) as segmenter:
        segmenter.learn(filmed(scene))
        assert same_masks(list(segmenter.run(filmed(scene))), segment(scene))


def test_moving_cameras():
    assert mean_iou(HAND_HELD, as_it_is(HAND_HELD, False)[4:]) > 0.85


def test_a_dropped_instant_does_not_shift_a_moving_cameras_poses():
    instants = list(filmed(HAND_HELD))
    kept = [instants[index] for index in (0, 1, 2, 6, 7, 8, 14, 15)]
    from_the_rig = segment(HAND_HELD, instants=[replace(instant, poses={}) for instant in kept])
    assert same_masks(from_the_rig, segment(HAND_HELD, instants=kept))
    shifted = [replace(instant, poses=instants[count].poses) for count, instant in enumerate(kept)]
    assert mean_iou(HAND_HELD, from_the_rig[3:]) > mean_iou(
        HAND_HELD, segment(HAND_HELD, instants=shifted)[3:]
    )


def test_sift_is_asked_only_where_flow_fails(monkeypatch):
    matched = []
    monkeypatch.setattr(view, "sift_links", lambda *points: matched.append(1) or sift.sift_links(*points))
    segment(WALK, WALK.plates, map(WALK.instant, (0, 1, 2)))
    assert not matched
    segment(WALK, WALK.plates, map(WALK.instant, (0, 15)))
    assert matched


def test_the_windows_length_and_the_lookahead_change_the_result():
    five = as_it_is(WALK, False)
    assert not same_masks(five, segment(WALK, window=1))
    ahead = segment(WALK, lookahead=4)
    assert [result.index for result in ahead] == list(range(16))
    assert not same_masks(five, ahead)
    assert not same_masks(ahead, segment(WALK, window=10, lookahead=9))


@pytest.mark.parametrize(("scene", "plates"), [(WALK, True), (WALK, False), (HAND_HELD, False)])
def test_the_same_input_gives_the_same_masks_at_any_time_and_on_any_cores(scene, plates, monkeypatch):
    first = as_it_is(scene, plates)[:8]
    instants, plates = list(filmed(scene))[:8], scene.plates if plates else None
    later = [replace(instant, time_ns=instant.time_ns + 18 * 10**17) for instant in instants]
    for cores in (1, 4):
        monkeypatch.setattr("mvos_stream.engine.workers.usable_cores", lambda cores=cores: cores)
        assert same_masks(first, segment(scene, plates, later))


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="it needs glibc's M_PERTURB")
def test_masks_do_not_depend_on_what_memory_held():
    fixed = Scene(cameras=3, size=(323, 181), sizes=((1283, 323),), frames=6)
    moving = Scene(cameras=3, size=(323, 181), frames=6, moving=True)
    for scene, plates in ((fixed, fixed.plates), (fixed, None), (moving, None)):
        with new_memory_holding(254):
            first = segment(scene, plates)
        with new_memory_holding(65):
            assert same_masks(first, segment(scene, plates))
        assert not is_empty(first)


def test_frames_may_be_slices_of_other_arrays_and_are_left_as_they_are():
    scene = Scene(size=(1280, 400), frames=3)
    plain = segment(scene, scene.plates)
    sliced = list(filmed(scene, lambda index, name, image: np.dstack([image, image])[..., :3]))
    assert same_masks(plain, segment(scene, scene.plates, sliced))
    assert all(image.flags.writeable for result in plain for image in result.frames.values())


def test_the_first_instant_with_plates_gains_by_the_colours_it_teaches(monkeypatch):
    scene = Scene(65, frames=1, camouflage=True)
    twice = mean_iou(scene, segment(scene, scene.plates))
    monkeypatch.setattr("mvos_stream.engine.tracking.tracker.FIRST_ROUNDS", 1)
    assert twice > mean_iou(scene, segment(scene, scene.plates)) + 0.02


def test_the_time_is_summed_by_stage():
    with Segmenter(WALK.rig) as segmenter:
        list(segmenter.run(list(filmed(WALK))[:3]))
        assert set(segmenter.stage_seconds) == {"shrink", "search", "evidence", "samples", "cut", "outline"}


@pytest.mark.parametrize(
    ("scene", "plates"), [(WALK, True), (replace(WALK, frames=1), False), (HAND_HELD, False)]
)
def test_the_worlds_unit_origin_and_axes_do_not_matter(scene, plates):
    turn, shift = cv2.Rodrigues(np.array([0.7, -1.9, 0.4]))[0], np.array([52_000.0, -9_000, 310_000])

    def in_millimetres(pose):
        return Pose(pose.R @ turn.T, 1000 * pose.t - pose.R @ turn.T @ shift)

    cameras = [
        replace(c, pose=in_millimetres(c.pose), poses=tuple(map(in_millimetres, c.poses)))
        for c in scene.rig.cameras
    ]
    up = turn @ scene.rig.up
    rig = replace(scene.rig, cameras=cameras, up=up, floor=up @ shift)
    with Segmenter(rig, scene.plates if plates else None) as segmenter:
        moved = mean_iou(scene, list(segmenter.run(instant.images for instant in filmed(scene))))
    assert moved == pytest.approx(mean_iou(scene, as_it_is(scene, plates)), abs=0.02)
    assert moved > 0.7


def test_a_blue_stroke_in_one_view_and_frame_adds_to_other_views_and_later_frames(tmp_path):
    scene = Scene(1, frames=10, timelines=(Timeline(still=(0, 10)),))
    (tmp_path / "cam01").mkdir()
    cv2.imwrite(str(tmp_path / "cam01" / "000002.png"), stroke_down(rendered(scene, 2)[1]["cam01"], BLUE))
    results = segment(scene, scene.instant(0).images, strokes=tmp_path)  # the figure is in these plates
    assert mean_iou(scene, results[:2]) == 0
    scores = [iou(mask, rendered(scene, 9)[1][name]) for name, mask in results[9].masks.items()]
    assert min(scores) > 0.5


@pytest.mark.parametrize("method", ["default", "paper"])
def test_nothing_is_compiled_or_loaded_after_the_warm_up(method):
    program = f"""
import gc, numba, numpy as np
from dataclasses import replace
from mvos_stream import Segmenter
from mvos_stream.media.synthetic import Scene
def loaded():
    kernels = [k for k in gc.get_objects() if isinstance(k, numba.core.registry.CPUDispatcher)]
    return {{(k.__name__, s) for k in kernels if ".engine." in k.__module__ for s in k.signatures}}
Segmenter(Scene().rig, method={method!r}).warm_up()
warm = loaded()
small = Scene(cameras=3, size=(320, 180), frames=2 if {method!r} == "default" else 1)
shrunk, bare = replace(small, sizes=((1280, 720),)), replace(small, frames=small.frames + 1)
scenes = [shrunk, bare, replace(bare, moving=True)]
busy = replace(small, frames=8, figures=2, screen=True, dimming=(1, 4, 0.5))
scenes += [replace(small, figures=0), *[busy] * ({method!r} == "default")]
for scene, plates in zip(scenes, (True, False, False, True, True)):
    instants = list(scene)
    for image in (image for instant in instants for image in instant.images.values()):
        image.flags.writeable = False
    on = scene.truth(0)["cam01"][..., None]
    both = on & np.uint8([0, 0, 255]) | np.roll(on, 60, 1) & ~on & np.uint8([255, 0, 0])
    options = dict(method={method!r}, strokes={{0: {{"cam01": both}}}})
    if {method!r} == "default" and scene is not busy:
        hinted = Segmenter(scene.rig, scene.plates if plates else None, hints={{0: scene.truth(0)}})
        list(hinted.run(instants))
    list(Segmenter(scene.rig, scene.plates if plates else None, **options).run(instants))
print(loaded() - warm)
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert done.stdout.strip() == "set()", done.stdout + done.stderr
