"""What a recording's records are called, and what its messages hold."""

import json
import struct
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from mvos_stream.core.camera import MAX_SIDE_PX, Pose, check_camera_name
from mvos_stream.core.faults import Fault, known_faults
from mvos_stream.core.image_headers import is_jpeg
from mvos_stream.media.coverage import Coverage
from mvos_stream.media.take_parts import PLATES

VERSION = 1
FORMAT = "mvos-stream"  # the name of the metadata record that holds the version
CONTENTS_FILE = "contents.json"
INSTANTS_TOPIC = "/instants"
MAX_INDEX, MAX_TIME_NS = 1 << 53, (1 << 63) - 1

_RULE = "=" * 80
IMAGE_SCHEMA = (
    "sensor_msgs/msg/CompressedImage",
    "ros2msg",
    (
        "std_msgs/Header header\nstring format\nuint8[] data\n"
        f"{_RULE}\nMSG: std_msgs/Header\nbuiltin_interfaces/Time stamp\nstring frame_id\n"
        f"{_RULE}\nMSG: builtin_interfaces/Time\nint32 sec\nuint32 nanosec\n"
    ).encode(),
)
_CDR_LITTLE_ENDIAN = b"\0\1\0\0"


def _object(**properties: object) -> dict[str, object]:
    return {"type": "object", "properties": properties}


def _array(items: object) -> dict[str, object]:
    return {"type": "array", "items": items}


_INTEGER, _NUMBER, _TEXT = ({"type": kind} for kind in ("integer", "number", "string"))
_VIEW = _object(
    camera=_TEXT,
    size=_array(_INTEGER),
    capture_ns=_INTEGER,
    confidence=_NUMBER,
    faults=_array(_TEXT),
    pose=_object(R=_array(_NUMBER), t=_array(_NUMBER)),
)
INSTANT_SCHEMA = (
    "mvos.Instant",
    "jsonschema",
    json.dumps(_object(index=_INTEGER, time_ns=_INTEGER, views=_array(_VIEW))).encode(),
)


@dataclass(frozen=True, eq=False)
class StoredView:
    size: tuple[int, int]
    capture_ns: int
    frame: bytes  # a JPEG or PNG file
    mask: bytes = b""  # a PNG file; a node without a rig gives none, and no confidence
    confidence: float | None = None
    faults: tuple[Fault, ...] = ()
    pose: Pose | None = None


@dataclass(frozen=True, eq=False)
class StoredInstant:
    index: int
    time_ns: int
    views: Mapping[str, StoredView]


@dataclass
class Contents:
    """All that opening a recording needs. A finished one stores it; of any other it is gathered anew."""

    coverage: Coverage = field(default_factory=Coverage)
    first_ns: int = 0
    last_ns: int = 0
    sizes: dict[str, tuple[int, int]] = field(default_factory=dict)  # of each camera's first frame
    attachments: dict[str, int] = field(default_factory=dict)  # where the first of each name starts

    def add(self, instant: StoredInstant) -> None:
        if not self.coverage.count:
            self.first_ns = instant.time_ns
        self.last_ns = instant.time_ns
        self.coverage.add(instant.index, instant.views)
        for name, view in instant.views.items():
            self.sizes.setdefault(name, view.size)

    def pack(self) -> bytes:
        return json.dumps(asdict(self)).encode()

    @classmethod
    def read(cls, data: bytes) -> Contents:
        fields = json.loads(data)
        given = fields["coverage"]
        count, first, last = (_whole(given[key], MAX_INDEX) for key in ("count", "first", "last"))
        gaps = [(_whole(start), _whole(end)) for start, end in given["gaps"]]
        views = {name: _whole(frames) for name, frames in given["views"].items()}
        coverage = Coverage(count, first, last, _whole(given["gap_count"]), gaps, views)
        if coverage.missing < 0:
            raise ValueError("more instants than numbers")
        return cls(
            coverage,
            _whole(fields["first_ns"]),
            _whole(fields["last_ns"]),
            {name: _size(fields["sizes"][name]) for name in coverage.views},
            {name: _whole(offset) for name, offset in fields["attachments"].items()},
        )


def names_a_recording(path: Path) -> bool:
    return path.suffix.lower() == ".mcap"


def topic(camera: str, kind: str) -> str:
    """`kind` is "frame" or "mask"."""
    return f"/{camera}/{kind}"


def plate_file(camera: str) -> str:
    return f"{PLATES}/{camera}.png"


def pack_image(camera: str, capture_ns: int, image: bytes) -> bytes:
    """A CompressedImage in CDR, where a count starts at a multiple of four bytes."""
    seconds, nanoseconds = divmod(capture_ns, 10**9)
    parts = [_CDR_LITTLE_ENDIAN, struct.pack("<II", seconds % 2**32, nanoseconds)]
    for text in (camera.encode() + b"\0", b"jpeg\0" if is_jpeg(image) else b"png\0"):
        parts += [struct.pack("<I", len(text)), text, bytes(-len(text) % 4)]
    return b"".join([*parts, struct.pack("<I", len(image)), image])


def read_image_message(message: bytes) -> bytes:
    at = len(_CDR_LITTLE_ENDIAN) + 8
    for _ in ("frame_id", "format"):
        (length,) = struct.unpack_from("<I", message, at)
        at += 4 + length + -length % 4
    if struct.unpack_from("<I", message, at) != (len(message) - at - 4,):
        raise ValueError("an image has the wrong length")
    return message[at + 4 :]


def pack_instant(instant: StoredInstant) -> bytes:
    """All but the images."""
    views = []
    for name, view in instant.views.items():
        entry = {
            "camera": name,
            "size": view.size,
            "capture_ns": view.capture_ns,
            "confidence": view.confidence,
            "faults": view.faults or None,
            "pose": view.pose and view.pose.fields,
        }
        views.append({key: value for key, value in entry.items() if value is not None})
    fields = {"index": instant.index, "time_ns": instant.time_ns, "views": views}
    return json.dumps(fields, separators=(",", ":")).encode()


def read_instant(message: bytes, images: Mapping[str, bytes]) -> StoredInstant:
    """`images` are by topic."""
    fields, views = json.loads(message), {}
    for entry in fields["views"]:
        check_camera_name(name := entry["camera"])
        if topic(name, "frame") not in images:
            raise ValueError(f"an instant lacks the frame of camera {name}")
        views[name] = StoredView(
            _size(entry["size"]),
            _whole(entry["capture_ns"]),
            images[topic(name, "frame")],
            images.get(topic(name, "mask"), b""),
            float(entry["confidence"]) if "confidence" in entry else None,
            known_faults(entry.get("faults", ())),
            Pose(entry["pose"]["R"], entry["pose"]["t"]) if "pose" in entry else None,
        )
    return StoredInstant(_whole(fields["index"], MAX_INDEX), _whole(fields["time_ns"]), views)


def _whole(value: object, most: int = MAX_TIME_NS) -> int:
    if type(value) is not int or not 0 <= value <= most:
        raise ValueError(f"expected a whole number from 0 to {most}")
    return value


def _size(sides: Any) -> tuple[int, int]:
    width, height = sides
    return _whole(width, MAX_SIDE_PX), _whole(height, MAX_SIDE_PX)
