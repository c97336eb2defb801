"""What an operator may change in a running node, and the folder in which that outlives a restart.

    DIR/plates/<camera>.png
    DIR/volume.json           {"version": 1, "volume": [x0, y0, z0, x1, y1, z1]}

It holds the changes only, so the node's own --background and --volume count wherever none was made.
"""

import json
import logging
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

import numpy as np

from mvos_stream.core.arrays import Image
from mvos_stream.core.box import read_box
from mvos_stream.core.errors import InputError
from mvos_stream.core.instant import Result
from mvos_stream.media.files import written_whole
from mvos_stream.media.images import read_view, write_image
from mvos_stream.segmenter import Segmenter
from mvos_stream.wire.frames import View

VERSION = 1
PLATES, VOLUME = "plates", "volume.json"

log = logging.getLogger(__name__)


class Setup:
    """Each change returns the results that the segmenter's lookahead held back.

    The engine's thread makes the changes. `plates`, `volume` and `revision` may be read from any other.
    """

    def __init__(self, segmenter: Segmenter, plates: Mapping[str, Image], folder: Path | None = None) -> None:
        """`plates` are those that the segmenter has. What `folder` holds is put to use at once."""
        self.segmenter, self.folder = segmenter, folder
        self.plates = self._given_plates = dict(plates)
        self.volume = self._given_volume = segmenter.options.volume
        self.revision = 0
        self._taken: dict[str, Image] = {}
        self._chosen: tuple[float, ...] | None = None
        self._unsaved_plates: set[str] = set()
        self._volume_is_saved = True
        self._strokes: dict[str, Image] = {}
        if folder:
            self._load(folder)

    def take_plates(self, frames: Mapping[str, Sequence[View]]) -> list[Result]:
        """The mean of each camera's frames, which evens out the sensor's noise."""
        return self._use_plates(self._taken | {name: _mean(views) for name, views in frames.items()})

    def forget_plates(self) -> list[Result]:
        return self._use_plates({})

    def set_volume(self, box: tuple[float, ...] | None) -> list[Result]:
        results = self.segmenter.set_volume(box or self._given_volume)
        self.volume, self._chosen, self._volume_is_saved = box or self._given_volume, box, False
        self.revision += 1
        return results

    def add_strokes(self, strokes: Mapping[str, Image]) -> list[Result]:
        for name, image in strokes.items():
            earlier = self._strokes.get(name, image)
            self._strokes[name] = np.where(image.any(axis=2, keepdims=True), image, earlier)
        return []

    def take_strokes(self, cameras: Collection[str]) -> dict[str, Image]:
        """Those that wait for a frame of these cameras."""
        return {name: self._strokes.pop(name) for name in cameras if name in self._strokes}

    def reset(self) -> list[Result]:
        self._strokes.clear()
        return self.segmenter.reset()

    def save(self) -> None:
        """Write what has changed. Whatever fails is tried again with the next change."""
        if self.folder is None:
            return
        try:
            for name in sorted(self._unsaved_plates):
                path = self.folder / PLATES / f"{name}.png"
                if name in self._taken:
                    write_image(path, self._taken[name])
                else:
                    path.unlink(missing_ok=True)
                self._unsaved_plates.remove(name)
            if not self._volume_is_saved:
                with written_whole(self.folder / VOLUME) as partial:
                    partial.write_text(json.dumps({"version": VERSION, "volume": self._chosen}))
                self._volume_is_saved = True
        except OSError as error:
            raise InputError(f"it is in use, but not saved: {error.filename}: {error.strerror}") from None

    def _use_plates(self, taken: dict[str, Image]) -> list[Result]:
        plates = self._given_plates | taken
        results = self.segmenter.set_backgrounds(plates)
        self._unsaved_plates |= {
            name for name in self._taken | taken if taken.get(name) is not self._taken.get(name)
        }
        self.plates, self._taken = plates, taken
        self.revision += 1
        return results

    def _load(self, folder: Path) -> None:
        try:
            (folder / PLATES).mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"{folder}: cannot keep the node's state there: {error.strerror}") from None
        paths = {camera: folder / PLATES / f"{camera.name}.png" for camera in self.segmenter.rig.cameras}
        if saved := {camera.name: read_view(path, camera) for camera, path in paths.items() if path.exists()}:
            self._use_plates(saved)
            log.info("using the saved plates of %s, from %s", ", ".join(saved), folder / PLATES)
        if (path := folder / VOLUME).exists():
            try:
                if box := _read_volume(path):
                    self.set_volume(box)
                    log.info("using the saved volume, from %s", path)
            except InputError as error:
                raise InputError(f"{path}: {error}; mend or remove the file") from None
        self._unsaved_plates, self._volume_is_saved = set(), True


def _read_volume(path: Path) -> tuple[float, ...] | None:
    try:
        saved = json.loads(path.read_bytes())
        version, box = saved.get("version", VERSION), saved["volume"]
    except (OSError, ValueError, RecursionError, AttributeError, KeyError):
        raise InputError('it must be JSON like {"version": 1, "volume": [x0, y0, z0, x1, y1, z1]}') from None
    if version not in (VERSION, str(VERSION)):
        raise InputError(f"it has format version {version!r}, and this release reads version {VERSION}")
    return None if box is None else read_box(box)


def _mean(views: Sequence[View]) -> Image:
    width, height = views[0].pixels.size
    total = np.full((height, width, 3), len(views) // 2, np.uint16)
    for view in views:
        try:
            total += view.pixels.decode()
        except InputError as error:
            raise InputError(f"camera {view.camera}: {error}; no plate was changed") from None
    return np.asarray(total // len(views), np.uint8)
