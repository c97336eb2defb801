"""A set of calibrated cameras, and its file, cameras.json."""

import json
import os
from collections.abc import Iterable
from dataclasses import dataclass, replace
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from mvos_stream.core.arrays import Array
from mvos_stream.core.camera import Camera, Pose, finite_array
from mvos_stream.core.errors import InputError, naming

VERSION = 1
DEFAULT_FPS = 30.0
MAX_CAMERAS = 1000
MAX_FILE_BYTES = 256 << 20
_RIG_KEYS = ("version", "cameras", "units", "fps", "up", "floor", "exif")
_CAMERA_KEYS = ("name", "size", "K", "dist", "R", "t", "model", "offset", "poses")


@dataclass(frozen=True, eq=False)
class Rig:
    cameras: tuple[Camera, ...]
    units: str = "unknown"
    fps: float | None = None
    up: Array | None = None
    floor: float | None = None  # the plane up . x = floor
    exif: str = "apply"  # "ignore" if images were calibrated as they are stored, and not as they are shown

    def __post_init__(self) -> None:
        object.__setattr__(self, "cameras", tuple(self.cameras))
        if len(self.cameras) < 2:
            found = f"only one camera, {self.names[0]}" if self.cameras else "no camera"
            raise InputError(f"there is {found}, and segmenting across views takes at least two")
        seen: set[str] = set()
        for name in self.names:
            if name.casefold() in seen:  # Windows and macOS would put both in one folder
                raise InputError(f"the camera name {name!r} is repeated (letter case does not count)")
            seen.add(name.casefold())
        if not isinstance(self.units, str) or not self.units.isprintable():
            raise InputError(f"units must be a word such as 'm' or 'mm', not {self.units!r}")
        if self.fps is not None:
            object.__setattr__(self, "fps", fps := float(finite_array(self.fps, "fps", ())))
            if not 1e-3 <= fps <= 1e5:
                raise InputError(f"fps must be from 0.001 to 100000, not {fps:g}")
        if self.up is not None:
            object.__setattr__(self, "up", up := finite_array(self.up, "up", (3,)))
            if not up.any():
                raise InputError("up must be a direction, not [0, 0, 0]")
        if self.floor is not None:
            object.__setattr__(self, "floor", float(finite_array(self.floor, "floor", ())))
            if self.up is None:
                raise InputError("floor is a height along up, and up is missing")
        object.__setattr__(self, "exif", str(self.exif).strip().casefold())
        if self.exif not in ("apply", "ignore"):
            raise InputError(f"exif must be 'apply' or 'ignore', not {self.exif!r}")

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(camera.name for camera in self.cameras)

    def __getitem__(self, name: str) -> Camera:
        for camera in self.cameras:
            if camera.name == name:
                return camera
        raise InputError(f"the rig has no camera {name!r}; it has {', '.join(self.names)}")

    def select(self, names: Iterable[str]) -> Rig:
        """The rig of these cameras only, in this rig's order."""
        chosen = {self[name].name for name in names}
        return replace(self, cameras=tuple(camera for camera in self.cameras if camera.name in chosen))

    @classmethod
    def load(cls, path: str | os.PathLike[str], size: tuple[int, int] | None = None) -> Rig:
        """From a cameras.json, another tool's calibration, or the folder of either.

        `size` is the calibrated width and height, for a format that stores none.
        """
        from mvos_stream.calibration.assemble import draft_at  # it builds on this module

        return draft_at(Path(path)).rig(size)

    @classmethod
    def from_json(cls, path: Path) -> Rig:
        with naming(str(path)):
            try:
                if path.stat().st_size > MAX_FILE_BYTES:
                    raise InputError(f"a rig file may hold up to {MAX_FILE_BYTES >> 20} MB")
                content = path.read_bytes()
            except OSError as error:
                raise InputError(f"cannot read the rig file: {error.strerror}") from None
            try:
                data = json.loads(content)
            except (ValueError, RecursionError) as error:
                raise InputError(f"not valid JSON, or cut short: {error}") from None
            return cls.from_dict(data)

    def save(self, path: str | os.PathLike[str]) -> None:
        Path(path).write_text(json.dumps(self.to_dict(), indent=1), encoding="utf-8")

    @classmethod
    def from_dict(cls, data: object) -> Rig:
        fields = _fields(data, _RIG_KEYS, required=("cameras",))
        if (version := fields.pop("version", VERSION)) not in (VERSION, str(VERSION)):
            raise InputError(f"it has format version {version!r}, and this release reads version {VERSION}")
        entries = fields.pop("cameras")
        if not isinstance(entries, list) or len(entries) > MAX_CAMERAS:
            raise InputError(f"cameras must be a list of up to {MAX_CAMERAS} cameras")
        return cls(tuple(_read_camera(entry, number) for number, entry in enumerate(entries, 1)), **fields)

    def to_dict(self) -> dict[str, Any]:
        """Plain lists and numbers, as in cameras.json."""
        up = None if self.up is None else self.up.tolist()
        top: dict[str, Any] = {
            "version": VERSION,
            "units": self.units,
            "fps": self.fps,
            "up": up,
            "floor": self.floor,
        }
        top["exif"] = None if self.exif == "apply" else self.exif
        cameras = [_write_camera(camera) for camera in self.cameras]
        return {key: value for key, value in top.items() if value is not None} | {"cameras": cameras}


