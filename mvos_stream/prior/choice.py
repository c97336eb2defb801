"""Among each view's candidate masks, the set that is one object in 3D."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mvos_stream.core.arrays import Array, Mask
from mvos_stream.engine.features.grids import grow
from mvos_stream.engine.hints.patience import overlap
from mvos_stream.engine.hints.rays import Rays, by_all, locate
from mvos_stream.engine.hints.vetting import QUORUM, blame, but_for
from mvos_stream.engine.volume import Volume
from mvos_stream.prior.sitting import Candidate, Sitting, share_in

# Against the share of the guess that a candidate holds: the share of it that lies beyond, and so on.
BEYOND, QUALITY, RUNS_OFF, UNEXPLAINED = 0.4, 0.5, 0.3, 2.0
EMPTY = -1e3
LEANS = (0.0, -0.3, 0.3)  # towards the larger candidates, per log of their area
ROUNDS = 3
DISAGREES = 0.05  # the blame from which a view is prompted again
ALIKE = 0.93  # the IoU from which two candidates are readings of one outline


class Demand(NamedTuple):
    """The other views' hull in a view that disagrees with them."""

    wanted: Mask  # the part of it that only this view denies
    hull: Mask  # all of it, with some leeway


def merit(candidate: Candidate, guess: Mask) -> float:
    """By its own view alone. Empty masks agree with each other, so one is never chosen freely."""
    if not candidate.area:
        return EMPTY
    held, beyond = share_in(guess, candidate.mask), 1 - share_in(candidate.mask, guess)
    return float(held - BEYOND * beyond + QUALITY * candidate.quality - RUNS_OFF * candidate.runs_off)


def choose(
    views: Sequence[Sitting], volume: Volume, rng: np.random.Generator
) -> tuple[list[Candidate], dict[int, Demand]]:
    """A candidate per view; and for the views that still disagree, what the others demand of them."""
    shots = [view.shot for view in views]
    merits = [np.array([merit(one, view.guess) for one in view.candidates]) for view in views]
    best = [view.candidates[own.argmax()] for view, own in zip(views, merits, strict=True)]
    if (body := locate(shots, [one.mask for one in best], volume, rng)) is None:
        return best, {}
    rays = Rays(shots, [np.bitwise_or.reduce([one.mask for one in view.candidates]) for view in views], body)
    sets = _Sets(rays, views, merits)
    chosen = sets.best()
    allowed, within = dict(enumerate(_pick(sets.allowed, chosen))), _pick(sets.within, chosen)
    blames = blame(rays, allowed, within) if len(views) >= QUORUM else {}
    empty, demands = by_all(allowed.values()) == 0, {}
    for view in (view for view in blames if blames[view] > DISAGREES):
        hull = but_for(view, allowed) * (np.concatenate(within) & (rays.view != view))
        if (wanted := rays.outline(view, hull * empty)).any():
            demands[view] = Demand(wanted, grow(rays.outline(view, hull), rays.leeway_px(view)))
    return _pick([view.candidates for view in views], chosen), demands


def averaged(chosen: Candidate, candidates: Sequence[Candidate]) -> Array:
    """float32 log-odds. Readings of one outline err apart."""
    alike = [one.odds for one in candidates if one is chosen or overlap(one.mask, chosen.mask) >= ALIKE]
    return np.asarray(np.mean(alike, axis=0, dtype=np.float32))


class _Sets:
    """A set is the number of a candidate per view."""

    def __init__(self, rays: Rays, views: Sequence[Sitting], merits: Sequence[Array]) -> None:
        self._rays, self._merits = rays, merits
        self._sizes = [np.log1p([one.area for one in view.candidates]) for view in views]
        self.allowed = [
            [rays.allowed(n, one.mask) for one in view.candidates] for n, view in enumerate(views)
        ]
        self.within = [[rays.within(n, one.mask) for one in view.candidates] for n, view in enumerate(views)]

    def best(self) -> list[int]:
        """One view cannot change alone from a part to the whole, so the climb starts from several sizes."""
        views = list(zip(self._merits, self._sizes, strict=True))
        starts = {tuple(int((merits + lean * sizes).argmax()) for merits, sizes in views) for lean in LEANS}
        return max(map(self._climbed, sorted(starts)), key=self._score)

    def _score(self, chosen: Sequence[int]) -> float:
        unexplained = self._rays.unexplained(_pick(self.allowed, chosen), _pick(self.within, chosen))
        return float(
            sum(own[one] for own, one in zip(self._merits, chosen, strict=True))
            - UNEXPLAINED * unexplained.sum()
        )

    def _climbed(self, start: Sequence[int]) -> list[int]:
        chosen = list(start)
        for _ in range(ROUNDS):
            for view, merits in enumerate(self._merits):
                chosen = max(
                    ([*chosen[:view], one, *chosen[view + 1 :]] for one in range(len(merits))),
                    key=self._score,
                )
        return chosen


def _pick[Value](options: Sequence[Sequence[Value]], chosen: Sequence[int]) -> list[Value]:
    return [own[one] for own, one in zip(options, chosen, strict=True)]
