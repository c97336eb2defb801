"""A user's own masks, made to agree across views and time."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from engine_kit import as_it_is, filmed, iou, mean_iou, picture, random_sheet, rendered, same_masks, segment
from prior_kit import top_of

from mvos_stream import InputError, Segmenter
from mvos_stream.engine.hints.example import Example
from mvos_stream.engine.hints.hint import SURE, Hint
from mvos_stream.engine.hints.rays import Rays
from mvos_stream.engine.sheet import Shot
from mvos_stream.engine.stage import Stage
from mvos_stream.media.synthetic import Scene, Timeline
from mvos_stream.media.synthetic.photo_set import PhotoSet

SCENE = Scene(1, size=(320, 180), frames=8)
FIRST, *OTHERS = SCENE.rig.names


def truths(scene, indices=None):
    return {index: dict(rendered(scene, index)[1]) for index in indices or range(len(scene))}


def test_coarse_hints_come_out_better_than_they_went_in_and_than_no_hints():
    small = {
        index: {
            name: cv2.resize(mask, (128, 72), interpolation=cv2.INTER_NEAREST_EXACT)
            for name, mask in one.items()
        }
        for index, one in truths(SCENE).items()
    }
    given = np.mean(
        [iou(cv2.resize(small[0][n], SCENE.size) > 127, m > 0) for n, m in truths(SCENE)[0].items()]
    )
    found = mean_iou(SCENE, segment(SCENE, hints=small))
    assert found > max(given, mean_iou(SCENE, as_it_is(SCENE, False)), 0.9)


@pytest.mark.parametrize(
    "damage",
    [
        lambda mask: None,
        np.zeros_like,
        lambda mask: np.roll(mask, 25, 1),
        lambda mask: mask - top_of(mask),
        lambda mask: mask | np.roll(mask, 100, 1),
        lambda mask: np.full_like(mask, 255),
        lambda mask: np.full_like(mask, 128),
    ],
    ids=["missing", "empty", "shifted", "no head", "a stranger", "all white", "unknown"],
)
def test_the_other_views_repair_one_views_hints(damage):
    hints = truths(SCENE)
    for given in hints.values():
        if (damaged := damage(given.pop(FIRST))) is not None:
            given[FIRST] = damaged
    results = segment(SCENE, hints=hints)
    assert mean_iou(SCENE, results, [FIRST]) > mean_iou(SCENE, as_it_is(SCENE, False), [FIRST]) + 0.05
    assert mean_iou(SCENE, results, OTHERS) > 0.95


def test_a_ray_is_not_excused_by_depths_that_tightly_framed_views_miss():
    wide = Scene(5, cameras=8, size=(160, 120), frames=1).rig
    rig = replace(
        wide, cameras=tuple(replace(one, K=one.K * (1 + np.diag([3, 3, 0]))) for one in wide.cameras)
    )
    stage = Stage(rig, None, {})
    shots = [Shot(lens, lens.camera.pose, None) for lens in stage.lenses.values()]
    masks = [np.full((120, 160), view == 0, np.uint8) for view in range(8)]
    rays = Rays(
        shots, masks, stage.volume.centre + 0.3 * stage.volume.reach * np.array([[-1.0] * 3, [1.0] * 3])
    )
    allowed = [rays.allowed(view, mask) for view, mask in enumerate(masks)]
    assert rays.unexplained(allowed, [rays.within(view, mask) for view, mask in enumerate(masks)])[0] == 1


@pytest.mark.parametrize("moving", [False, True])
def test_hints_of_the_first_frame_serve_the_later_ones(moving):
    scene = replace(SCENE, moving=moving)
    hinted, plain = segment(scene, hints=truths(scene, [0])), as_it_is(scene, False)
    assert mean_iou(scene, hinted[1:]) > mean_iou(scene, plain[1:]) + 0.005


def test_hints_bring_back_a_subject_that_the_background_has_swallowed_and_it_stays():
    scene = replace(SCENE, frames=12, timelines=(Timeline(still=(0, 12)),))
    nobody = {name: np.zeros_like(mask) for name, mask in truths(scene)[0].items()}
    results = segment(scene, hints={0: nobody, **truths(scene, [6])})
    assert mean_iou(scene, results[:6]) < 0.1 and mean_iou(scene, results[6:]) > 0.9


def test_pushed_hints_equal_stored_ones_and_a_bad_one_changes_nothing():
    with Segmenter(SCENE.rig, SCENE.plates, lookahead=1) as segmenter:
        results = []
        for instant in filmed(SCENE):
            for bad, message in (({FIRST: np.ones((9, 9))}, "9x9"), ({"nobody": 0}, "nobody"), ([0], "list")):
                with pytest.raises(InputError, match=message):
                    segmenter.push(instant, hints=bad)
            results += segmenter.push(instant, hints=truths(SCENE, [2]).get(instant.index))
        results += segmenter.flush()
    assert same_masks(results, segment(SCENE, SCENE.plates, hints=truths(SCENE, [2]), lookahead=1))
    assert not same_masks(results, segment(SCENE, SCENE.plates, lookahead=1))


def test_hints_reach_a_set_of_photographs_unless_the_hull_refutes_them():
    photos = PhotoSet(seed=1, wide=11, close=1, away=0, off=0, size=(210, 140))
    frames, masks = ({name: photos.render(name)[part] for name in photos.rig.names} for part in (0, 1))
    wrong = photos.rig.names[0]
    hints = {0: masks | {wrong: np.roll(masks[wrong], 50, 1)}}
    plain, hinted = (segment(photos, instants=[frames], hints=given)[0].masks for given in (None, hints))
    before, after = ({name: iou(found[name], masks[name]) for name in masks} for found in (plain, hinted))
    assert np.mean(list(after.values())) > np.mean(list(before.values())) and after[wrong] > 0.9


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"hints": {FIRST: 0}}, "frame number"),
        ({"hints": {0: {}}, "method": "paper"}, "takes no hints"),
        ({"prior": "sam", "method": "paper"}, "takes no prior"),
        ({"prior": "SAM2"}, "none or sam"),
        ({"prior_model": "here"}, "add --prior sam"),
    ],
)
def test_options_that_cannot_work_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        Segmenter(SCENE.rig, **options)


@pytest.mark.parametrize("seed", range(12))
def test_an_example_follows_its_subject_and_ends_when_that_is_gone(seed):
    rng = np.random.default_rng(seed)
    (width, height), step = rng.integers(70, 400, 2), rng.integers(-2, 3, 2)
    image, odds = picture(rng, (width, height)), np.full((height, width), -SURE, np.float32)
    top, left = rng.integers(10, 30, 2)
    odds[top : top + rng.integers(8, height - 40), left : left + rng.integers(8, width - 40)] = SURE
    example = Example(Hint(replace(random_sheet(rng).shot, image=image), odds))
    assert example.say(image) is odds
    for turn in range(1, 5):
        said = example.say(np.roll(image, turn * step, (0, 1)))
        assert iou(said > 2, np.roll(odds, turn * step, (0, 1)) > 0) > 0.9
    assert example.say(image * 0).max() < 0.5 and example.say(image.copy()) is None
