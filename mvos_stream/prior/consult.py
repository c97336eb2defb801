"""From the engine's masks of an instant to the model's: prompt, choose across views, and prompt again."""

from collections.abc import Sequence
from functools import partial

import cv2
import numpy as np

from mvos_stream.core.arrays import Array, Mask
from mvos_stream.engine.hints.advice import Answer, Question
from mvos_stream.engine.hints.hint import SOFTEN_PX, SURE
from mvos_stream.engine.workers import FULL_SIZE, Workers
from mvos_stream.prior.choice import Demand, averaged, choose
from mvos_stream.prior.model import Model
from mvos_stream.prior.parts import moving_near, with_parts
from mvos_stream.prior.sitting import Candidate, Sitting, share_in

WIDER, WIDENINGS = 2.0, 2  # the margin of a further crop, and how many there may be
WIDER_CLICKS = (1, 6)  # a box would hold the model to the part
HOLDS, IN_HULL = 0.7, 0.9  # the share of a part that its whole must hold, and of a mask that the hull must
OWN = 0.4  # log-odds of the guess beside the model's, which settle what that leaves in doubt
GAIN = 2.0  # the model is right more often than its log-odds say


def consult(model: Model, question: Question, workers: Workers) -> Answer:
    views = [
        Sitting(model, *view) for view in zip(question.shots, question.frames, question.masks, strict=True)
    ]
    each, rng = partial(workers.map, at_once=FULL_SIZE), np.random.default_rng(question.number)
    each(_look, views, question.stirred)
    if _is_most([_is_cut_short(view.candidates) for view in views]):
        each(_look_wider, views)
    wholes = each(with_parts, views, question.stirred)
    if _is_most(wholes):
        for view, more in zip(views, wholes, strict=True):
            view.candidates += more
    chosen, demands = choose(views, question.volume, rng)
    if demands:
        each(lambda view: _meet(views[view], chosen[view], demands[view]), demands)
        chosen, _ = choose(views, question.volume, rng)
    return {view.shot.name: _odds(view, one) for view, one in zip(views, chosen, strict=True) if one.area}


def _is_most(per_view: Sequence[object]) -> bool:
    return 2 * sum(map(bool, per_view)) >= len(per_view)


def _look(view: Sitting, stirred: Mask) -> None:
    if view.guess.any():
        view.look_at(view.guess | moving_near(view.guess, stirred))
        view.candidates += view.readings(view.guess)


def _meet(view: Sitting, chosen: Candidate, demand: Demand) -> None:
    """Prompt for what the other views miss in this one. A hull is loose, so the model must be sure of it."""
    is_astray = share_in(chosen.mask, demand.hull) < 1 / 2
    needed = demand.wanted if is_astray else demand.wanted | chosen.mask
    if not view.shows(needed):
        view.look_at(needed)
    readings = view.readings(demand.wanted & ~chosen.mask)
    found = [
        one
        for one in readings
        if one.is_good and not one.runs_off and share_in(one.mask, demand.hull) > IN_HULL
    ]
    view.candidates += found if is_astray else map(chosen.joined, found)
    if found and is_astray:
        view.guess = max(found, key=lambda one: one.area).mask


def _is_cut_short(candidates: Sequence[Candidate]) -> bool:
    """Whether the largest of the good ones runs off its crop."""
    largest = max((one for one in candidates if one.is_good), key=lambda one: one.area, default=None)
    return bool(largest and largest.runs_off)


def _look_wider(view: Sitting) -> None:
    """The engine has found a part, such as a face. The guess grows to the whole that it belongs to."""
    for _ in range(WIDENINGS if view.guess.any() else 0):
        view.look_at(view.guess, WIDER)
        found = [one for clicks in WIDER_CLICKS for one in view.draw(view.guess, None, clicks)]
        if wholes := [one for one in found if share_in(view.guess, one.mask) > HOLDS]:
            view.guess = view.guess | max(wholes, key=lambda one: one.area * one.quality).mask
        found += view.readings(view.guess)
        view.candidates += found
        if not _is_cut_short(found):
            break


def _odds(view: Sitting, chosen: Candidate) -> Array:
    own = 2 * cv2.GaussianBlur(view.guess.astype(np.float32), (0, 0), SOFTEN_PX) - 1
    odds = np.clip(GAIN * (averaged(chosen, view.candidates) + OWN * own), -SURE, SURE)
    return np.asarray(np.where(view.left_open, np.maximum(odds, 0), odds), np.float32)
