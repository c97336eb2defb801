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

    def __deepcopy__(self, _: object) -> HintFolder:
        return self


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
    grey = _one_channel(np.atleast_3d(_levels(image, source)))
    if (width, height) == (wide, high):
        return grey
    return np.asarray(
        cv2.resize(grey, camera.size, interpolation=cv2.INTER_AREA if width > wide else cv2.INTER_LINEAR)
    )


def _levels(image: Array, source: str) -> Mask:
    if image.dtype == np.uint8:
        return image
    low, peak = image.min(), image.max()
    whole = 1 if image.dtype.kind in "bf" else 65535 if image.dtype == np.uint16 and peak > 255 else 255
    if not (low >= 0 and peak <= whole * 1.001):  # also for NaN
        raise InputError(
            f"{source} runs from {low:g} to {peak:g}, but probabilities must be from 0 to {whole}"
        )
    return np.asarray(np.rint(image * np.float32(255 / whole)).clip(0, 255), np.uint8)


def _one_channel(image: Array) -> Mask:
    planes = cv2.split(np.ascontiguousarray(image))
    if len(planes) == 4 and planes[3].min() < 255:  # a cut-out
        return np.asarray(planes[3])
    grey = planes[0]
    if any(
        cv2.norm(grey, other, cv2.NORM_INF) > NEARLY_BLACK for other in planes[1:3]
    ):  # a colour per object
        return _white_above(np.maximum.reduce(planes[:3]), NEARLY_BLACK)
    # Numbered objects end abruptly, where faint probabilities fade out.
    if 0 < (peak := grey.max()) < UNKNOWN and (
        peak == 1 or (cv2.erode(grey, _AROUND)[grey == peak] == 0).any()
    ):
        return _white_above(grey, 0)
    return np.asarray(grey)


def _white_above(grey: Array, level: int) -> Mask:
    return np.asarray(cv2.threshold(grey, level, 255, cv2.THRESH_BINARY)[1], np.uint8)
