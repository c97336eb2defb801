"""From the engine's masks of an instant to the model's: prompt, choose across views, and prompt again."""

from collections.abc import Sequence
from functools import partial

import cv2
import numpy as np

from mvos_stream.core.arrays import Array, Mask
from mvos_stream.engine.hints.advice import Answer, Question
from mvos_stream.engine.hints.hint import SOFTEN_PX, SURE
from mvos_stream.engine.workers import FULL_SIZE, Workers
from mvos_stream.prior.choice import averaged, choose
from mvos_stream.prior.model import Model
from mvos_stream.prior.parts import with_parts
from mvos_stream.prior.sitting import Candidate, Sitting

WIDER, WIDENINGS = 2.0, 2  # the margin of a further crop, and how many there may be
WIDER_CLICKS = (1, 6)  # a box would hold the model to the part
OWN = 0.4  # log-odds of the guess beside the model's, which settle what that leaves in doubt
GAIN = 2.0  # the model is right more often than its log-odds say


def consult(model: Model, question: Question, workers: Workers) -> Answer:
    views = [
        Sitting(model, *view) for view in zip(question.shots, question.frames, question.masks, strict=True)
    ]
    each, rng = partial(workers.map, at_once=FULL_SIZE), np.random.default_rng(question.number)
    each(_look, views, question.masks)
    if _is_most([_is_cut_short(view.candidates) for view in views]):
        each(_look_wider, views)
    wholes = each(with_parts, views, question.stirred)
    if _is_most(wholes):
        for view, more in zip(views, wholes, strict=True):
            view.candidates += more
    chosen, hulls = choose(views, question.volume, rng)
    if hulls:
        each(_look, [views[view] for view in hulls], hulls.values())
        chosen, _ = choose(views, question.volume, rng)
    return {view.shot.name: _odds(view, one) for view, one in zip(views, chosen, strict=True) if one.area}


def _is_most(per_view: Sequence[object]) -> bool:
    return 2 * sum(map(bool, per_view)) >= len(per_view)


def _look(view: Sitting, guess: Mask) -> None:
    if guess.any():
        if not view.shows(guess):
            view.look_at(guess)
        view.guess = guess
        view.candidates += view.readings(guess)


def _is_cut_short(candidates: Sequence[Candidate]) -> bool:
    """Whether the largest of the good ones runs off its crop."""
    largest = max((one for one in candidates if one.is_good), key=lambda one: one.area, default=None)
    return bool(largest and largest.runs_off)


def _look_wider(view: Sitting) -> None:
    """The engine has found a part, such as a face. The guess grows to the whole that it belongs to."""
    for _ in range(WIDENINGS if view.guess.any() else 0):
        view.look_at(view.guess, WIDER)
        found = [one for clicks in WIDER_CLICKS for one in view.draw(view.guess, None, clicks)]
        view.guess = view.guess | max(found, key=lambda one: one.area * one.quality).mask
        found += view.readings(view.guess)
        view.candidates += found
        if not _is_cut_short(found):
            break


def _odds(view: Sitting, chosen: Candidate) -> Array:
    own = 2 * cv2.GaussianBlur(view.guess.astype(np.float32), (0, 0), SOFTEN_PX) - 1
    odds = np.clip(GAIN * (averaged(chosen, view.candidates) + OWN * own), -SURE, SURE)
    return np.asarray(np.where(view.left_open, np.maximum(odds, 0), odds), np.float32)
