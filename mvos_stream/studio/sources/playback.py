"""A video file, played as a camera that keeps in step with the node's other numbered cameras."""

import logging
import math
import time
from bisect import bisect_right
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from typing import Any

from mvos_stream.core.notices import Notice
from mvos_stream.media.live.file import VideoFile
from mvos_stream.media.live.pictures import Picture
from mvos_stream.studio.sources.capture import Uplink
from mvos_stream.wire.defaults import DEADLINE_S
from mvos_stream.wire.link import SILENCE_S

_LATE_S = DEADLINE_S / 2  # a frame that is later than this is left out
_OUT_OF_STEP_S = 0.02
_TURN_S = 0.02
_LEAD_S = 0.1  # to decode the first frame in

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Timetable:
    """When each frame is shown, in seconds from the first. Indices and times go on through the laps."""

    times_s: Sequence[float]
    length_s: float

    def time_of(self, index: int) -> float:
        lap, number = divmod(index, len(self.times_s))
        return lap * self.length_s + self.times_s[number]

    def index_at(self, time_s: float) -> int:
        lap, within_s = divmod(max(time_s, 0.0), self.length_s)
        return int(lap) * len(self.times_s) + bisect_right(self.times_s, within_s) - 1

    def furthest_s(self, status: Mapping[str, Any], own_name: str) -> float:
        """How far the other numbered cameras have played, by the node's status; -inf if there is none."""
        return max(
            (
                self.time_of(camera["index"]) + camera["age_ms"] / 1000
                for name, camera in status.get("cameras", {}).items()
                if name != own_name
                and camera["state"] == "live"
                and None not in (camera["index"], camera["age_ms"])
            ),
            default=-math.inf,
        )


class Playback:
    def __init__(self, video: VideoFile, uplink: Uplink, *, loop: bool, fps: float | None) -> None:
        """With `fps`, the file's own timestamps are set aside."""
        self._video, self._uplink, self._loop = video, uplink, loop
        self._count = len(video.times_s)
        self._timetable = Timetable(video.times_s, video.length_s)
        if fps:
            self._timetable = Timetable([number / fps for number in range(self._count)], self._count / fps)
        self._started_at = math.inf  # when frame 0 was due, on the clock of time.perf_counter
        self._status: Mapping[str, Any] = {}
        self._behind, self._moved = Notice(), Notice()

    def play(self) -> None:
        """To the file's end, or with `loop` until interrupted."""
        self._uplink.expect(self._video.first)
        self._join()
        for index, picture in self._pictures():
            while (early_s := self._due_at(index) - time.perf_counter()) > 0:
                time.sleep(min(early_s, _TURN_S))
                self._follow()
            self._follow()
            if time.perf_counter() - self._due_at(index) < _LATE_S and self._uplink.admits(picture):
                self._uplink.send(picture, round(self._due_at(index) * 1e9), index)
        self._uplink.end_take()

    def _join(self) -> None:
        if not self._uplink.wait_for_node(SILENCE_S):
            log.info("%s: waiting for the node", self._video.path)
        while not (self._uplink.wait_for_node(SILENCE_S) and self._uplink.status()):
            time.sleep(_TURN_S)
        self._follow()
        self._started_at = min(self._started_at, time.perf_counter() + _LEAD_S)
        if not self._loop and self._index_due() >= self._count:
            log.warning("%s: the other cameras are past its %d frames already", self._video.path, self._count)

    def _follow(self) -> None:
        """Catch up with whichever camera is ahead, at every status: two that start at once miss each other.

        A status that took long makes the others seem behind, never ahead, so none drives another on.
        """
        if (status := self._uplink.status()) is not self._status:
            self._status = status
            started_at = time.perf_counter() - self._timetable.furthest_s(status, self._uplink.camera)
            if started_at < self._started_at - _OUT_OF_STEP_S:
                self._started_at = started_at
                self._moved(f"{self._video.path}: joins the other cameras at frame {self._index_due()}")

    def _due_at(self, index: int) -> float:
        return self._started_at + self._timetable.time_of(index)

    def _index_due(self) -> int:
        return self._timetable.index_at(time.perf_counter() - self._started_at)

    def _key_frame_due(self) -> int:
        lap, number = divmod(self._index_due(), self._count)
        return lap * self._count + self._video.key_frame_for(number)

    def _pictures(self) -> Iterator[tuple[int, Picture]]:
        """In order, but for a leap to a key frame whenever one is due before decoding has reached it."""
        start = self._key_frame_due()
        while self._loop or start < self._count:
            lap_start = start - start % self._count
            sought, start = start, lap_start + self._count
            with closing(self._video.pictures(sought - lap_start)) as pictures:
                for number, picture in pictures:
                    if number >= self._count:
                        break
                    yield lap_start + number, picture
                    is_late = time.perf_counter() - self._due_at(lap_start + number + 1) > _LATE_S
                    if is_late and (key := self._key_frame_due()) > max(lap_start + number + 1, sought):
                        self._behind(f"{self._video.path}: fell behind, and goes on at frame {key}")
                        start = key
                        break
