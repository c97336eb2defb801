"""A video file that can be read from any of its frames."""

from bisect import bisect_left, bisect_right
from collections.abc import Generator
from contextlib import closing
from pathlib import Path

import av

from mvos_stream.core.errors import InputError
from mvos_stream.media.live.pictures import SIZE_LIMIT, Picture, gives_jpeg
from mvos_stream.media.video import opened_video

_DECODING_THREADS = 2
_LONE_FRAME_S = 0.04


class VideoFile:
    """Frames are numbered from 0 in the order in which they are shown, as in a take."""

    def __init__(self, path: Path) -> None:
        self.path = path
        stamps: list[int] = []
        keys: list[int] = []
        with opened_video(self.path, _DECODING_THREADS, SIZE_LIMIT) as (container, stream):
            for packet in container.demux(stream):
                if packet.is_corrupt:
                    raise InputError(f"{path}: the video is cut short or damaged at frame {len(stamps)}")
                if packet.size and not packet.is_discard:
                    if packet.pts is None:
                        raise InputError(f"{path}: the video has no timestamps: put it in an MP4 or MKV file")
                    stamps.append(packet.pts)
                    keys += [packet.pts] * packet.is_keyframe
            is_jpeg, tick_s = gives_jpeg(stream.codec_context), float(stream.time_base or 0)
        self._stamps = sorted(stamps)
        self._keys = sorted({0, *(bisect_left(self._stamps, key) for key in keys)})
        self._passes_jpeg = False
        with closing(self.pictures(0)) as pictures:
            _, first = next(pictures, (0, None))
        if not stamps or not isinstance(first, av.VideoFrame):
            raise InputError(f"{path}: the video holds no frame: it is empty or cut short")
        self.first, self._passes_jpeg = first, is_jpeg and not first.rotation
        self.times_s = [(stamp - self._stamps[0]) * tick_s for stamp in self._stamps]
        # The last frame lasts as long as the average one.
        self.length_s = self.times_s[-1] * len(stamps) / max(len(stamps) - 1, 1) or _LONE_FRAME_S * len(
            stamps
        )

    def key_frame_for(self, number: int) -> int:
        """Where decoding must start to reach this frame."""
        return self._keys[bisect_right(self._keys, number) - 1]

    def pictures(self, key_frame: int) -> Generator[tuple[int, Picture]]:
        """Each with its number, from about this key frame on: some formats seek only roughly."""
        with opened_video(self.path, _DECODING_THREADS, SIZE_LIMIT) as (container, stream):
            if key_frame:
                container.seek(self._stamps[key_frame], stream=stream)
            number = None if key_frame else 0
            for packet in container.demux(stream):
                if number is None:
                    if not packet.is_keyframe or packet.pts is None:
                        continue
                    number = bisect_left(self._stamps, packet.pts)
                for picture in [bytes(packet)] * bool(packet.size) if self._passes_jpeg else packet.decode():
                    yield number, picture
                    number += 1
