"""For COLMAP: masks/<image name>.png and a sparse model, and images/ if the user has none."""

import logging
from collections.abc import Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from mvos_stream.calibration.formats.colmap_writer import write_colmap
from mvos_stream.core.arrays import Array
from mvos_stream.core.camera import Camera, Pose
from mvos_stream.core.instant import Result
from mvos_stream.exports.source import Source, View
from mvos_stream.exports.undistortion import Undistorter, fits_terms
from mvos_stream.exports.writer import Entry, Writer
from mvos_stream.media.signed_png import encode_png

MODEL_IMAGES = 10_000  # then the next model begins, so that a long run's memory stays flat

type Posed = tuple[str, Camera, Pose]  # an image's name, its camera and its pose

log = logging.getLogger(__name__)


def put_model(
    writer: Writer[Any],
    folder: str,
    images: Sequence[Posed],
    points: Array | None = None,
    colours: Array | None = None,
) -> None:
    """In the binary form, which alone takes names with spaces."""
    with TemporaryDirectory() as scratch:
        write_colmap(Path(scratch), images, points, colours, binary=True)
        for path in Path(scratch).iterdir():
            writer.put(f"{folder}/{path.name}", path.read_bytes())


class Colmap(Writer[Posed]):
    def __init__(self, source: Source, out: Path, prefix: str) -> None:
        super().__init__(source, out, prefix)
        self._has_images = source.has_own_images()
        self.needs_frames = not self._has_images
        self._writes_model = not self._has_images or self._can_add_model()
        self._undistort = Undistorter(source)
        self._images: list[Posed] = []
        self._models = 0

    @property
    def claims(self) -> tuple[str, ...]:
        return ("masks", *["sparse"] * self._writes_model, *["images"] * (not self._has_images))

    def write_view(self, view: View) -> Posed:
        picture = view.picture
        if self._has_images:
            assert view.origin and view.origin.image_name
            name, mask = (
                view.origin.image_name,
                self.source.as_stored(view.name, view.origin, picture.hard_mask),
            )
        else:
            picture = picture if _fits(view.camera) else self._undistort(picture)
            suffix, content = picture.image_file()
            name, mask = f"{view.name}/{view.index:06d}{suffix}", picture.hard_mask
            self.put(f"images/{name}", content)
        self.put(f"masks/{name}.png", encode_png(mask))
        return name, picture.camera, view.pose

    def end(self, result: Result, notes: Mapping[str, Posed]) -> Mapping[str, Entry]:
        self._images += notes.values() if self._writes_model else ()
        if len(self._images) >= MODEL_IMAGES:
            self.finish()
        return {camera: Entry(result.index, f"masks/{name}.png") for camera, (name, _, _) in notes.items()}

    def finish(self) -> None:
        if images := self._images:
            self._images, self._models = [], self._models + 1
            put_model(self, f"sparse/{self._models - 1}", images)

    def _can_add_model(self) -> bool:
        """A model of the user's own images. None goes into their project, which has its calibration."""
        source = self.source
        if any(self.path.resolve() in path.resolve().parents for path in source.inputs()):
            return False
        for _, name, origin in source.planned():
            if not (origin and _fits(source.cameras[name]) and source.is_as_stored(name, origin)):
                log.warning(
                    "COLMAP gets masks and no model: camera %s is turned against its files, or has skew or "
                    "prism terms; --format gaussian-splatting gives a model with images of its own",
                    name,
                )
                return False
        return True


def _fits(camera: Camera) -> bool:
    return fits_terms(camera, 8, fisheye=True)
