"""Where cameras stand to each other, and how their clocks differ, from the board's path as each saw it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from mvos_stream.calibration.board.lens import board_poses, moved
from mvos_stream.calibration.board.scan import Sighting
from mvos_stream.core.arrays import Array
from mvos_stream.core.camera import Camera
from mvos_stream.core.errors import InputError

MIN_SHARED = 3  # instants that link two cameras
MIN_TIMED = 8  # instants of a moving board that tell a lag
MAX_LAG_S = 60
_MARKS = np.array([[-2, -2, 0], [2, -2, 0], [2, 2, 0], [-2, 2, 0]], float)


@dataclass(frozen=True, eq=False)
class Track:
    """The board's path in one camera's frame."""

    instants: Array  # (n,)
    times: Array  # (n,), of the frames, with the offset so far
    marks: Array  # (n, 4, 3): four points of the board

    @classmethod
    def of(cls, camera: Camera, sightings: Sequence[Sighting], offset: float) -> Track:
        marks = np.array([moved(pose, _MARKS) for pose in board_poses(camera, sightings)])
        times = np.array([sighting.seconds + offset for sighting in sightings])
        return cls(np.array([sighting.instant for sighting in sightings]), times, marks)


def best_motion(source: Array, target: Array) -> Array:
    """The rigid motion (4, 4) that takes points (n, 3) nearest to others (Kabsch)."""
    left, _, right = np.linalg.svd((target - target.mean(axis=0)).T @ (source - source.mean(axis=0)))
    motion = np.eye(4)
    motion[:3, :3] = left * [1, 1, np.linalg.det(left @ right)] @ right
    motion[:3, 3] = target.mean(axis=0) - motion[:3, :3] @ source.mean(axis=0)
    return motion


def chained(tracks: Mapping[str, Track]) -> dict[str, Array]:
    """Each camera from the first (4, 4), along the pairs that share the most instants."""
    shared = {
        pair: np.intersect1d(*(tracks[name].instants for name in pair), return_indices=True)[1:]  # type: ignore[call-overload]
        for pair in combinations(tracks, 2)
    }
    links = _tree(list(tracks), {pair: len(at[0]) for pair, at in shared.items() if len(at[0]) >= MIN_SHARED})
    poses = {next(iter(tracks)): np.eye(4)}
    for one, other in links:
        if one not in poses and other not in poses:
            break
        own, others = shared[one, other]
        source, target = tracks[one].marks[own], tracks[other].marks[others]
        motion = _aligned(source, target, rounds=4)[0]
        if one in poses:
            poses[other] = motion @ poses[one]
        else:
            poses[one] = np.linalg.inv(motion) @ poses[other]
    if apart := [name for name in tracks if name not in poses]:
        raise InputError(
            f"nothing links {', '.join(poses)} to {', '.join(apart)}: film the board where a camera of each "
            f"group sees it at once, in {MIN_SHARED} poses or more"
        )
    return poses


def lags(tracks: Mapping[str, Track], times: Array) -> dict[str, float]:
    """Seconds to add to each camera's offset. A pair stays as it is unless a lag fits it clearly better."""
    spacing = float(np.median(np.diff(times))) if len(times) > 1 else 1.0
    found, merit = {}, {}
    for one, other in combinations(tracks, 2):
        if best := _best_lag(tracks[one], tracks[other], spacing):
            found[one, other], merit[one, other] = best
    result = {next(iter(tracks)): 0.0}
    for one, other in _tree(list(tracks), merit):
        if other in result:
            result[one] = result[other] - found[one, other]
        else:
            result[other] = result.setdefault(one, 0.0) + found[one, other]
    return dict.fromkeys(tracks, 0.0) | result


def _best_lag(one: Track, other: Track, spacing: float) -> tuple[float, float] | None:
    """The lag of the second, and its merit."""
    steps = np.linalg.norm(np.diff(one.marks, axis=0), axis=2).mean(axis=1)
    is_moving = np.append(True, steps > 0.25 * steps.mean()) if len(steps) else np.ones(1, bool)
    times, marks = one.times[is_moving], one.marks[is_moving]

    def misfit(lag: float) -> float:
        """As a share of the board's travel, so that a stretch where it hardly moves proves nothing."""
        own = times - lag
        place = np.interp(own, other.times, np.arange(len(other.times)))
        lower, upper = np.floor(place + 1e-6).astype(int), np.ceil(place - 1e-6).astype(int)
        is_seen = (
            np.maximum(np.abs(other.times[lower] - own), np.abs(other.times[upper] - own)) < 0.99 * spacing
        )
        if (count := is_seen.sum()) < MIN_TIMED:
            return np.inf
        share = (place - lower)[:, None, None]
        target = (other.marks[lower] * (1 - share) + other.marks[upper] * share)[is_seen]
        travel = np.median(np.linalg.norm(target - target.mean(axis=0), axis=2))
        return float(
            np.mean(_aligned(marks[is_seen], target)[1]) / (travel + 0.2) * (1 + 2 * MIN_TIMED / count)
        )

    at_rest = misfit(0)
    if at_rest < 0.1:
        return 0.0, 1 / at_rest
    span = max(one.times[-1] - other.times[0], other.times[-1] - one.times[0])
    most = int(min(MAX_LAG_S, span) / spacing * 2)
    lag = min(np.arange(-most, most + 1) * spacing / 2, key=misfit)
    lag = min(lag + np.linspace(-0.5, 0.5, 21) * spacing, key=misfit)
    if (least := misfit(lag)) < min(0.35, 0.6 * at_rest):
        return float(lag), 1 / least
    return (0.0, 1 / at_rest) if at_rest < 0.7 else None


def _aligned(source: Array, target: Array, rounds: int = 1) -> tuple[Array, Array]:
    """The motion between two tracks' marks, and how far it misses at each instant. Rounds shed outliers."""
    kept = np.ones(len(source), bool)
    for _ in range(rounds):
        motion = best_motion(source[kept].reshape(-1, 3), target[kept].reshape(-1, 3))
        misses = np.linalg.norm(source @ motion[:3, :3].T + motion[:3, 3] - target, axis=2).mean(axis=1)
        kept = misses <= 2 * np.median(misses)
    return motion, misses


def _tree(names: list[str], merit: Mapping[tuple[str, str], float]) -> list[tuple[str, str]]:
    """The best pairs that join the cameras: first all that reach the first camera, in order from it."""
    joined, links = set(names[:1]), []
    while apart := [name for name in names if name not in joined]:
        if reaching := [pair for pair in merit if (pair[0] in joined) != (pair[1] in joined)]:
            links.append(max(reaching, key=merit.__getitem__))
            joined.update(links[-1])
        else:
            joined.add(apart[0])
    return links
