"""Holding the hints of one instant against each other, before they are believed."""

from collections.abc import Mapping, Sequence

import cv2
import numpy as np

from mvos_stream.core.arrays import Array
from mvos_stream.engine.features.grids import grow
from mvos_stream.engine.hints.hint import DOUBTED, Hint
from mvos_stream.engine.hints.rays import Rays, by_all, locate
from mvos_stream.engine.volume import Volume

QUORUM = 3  # it takes two views that agree to outvote a third
WRONG = 0.2  # the blame from which a view's hint is set aside whole
RIVAL = 0.5  # against the most blame: geometry cannot tell which of two opposite views is wrong
LEVELS = 6  # of each colour channel
FEWEST_RAYS = 3  # fewer that disagree are chance


def vetted(hints: Sequence[Hint], volume: Volume, rng: np.random.Generator) -> list[Hint]:
    """Without the views, and the parts of views, that the rest refute."""
    if len(hints) < QUORUM:
        return list(hints)
    shots, masks = [hint.shot for hint in hints], [hint.mask for hint in hints]
    if (body := locate(shots, masks, volume, rng)) is None:
        return list(hints)
    rays = Rays(shots, masks, body)
    allowed = {view: rays.allowed(view, hint.possible) for view, hint in enumerate(hints)}
    within = [rays.within(view, mask) for view, mask in enumerate(masks)]
    while len(allowed) > len(hints) // 2 + 1:
        blames = blame(rays, allowed, within)
        if (most := max(blames.values())) < WRONG:
            break
        del allowed[_least_alike([view for view in blames if blames[view] > RIVAL * most], hints)]
    if len(allowed) < QUORUM:
        return [hints[view] for view in allowed]
    return _mended(hints, rays, allowed)


def blame(rays: Rays, allowed: Mapping[int, Array], within: Sequence[Array]) -> dict[int, float]:
    """Per view, the share of a mask that is unexplained through it: of its own, or of the others' mean."""
    together, blames = rays.unexplained(allowed.values(), within), {}
    for view in allowed:
        others = [other for other in allowed if other != view]
        without = rays.unexplained((allowed[other] for other in others), within)[others]
        blames[view] = float(max(together[view], together[others].mean()) - without.mean())
    return blames


def but_for(view: int, allowed: Mapping[int, Array]) -> Array:
    return by_all(depths for other, depths in allowed.items() if other != view)


def _least_alike(suspects: Sequence[int], hints: Sequence[Hint]) -> int:
    """The suspect whose hint holds the least of the colours that the other hints hold."""
    if len(suspects) == 1:
        return suspects[0]
    counts = np.array(
        [
            cv2.calcHist([one.shot.image], [0, 1, 2], one.mask, [LEVELS] * 3, [0, 256] * 3).ravel()
            for one in hints
        ]
    )
    shares = counts / np.maximum(counts.sum(1, keepdims=True), 1)
    return min(suspects, key=lambda view: np.sqrt(shares[view] * np.delete(shares, view, 0).sum(0)).sum())


def _mended(hints: Sequence[Hint], rays: Rays, allowed: Mapping[int, Array]) -> list[Hint]:
    """A part that one view denies is doubted, and left open in that view. One that more deny is left open."""
    empty = (by_all(allowed.values()) == 0) & np.isin(rays.view, list(allowed))
    wanted = {view: but_for(view, allowed) * empty for view in allowed}
    refuted = empty & ~np.any(list(wanted.values()), axis=0)
    mended = []
    for view in allowed:
        odds = hints[view].odds.copy()
        for marked, most in ((empty, DOUBTED), (refuted, 0)):
            if np.count_nonzero(marked & (rays.view == view)) >= FEWEST_RAYS:
                np.minimum(odds, most, out=odds, where=rays.region(view, marked) > 0)
        if np.count_nonzero(wanted[view]) >= FEWEST_RAYS * (len(allowed) - 1):
            np.maximum(
                odds, 0, out=odds, where=grow(rays.outline(view, wanted[view]), rays.leeway_px(view)) > 0
            )
        mended.append(hints[view]._replace(odds=odds, is_vetted=True))
    return mended
