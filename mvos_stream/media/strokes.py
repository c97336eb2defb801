"""Strokes that a user painted: DIR/<camera>/<frame>.png, blue on the subject and red on the background."""

import os
from collections.abc import Iterator, Mapping
from pathlib import Path

import cv2

from mvos_stream.core.arrays import Image
from mvos_stream.core.camera import Camera
from mvos_stream.core.errors import InputError
from mvos_stream.core.on_demand import OnDemand
from mvos_stream.core.rig import Rig
from mvos_stream.media.files import DIGITS, IMAGE_SUFFIXES, camera_named, files_in, folders_in
from mvos_stream.media.images import painted, read_image


class StrokeFolder(Mapping[int, Mapping[str, Image]]):
    """From frame index to each camera's BGR stroke image. Files are checked at once, and not kept."""

    def __init__(self, folder: str | os.PathLike[str], rig: Rig, *, whole_rig: Rig | None = None) -> None:
        """If `rig` is a selection from `whole_rig`, the other cameras' strokes are passed over."""
        self._paths = stroke_files(Path(folder), rig, whole_rig)
        for paths in self._paths.values():
            for name, path in paths.items():
                check_strokes(path, rig[name])
        if not self._paths:
            raise InputError(f"{folder}: it holds no strokes: expected files like {rig.names[0]}/000000.png")

    def __getitem__(self, index: int) -> Mapping[str, Image]:
        return strokes_in(self._paths[index])

    def __contains__(self, index: object) -> bool:
        return index in self._paths

    def __iter__(self) -> Iterator[int]:
        return iter(sorted(self._paths))

    def __len__(self) -> int:
        return len(self._paths)


def stroke_files(folder: Path, rig: Rig, whole_rig: Rig | None = None) -> dict[int, dict[str, Path]]:
    """By frame number and camera. None is opened."""
    paths: dict[int, dict[str, Path]] = {}
    for subfolder in folders_in(folder):
        name = camera_named(subfolder.name, whole_rig or rig, subfolder)
        for path in files_in(subfolder, IMAGE_SUFFIXES) if name in rig.names else []:
            if not DIGITS.fullmatch(path.stem):
                raise InputError(f"{path}: a stroke image is named by its frame number, like 000000.png")
            if (other := paths.setdefault(int(path.stem), {}).setdefault(name, path)) != path:
                raise InputError(f"{path}: {other.name} holds strokes for the same frame: remove one")
    return paths


def strokes_in(paths: Mapping[str, Path]) -> Mapping[str, Image]:
    return OnDemand(paths, lambda name: read_strokes(paths[name]))


def check_strokes(path: Path, camera: Camera) -> None:
    camera.check_image(read_image(path), str(path))


def read_strokes(path: Path) -> Image:
    """Editors keep a colour under erased pixels, so whatever is mostly transparent becomes black."""
    image: Image = read_image(path)
    stored = read_image(path, cv2.IMREAD_UNCHANGED)
    if stored.shape == (*image.shape[:2], 4):
        image[~painted(stored[..., 3])] = 0
    return image
