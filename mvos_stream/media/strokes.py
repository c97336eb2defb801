"""Strokes that a user painted: DIR/<camera>/<frame>.png, blue on the subject and red on the background."""

import os
from collections.abc import Mapping
from pathlib import Path

import cv2

from mvos_stream.core.arrays import Image
from mvos_stream.core.camera import Camera
from mvos_stream.core.on_demand import OnDemand
from mvos_stream.core.rig import Rig
from mvos_stream.media.images import painted, read_image
from mvos_stream.media.numbered import NumberedFolder, Paths, numbered_files


class StrokeFolder(NumberedFolder[Mapping[str, Image]]):
    """From frame index to each camera's BGR stroke image. Files are checked at once, and not kept."""

    def __init__(self, folder: str | os.PathLike[str], rig: Rig, *, whole_rig: Rig | None = None) -> None:
        """If `rig` is a selection from `whole_rig`, the other cameras' strokes are passed over."""
        super().__init__(Path(folder), rig, whole_rig, "stroke")
        for paths in self._paths.values():
            for name, path in paths.items():
                check_strokes(path, rig[name])

    def __getitem__(self, index: int) -> Mapping[str, Image]:
        return strokes_in(self._paths[index])


def stroke_files(folder: Path, rig: Rig, whole_rig: Rig | None = None) -> Paths:
    return numbered_files(folder, rig, whole_rig, "stroke")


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
