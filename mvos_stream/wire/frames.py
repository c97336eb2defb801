"""The frame message: one publisher's views of one moment."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mvos_stream.core.camera import Pose
from mvos_stream.core.errors import InputError
from mvos_stream.core.rig import Rig
from mvos_stream.wire.messages import Fields, Malformed, Message, Packet, Part, pack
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

    def check(self, rig: Rig) -> None:
        camera = rig[self.camera]
        camera.check_size(self.pixels.size, "the frame" if self.index is None else f"frame {self.index}")
        if camera.poses and self.pose is None:
            if self.index is None:
                raise InputError(f"camera {camera.name} moves, so each frame needs a pose or an index")
            camera.pose_at(self.index)


@dataclass(frozen=True, eq=False)
class Moment:
    """The views that make one instant."""

    index: int
    time_ns: int
    views: Sequence[View]
    arrived_at: float = 0.0  # when the first of them came, in seconds on the node's clock


def pack_frame(views: Sequence[View], seq: int) -> Packet:
    """`views` share their index and time."""
    entries = [
        {
            "camera": view.camera,
            "capture_ns": view.capture_ns,
            "pose": view.pose and {"R": view.pose.R.ravel().tolist(), "t": view.pose.t.tolist()},
            **view.pixels.fields,
        }
        for view in views
    ]
    parts = [view.pixels.data for view in views]
    return pack("frame", parts, seq=seq, index=views[0].index, time_ns=views[0].time_ns, views=entries)


def read_frame(message: Message) -> list[View]:
    index = message.integer("index") if "index" in message else None
    time_ns, entries = message.time_ns("time_ns"), message.children("views")
    parts = message.expect_parts(len(entries))
    views = [_read_view(entry, part, index, time_ns) for entry, part in zip(entries, parts, strict=True)]
    if not views or len({view.camera for view in views}) < len(views):
        raise Malformed("views must name at least one camera, and none twice")
    return views


def _read_view(entry: Fields, part: Part, index: int | None, time_ns: int) -> View:
    capture_ns = entry.time_ns("capture_ns") if "capture_ns" in entry else time_ns
    pose = None
    if "pose" in entry:
        given = entry.child("pose")
        pose = Pose(np.array(given.items("R", float)), np.array(given.items("t", float)))
    return View(entry.text("camera"), Pixels.read(entry, part), time_ns, capture_ns, index, pose)
