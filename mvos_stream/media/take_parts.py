"""What take folders and recordings have in common."""

from collections.abc import Mapping
from dataclasses import dataclass
from math import prod
from pathlib import Path
from typing import NamedTuple

from mvos_stream.core.arrays import Image
from mvos_stream.core.camera import Pose
from mvos_stream.core.errors import InputError
from mvos_stream.core.rig import Rig

RIG_FILE, IMAGES, VIDEOS, PLATES, TRUTH = "cameras.json", "images", "videos", "background", "truth"
READ_AHEAD = 2  # instants being decoded while the consumer works
READ_AHEAD_BYTES = 32 << 20  # fewer instants if they would take more, but at least one
ON_DEMAND_BYTES = 512 << 20

type Frame = Image | bytes  # decoded, or a JPEG file


@dataclass(frozen=True, eq=False)
class Row:
    """As `Instant`, but a frame may still be JPEG."""

    index: int
    time_ns: int
    frames: Mapping[str, Frame]
    poses: Mapping[str, Pose]
    capture_ns: Mapping[str, int]


class Origin(NamedTuple):
    """Where one view of an instant came from."""

    file: Path  # the image, the video or the recording
    frame: int  # its place in the camera's video or among its images, from 0
    seconds: float  # on the camera's own clock, from its first frame
    image_name: str | None  # of an image: its path below the images folder, with /, as COLMAP would name it


def is_too_large(rig: Rig) -> bool:
    """Whether one image of every camera is too much to hold, so that each is decoded when it is asked for."""
    return _instant_bytes(rig) > ON_DEMAND_BYTES


def _instant_bytes(rig: Rig) -> int:
    return sum(3 * prod(camera.size) for camera in rig.cameras)


def instants_ahead(rig: Rig) -> int:
    return max(1, min(READ_AHEAD, READ_AHEAD_BYTES // _instant_bytes(rig)))


def check_outside(take: Path, out: Path) -> None:
    for part in (IMAGES, VIDEOS, PLATES, TRUTH):
        if out.resolve().is_relative_to((take / part).resolve()):
            raise InputError(f"{out}: the take keeps its own files in {part}/: choose another --out")
