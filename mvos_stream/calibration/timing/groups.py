"""From the matches of pairs of cameras to groups of cameras whose offsets are known among themselves."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import combinations

import numpy as np

from mvos_stream.calibration.timing.matching import Match, Peak
from mvos_stream.core.camera import Camera

ALL_PAIRS_UP_TO = 6  # cameras

type Pair = tuple[str, str]
type Group = dict[str, float]  # offsets in seconds, from any zero


@dataclass(frozen=True)
class Timing:
    groups: list[Group]  # every camera is in one, maybe alone
    peaks: dict[str, Peak] = field(default_factory=dict)  # of those that were joined to others: how clearly
    doubts: dict[str, str] = field(default_factory=dict)  # of those outside the largest group: why

    @property
    def offsets(self) -> Group:
        """Of the largest group, from the camera that started first. Empty if no two cameras go together."""
        group = max(self.groups, key=len)
        return {name: offset - min(group.values()) for name, offset in group.items() if len(group) > 1}


def pairs_of(cameras: Sequence[Camera]) -> list[Pair]:
    """The pairs to compare. In a large rig, each camera's two nearest, and a ring that leaves none out."""
    count = len(cameras)
    chosen = set(combinations(range(count), 2)) if count <= ALL_PAIRS_UP_TO else set()
    centres = np.array([camera.pose.centre for camera in cameras])
    for one in range(0 if chosen else count):
        nearest = np.argsort(np.linalg.norm(centres - centres[one], axis=1), kind="stable")[:3].tolist()
        others = {*nearest, (one + 1) % count, (one + 2) % count} - {one}
        chosen |= {(min(one, other), max(one, other)) for other in others}
    return [(cameras[one].name, cameras[other].name) for one, other in sorted(chosen)]


def join(groups: Sequence[Group], matches: Mapping[Pair, Match], what: str) -> Timing:
    """Join the groups that the matches tie together beyond doubt. `what` was matched: sound or motion."""
    home = {name: number for number, group in enumerate(groups) for name in group}
    usable = {pair: match for pair, match in matches.items() if home[pair[0]] != home[pair[1]]}
    doubts: dict[str, str] = {}
    while True:
        joined = [_refined(group, groups, usable) for group in _merged(groups, usable)]
        blame = Counter(
            name for names in _open_loops(usable) or _contradicted(joined, usable) for name in names
        )
        if not blame:
            break
        for name in [name for name, count in blame.items() if count == max(blame.values())]:
            doubts[name] = f"its {what} gives different offsets against different cameras"
        usable = {pair: match for pair, match in usable.items() if not doubts.keys() & pair}
    timing = Timing(joined)
    placed = timing.offsets
    for group in timing.groups:
        for name in group:
            rest = {other: offset for other, offset in group.items() if other != name}
            if within := pooled(rest, {name: 0.0}, usable):
                timing.peaks[name] = within.peak()
            if name not in placed:
                timing.doubts[name] = doubts.get(name) or _doubt(name, rest, usable, what)
    return timing


def pooled(first: Group, second: Group, matches: Mapping[Pair, Match]) -> Match | None:
    """The scores of all pairs across two groups as one, by what is to be added to the second's offsets."""
    parts = [
        (match, sign, second[other] - first[one])
        for pair, match in matches.items()
        for sign, (one, other) in ((1, pair), (-1, pair[::-1]))
        if one in first and other in second
    ]
    if not parts:
        return None
    ends = np.array([sign * match.lags[[0, -1]] - known for match, sign, known in parts])
    step = min(match.lags[1] - match.lags[0] for match, _, _ in parts)
    lags = np.arange(ends.min(), ends.max() + step / 2, step)
    total = np.sum([match.score_at(sign * (lags + known)) for match, sign, known in parts], axis=0)
    scores = total / len(parts) ** 0.75  # pairs that share a camera are neither independent nor the same
    widest = max((match for match, _, _ in parts), key=lambda match: match.width)
    return replace(widest, lags=lags, scores=scores, likeness=scores)


