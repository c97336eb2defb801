"""Cameras on Linux."""

import time
from collections.abc import Iterator
from pathlib import Path

from linuxpy.video import device as linux

from mvos_stream.core.errors import InputError
from mvos_stream.media.live import v4l2_controls
from mvos_stream.media.live.driver import Settings
from mvos_stream.media.live.modes import MJPEG, Device, Mode
from mvos_stream.media.live.source import Opening

_FORMATS = {
    "MJPG": MJPEG,
    "JPEG": MJPEG,
    "H264": "h264",
    "YUYV": "yuyv422",
    "UYVY": "uyvy422",
    "NV12": "nv12",
    "YU12": "yuv420p",
    "BGR3": "bgr24",
    "RGB3": "rgb24",
    "GREY": "gray",
}
_MAX_AGE_NS = 10**10  # past this, a driver's stamp is not on the monotonic clock, as V4L2 asks


class V4l2:
    def devices(self) -> list[Device]:
        found = {}
        for node in sorted(Path("/dev").glob("video[0-9]*"), key=lambda node: (len(node.name), node.name)):
            try:
                with linux.Device(node) as device:
                    if _captures(device):
                        found[node] = device.info.card, list(_modes(device)), ""
            except OSError as error:
                found[node] = node.name, [], str(error.strerror)
        by_id, by_path = _links("by-id"), _links("by-path")
        # Twins with one serial number share one link in by-id, which goes to whichever came last.
        twins = {name for node, (name, *_) in found.items() if node not in by_id}
        return [
            Device(str((by_path if name in twins else by_id).get(node, node)), name, modes, trouble)
            for node, (name, modes, trouble) in found.items()
        ]

    def modes(self, source: str) -> list[Mode]:
        with linux.Device(_path(source)) as device:
            if not _captures(device):
                raise InputError(f"{source}: this device gives no video; `mvos cameras` lists those that do")
            return list(_modes(device))

    def opening(self, source: str, mode: Mode) -> Opening:
        # FFmpeg's probe spins until a frame comes, unless nothing is left to learn. JPEG is never decoded
        # here, so any pixel format will do.
        known = {"pixel_format": "yuvj422p"} if mode.format == MJPEG else {}
        return Opening(_path(source), "v4l2", {"pixel_format": mode.format, "max_ts_probe": "0"}, known)

    def age_ns(self, pts: int) -> int | None:
        age_ns = time.monotonic_ns() - pts * 1000
        return age_ns if 0 <= age_ns < _MAX_AGE_NS else None

    def prepare(self, source: str, settings: Settings) -> bool:
        with linux.Device(_path(source)) as device:
            return v4l2_controls.Controls(device, source).prepare(settings)

    def lock(self, source: str, settings: Settings) -> Settings:
        with linux.Device(_path(source)) as device:
            return v4l2_controls.Controls(device, source).lock(settings)


def _path(source: str) -> str:
    return f"/dev/video{source}" if source.isdecimal() else source


def _links(folder: str) -> dict[Path, Path]:
    """udev's link to each device; the first, where there are several."""
    return {link.resolve(): link for link in sorted(Path("/dev/v4l", folder).glob("*"), reverse=True)}


def _captures(device: linux.Device) -> bool:
    """A USB camera has a second device, for metadata."""
    return linux.Capability.VIDEO_CAPTURE in device.info.device_capabilities


def _modes(device: linux.Device) -> Iterator[Mode]:
    """Where the device takes a range of sizes or rates, its two ends."""
    for described in device.info.buffer_formats(linux.BufferType.VIDEO_CAPTURE):
        if name := _FORMATS.get(described.pixel_format.human_str()):
            for sizes in device.info.format_frame_sizes(described.pixel_format):
                info = sizes.info
                if sizes.type == linux.FrameSizeType.DISCRETE:
                    ends = [(info.width, info.height)]
                else:
                    ends = [(info.min_width, info.min_height), (info.max_width, info.max_height)]
                for size in ends:
                    for rates in device.info.fps_intervals(described.pixel_format, *size):
                        yield from (Mode(name, size, float(fps)) for fps in {rates.min_fps, rates.max_fps})
