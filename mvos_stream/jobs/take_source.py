"""A take, as the exports see it."""

from collections.abc import Generator, Iterator, Mapping
from functools import partial
from pathlib import Path

from mvos_stream.core.arrays import Image, Mask
from mvos_stream.core.image_headers import without_exif
from mvos_stream.core.instant import Result
from mvos_stream.exports.source import Moment, Source
from mvos_stream.media.files import JPEG_SUFFIXES, files_in
from mvos_stream.media.orientation import UPRIGHT, Orientation, orientation_of
from mvos_stream.media.take_parts import Origin, Row
from mvos_stream.take import Take

_CALIBRATION_SUFFIXES = (".bin", ".txt", ".yml", ".yaml", ".xml")  # of the formats that are several files


class TakeSource(Source):
    def __init__(self, take: Take) -> None:
        super().__init__(take.rig)
        self._take, self.fps, self.is_still = take, take.fps, len(take) == 1
        self.folder = take.path if take.clips else None
        self._recorded: Generator[Row] | None = None

    def planned(self) -> Iterator[tuple[int, str, Origin | None]]:
        take = self._take
        for index in take.indices if take.clips else take.indices[:2]:  # a recording would have to be read
            origins = (
                take.origins(index)
                if take.clips
                else {n: Origin(take.path, index, 0, None) for n in self.names}
            )
            yield from ((index, name, origin) for name, origin in origins.items())

    def inputs(self) -> list[Path]:
        rig = self._take.rig_path
        calibration = files_in(rig, _CALIBRATION_SUFFIXES) if rig.is_dir() else [rig]
        return calibration + [clip.file(0) for clip in self._take.clips.values()]

    def plates(self) -> Mapping[str, Image]:
        return self._take.backgrounds

    def is_as_stored(self, camera: str, origin: Origin) -> bool:
        return self._orientation(camera, origin) == UPRIGHT

    def as_stored(self, camera: str, origin: Origin, mask: Mask) -> Mask:
        return self._orientation(camera, origin).undone(mask)

    def moment(
        self, result: Result, with_frames: bool, origins: Mapping[str, Origin] | None = None
    ) -> Moment:
        """Call it for each result in turn. `origins` spare a search, if the take has not just been read."""
        origins = origins or self._take.origins(result.index)
        if self._take.clips or not with_frames:
            is_lossless = partial(_is_lossless, origins)
            return Moment(result, lambda name: self._jpeg(name, origins[name]), is_lossless, origins)
        self._recorded = self._recorded or self._take.rows()
        frames = next(row.frames for row in self._recorded if row.index == result.index)
        jpegs = {name: without_exif(frame) for name, frame in frames.items() if isinstance(frame, bytes)}
        return Moment(result, jpegs.get, lambda name: name not in jpegs, origins)

    def close(self) -> None:
        if self._recorded:
            self._recorded.close()

    def _jpeg(self, camera: str, origin: Origin) -> bytes | None:
        if origin.file.suffix.lower() not in JPEG_SUFFIXES or not self.is_as_stored(camera, origin):
            return None
        content = origin.file.read_bytes()
        return content if orientation_of(origin.file) == UPRIGHT else without_exif(content)

    def _orientation(self, camera: str, origin: Origin) -> Orientation:
        clip = self._take.clips.get(camera)
        return orientation_of(origin.file) if clip and clip.upright and origin.image_name else UPRIGHT


def _is_lossless(origins: Mapping[str, Origin], camera: str) -> bool:
    return bool(origins[camera].image_name) and origins[camera].file.suffix.lower() not in JPEG_SUFFIXES
