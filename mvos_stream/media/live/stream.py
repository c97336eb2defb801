"""RTSP and HTTP streams."""

import errno
import time
from collections.abc import Generator, Iterator
from dataclasses import dataclass, field
from pathlib import Path

import av
import av.error
import av.format
from av.container import InputContainer

from mvos_stream.core.errors import InputError
from mvos_stream.media.live.clock import StreamClock
from mvos_stream.media.live.pictures import Coded
from mvos_stream.media.live.source import Opening, SourceDown, open_source, silence, stream_ns, video_of
from mvos_stream.media.live.urls import StreamUrl

# What comes in this time may have waited in the server or in FFmpeg's probe, for no one knows how long.
_BACKLOG_NS = 250_000_000
_REFUSED_PAUSE_S = 5.0  # cameras lock an account that keeps trying
# A playlist or a redirect can name any URL, so "file" and its like are left out.
_PROTOCOLS = "http,https,httpproxy,tcp,tls"
_RTSP = {"rtsp_transport": "tcp", "allowed_media_types": "video"}


@dataclass
class NetworkStream:
    url: StreamUrl
    timeout_s: float
    ca_file: Path | None = None
    any_certificate: bool = False
    _was_admitted: bool = field(default=False, init=False)

    @property
    def label(self) -> str:
        return str(self.url)

    def packets(self) -> Generator[Coded]:
        is_open = False
        try:
            with open_source(Opening(self.url.whole, None, self._options()), self.timeout_s) as container:
                is_open = self._was_admitted = True
                yield from self._read(container)
        except av.FFmpegError as error:
            raise self._explained(error, is_open) from None  # PyAV's own text holds the whole URL
        raise SourceDown("the stream ended or fell silent")

    def _options(self) -> dict[str, str]:
        trust = {"tls_verify": str(int(not self.any_certificate))}
        trust |= {"ca_file": str(self.ca_file)} if self.ca_file else {}
        return {
            **(_RTSP if self.url.scheme.startswith("rtsp") else {"seekable": "0"}),
            **(trust if self.url.is_encrypted else {}),
            "protocol_whitelist": _PROTOCOLS,
            "timeout": str(round(self.timeout_s * 1e6)),
        }

    def _read(self, container: InputContainer) -> Iterator[Coded]:
        video, clock = video_of(container), StreamClock()
        is_timed = container.format.name != "mpjpeg" and not (
            container.format.flags & av.format.Flags.no_timestamps.value
        )
        if is_timed and container.duration and (container.size or 0) > 0:
            raise InputError(f"{self.label}: this is a video file, not a live stream: download it first")
        opened_ns = heard_ns = time.perf_counter_ns()
        for packet in container.demux():
            now_ns = time.perf_counter_ns()
            if packet.stream_index == video.index and packet.size:
                heard_ns = now_ns
                stamp_ns = clock.stamp(stream_ns(packet), now_ns) if is_timed else now_ns
                is_backlog = now_ns - opened_ns < _BACKLOG_NS
                yield Coded(
                    video.codec_context, bytes(packet), packet.is_keyframe, None if is_backlog else stamp_ns
                )
            elif now_ns - heard_ns > self.timeout_s * 1e9:
                raise silence(self.timeout_s)

    def _explained(self, error: av.FFmpegError, was_open: bool) -> Exception:
        match error:
            case av.error.HTTPUnauthorizedError() | av.error.HTTPForbiddenError():
                reason = f"the user name or password is wrong or missing ({error.strerror})"
                if self._was_admitted:  # a camera that is starting up may refuse everyone
                    return SourceDown(reason, _REFUSED_PAUSE_S)
                return InputError(f"{self.label}: {reason}")
            case av.error.HTTPNotFoundError():  # also what a relay says until its camera is up
                return SourceDown("it has no stream at this path (404 Not Found): check the URL")
            case av.error.ExitError() | TimeoutError():
                return silence(self.timeout_s)
            case av.error.InvalidDataError():
                return SourceDown("it gives no answer, or one that is not a video stream")
        if error.errno != errno.EIO:
            return SourceDown(str(error.strerror))
        if self.url.is_encrypted and not (was_open or self.any_certificate):
            return SourceDown("no trusted connection: give the certificate that vouches for it as --ca-file")
        return SourceDown("the connection broke")
