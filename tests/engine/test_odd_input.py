"""Instants that a live stream really brings: gaps, missing views, black frames, reused arrays."""

from dataclasses import replace

import numpy as np
import pytest
from engine_kit import RED, as_it_is, filmed, iou, mean_iou, rendered, same_masks, segment

from mvos_stream import InputError, Instant, Segmenter
from mvos_stream.media.synthetic import Scene, Timeline

SCENE = Scene(1, size=(320, 180), frames=8)


def with_images(instant, **changes):
    images = {name: image for name, image in {**instant.images, **changes}.items() if image is not None}
    return replace(instant, images=images)


@pytest.mark.parametrize("situation", ["plate", "no plate", "some plates", "moving", "paper"])
def test_any_views_of_any_content_give_masks_of_the_right_form(situation):
    scene = Scene(2, cameras=3, size=(97, 61), sizes=((33, 130),), frames=14, moving=situation == "moving")
    rng, names = np.random.default_rng(0), scene.rig.names
    plates = {"plate": scene.plates, "some plates": dict(list(scene.plates.items())[:1])}.get(situation)
    instants = []
    for instant in scene:
        kinds = {
            n: [i, i, i, None, i * 0, rng.integers(256, size=i.shape, dtype=np.uint8)]
            for n, i in instant.images.items()
        }
        odd = with_images(instant, **{name: kinds[name][rng.integers(6)] for name in names})
        instants.append(replace(odd, time_ns=int(rng.integers(10**9))))
    strokes = {5: {names[1]: np.full((61, 97, 3), RED, np.uint8)}}
    results = segment(
        scene,
        plates,
        instants,
        lookahead=2,
        strokes=strokes,
        method="paper" if situation == "paper" else "default",
    )
    for result, instant in zip(results, instants, strict=True):
        assert result.index == instant.index and result.masks.keys() == instant.images.keys()
        for name, mask in result.masks.items():
            assert mask.shape == instant.images[name].shape[:2] and set(np.unique(mask)) <= {0, 255}
            assert 0 <= result.confidence[name] <= 1


@pytest.mark.parametrize("fault", ["missing", "black"])
def test_a_lost_view_does_not_cost_the_others_their_masks(fault):
    lost = None if fault == "missing" else np.zeros((180, 320, 3), np.uint8)
    last = segment(
        SCENE, SCENE.plates, [with_images(i, cam02=lost) if i.index > 2 else i for i in filmed(SCENE)]
    )[-1]
    assert min(iou(last.masks[name], SCENE.truth(7)[name]) for name in ("cam01", "cam03", "cam04")) > 0.85
    if fault == "black":
        assert not last.masks["cam02"].any() and last.confidence["cam02"] == 0


def test_a_view_that_is_left_alone_keeps_its_subject():
    instants = [replace(i, images={"cam01": i.images["cam01"]}) if i.index > 2 else i for i in filmed(SCENE)]
    assert iou(segment(SCENE, SCENE.plates, instants)[-1].masks["cam01"], SCENE.truth(7)["cam01"]) > 0.85


def test_the_caller_may_reuse_its_arrays():
    def through_one_buffer():
        buffers = {name: image.copy() for name, image in SCENE.plates.items()}
        for instant in filmed(SCENE):
            for name, image in instant.images.items():
                buffers[name][:] = image
            yield buffers

    assert same_masks(
        segment(SCENE, SCENE.plates, through_one_buffer(), lookahead=2),
        segment(SCENE, SCENE.plates, lookahead=2),
    )


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        (Instant(3, 0, {"cam09": np.zeros((180, 320, 3), np.uint8)}), "no camera 'cam09'"),
        (Instant(3, 0, {"cam01": np.zeros((320, 180, 3), np.uint8)}), "cam01.*orientation"),
        (Instant(3, 0, {"cam01": np.zeros((180, 320, 3))}), "cam01.*uint8"),
        (Instant(1, 0, {}), "must rise"),
        ([1, 2], "expected an Instant"),
    ],
)
def test_a_bad_instant_is_refused_and_changes_nothing(bad, cause):
    with Segmenter(SCENE.rig, SCENE.plates) as segmenter:
        results = [segmenter.push(rendered(SCENE, index)[0])[0] for index in range(3)]
        with pytest.raises(InputError, match=cause):
            segmenter.push(bad)
        results += [segmenter.push(rendered(SCENE, index)[0])[0] for index in range(3, 8)]
    assert same_masks(results, as_it_is(SCENE, True))


STILL = Scene(5, size=(480, 270), frames=4, timelines=(Timeline(still=(0, 4)),))


def test_cameras_may_join_a_still_scene_late():
    instants = [with_images(STILL.instant(0), cam03=None, cam04=None), *list(STILL)[1:]]
    assert mean_iou(STILL, segment(STILL, instants=instants)[-1:]) > 0.75


def test_a_camera_may_start_to_move_though_the_rig_holds_one_pose():
    scene = Scene(7, size=(480, 270), frames=10, moving=True)
    rig = replace(scene.rig, cameras=[replace(camera, poses=()) for camera in scene.rig.cameras])
    with Segmenter(rig) as segmenter:
        assert mean_iou(scene, list(segmenter.run(filmed(scene)))[-4:]) > 0.8


def test_a_search_needs_no_point_that_every_view_sees():
    """Two of eight cameras are close-ups, of the head and of the feet."""
    scene = Scene(5, cameras=8, frames=1)
    images, cameras = dict(scene.instant(0).images), list(scene.rig.cameras)
    for number, top in ((0, 0), (4, 300)):
        whole = cameras[number]
        cameras[number] = replace(whole, size=(640, 60), K=whole.K - [[0, 0, 0], [0, 0, top], [0, 0, 0]])
        images[whole.name] = images[whole.name][top : top + 60]
    with Segmenter(replace(scene.rig, cameras=cameras)) as segmenter:
        assert iou(segmenter.push(images)[0].masks["cam03"], scene.truth(0)["cam03"]) > 0.7
