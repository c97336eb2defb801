"""Cameras that are plugged into this host."""

import errno
import sys
import time
from collections.abc import Generator, Iterator
from dataclasses import dataclass, replace

import av
import av.error
from av.container import Flags, InputContainer
from av.video.stream import VideoStream

from mvos_stream.core.errors import InputError
from mvos_stream.media.live.clock import StreamClock
from mvos_stream.media.live.desktop import Desktop
from mvos_stream.media.live.driver import Driver, Settings
from mvos_stream.media.live.modes import MJPEG, Mode, Size, best_mode, mode_lines, size_text
from mvos_stream.media.live.pictures import Coded, gives_jpeg
from mvos_stream.media.live.source import (
    OPENING_TIMEOUTS,
    SourceDown,
    open_source,
    silence,
    stream_ns,
    video_of,
)

# A read that blocks in a driver heeds no timeout, so a frozen camera would hold it for ever.
_NO_BLOCKING = {"fflags": f"-genpts+{Flags.non_block.value}"}
_POLL_S = 0.003
_RESTING_SHARE = 0.7  # of a period after each frame, in which the next is not looked for
_SETTLING_S = 1.0  # for automatic settings to find their values, before they are locked
_TAKING_EFFECT_S = 0.2  # frames that are under way still have the earlier settings
_PAUSE_S = 0.5
_ADVICE = {
    errno.ENOENT: "no such camera; `mvos cameras` lists those that are plugged in",
    errno.ENODEV: "the camera was unplugged",
    errno.EBUSY: "another program is using the camera",
    errno.EACCES: "no permission to use the camera; on Linux, join the group 'video'",
    errno.ENOSPC: "its USB bus has no bandwidth left: use another port, or a smaller --size",
}


def system_driver() -> Driver:
    if sys.platform == "linux":
        from mvos_stream.media.live.v4l2 import V4l2  # its library exists on Linux only

        return V4l2()
    return Desktop("dshow" if sys.platform == "win32" else "avfoundation")


@dataclass
class LocalCamera:
    label: str  # its id or number, which is looked up anew at each connection
    driver: Driver
    size: Size | None
    fps: float | None
    any_format: bool
    settings: Settings  # what is locked turns into its value, so that it comes back after a loss of power
    timeout_s: float

    def packets(self) -> Generator[Coded]:
        try:
            modes = self.driver.modes(self.label)
            mode = self._choose(modes)
            with self._open(mode, modes) as container:
                video = video_of(container)
                self._check_granted(video, mode, modes)
                # Only now is it known that no other program is using the camera.
                is_settling = self.driver.prepare(self.label, self.settings)
                packets = self._read(container, video, mode.fps)
                yield replace(next(packets), stamp_ns=None)
                settled_at = time.monotonic() + (_SETTLING_S if is_settling else _TAKING_EFFECT_S)
                while time.monotonic() < settled_at:
                    yield replace(next(packets), stamp_ns=None)
                self.settings = self.driver.lock(self.label, self.settings)
                yield from packets
        except av.error.ExitError:
            raise silence(self.timeout_s) from None
        except (OSError, av.FFmpegError) as error:
            if error.errno == errno.ENOTTY:
                raise InputError(f"{self.label}: not a camera; `mvos cameras` lists them") from None
            raise SourceDown(_ADVICE.get(error.errno or 0, str(error.strerror)), _PAUSE_S) from None

    def _choose(self, modes: list[Mode]) -> Mode:
        usable = [mode for mode in modes if self.any_format or mode.format == MJPEG]
        # One that is not listed may lie within a range, so it is asked for all the same.
        near = best_mode(usable, self.size, self.fps) or best_mode(usable, self.size) or best_mode(usable)
        if near is None:
            raise self._refusal("the camera has no MJPEG mode" if modes else "no format is known", modes)
        return Mode(near.format, self.size or near.size, self.fps or near.fps)

    def _open(self, mode: Mode, modes: list[Mode]) -> InputContainer:
        opening = self.driver.opening(self.label, mode)
        options = opening.options | _NO_BLOCKING | {"video_size": size_text(mode.size)}
        options |= {"framerate": f"{mode.fps:g}"} if mode.fps else {}
        try:
            return open_source(replace(opening, options=options), self.timeout_s)
        except av.FFmpegError as error:
            if error.errno in (errno.EINVAL, errno.EIO) and not best_mode(modes, mode.size, mode.fps):
                raise self._refusal(f"the camera does not grant {mode}", modes) from None
            raise

    def _check_granted(self, video: VideoStream, asked: Mode, modes: list[Mode]) -> None:
        """Drivers give the nearest mode that they have, and report no error."""
        codec = video.codec_context
        if not codec.width:
            raise silence(self.timeout_s)
        granted = Mode(codec.name, (codec.width, codec.height), float(video.average_rate or asked.fps))
        if not granted.fits(asked.size, asked.fps) or not (self.any_format or gives_jpeg(codec)):
            raise self._refusal(f"asked for {asked}, the camera gave {granted}", modes)

    def _refusal(self, reason: str, modes: list[Mode]) -> InputError:
        has_others = not self.any_format and any(mode.format != MJPEG for mode in modes)
        hint = " (those other than mjpeg need --any-format)" * has_others
        return InputError(f"{self.label}: {reason}. Its modes{hint}:\n{mode_lines(modes)}")

    def _read(self, container: InputContainer, video: VideoStream, fps: float) -> Iterator[Coded]:
        clock, rest_s = StreamClock(), _RESTING_SHARE / fps if fps else 0.0
        heard_at, patience_s = time.monotonic(), OPENING_TIMEOUTS * self.timeout_s
        while (silent_s := time.monotonic() - heard_at) < patience_s:
            if packet := self._next(container, video, clock):
                heard_at, patience_s = time.monotonic(), self.timeout_s
                yield packet
            else:
                time.sleep(max(rest_s - silent_s, _POLL_S))
        raise silence(patience_s)

    def _next(self, container: InputContainer, video: VideoStream, clock: StreamClock) -> Coded | None:
        """FFmpeg's packet ends with this call: it holds a buffer of the driver, and must not outlive it."""
        try:
            packet = next(container.demux(video))
        except BlockingIOError:
            return None
        stamp_ns = time.perf_counter_ns()
        if packet.pts is not None and (age_ns := self.driver.age_ns(packet.pts)) is not None:
            stamp_ns -= age_ns
        else:
            stamp_ns = clock.stamp(stream_ns(packet), stamp_ns)
        return (
            Coded(video.codec_context, bytes(packet), packet.is_keyframe, stamp_ns) if packet.size else None
        )
