"""Prompts and the choice across views, with a stand-in model that reads the truth from the frames."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from engine_kit import iou
from prior_kit import top_of

from mvos_stream.engine.hints.advice import Question
from mvos_stream.engine.sheet import Shot
from mvos_stream.engine.stage import Stage
from mvos_stream.engine.workers import Workers
from mvos_stream.media.synthetic import Scene
from mvos_stream.prior.consult import consult
from mvos_stream.prior.model import Drawn

SCENE = Scene(1, size=(320, 180), frames=1)
TRUTH = [mask & 1 for mask in SCENE.truth(0).values()]
STAGE = Stage(SCENE.rig, None, {})


class Reader:
    """A frame's channels number the objects of three readings. A prompt gets the object under its middle."""

    def __init__(self, qualities=(0.9, 0.9, 0.9)):
        self.qualities, self.looks = np.array(qualities), 0

    def look(self, image):
        self.looks += 1
        return image

    def draw(self, look, prompt):
        size = np.array(look.shape[1::-1])
        if len(prompt.points):
            x, y = (prompt.points[0] * size).astype(int)
            numbers = look[y, x]
        else:
            left, top, right, bottom = np.rint(prompt.box * np.tile(size, 2)).astype(int)
            boxed = look[top:bottom, left:right].reshape(-1, 3)
            numbers = np.array([np.bincount(one, one > 0).argmax() for one in boxed.T])
        odds = np.where((look == numbers) & (numbers > 0), 5, -5).transpose(2, 0, 1)
        return Drawn(odds.astype(np.float32), self.qualities)


def answers(model, readings, guesses, stirred=None):
    frames = [np.dstack(three) for three in readings]
    shots = [
        Shot(lens, lens.camera.pose, frame) for lens, frame in zip(STAGE.lenses.values(), frames, strict=True)
    ]
    question = Question(0, shots, frames, guesses, stirred or [0 * one for one in guesses], STAGE.volume)
    found = consult(model, question, Workers(1))
    return [(found[shot.name] > 0).view(np.uint8) for shot in shots]


def assert_like(found, wanted):
    assert min(map(iou, found, wanted, strict=True)) > 0.98


def test_a_good_guess_costs_one_look_a_view():
    model = Reader()
    assert_like(answers(model, [[one, top_of(one), one] for one in TRUTH], TRUTH), TRUTH)
    assert model.looks == len(TRUTH)


def test_a_guess_of_a_part_grows_to_the_whole():
    heads = [top_of(one) for one in TRUTH]
    assert_like(
        answers(Reader((0.95, 0.85, 0.85)), list(zip(TRUTH, heads, heads, strict=True)), heads), TRUTH
    )


def test_a_reading_that_the_other_views_refute_loses_to_one_that_the_model_likes_less():
    left, top, width, _ = cv2.boundingRect(TRUTH[0])
    with_lamp = cv2.rectangle(TRUTH[0].copy(), (left + width, top - 14), (left + width + 20, top + 6), 1, -1)
    readings = [[with_lamp, TRUTH[0], TRUTH[0]], *([one] * 3 for one in TRUTH[1:])]
    assert_like(answers(Reader((0.99, 0.7, 0.7)), readings, [with_lamp, *TRUTH[1:]]), TRUTH)


@pytest.mark.parametrize("is_astray", [False, True])
def test_a_view_with_no_guess_or_the_wrong_one_is_prompted_from_the_others_hull(is_astray):
    stranger = np.roll(TRUTH[0], 100, 1)
    readings = [[TRUTH[0] + 2 * stranger] * 3, *([one] * 3 for one in TRUTH[1:])]
    assert_like(answers(Reader(), readings, [stranger * is_astray, *TRUTH[1:]]), TRUTH)


def test_two_subjects_are_both_drawn():
    both = [mask & 1 for mask in replace(SCENE, figures=2).truth(0).values()]
    readings = [[two + (two & ~one)] * 3 for one, two in zip(TRUTH, both, strict=True)]
    assert_like(answers(Reader(), readings, both), both)


@pytest.mark.parametrize("moves", [False, True])
def test_a_small_thing_on_the_subject_counts_only_if_it_moves(moves):
    hats = [top_of(one, 0.17) for one in TRUTH]
    bodies = [one - hat for one, hat in zip(TRUTH, hats, strict=True)]
    readings = [[one + hat] * 3 for one, hat in zip(TRUTH, hats, strict=True)]
    assert_like(answers(Reader(), readings, bodies, hats if moves else None), TRUTH if moves else bodies)
