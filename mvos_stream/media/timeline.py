"""Which frame of each camera belongs to which instant."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass
from math import gcd

import numpy as np

from mvos_stream.core.arrays import Array
from mvos_stream.media.frame_times import apply_frame_times
from mvos_stream.media.sequences import ImageSequence, check_in_step
from mvos_stream.media.video_reader import VideoReader

type Clip = VideoReader | ImageSequence  # one camera's frames

SPARE_FRAMES = 2  # recorders that are stopped together still end this far apart
HOLD = 0.6  # periods. Past a half, so that a camera that runs half a period off does not skip to and fro.
SAME_RATE = 0.1

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Timeline:
    fps: float
    indices: Array  # of the instants that have any frame, rising
    places: Mapping[str, tuple[Array, Array]]  # per camera: indices, and its frame's number at each
    starts: Mapping[str, float] | None  # per camera, its first frame's time in the take; None if by order

    def frames_at(self, camera: str, indices: Array) -> Array:
        """-1 where the camera has none."""
        own, numbers = self.places[camera]
        if not len(own):
            return np.full(indices.shape, -1)
        at = np.minimum(np.searchsorted(own, indices), len(own) - 1)
        return np.where(own[at] == indices, numbers[at], -1)


def set_clocks(
    clips: Mapping[str, Clip], fps: float | None, match: str | None, same_start: bool
) -> str | None:
    """Give image files their times, at the videos' rate or else `fps`. Returns how frames are to pair up."""
    videos = [clip for clip in clips.values() if isinstance(clip, VideoReader)]
    if match != "order" and apply_frame_times(videos):
        match = "time"
    sequences = {name: clip for name, clip in clips.items() if isinstance(clip, ImageSequence)}
    rates = [video.fps for video in videos]
    for sequence in sequences.values():
        sequence.fps = _of_most(sorted(rates, reverse=True)) if rates else fps or sequence.fps
    if sequences and match == "number":
        first = min(sequence.numbers[0] for sequence in sequences.values())
        stride = gcd(*(number - first for each in sequences.values() for number in each.numbers)) or 1
        for sequence in sequences.values():
            sequence.ticks = [(number - first) // stride for number in sequence.numbers]
    elif sequences and match != "order":
        check_in_step(sequences, same_start)
    return match


def timeline_of(clips: Mapping[str, Clip], offsets: Mapping[str, float], match: str | None) -> Timeline:
    """The take runs while most cameras do, at the rate that most of them reach."""
    fps = _of_most(sorted((clip.fps for clip in clips.values()), reverse=True))
    times = {name: clip.times + offsets[name] for name, clip in clips.items()}
    if match == "order" or _agree_by_order(times, fps) or (not match and _are_mislabelled(clips, offsets)):
        places, starts = {name: (np.arange(len(clip)),) * 2 for name, clip in clips.items()}, None
    else:
        origin = next(times[name][0] for name, clip in clips.items() if clip.fps == fps)
        places = {
            name: _nearest((times[name] - origin) * fps, abs(clip.fps / fps - 1) < SAME_RATE)
            for name, clip in clips.items()
        }
        starts = {name: offsets[name] - origin for name in clips}
    first = _of_most(sorted(int(own[0]) for own, _ in places.values()))
    ends = sorted((int(own[-1]) for own, _ in places.values()), reverse=True)
    last = ends[-1] if starts is None and ends[0] - ends[-1] <= SPARE_FRAMES else _of_most(ends)
    within = {name: (own >= first) & (own <= last) for name, (own, _) in places.items()}
    places = {
        name: (own[within[name]] - first, numbers[within[name]]) for name, (own, numbers) in places.items()
    }
    indices = np.unique(np.concatenate([own for own, _ in places.values()]))
    return Timeline(fps, indices, places, starts and {name: at - first / fps for name, at in starts.items()})


def report_losses(timeline: Timeline, clips: Mapping[str, Clip]) -> None:
    """Say which views the instants lack, and which frames get no mask."""
    count, unequal = len(timeline.indices), False
    for name, clip in clips.items():
        used = len(timeline.places[name][0])
        if not count or used == count == len(clip):
            continue
        unequal = True
        lacks = f"; {count - used} of the take's {count} instants lack its view" * (used < count)
        unused = len(clip) - used
        spare = f"; {unused} of its frames are outside the take or between its instants" * bool(unused)
        log.warning("camera %s has %d frames at %.4g a second%s%s", name, len(clip), clip.fps, spare, lacks)
    if unequal and timeline.starts is None:
        lengths = [len(clip) for clip in clips.values()]
        if max(lengths) - min(lengths) <= SPARE_FRAMES:
            log.warning("the take ends with the shortest")
        else:
            log.warning("the cameras are taken to have started together: if they did not, run mvos sync")


def _of_most[Value: (int, float)](ranked: list[Value]) -> Value:
    """The value at which more than half have been counted."""
    return ranked[len(ranked) // 2]


def _agree_by_order(times: Mapping[str, Array], fps: float) -> bool:
    """Whether all cameras' n-th frames are within half a period of one another."""
    longest = max(times.values(), key=len)
    return all(np.abs(each - longest[: len(each)]).max() < 0.5 / fps for each in times.values())


def _are_mislabelled(clips: Mapping[str, Clip], offsets: Mapping[str, float]) -> bool:
    """Triggered cameras give equal counts of evenly spaced frames, whatever rates their files state."""
    lengths = [len(clip) for clip in clips.values()]
    if len(set(offsets.values())) > 1 or max(lengths) - min(lengths) > SPARE_FRAMES:
        return False
    if any(np.abs(clip.times * clip.fps - np.arange(len(clip))).max() >= 0.5 for clip in clips.values()):
        return False
    log.warning(
        "the videos state different rates (%s) but hold equally many frames, so those pair up in order: "
        "pass --match time if the rates are true",
        ", ".join(f"{name}: {clip.fps:.5g}" for name, clip in clips.items()),
    )
    return True


def _nearest(positions: Array, keeps_pace: bool) -> tuple[Array, Array]:
    """For frames at these positions, in periods: the instants that get one, and the number of each one's."""
    instants, numbers, miss = list[int](), list[int](), 0.0
    for number, position in enumerate(positions.tolist()):
        holds = keeps_pace and instants and abs(position - instants[-1] - 1) <= HOLD
        instant = instants[-1] + 1 if holds else round(position)
        if not instants or instant > instants[-1]:
            instants.append(instant)
            numbers.append(number)
        elif abs(position - instants[-1]) < miss:
            numbers[-1] = number
        else:
            continue
        miss = abs(position - instants[-1])
    return np.array(instants), np.array(numbers)