def _merged(groups: Sequence[Group], matches: Mapping[Pair, Match]) -> list[Group]:
    """The clearest two groups first, so that a doubtful camera is judged against many."""
    merged = dict(enumerate(groups))
    peaks: dict[tuple[int, int], Peak] = {}
    while True:
        home = {name: number for number, group in merged.items() for name in group}
        ties = sorted({(min(ends), max(ends)) for ends in ([home[a], home[b]] for a, b in matches)})
        for one, other in ties:
            if one != other and (one, other) not in peaks:
                across = pooled(merged[one], merged[other], matches)
                peaks[one, other] = across.peak() if across else Peak(0, 0, 0)
        sure = [tie for tie, peak in peaks.items() if peak.is_sure]
        if not sure:
            return list(merged.values())
        one, other = max(sure, key=lambda tie: peaks[tie].score - peaks[tie].rival)
        lag = peaks[one, other].lag
        merged[one] = merged[one] | {name: offset + lag for name, offset in merged.pop(other).items()}
        peaks = {tie: peak for tie, peak in peaks.items() if one not in tie and other not in tie}


def _open_loops(matches: Mapping[Pair, Match]) -> list[tuple[str, ...]]:
    """Each three cameras whose lags are all sure, but do not add up."""
    lags, tolerance = (
        defaultdict[str, Group](dict),
        max((each.tolerance for each in matches.values()), default=0),
    )
    for (one, other), match in matches.items():
        if (peak := match.peak()).is_sure:
            lags[one][other], lags[other][one] = peak.lag, -peak.lag
    return [
        (one, other, third)
        for one, partners in lags.items()
        for other, third in combinations(partners, 2)
        if third in lags[other]
        and abs(partners[other] + lags[other][third] - partners[third]) > 2 * tolerance
    ]


def _contradicted(groups: Sequence[Group], matches: Mapping[Pair, Match]) -> list[Pair]:
    """The pairs that are sure of another lag than the way round through other cameras gives."""
    return [
        (one, other)
        for (one, other), match in matches.items()
        for group in groups
        if one in group and other in group
        if (peak := match.peak()).is_sure and abs(group[other] - group[one] - peak.lag) > match.tolerance
    ]


def _refined(group: Group, rigid: Sequence[Group], matches: Mapping[Pair, Match]) -> Group:
    """The least-squares fit to each pair's own summit. The cameras of a rigid group move together."""
    parts = [part for part in rigid if part.keys() <= group.keys()]
    column = {name: number for number, part in enumerate(parts) for name in part}
    normal, wanted = 1e-6 * np.eye(len(parts)), np.zeros(len(parts))
    for (one, other), match in matches.items():
        if one in group and other in group:
            lag = group[other] - group[one]
            if (summit := match.lag_near(lag)) is not None:
                ends, weight = [column[one], column[other]], max(float(match.score_at(summit)), 0) ** 2
                normal[np.ix_(ends, ends)] += weight * np.array([[1, -1], [-1, 1]])
                wanted[ends] += weight * (summit - lag) * np.array([-1, 1])
    corrections = np.linalg.solve(normal, wanted)
    return {name: offset + float(corrections[column[name]]) for name, offset in group.items()}


def _doubt(name: str, companions: Group, matches: Mapping[Pair, Match], what: str) -> str:
    if companions:
        return f"it matches {', '.join(companions)}, but none of the others"
    peaks = [match.peak() for pair, match in matches.items() if name in pair]
    if any(peak.is_sure for peak in peaks):
        return f"its {what} matches one camera's, but the others do not bear that out"
    if any(peak.stands_out for peak in peaks):
        return f"its {what} fits several offsets about equally well, as it repeats or changes too slowly"
    return f"its {what} matches no other camera's: there is too little, or they did not record the same time"
