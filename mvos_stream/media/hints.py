"""A user's own masks or probabilities: DIR/<camera>/<frame>.png, or arrays."""

import os
from collections.abc import Mapping
from pathlib import Path

import cv2
import numpy as np

from mvos_stream.core.arrays import Array, Mask
from mvos_stream.core.camera import Camera
from mvos_stream.core.errors import InputError
from mvos_stream.core.on_demand import OnDemand
from mvos_stream.core.rig import Rig
from mvos_stream.media.images import NEARLY_BLACK, check_layer, read_layer
from mvos_stream.media.numbered import NumberedFolder

UNKNOWN = 127  # and 128
SQUEEZED = 0.02  # how far a hint's shape may differ from the frame's, by rounding
_AROUND = np.ones((3, 3), np.uint8)


class HintFolder(NumberedFolder[Mapping[str, Mask]]):
    """From frame number to each camera's `chances`. It may hold a whole take, so files are read as needed."""

    def __init__(self, folder: str | os.PathLike[str], rig: Rig, *, whole_rig: Rig | None = None) -> None:
        super().__init__(Path(folder), rig, whole_rig, "hint")
        self._rig = rig
        firsts = {name: index for index in sorted(self._paths, reverse=True) for name in self._paths[index]}
        for name, index in firsts.items():
            self[index][name]

    def __getitem__(self, index: int) -> Mapping[str, Mask]:
        paths = self._paths[index]
        return OnDemand(
            paths, lambda name: chances(read_layer(paths[name]), self._rig[name], str(paths[name]))
        )


def chances(image: Array, camera: Camera, source: str) -> Mask:
    """uint8 at the frame's size: 255 is surely subject, 0 surely not, and 128 unknown."""
    source = f"camera {camera.name}: {source}"
    check_layer(image, source)
    (height, width), (wide, high) = image.shape[:2], camera.size
    if abs(width * high / (height * wide) - 1) > SQUEEZED:
        raise InputError(
            f"{source} is {width}x{height}, which is not the shape of the camera's {wide}x{high}: "
            "undo any crop, padding or turn"
        )
    grey = _one_channel(np.atleast_3d(image), source)
    if (width, height) == (wide, high):
        return grey
    return np.asarray(
        cv2.resize(grey, camera.size, interpolation=cv2.INTER_AREA if width > wide else cv2.INTER_LINEAR)
    )


def _one_channel(image: Array, source: str) -> Mask:
    if image.shape[2] == 4 and (alpha := _levels(image[..., 3], source)).min() < 255:  # a cut-out
        return alpha
    planes = [_levels(image[..., channel], source) for channel in range(min(image.shape[2], 3))]
    if any(
        cv2.norm(planes[0], other, cv2.NORM_INF) > NEARLY_BLACK for other in planes[1:]
    ):  # object by colour
        return _white(np.maximum.reduce(planes) > NEARLY_BLACK)
    return _white(image[..., 0] > 0) if _numbers_objects(image[..., 0]) else planes[0]


def _levels(plane: Array, source: str) -> Mask:
    if plane.dtype == np.uint8:
        return np.ascontiguousarray(plane)
    low, peak = float(plane.min()), float(plane.max())
    whole = 1 if plane.dtype.kind in "bf" else 65535 if plane.dtype == np.uint16 else 255
    if not (low >= 0 and peak <= whole * 1.001):  # also for NaN
        raise InputError(
            f"{source} runs from {low:g} to {peak:g}, but {plane.dtype} must be from 0 to {whole}"
        )
    return np.asarray(np.rint(plane * np.float32(255 / whole)).clip(0, 255), np.uint8, order="C")


def _numbers_objects(plane: Array) -> bool:
    """Such as 0 and 1, or a class's number. They end abruptly, where faint probabilities fade out."""
    if plane.dtype.kind not in "ui":
        return False
    peak = int(plane.max())
    is_faint = 0 < peak < (256 if plane.dtype == np.uint16 else UNKNOWN)
    return is_faint and bool(cv2.dilate(_white(plane == 0), _AROUND)[plane == peak].any() or plane.min() == 1)


def _white(marked: Array) -> Mask:
    return np.asarray(marked.view(np.uint8) * np.uint8(255), order="C")