def _fields(data: object, known: tuple[str, ...], required: tuple[str, ...]) -> dict[str, Any]:
    """The known keys of an object, in any letter case. Other keys are the user's notes, unless misspelt."""
    if not isinstance(data, dict):
        raise InputError(f"expected an object with {', '.join(required)}")
    spelling = {key.casefold(): key for key in known}
    given = {str(key).strip().casefold(): value for key, value in data.items()}
    absent = spelling.keys() - given.keys()
    for key in given.keys() - spelling.keys():
        meant = get_close_matches(key, absent, cutoff=0.8) or [
            k for k in absent if key.startswith(k) and k[3:]
        ]
        if meant:
            raise InputError(f"unknown key {key!r}: is it meant to be {spelling[meant[0]]!r}?")
    fields = {spelling[key]: value for key, value in given.items() if key in spelling and value is not None}
    for key in required:
        if key not in fields:
            raise InputError(f"{key} is missing")
    return fields


def _read_camera(entry: object, number: int) -> Camera:
    name = entry.get("name") if isinstance(entry, dict) else None
    with naming(f"camera {name if name and isinstance(name, str) and name.isprintable() else number}"):
        fields = _fields(entry, _CAMERA_KEYS, required=("name", "size", "K"))
        listed = fields.pop("poses", [])
        if not isinstance(listed, list):
            raise InputError("poses must be a list, with one pose per frame")
        poses = []
        for index, pose in enumerate(listed):
            with naming(f"pose {index}"):
                poses.append(_read_pose(pose))
        own = {key: fields.pop(key) for key in ("R", "t") if key in fields}
        fields["model"] = str(fields.get("model", "pinhole")).strip().casefold()
        return Camera(pose=_read_pose(own) if own or not poses else poses[0], poses=tuple(poses), **fields)


def _read_pose(data: object) -> Pose:
    return Pose(**_fields(data, ("R", "t"), required=("R", "t")))


def _write_pose(pose: Pose) -> dict[str, Any]:
    return {"R": pose.R.tolist(), "t": pose.t.tolist()}


def _write_camera(camera: Camera) -> dict[str, Any]:
    entry = {
        "name": camera.name,
        "size": list(camera.size),
        "model": camera.model,
        "K": camera.K.tolist(),
        "dist": camera.dist.tolist(),
        "offset": camera.offset,
        **_write_pose(camera.pose),
    }
    return entry | {"poses": [_write_pose(pose) for pose in camera.poses]} if camera.poses else entry
