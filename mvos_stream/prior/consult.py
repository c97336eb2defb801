"""From the engine's masks of an instant to the model's: prompt, choose across views, and prompt again."""

from collections.abc import Sequence
from functools import partial

import cv2
import numpy as np

from mvos_stream.core.arrays import Mask
from mvos_stream.engine.features.grids import grow
from mvos_stream.engine.hints.advice import Answer, Question
from mvos_stream.engine.hints.hint import SURE
from mvos_stream.engine.workers import FULL_SIZE, Workers
from mvos_stream.prior.choice import averaged, choose, merit
from mvos_stream.prior.model import Model
from mvos_stream.prior.sitting import Candidate, Sitting

WIDER = 2.0  # the margin of a second crop, for a subject of which the engine has found a part
WIDENINGS, WIDER_CLICKS = 2, (1, 6)
OWN = 0.4
GAP_PX = 15
GOOD = 0.8  # the quality from which the model is believed on its own
PARTS, SMALLEST_PART = 4, (0.03, 0.15)  # at most so many more things in a view, from this share of its mask
HELD = 0.7  # the share of such a thing that the engine's mask must hold
SLIVER_PX = 5
GAIN = 2.0
DEBUG = {}


def consult(model: Model, question: Question, workers: Workers) -> Answer:
    shots, rng = question.shots, np.random.default_rng(question.index)
    views = [Sitting(model, *view) for view in zip(shots, question.frames, question.masks, strict=True)]
    each = partial(workers.map, at_once=FULL_SIZE)
    each(_first_look, views)
    if 2 * sum(_is_cut_short(view.candidates) for view in views) >= len(views):
        each(_wider_looks, views)
    wholes = each(_with_parts, views, question.stirred)
    if 2 * sum(map(bool, wholes)) >= len(views):
        for view, more in zip(views, wholes, strict=True):
            view.candidates += more
    chosen, hulls = choose(views, question.volume, rng)
    DEBUG.update(hulls=hulls)
    if hulls:
        each(_from_hull, [views[view] for view in hulls], hulls.values())
        chosen, _ = choose(views, question.volume, rng)
    DEBUG.update(views=views, chosen=chosen)
    pairs = zip(views, chosen, strict=True)
    return {
        view.shot.name: np.clip(GAIN * (averaged(one, view.candidates) + OWN * (2 * cv2.GaussianBlur(view.guess.astype(np.float32), (0, 0), 1) - 1)), -SURE, SURE)
        for view, one in pairs
        if one.mask.any()
    }


def _first_look(view: Sitting) -> None:
    if view.guess.any():
        view.look_at(view.guess)
        view.candidates += view.readings(view.guess)


def _is_cut_short(candidates: Sequence[Candidate]) -> bool:
    """Whether the largest of the good ones runs off its crop."""
    largest = max((one for one in candidates if one.quality > GOOD), key=lambda one: one.area, default=None)
    return bool(largest and largest.runs_off)


def _wider_looks(view: Sitting) -> None:
    """The engine has found a part, such as a face. The guess grows to the whole that it belongs to."""
    for _ in range(WIDENINGS if view.guess.any() else 0):
        view.look_at(view.guess, WIDER)
        found = [one for clicks in WIDER_CLICKS for one in view.draw(view.guess, None, clicks)]
        view.guess = view.guess | max(found, key=lambda one: one.area * one.quality).mask
        found += view.readings(view.guess)
        view.candidates += found
        if not _is_cut_short(found):
            break


def _with_parts(view: Sitting, stirred: Mask) -> list[Candidate]:
    """The best candidate, with ever more of what it leaves out: the model draws one thing at a time."""
    whole = max(view.candidates, key=lambda one: merit(one, view.guess))
    among = np.ones((GAP_PX,) * 2, np.uint8)
    moving = cv2.morphologyEx(stirred & grow(view.guess, GAP_PX), cv2.MORPH_CLOSE, among)
    size, tried, wholes = np.count_nonzero(view.guess), np.zeros_like(moving), []
    for _ in range(PARTS):
        rest = ~(whole.mask | tried)
        part = _largest_piece(view.guess & rest, SMALLEST_PART[1] * size)
        part = _largest_piece(moving & rest, SMALLEST_PART[0] * size) if part is None else part
        if part is None:
            break
        tried |= part
        known = view.guess | moving | whole.mask
        good = [
            one
            for one in view.readings(part)
            if one.quality > GOOD and not one.runs_off and np.count_nonzero(one.mask & known) > HELD * one.area
        ]
        DEBUG.setdefault('parts', []).append((view, part, view.readings(part), good))
        if good:
            best = max(good, key=lambda one: merit(one, part))
            view.guess = view.guess | (best.mask & known)
            wholes.append(whole := whole.joined(best))
    return wholes


def _largest_piece(mask: Mask, smallest: float) -> Mask | None:
    solid = cv2.morphologyEx(mask, cv2.MORPH_OPEN, np.ones((SLIVER_PX,) * 2, np.uint8))
    labels = cv2.connectedComponents(solid)[1]
    sizes = np.bincount(labels.ravel(), minlength=2)[1:]
    return np.asarray(labels == 1 + sizes.argmax(), np.uint8) if sizes.max() > smallest else None


def _from_hull(view: Sitting, hull: Mask) -> None:
    if not view.shows(hull):
        view.look_at(hull)
    view.guess = hull
    view.candidates += view.readings(hull)
