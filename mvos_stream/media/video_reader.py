"""A camera's frames as a video file."""

import os
from bisect import bisect_right
from collections.abc import Generator, Iterable
from contextlib import ExitStack, closing
from itertools import count
from pathlib import Path

import av
import numpy as np
from av.video.reformatter import VideoReformatter

from mvos_stream.core.arrays import Array, Image
from mvos_stream.core.errors import InputError
from mvos_stream.core.rig import DEFAULT_FPS
from mvos_stream.media.video import as_bgr, opened_video, quarter_turns

SEEK_FRAMES = 8  # a key frame that is no further ahead is reached sooner by decoding


class VideoReader:
    """Frames as BGR images, upright as a player shows them. Each iteration opens the file anew."""

    is_video = True

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path)
        self.upright, self.threads = True, 1
        stamps, keys = list[int | None](), list[int | None]()
        with opened_video(self.path) as (container, stream):
            first = None
            # The header may miscount. Reading the packets decodes little, and finds a cut too.
            for packet in container.demux(stream):
                if packet.is_corrupt:
                    raise InputError(f"{self.path}: the video is cut short or damaged at frame {len(stamps)}")
                first = first or next(iter(packet.decode()), None)
                if packet.size and not packet.is_discard:
                    stamps.append(packet.pts)
                    keys += [packet.pts] * packet.is_keyframe
            if first is None or not stamps:
                raise InputError(f"{self.path}: the video holds no frame: it is empty or cut short")
            stated, tick = stream.average_rate or stream.guessed_rate, stream.time_base
            # AVI stores no stamps, so those of reordered frames are guesses.
            is_guessed = container.format.name == "avi" and stream.codec_context.has_b_frames
        self._stored_size, self._turns = (first.width, first.height), quarter_turns(first)
        self._keys, self._stamps = [0], np.zeros(0, np.int64)
        self.fps = float(stated or DEFAULT_FPS)
        self.times: Array = np.arange(len(stamps)) / self.fps  # seconds from the first frame
        if tick and None not in stamps and len(set(stamps)) == len(stamps):
            ticks = np.sort(np.array(stamps, np.int64))
            if not is_guessed and first.pts is not None and first.pts in stamps:
                self._stamps = ticks = ticks[ticks >= first.pts]  # those before a key frame do not decode
                self._keys = sorted({0, *np.searchsorted(ticks, np.array(keys, np.int64)).tolist()})
            self.times = (ticks - ticks[0]) * float(tick)
            self.fps = usual_rate(self.times, self.fps)

    def __len__(self) -> int:
        """An estimate: some encoders store packets that give no frame."""
        return len(self.times)

    def __iter__(self) -> Generator[Image]:
        return self.frames()

    @property
    def size(self) -> tuple[int, int]:
        return self._stored_size[::-1] if self.upright and self._turns % 2 else self._stored_size

    def file(self, number: int) -> Path:
        return self.path

    def frames(self, numbers: Iterable[int] | None = None) -> Generator[Image]:
        """Numbers must rise. It ends where the video does."""
        converter, at = VideoReformatter(), None
        with ExitStack() as reading:
            for wanted in count() if numbers is None else numbers:
                key = bisect_right(self._keys, wanted) - 1
                if at is None or self._keys[key] > at + SEEK_FRAMES:
                    reading.close()
                    decoded = reading.enter_context(closing(self._decoded_from(key)))
                at, frame = next((pair for pair in decoded if pair[0] >= wanted), (None, None))
                if frame is None:
                    return
                yield as_bgr(frame, converter, self.upright)

    def _decoded_from(self, key: int) -> Generator[tuple[int, av.VideoFrame]]:
        """Frames with their numbers, from the key-th key frame or from an earlier one."""
        while True:
            number = start = self._keys[key]
            with opened_video(self.path, self.threads) as (container, stream):
                if start:
                    container.seek(stamp := int(self._stamps[start]), stream=stream)
                for frame in container.decode(stream):
                    if start and number == start and frame.pts != stamp:
                        if frame.pts is not None and frame.pts < stamp:
                            continue
                        break
                    if frame.is_corrupt:
                        raise InputError(f"{self.path}: frame {number} is unreadable: the video is damaged")
                    yield number, frame
                    number += 1
            if number > start or not start:
                return
            key -= 1  # a container without an index may seek past its mark


def usual_rate(times: Array, stated: float) -> float:
    """The rate that the camera was set to. A header gives the mean one, which dropped frames lower."""
    steps = np.diff(times)
    if not len(steps) or not np.median(steps):
        return stated
    periods = np.maximum(np.rint(steps / np.median(steps)), 1).sum()
    measured = float(periods / times[-1])
    return stated if abs(stated * times[-1] - periods) < 0.25 else measured
