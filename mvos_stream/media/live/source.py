"""What devices and network streams have in common."""

from collections.abc import Generator
from dataclasses import dataclass, field
from typing import Any, Protocol

import av
from av.container import InputContainer
from av.video.stream import VideoStream

from mvos_stream.media.live.pictures import SIZE_LIMIT, Coded

# Probing reads on by default for seconds, to learn a frame rate that nothing here needs.
_QUICK_OPEN = {"analyzeduration": "1", "fpsprobesize": "0", "fflags": "-genpts"}
OPENING_TIMEOUTS = 3  # opening takes several steps, so it may take so many times the timeout


class SourceDown(Exception):
    """It may come back. The message holds no secret."""

    def __init__(self, reason: str, pause_s: float = 0.2) -> None:
        super().__init__(reason)
        self.pause_s = pause_s


class Source(Protocol):
    @property
    def label(self) -> str:
        """Its name in messages."""

    def packets(self) -> Generator[Coded]:
        """Connect, and give packets as they come. Ends in SourceDown, or InputError if retrying is no use."""


@dataclass(frozen=True)
class Opening:
    file: str = field(repr=False)
    format: str | None
    options: dict[str, str]  # the demuxer's alone: a decoder that got video_size would report it, true or not
    probe_options: dict[str, str] = field(default_factory=dict)


def open_source(opening: Opening, timeout_s: float) -> InputContainer:
    return av.open(
        opening.file,
        "r",
        format=opening.format,
        options=SIZE_LIMIT | opening.probe_options,
        container_options=_QUICK_OPEN | opening.options,
        timeout=(OPENING_TIMEOUTS * timeout_s, timeout_s),
    )


def video_of(container: InputContainer) -> VideoStream:
    if not container.streams.video or container.streams.video[0].codec_context is None:
        raise SourceDown("it gives no video that can be decoded")
    stream = container.streams.video[0]
    stream.codec_context.options = dict(SIZE_LIMIT)
    stream.codec_context.thread_type = "SLICE"  # frame threads would each hold a frame back
    return stream


def stream_ns(packet: av.Packet[Any]) -> int | None:
    """Its time on the source's own clock."""
    return None if packet.pts is None else round(packet.pts * float(packet.time_base) * 1e9)


def silence(timeout_s: float) -> SourceDown:
    return SourceDown(f"it sent no video for {timeout_s:g} s")
