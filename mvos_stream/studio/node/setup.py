"""What an operator may change in a running node, and the folder in which that outlives a restart.

    DIR/plates/<camera>.png
    DIR/ignore/<camera>.png
    DIR/volume.json

It holds the changes only, so the node's own --background, --ignore and --volume count wherever none was made.
"""

import logging
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

import numpy as np

from mvos_stream.core.arrays import Array, Image, Mask
from mvos_stream.core.errors import InputError
from mvos_stream.core.instant import Result
from mvos_stream.media.volume_file import VOLUME_FILE, faulting, read_volume, write_volume
from mvos_stream.segmenter import Segmenter
from mvos_stream.studio.node.overrides import Overrides
from mvos_stream.wire.frames import View

PLATES, IGNORE = "plates", "ignore"

log = logging.getLogger(__name__)


class Setup:
    """Each change returns the results that the segmenter's lookahead held back.

    The engine's thread makes the changes. The attributes and properties may be read from any other.
    """

    def __init__(self, segmenter: Segmenter, plates: Mapping[str, Image], folder: Path | None = None) -> None:
        """`plates` are those that the segmenter has. What `folder` holds is put to use at once."""
        self.segmenter, self.folder = segmenter, folder
        self._plates = Overrides(plates, folder and folder / PLATES)
        self._ignore = Overrides(segmenter.ignored, folder and folder / IGNORE)
        self.volume = self._given_volume = segmenter.options.volume
        self.bounds, self.revision = segmenter.bounds, 0
        self._chosen: tuple[float, ...] | None = None
        self._volume_is_saved = True
        self._strokes: dict[str, Image] = {}
        if folder:
            self._load(folder)

    @property
    def plates(self) -> dict[str, Image]:
        return self._plates.in_use

    @property
    def ignored(self) -> Mapping[str, Mask]:
        return self.segmenter.ignored

    def take_plates(self, frames: Mapping[str, Sequence[View]]) -> list[Result]:
        """The mean of each camera's frames, which evens out the sensor's noise."""
        return self._use_plates(self._plates.changed | {name: _mean(views) for name, views in frames.items()})

    def forget_plates(self) -> list[Result]:
        return self._use_plates({})

    def set_volume(self, box: tuple[float, ...] | None) -> list[Result]:
        results = self.segmenter.set_volume(box or self._given_volume)
        self.volume, self._chosen, self._volume_is_saved = box or self._given_volume, box, False
        self.bounds = self.segmenter.bounds
        self.revision += 1
        return results

    def set_ignore(self, masks: Mapping[str, Mask]) -> list[Result]:
        return self._use_ignore(self._ignore.changed | dict(masks))

    def forget_ignore(self) -> list[Result]:
        return self._use_ignore({})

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
            self._plates.save()
            self._ignore.save()
            if not self._volume_is_saved:
                write_volume(self.folder / VOLUME_FILE, self._chosen)
                self._volume_is_saved = True
        except OSError as error:
            raise InputError(f"it is in use, but not saved: {error.filename}: {error.strerror}") from None

    def _use_plates(self, taken: dict[str, Image]) -> list[Result]:
        results = self.segmenter.set_backgrounds(self._plates.given | taken)
        self._plates.changed = taken
        self.revision += 1
        return results

    def _use_ignore(self, painted: dict[str, Array]) -> list[Result]:
        masks = self._ignore.given | painted
        self.segmenter.set_ignore({name: mask for name, mask in masks.items() if mask.any()})
        self._ignore.changed = painted
        return []

    def _load(self, folder: Path) -> None:
        try:
            (folder / PLATES).mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"{folder}: cannot keep the node's state there: {error.strerror}") from None
        if plates := self._plates.load(self.segmenter.rig, "plates"):
            self._use_plates(plates)
        if masks := self._ignore.load(self.segmenter.rig, "ignore masks"):
            self._use_ignore(masks)
        with faulting(path := folder / VOLUME_FILE):
            if box := read_volume(path):
                self.set_volume(box)
                log.info("using the saved volume, from %s", path)
        self._volume_is_saved = True


def _mean(views: Sequence[View]) -> Image:
    width, height = views[0].pixels.size
    total = np.full((height, width, 3), len(views) // 2, np.uint16)
    for view in views:
        try:
            total += view.pixels.decode()
        except InputError as error:
            raise InputError(f"camera {view.camera}: {error}; no plate was changed") from None
    return np.asarray(total // len(views), np.uint8)
