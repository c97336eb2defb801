"""The model draws one thing at a time, and the subject may be several: two people, or one and a prop."""

import cv2
import numpy as np

from mvos_stream.core.arrays import Mask
from mvos_stream.engine.features.grids import grow
from mvos_stream.prior.choice import merit
from mvos_stream.prior.sitting import Candidate, Sitting, share_in

MOST = 4  # in a view
# These three are shares of the guess.
SEVERAL = 0.15  # if less of it is left out, that is taken for the engine's mistake, unless it moves
SMALLEST = 0.03  # of a piece that is worth a prompt
LEFT_OPEN = 0.1  # of a moving piece that stays with the engine, if the model makes nothing of it
SLIVER_PX = 5  # a thinner piece is a difference of outline
GAP_PX = 15  # a smaller gap between moving pixels is flat subject
HELD, HELD_WITH_GAPS = 0.5, 0.6  # the shares of a part that the engine's own evidence must hold


def moving_near(guess: Mask, stirred: Mask) -> Mask:
    gap = np.ones((GAP_PX, GAP_PX), np.uint8)
    return _solid(np.asarray(cv2.morphologyEx(stirred & grow(guess, GAP_PX), cv2.MORPH_CLOSE, gap), np.uint8))


def with_parts(view: Sitting, stirred: Mask) -> list[Candidate]:
    """The view's best candidate, with ever more of what it leaves out."""
    whole, size = max(view.candidates, key=lambda one: merit(one, view.guess)), np.count_nonzero(view.guess)
    moving = moving_near(view.guess, stirred)
    evident, near = view.guess | stirred, view.guess | moving
    tried, wholes = np.zeros_like(moving), []
    is_several = np.count_nonzero(_solid(view.guess & ~whole.mask)) > SEVERAL * size
    for _ in range(MOST):
        piece = _largest_piece((near if is_several else moving) & ~(whole.mask | tried))
        if np.count_nonzero(piece) <= SMALLEST * size:
            break
        tried |= piece
        parts = [one for one in view.readings(piece) if _is_part(one, whole, evident, near)]
        if parts:
            part = parts[np.argmax([merit(one, piece) for one in parts])]
            view.guess = view.guess | (part.mask & near)
            wholes.append(whole := whole.joined(part))
        elif np.count_nonzero(piece & stirred) > LEFT_OPEN * size:
            view.left_open |= piece
    return wholes


def _is_part(candidate: Candidate, whole: Candidate, evident: Mask, near: Mask) -> bool:
    """A prompt beside the subject may as well get the furniture behind it."""
    new = candidate.mask & ~whole.mask
    is_held = share_in(new, evident) > HELD and share_in(new, near) > HELD_WITH_GAPS
    return candidate.is_good and not candidate.runs_off and is_held


def _solid(mask: Mask) -> Mask:
    return np.asarray(
        cv2.morphologyEx(mask, cv2.MORPH_OPEN, np.ones((SLIVER_PX, SLIVER_PX), np.uint8)), np.uint8
    )


def _largest_piece(mask: Mask) -> Mask:
    labels = np.asarray(cv2.connectedComponents(_solid(mask))[1], np.int32)
    return np.asarray(labels == 1 + np.bincount(labels.ravel(), minlength=2)[1:].argmax(), np.uint8)
