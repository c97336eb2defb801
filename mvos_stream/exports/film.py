"""A video file that keeps each instant's time, and that can be played even if its writer was killed."""

from fractions import Fraction
from typing import BinaryIO, NamedTuple

import av
from av.video.reformatter import ColorRange, Colorspace, VideoReformatter

from mvos_stream.core.arrays import Array

TICKS_A_SECOND = 120_000  # a whole number of them in a frame, at all usual rates
LONGEST_PAUSE_S = 3600  # MP4 holds no frame for much longer
HOLD_S = 0.25
_BT709 = 1  # FFmpeg's number for its matrix, primaries and transfer


class Codec(NamedTuple):
    container: str
    name: str
    pixels: str
    options: dict[str, str]


class FilmClock:
    """The times of a video's frames: from 0, and rising whatever the instants' times do."""

    def __init__(self, fps: float) -> None:
        self.frame, self.ticks = -1, 0
        self._period, self._last = max(1, round(TICKS_A_SECOND / fps)), 0

    def advance(self, time_ns: int) -> None:
        now = (time_ns * TICKS_A_SECOND + 5 * 10**8) // 10**9
        step = min(now - self._last, LONGEST_PAUSE_S * TICKS_A_SECOND) if now > self._last else self._period
        self.frame, self.ticks, self._last = self.frame + 1, self.ticks + step * (self.frame >= 0), now


class Held[Shown]:
    """Each camera's last picture, which stands in for a missing view: a slower camera must not flicker."""

    def __init__(self, clock: FilmClock) -> None:
        self._clock = clock
        self._last: dict[str, tuple[int, Shown]] = {}

    def keep(self, camera: str, picture: Shown) -> None:
        self._last[camera] = self._clock.ticks, picture

    def get(self, camera: str) -> Shown | None:
        ticks, picture = self._last.get(camera, (0, None))
        return picture if self._clock.ticks - ticks <= HOLD_S * TICKS_A_SECOND else None


class Film:
    def __init__(self, file: BinaryIO, codec: Codec, size: tuple[int, int], fps: float) -> None:
        # In fragments while it grows; closing it makes it an ordinary file.
        options = {
            "movflags": "hybrid_fragmented+delay_moov",
            "frag_duration": "1000000",
            "flush_packets": "1",
        }
        self._file = file
        self._container = av.open(file, "w", format=codec.container, container_options=options)
        stream = self._container.add_stream(codec.name, Fraction(fps).limit_denominator(1001), codec.options)
        assert isinstance(stream, av.VideoStream)
        self._stream, context = stream, stream.codec_context
        (context.width, context.height), context.pix_fmt = size, codec.pixels
        stream.time_base = context.time_base = Fraction(1, TICKS_A_SECOND)
        if codec.pixels.startswith("yuv"):
            context.colorspace = context.color_primaries = context.color_trc = _BT709
        self._converter, self._pixels = VideoReformatter(), codec.pixels
        self._period = max(1, round(TICKS_A_SECOND / fps))

    def write(self, picture: Array, ticks: int) -> None:
        """`picture` is BGR, or RGBA."""
        frame = av.VideoFrame.from_numpy_buffer(picture, "rgba" if picture.shape[2] == 4 else "bgr24")
        to_yuv = self._pixels.startswith("yuv")
        frame = self._converter.reformat(
            frame,
            format=self._pixels,
            dst_colorspace=Colorspace.ITU709 if to_yuv else None,
            dst_color_range=ColorRange.MPEG if to_yuv else None,
            threads=1,
        )
        frame.pts, frame.time_base = ticks, Fraction(1, TICKS_A_SECOND)
        self._encode(frame)

    def close(self) -> None:
        with self._container:
            self._encode(None)

    def _encode(self, frame: av.VideoFrame | None) -> None:
        for packet in self._stream.encode(frame):
            packet.duration = self._period  # it counts for the last frame, which would otherwise be cut off
            self._container.mux(packet)
        self._file.flush()  # or Python's buffer would hold seconds of a small video
