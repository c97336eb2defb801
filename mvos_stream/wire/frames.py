"""The frame message: one publisher's views of one moment."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from mvos_stream.core.camera import Pose, check_camera_name
from mvos_stream.core.errors import InputError
from mvos_stream.core.rig import Rig
from mvos_stream.wire.clock import Offset
from mvos_stream.wire.messages import (
    MAX_DELAY_S,
    MAX_PART_BYTES,
    MAX_TIME_NS,
    Fields,
    Malformed,
    Message,
    Packet,
    Part,
    pack,
)
from mvos_stream.wire.pixels import Pixels


@dataclass(frozen=True, eq=False)
class View:
    """One camera's frame, not yet decoded."""

    camera: str
    pixels: Pixels
    time_ns: int  # of the moment
    capture_ns: int  # of this frame
    index: int | None = None  # the source's frame number, if it has one
    pose: Pose | None = None
    delay_ns: int = 0  # how long after the exposure its publisher gets it; the times allow for that already
    dropped: int = 0  # by its publisher, so far
    offset: Offset | None = None  # from its times to the node's steady clock, if that was measured
    take_index: int | None = None  # its number in the take that it is played from, if that is not `index`

    def check(self, rig: Rig | None) -> None:
        source = "the frame" if self.index is None else f"frame {self.index}"
        check_view(rig, self.camera, self.pixels.size, source)
        if rig and rig[self.camera].poses and self.pose is None:
            if self.index is None:
                raise InputError(f"camera {self.camera} moves, so each frame needs a pose or an index")
            rig[self.camera].pose_at(self.index)

    def shifted(self, by_ns: int) -> View:
        return replace(self, time_ns=self.time_ns + by_ns, capture_ns=self.capture_ns + by_ns)


@dataclass(frozen=True, eq=False)
class Moment:
    """The views that make one instant."""

    index: int
    time_ns: int
    views: Sequence[View]
    arrived_at: float = 0.0  # when the first of them came, in seconds on the node's clock


def check_view(rig: Rig | None, camera: str, size: tuple[int, int], source: str) -> None:
    """Refuse an image before it is decoded. Without a rig, any size does that could also travel raw."""
    if rig:
        rig[camera].check_size(size, source)
        return
    check_camera_name(camera)
    if 3 * size[0] * size[1] > MAX_PART_BYTES:
        raise InputError(
            f"camera {camera}: {source} has size {size[0]}x{size[1]}, and without a rig a frame may "
            f"have up to {MAX_PART_BYTES // 3_000_000} million pixels"
        )


def read_pose(entry: Fields) -> Pose | None:
    if "pose" not in entry:
        return None
    given = entry.child("pose")
    return Pose(np.array(given.items("R", float)), np.array(given.items("t", float)))


def pack_frame(views: Sequence[View], seq: int, dropped: int = 0, offset: Offset | None = None) -> Packet:
    """`views` share their index, time and delay."""
    entries = [
        {
            "camera": view.camera,
            "capture_ns": view.capture_ns,
            "pose": view.pose and view.pose.fields,
            **view.pixels.fields,
        }
        for view in views
    ]
    first = views[0]
    return pack(
        "frame",
        [view.pixels.data for view in views],
        seq=seq,
        index=first.index,
        take_index=first.take_index,
        time_ns=first.time_ns,
        views=entries,
        delay_ns=first.delay_ns,
        dropped=dropped,
        offset=offset and {"ns": offset.ns, "error_ns": offset.error_ns, "drift": offset.drift},
    )


def read_frame(message: Message) -> list[View]:
    shared = {
        "time_ns": message.time_ns("time_ns"),
        "index": message.integer("index") if "index" in message else None,
        "take_index": message.integer("take_index") if "take_index" in message else None,
        "delay_ns": message.integer("delay_ns", 0, round(MAX_DELAY_S * 1e9)) if "delay_ns" in message else 0,
        "dropped": message.integer("dropped") if "dropped" in message else 0,
        "offset": _read_offset(message.child("offset")) if "offset" in message else None,
    }
    entries = message.children("views")
    parts = message.expect_parts(len(entries))
    views = [_read_view(entry, part, shared) for entry, part in zip(entries, parts, strict=True)]
    if not views or len({view.camera for view in views}) < len(views):
        raise Malformed("views must name at least one camera, and none twice")
    return views


def _read_offset(given: Fields) -> Offset:
    return Offset(
        given.integer("ns", -MAX_TIME_NS, MAX_TIME_NS), given.time_ns("error_ns"), given.fraction("drift", -1)
    )


def _read_view(entry: Fields, part: Part, shared: dict[str, Any]) -> View:
    capture_ns = entry.time_ns("capture_ns") if "capture_ns" in entry else shared["time_ns"]
    pixels = Pixels.read(entry, part)
    return View(entry.text("camera"), pixels, capture_ns=capture_ns, pose=read_pose(entry), **shared)
