"""Cameras on Windows and macOS. FFmpeg tells their modes only in its log, and cannot set their controls."""

import errno
import logging
import re
from collections import Counter
from contextlib import suppress

import av
import av.logging

from mvos_stream.core.errors import InputError
from mvos_stream.media.live.driver import Settings
from mvos_stream.media.live.modes import Device, Mode
from mvos_stream.media.live.source import Opening

PREFIX = "device:"
_MAC_FORMAT = "uyvy422"  # the system decodes for us; FFmpeg takes another format if the camera lacks this
_WINDOWS_MODE = re.compile(
    r"(?:vcodec|pixel_format)=(\w+)\s+min s=(\d+)x(\d+) fps=([\d.]+) max s=(\d+)x(\d+) fps=([\d.]+)"
)
_MAC_MODE = re.compile(r"(\d+)x(\d+)@\[[\d.]+ ([\d.]+)\]fps")  # FFmpeg takes only the top of a range

log = logging.getLogger(__name__)


def modes_in(text: str) -> list[Mode]:
    """From the log of FFmpeg's dshow or avfoundation."""
    rows = [(_MAC_FORMAT, *found) for found in _MAC_MODE.findall(text)]
    for name, *ends in _WINDOWS_MODE.findall(text):
        rows += [(name, *ends[:3]), (name, *ends[3:])]
    return list(dict.fromkeys(Mode(name, (int(w), int(h)), round(float(fps), 3)) for name, w, h, fps in rows))


class Desktop:
    def __init__(self, interface: str) -> None:
        """`interface` is "dshow" or "avfoundation"."""
        self._interface, self._is_mac = interface, interface == "avfoundation"

    def devices(self) -> list[Device]:
        return [Device(id_, info.description, self.modes(id_)) for id_, info in self._by_id().items()]

    def modes(self, source: str) -> list[Mode]:
        file = self._file(source)
        # avfoundation lists them when it is asked for one that it lacks.
        options = {"video_size": "1x1"} if self._is_mac else {"list_options": "true"}
        level = av.logging.get_level()
        av.logging.set_level(av.logging.INFO)
        try:
            with av.logging.Capture() as lines, suppress(av.FFmpegError):
                av.open(file, "r", format=self._interface, options=options).close()
        finally:
            av.logging.set_level(level)
        return modes_in("".join(text for _, _, text in lines))

    def opening(self, source: str, mode: Mode) -> Opening:
        # PyAV cannot ask dshow for a codec. It gives the first format that has the size and the rate.
        return Opening(
            self._file(source), self._interface, {"pixel_format": mode.format} if self._is_mac else {}
        )

    def age_ns(self, pts: int) -> None:
        return None

    def prepare(self, source: str, settings: Settings) -> bool:
        for name, setting in settings.items():
            if setting not in ("lock", "auto"):
                raise InputError(f"{source}: --{name} takes a value on Linux only: use the camera's own tool")
        return False

    def lock(self, source: str, settings: Settings) -> Settings:
        if names := ", ".join(name for name in settings if settings[name] == "lock"):
            log.warning("%s: could not lock %s on this system: use the camera's own tool", source, names)
        return dict.fromkeys(settings, "auto")

    def _by_id(self) -> dict[str, av.device.DeviceInfo]:
        """An id is the camera's name, or for twins the system's own name for it."""
        try:
            cameras = [
                each for each in av.enumerate_input_devices(self._interface) if "video" in each.media_types
            ]
        except av.FFmpegError:  # dshow's answer when there is none
            return {}
        counts = Counter(each.description for each in cameras)
        return {
            PREFIX + (each.description if counts[each.description] == 1 else each.name): each
            for each in cameras
            if not each.description.startswith("Capture screen")
        }

    def _file(self, source: str) -> str:
        cameras = self._by_id()
        cameras |= {str(number): each for number, each in enumerate(cameras.values())}
        if source not in cameras:
            raise OSError(errno.ENOENT, "no such camera")
        return f"{cameras[source].name}:none" if self._is_mac else f"video={cameras[source].name}"
