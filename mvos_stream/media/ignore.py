"""Ignore masks: per camera, the pixels that are never subject."""

import logging
import os
from collections.abc import Callable, Collection, Mapping
from math import prod
from pathlib import Path

import numpy as np

from mvos_stream.core.arrays import Array, Mask
from mvos_stream.core.camera import Camera
from mvos_stream.core.errors import InputError
from mvos_stream.core.packed import Packed, PackedMasks
from mvos_stream.core.rig import Rig
from mvos_stream.media.files import IMAGE_SUFFIXES, camera_named, file_of_camera, files_in
from mvos_stream.media.images import NEARLY_BLACK, check_layer, painted, read_layer

MOST_UNPACKED_BYTES = 400 << 20

log = logging.getLogger(__name__)


def load_ignored(
    folder: str | os.PathLike[str], rig: Rig, whole_rig: Rig | None = None
) -> Mapping[str, Mask]:
    """Read <folder>/<camera>.png. If `rig` is a selection from `whole_rig`, the others are passed over."""
    files = files_in(Path(folder), IMAGE_SUFFIXES)
    if not files:
        raise InputError(f"{folder}: it holds no ignore mask: expected images named like {rig.names[0]}.png")
    for path in files:
        camera_named(path.stem, whole_rig or rig, path)
    paths = {name: file for name in rig.names if (file := file_of_camera(name, files))}
    return _kept(paths, rig, lambda name: _read(paths[name], rig[name]))


def ignored_from(images: Mapping[str, Array], rig: Rig) -> Mapping[str, Mask]:
    """As `load_ignored`, for arrays. They are copied."""
    if not isinstance(images, Mapping):
        raise InputError(f"ignore must be a folder or {{camera: image}}, not {type(images).__name__}")
    if isinstance(images, PackedMasks):  # from `load_ignored`
        return images
    return _kept(images, rig, lambda name: _marked(images[name], rig[name], "the ignore mask"))


def _kept(names: Collection[str], rig: Rig, read: Callable[[str], Mask]) -> Mapping[str, Mask]:
    if sum(prod(rig[name].size) for name in names) > MOST_UNPACKED_BYTES:
        return PackedMasks({name: Packed(read(name)) for name in names})
    return {name: read(name) for name in names}


def _read(path: Path, camera: Camera) -> Mask:
    mask = _marked(read_layer(path), camera, str(path))
    if not mask.any():
        log.warning("%s: nothing in it is white, so nothing is ignored", path)
    elif (share := np.count_nonzero(mask) / mask.size) > 0.5:
        log.warning("%s: %.0f%% of the view is ignored; white marks what to leave out", path, 100 * share)
    return mask


def _marked(image: Array, camera: Camera, source: str) -> Mask:
    """255 on what is bright in any channel, and not transparent."""
    check_layer(image, f"camera {camera.name}: {source}")
    camera.check_size((image.shape[1], image.shape[0]), source)
    if not np.isfinite(image).all():
        raise InputError(f"camera {camera.name}: {source} holds NaN or infinity")
    channels = np.atleast_3d(image)
    visible = painted(channels[..., 3]) if channels.shape[2] == 4 else np.True_
    level = channels[..., :3].max(axis=2) * visible
    peak = float(level.max())
    marked = level > (0.5 if peak <= 1 else max(peak / 2, NEARLY_BLACK))
    if not marked.any() and not visible.all():  # a mask that is stored as alpha alone
        marked = visible
    return np.ascontiguousarray(marked, np.uint8) * np.uint8(255)
