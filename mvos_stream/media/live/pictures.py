"""From a source's packets to what a publisher takes."""

from dataclasses import dataclass

import av
import numpy as np
from av.video.codeccontext import VideoCodecContext
from av.video.reformatter import VideoReformatter

from mvos_stream.core.arrays import Image

MAX_PIXELS = 8192 * 4320
TOO_LARGE = f"over the limit of {MAX_PIXELS / 1e6:.0f} megapixels"
SIZE_LIMIT = {"max_pixels": str(MAX_PIXELS)}  # FFmpeg's decoders check it before they take memory

# A JPEG file as the source gave it, or a frame that is decoded but not yet converted.
Picture = bytes | av.VideoFrame


def as_bgr(frame: av.VideoFrame, converter: VideoReformatter) -> Image:
    """Upright, as a player shows it."""
    image = converter.reformat(frame, format="bgr24", threads=1).to_ndarray()
    return np.asarray(np.rot90(image, round(frame.rotation / 90)), np.uint8)


def gives_jpeg(codec: VideoCodecContext) -> bool:
    return codec.name == "mjpeg"


@dataclass(frozen=True, eq=False)
class Coded:
    """A packet that may outlive its connection. FFmpeg's own can point into a driver's memory."""

    codec: VideoCodecContext
    data: bytes
    is_key: bool  # it needs no earlier packet
    stamp_ns: int | None  # on the clock of time.perf_counter_ns; None if it is not to be sent

    def pictures(self) -> list[tuple[Picture, int]]:
        """Those that it completes, with their stamps. Raises av.FFmpegError if it is damaged."""
        if gives_jpeg(self.codec):
            return [] if self.stamp_ns is None else [(self.data, self.stamp_ns)]
        packet = av.Packet(len(self.data))  # with the padding that decoders read into
        packet.update(self.data)
        packet.pts = self.stamp_ns  # so the stamp follows its frame through any reordering
        frames = self.codec.decode(packet)
        return [(frame, frame.pts) for frame in frames if frame.pts is not None and not frame.is_corrupt]
