"""The model draws one thing at a time, and the subject may be several: two people, or one and a prop."""

import cv2
import numpy as np

from mvos_stream.core.arrays import Mask
from mvos_stream.engine.features.grids import grow
from mvos_stream.prior.choice import merit
from mvos_stream.prior.sitting import Candidate, Sitting

MOST = 4  # in a view
# Against the guess's area: a piece of it that is worth a prompt; one that moves; and one that is then left
# to the engine, if the model makes nothing of it.
SMALLEST, SMALLEST_MOVING, LEFT_OPEN = 0.15, 0.03, 0.1
SLIVER_PX = 5  # a thinner piece is a difference of outline
GAP_PX = 15  # a smaller gap between moving pixels is flat subject
HELD, HELD_WITH_GAPS = 0.5, 0.6  # the shares of a part that the engine's own evidence must hold


def with_parts(view: Sitting, stirred: Mask) -> list[Candidate]:
    """The view's best candidate, with ever more of what it leaves out."""
    whole, size = max(view.candidates, key=lambda one: merit(one, view.guess)), np.count_nonzero(view.guess)
    gap = np.ones((GAP_PX, GAP_PX), np.uint8)
    moving = cv2.morphologyEx(stirred & grow(view.guess, GAP_PX), cv2.MORPH_CLOSE, gap).astype(np.uint8)
    evident, near = view.guess | stirred, view.guess | moving
    tried, wholes = np.zeros_like(moving), []
    for _ in range(MOST):
        rest = ~(whole.mask | tried)
        piece = _largest_piece(view.guess & rest, SMALLEST * size)
        if piece is None and (piece := _largest_piece(moving & rest, SMALLEST_MOVING * size)) is None:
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
    area, held, nearly = (np.count_nonzero(one) for one in (new, new & evident, new & near))
    return bool(
        candidate.is_good and not candidate.runs_off and held > HELD * area and nearly > HELD_WITH_GAPS * area
    )


def _largest_piece(mask: Mask, smallest: float) -> Mask | None:
    solid = cv2.morphologyEx(mask, cv2.MORPH_OPEN, np.ones((SLIVER_PX, SLIVER_PX), np.uint8))
    labels = np.asarray(cv2.connectedComponents(solid)[1], np.int32)
    sizes = np.bincount(labels.ravel(), minlength=2)[1:]
    return np.asarray(labels == 1 + sizes.argmax(), np.uint8) if sizes.max() > smallest else None
