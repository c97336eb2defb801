"""When the engine asks the prior, and what it does with the answer."""

from dataclasses import replace

import numpy as np
import pytest
from engine_kit import as_it_is, filmed, iou, mean_iou, rendered, same_masks
from prior_kit import TruePrior, with_prior

from mvos_stream import InputError
from mvos_stream.engine.hints.patience import FEWEST_INSTANTS, LATEST_S, Patience
from mvos_stream.engine.workers import interruptible
from mvos_stream.media.synthetic import Scene, Timeline
from mvos_stream.media.synthetic.photo_set import PhotoSet

SCENE = Scene(1, size=(320, 180), frames=8)
STILL = replace(SCENE, frames=12, timelines=(Timeline(still=(0, 12)),))


def questions(doubts, agreement, fps=30):
    patience, asked = Patience(), []
    for index, doubt in enumerate(doubts):
        if patience.has_run_out(doubt, 1 / fps):
            asked.append(index)
            patience.note_question()
            patience.note_answer(agreement)
    return asked


def test_it_asks_at_the_start_after_a_search_and_when_confidence_drops():
    assert questions([0.02] * 300, 0.5) == [0]
    assert questions([None, 0.02, 0.02, None, 0.02], 0.5) == [0, 3]
    assert questions([0.02] * 100 + [0.5] * 3 + [0.02] * 100, 0.5) == [0, 100]


def test_lasting_doubt_is_asked_about_less_and_less_while_the_answers_add_little():
    assert np.diff(questions([0.5] * 100, 0.5, fps=6)).min() == FEWEST_INSTANTS
    gaps = np.diff(questions([0.5] * 10_000, 0.99))
    assert (np.diff(gaps) >= 0).all() and gaps[-1] == pytest.approx(30 * LATEST_S, abs=1)


def test_one_answer_serves_a_still_subject_and_reading_ahead_asks_nothing():
    with with_prior(prior := TruePrior.of(STILL), STILL.rig) as segmenter:
        segmenter.learn(filmed(STILL))
        results = list(segmenter.run(filmed(STILL)))
    assert prior.asked == [0] and mean_iou(STILL, results) > max(
        0.95, mean_iou(STILL, as_it_is(STILL, False))
    )


def test_a_still_piece_that_no_hint_has_backed_is_not_put_to_the_model():
    with with_prior(TruePrior.of(STILL), STILL.rig) as segmenter:
        for instant in list(filmed(STILL))[:3]:
            segmenter.push(instant)
        view = segmenter._engine._method._views["cam01"]
    subject = view.subject & 1
    view.subject[:10, :10] = 255
    assert subject.any() and np.array_equal(view.guess, subject)


def test_an_empty_stage_asks_nothing():
    scene = replace(SCENE, figures=0, frames=3)
    with with_prior(prior := TruePrior.of(scene), scene.rig, scene.plates) as segmenter:
        assert len(list(segmenter.run(filmed(scene)))) == 3 and not prior.asked


def test_a_live_instant_never_waits_and_a_late_answer_serves_the_next():
    plain, results = as_it_is(STILL, False), []
    with with_prior(prior := TruePrior.of(STILL, at_once=False), STILL.rig) as segmenter:
        for instant in filmed(STILL):
            if instant.index == 6:
                prior.answer(prior.questions[0], prior.answers[0])
            results += segmenter.push(instant, live=True)
    assert prior.asked == [0]
    assert same_masks(results[:6], plain[:6])
    assert mean_iou(STILL, results[6:]) > max(0.95, mean_iou(STILL, plain[6:]))


def test_a_late_answer_serves_the_views_that_the_user_has_no_hints_for():
    with with_prior(prior := TruePrior.of(STILL), STILL.rig) as segmenter:
        for instant in filmed(STILL):
            segmenter.push(instant, hints={"cam01": rendered(STILL, instant.index)[1]["cam01"]}, live=True)
        by_model = {
            name: view.example.hint.by_model for name, view in segmenter._engine._method._views.items()
        }
    assert prior.asked == [0] and by_model == {name: name != "cam01" for name in STILL.rig.names}


def test_a_live_stream_outlives_a_failure_of_the_model(caplog):
    with with_prior(prior := TruePrior.of(SCENE, at_once=False), SCENE.rig) as segmenter:
        instants = filmed(SCENE)
        results = segmenter.push(next(instants), live=True)
        prior.answers[0].set_exception(InputError("it has died"))
        results += [result for instant in instants for result in segmenter.push(instant, live=True)]
    assert "it has died" in caplog.text and same_masks(results, as_it_is(SCENE, False))


def test_waiting_for_the_model_can_be_broken_off():
    prior = TruePrior.of(SCENE, at_once=False)

    def check():
        if prior.asked:
            raise TimeoutError

    with with_prior(prior, SCENE.rig) as segmenter, interruptible(check), pytest.raises(TimeoutError):
        segmenter.push(next(filmed(SCENE)))


def test_a_plate_keeps_what_the_model_overlooks():
    scene = replace(SCENE, figures=2)
    prior = TruePrior(lambda index, name: replace(scene, figures=1).truth(index)[name])
    with with_prior(prior, scene.rig, scene.plates) as segmenter:
        results = list(segmenter.run(filmed(scene)))
    assert prior.asked and mean_iou(scene, results) > mean_iou(scene, as_it_is(scene, True)) - 0.03


def test_each_photograph_of_a_large_set_is_asked_about_once():
    photos = PhotoSet(seed=1, wide=11, close=0, away=0, off=0, size=(210, 140))
    frames, masks = ({name: photos.render(name)[part] for name in photos.rig.names} for part in (0, 1))
    with with_prior(prior := TruePrior(lambda _, name: masks[name]), photos.rig) as segmenter:
        (result,) = segmenter.run([frames])
    assert sorted(question.shots[0].name for question in prior.questions) == sorted(masks)
    assert min(iou(result.masks[name], mask) for name, mask in masks.items()) > 0.96
