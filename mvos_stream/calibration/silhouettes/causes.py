"""Why views disagree: each likely mishap is undone in turn, and the one that makes them agree is named."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum
from itertools import permutations
from typing import NamedTuple

import cv2
import numpy as np

from mvos_stream.calibration.silhouettes.fit import CARRIED, INDEPENDENT, KNOCKED, SWUNG, fit_moves, shift_px
from mvos_stream.calibration.silhouettes.lags import SLACK, Lag, lag_of
from mvos_stream.calibration.silhouettes.moves import chained, roll
from mvos_stream.calibration.silhouettes.outlines import Outlines
from mvos_stream.calibration.silhouettes.tangents import NOISE, tangents_of, tangents_without
from mvos_stream.core.arrays import Array

# Shares of the frame's diagonal.
AGREED = 0.01  # views that miss by less agree, as far as everyday calibrations do
LEAST_SHIFT = 0.006  # a camera has moved if its picture is this far off,
CLEAR_SHIFT = 4.0  # plus so many times the misses that remain

GAIN, LAG_GAIN = 1.6, 1.25  # how many times smaller a cause must make the misses
SURE_GAIN = 3.0  # short of this, its views must also come to agree about as well as the rest
RARE = 1.25  # a cause that shifts a camera or swings it far must do this much better than others
HALF_AS_LIKELY_DEGREES = 25.0  # and one that changes its aim by this much, twice as well
RIVAL = 0.9  # another cause that does this much of the good cannot be ruled out
SUSPECTS = 4  # the worst views, whose mishaps are tried
NEARLY_WORST = 0.55  # a view that misses by less of the worst one's is not at fault alone
MOST_CAUSES = 4
ROUGH_DEGREES = 45.0  # a move this large is found only roughly, and its error would be put on other views
FEWEST_TANGENTS = 3  # to judge a view by
QUARTER_DEGREES = 6.0  # a roll this near a quarter turn is one
SAME_SHAPE = 0.03  # frames whose aspect ratios differ by more cannot have been swapped


class Mishap(StrEnum):
    MOVED = "moved"
    TURNED = "turned"
    SWAPPED = "swapped"
    LATE = "late"


@dataclass(frozen=True, eq=False)
class Cause:
    mishap: Mishap
    views: tuple[int, ...]
    move: Array = field(default_factory=lambda: np.zeros(6))  # from the calibration to the camera as it is
    sources: Mapping[int, int] = field(default_factory=dict)  # camera: the view that holds its pictures
    lag: Lag | None = None
    unknowns: int = 3  # the numbers that were fitted
    rivals: tuple[int, ...] = ()  # other views, whose fault it might as well be

    def undone(self, outlines: Outlines) -> Outlines:
        outlines = outlines.paired(self.sources).moved({self.views[0]: self.move})
        return outlines.advanced(self.views[0], self.lag.steps) if self.lag else outlines


@dataclass(frozen=True, eq=False)
class Diagnosis:
    outlines: Outlines
    causes: tuple[Cause, ...]
    mended: Outlines  # with the causes undone
    unsettled: tuple[int, ...]  # views that disagree even then
    unmeasured: tuple[int, ...]  # and those with too few tangents to say
    hunches: tuple[Cause, ...]  # all that would lessen the misses at all, the best first

    @property
    def is_clear(self) -> bool:
        return not self.unsettled and not self.unmeasured


def diagnose(outlines: Outlines, least_lag: float) -> Diagnosis:
    """`least_lag`, in instants of the outlines, is the smallest that counts as a fault."""
    causes: list[Cause] = []
    mended, views = outlines, range(len(outlines.cameras))
    trials = first = _trials(outlines, causes, least_lag)
    while (cause := _best_of(trials)) and _is_fault(mended, cause, not causes):
        if len(views) == 2:
            cause = replace(cause, rivals=tuple(view for view in views if view not in cause.views))
        causes.append(cause)
        mended = cause.undone(mended)
        is_rough = cause.mishap == Mishap.MOVED and np.degrees(np.linalg.norm(cause.move[:3])) > ROUGH_DEGREES
        goes_on = len(causes) < min(MOST_CAUSES, len(views) // 2) and not is_rough
        trials = _trials(mended, causes, least_lag) if goes_on else {}
    blamed = {view for cause in causes for view in cause.views}
    causes = [replace(one, rivals=tuple(v for v in one.rivals if v not in blamed)) for one in causes]
    likely = sorted(
        (cause for cause in first if first[cause].merit > 0), key=lambda cause: -first[cause].merit
    )
    left = [tangents_of(mended, [view]) for view in views]
    unmeasured = tuple(view for view in views if len(left[view]) < min(FEWEST_TANGENTS, len(views)))
    unsettled = tuple(view for view in views if view not in unmeasured and left[view].median > AGREED)
    return Diagnosis(outlines, tuple(causes), mended, unsettled, unmeasured, tuple(likely))


def _trials(outlines: Outlines, earlier: list[Cause], least_lag: float) -> dict[Cause, _Trial]:
    levels = {view: tangents_of(outlines, [view]).level for view in range(len(outlines.cameras))}
    for cause in earlier:
        for view in cause.views:
            del levels[view]
    off = [view for view, level in levels.items() if level > LAG_GAIN * NOISE]
    suspects = sorted(off, key=levels.__getitem__)[-SUSPECTS:]
    tried = [*_swaps(outlines, sorted(view for view in suspects if levels[view] > AGREED / 2))]
    for view in (view for view in suspects if levels[view] > NEARLY_WORST * levels[suspects[-1]]):
        if levels[view] > GAIN * NOISE:
            tried += _moves(outlines, view, is_far_off=levels[view] > AGREED / 2)
        if (lag := lag_of(outlines, view)) and abs(lag.steps) >= least_lag and lag.gain >= LAG_GAIN:
            move = fit_moves(outlines.advanced(view, lag.steps), [view], SLACK)[view]
            tried.append(Cause(Mishap.LATE, (view,), move, lag=lag))
    return {cause: _try(outlines, cause) for cause in tried}


def _best_of(trials: Mapping[Cause, _Trial]) -> Cause | None:
    merits = {cause: trial.merit for cause, trial in trials.items() if trial.settles}
    if not merits:
        return None
    best = max(merits, key=merits.__getitem__)
    near = [cause for cause, merit in merits.items() if merit >= RIVAL * merits[best]]
    rivals = {view for cause in near if cause.mishap == best.mishap for view in cause.views}
    return replace(best, rivals=tuple(sorted(rivals - set(best.views))))


def _swaps(outlines: Outlines, suspects: list[int]) -> Iterator[Cause]:
    shapes = [np.log(camera.size[0] / camera.size[1]) for camera in outlines.cameras]
    for order in permutations(suspects):
        sources = {view: source for view, source in zip(suspects, order, strict=True) if view != source}
        if sources and all(abs(shapes[view] - shapes[sources[view]]) < SAME_SHAPE for view in sources):
            yield Cause(Mishap.SWAPPED, tuple(sorted(sources)), sources=sources, unknowns=0)


def _moves(outlines: Outlines, view: int, is_far_off: bool) -> Iterator[Cause]:
    yield Cause(Mishap.MOVED, (view,), fit_moves(outlines, [view], KNOCKED)[view])
    if outlines.stances > 1:  # at one spot, a shift looks like a turn
        yield Cause(Mishap.MOVED, (view,), fit_moves(outlines, [view], CARRIED)[view], unknowns=6)
    for degrees in (0, 90, 180, 270) if is_far_off else ():
        rest = fit_moves(outlines.moved({view: roll(degrees)}), [view], SWUNG)[view]
        is_turned = degrees and abs(np.degrees(rest[2])) < QUARTER_DEGREES
        mishap = Mishap.TURNED if is_turned else Mishap.MOVED
        yield Cause(mishap, (view,), chained(roll(degrees), rest), unknowns=3 if is_turned else 4)


class _Trial(NamedTuple):
    merit: float  # how much the cause lessens the misses of all views
    settles: bool  # and whether its own then agree


def _try(outlines: Outlines, cause: Cause) -> _Trial:
    before, after = tangents_of(outlines, cause.views), tangents_of(cause.undone(outlines), cause.views)
    count = min(after.independent, INDEPENDENT)
    if not len(before) or count < cause.unknowns + 1.5 or len(after) < min(len(before) / 3, INDEPENDENT):
        return _Trial(0.0, False)
    flattery = np.sqrt(count / (count - cause.unknowns))  # fitted numbers lessen any misses
    rest = tangents_without(outlines, cause.views)
    # A few tangents can be met by luck, better than the other views meet theirs.
    level = after.level if count == INDEPENDENT else np.fmax(after.level, min(rest.level, AGREED / 2))
    aim = np.degrees(np.arccos(min(cv2.Rodrigues(cause.move[:3])[0][2, 2], 1)))
    rarity = (RARE if cause.unknowns > 3 else 1) * (1 + aim / HALF_AS_LIKELY_DEGREES)
    gain = before.level / (level * flattery * rarity)
    as_the_rest = np.inf if gain > SURE_GAIN else 2.5 * rest.median + 2 * NOISE
    agrees = after.median <= np.fmin(AGREED, as_the_rest)
    return _Trial(len(before) * np.log(gain), bool(agrees and gain >= (LAG_GAIN if cause.lag else GAIN)))


def _is_fault(outlines: Outlines, cause: Cause, is_first: bool) -> bool:
    """Few tangents, or masks that another fault has spoilt, can only show a larger move."""
    view, left = cause.views[0], tangents_of(cause.undone(outlines), cause.views)
    if not is_first and left.independent < INDEPENDENT / 3:
        return False
    if cause.mishap != Mishap.MOVED:
        return True
    least = LEAST_SHIFT * max(1 if is_first else 2, np.sqrt(INDEPENDENT / left.independent))
    shift = shift_px(outlines, view, cause.move) / outlines.diagonals[view]
    return bool(shift >= least + CLEAR_SHIFT * left.median)
