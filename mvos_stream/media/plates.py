"""Plates: pictures of the scene without the subject."""

import logging
import os
from pathlib import Path

from mvos_stream.core.arrays import Image
from mvos_stream.core.errors import InputError
from mvos_stream.core.rig import Rig
from mvos_stream.media.files import file_of_camera, files_in
from mvos_stream.media.images import IMAGE_SUFFIXES, read_view

log = logging.getLogger(__name__)


def load_plates(folder: str | os.PathLike[str], rig: Rig, *, required: bool = True) -> dict[str, Image]:
    """Read <folder>/<camera>.jpg|png. Some cameras may lack one; all may only if not `required`."""
    files = files_in(Path(folder), IMAGE_SUFFIXES)
    plates = {
        camera.name: read_view(path, camera)
        for camera in rig.cameras
        if (path := file_of_camera(camera.name, files))
    }
    if required and not plates:
        raise InputError(f"{folder}: it holds no plate: expected images named like {rig.names[0]}.png")
    if lacking := [camera.name for camera in rig.cameras if camera.name not in plates and not camera.poses]:
        log.warning("%s: no plate for %s", folder, ", ".join(lacking))
    return plates
