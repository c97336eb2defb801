"""The frames of a take folder: a video or a folder of images per camera."""

import logging
from collections import deque
from collections.abc import Callable, Generator, Iterable, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, closing
from math import prod
from pathlib import Path
from typing import TypeVar

from mvos_stream.core.arrays import Image
from mvos_stream.core.camera import Camera
from mvos_stream.core.cores import usable_cores
from mvos_stream.core.errors import InputError
from mvos_stream.core.rig import Rig
from mvos_stream.media.files import file_of_camera, files_in, folders_in, name_key
from mvos_stream.media.footage import drop_unfinished_instant, is_footage
from mvos_stream.media.images import read_image, read_upright_jpeg
from mvos_stream.media.plates import load_plates
from mvos_stream.media.sequences import ImageSequence, check_in_step
from mvos_stream.media.take_parts import IMAGES, PLATES, VIDEOS, Frame, Row, instants_ahead
from mvos_stream.media.video import VIDEO_SUFFIXES, VideoReader

SPARE_FRAMES = 2  # recorders that are stopped together still end this far apart
PIXELS_A_THREAD = 1920 * 1080  # of a video's frame; each decoder thread keeps frames of its own

Source = VideoReader | ImageSequence
Item = TypeVar("Item")
Outcome = TypeVar("Outcome")
log = logging.getLogger(__name__)


class FolderFrames:
    def __init__(self, path: Path, rig: Rig, rig_path: Path) -> None:
        self._path, self._rig, self._rig_path = path, rig, rig_path
        self._sources = _find_sources(path, rig)
        self._check_lengths()
        _for_each(self._check_first_frame, rig.cameras)
        rates = (source.fps for source in self._sources.values() if isinstance(source, VideoReader))
        self.fps: float | None = next(rates, None)
        self.indices = range(self.length)

    @property
    def length(self) -> int:
        return min(map(len, self._sources.values()))

    def plates(self) -> dict[str, Image]:
        folder = self._path / PLATES
        return load_plates(folder, self._rig, required=False) if folder.is_dir() else {}

    def rows(self, fps: float, keep_jpeg: bool) -> Generator[Row, None, None]:
        streams = {camera.name: self._frames(camera, keep_jpeg) for camera in self._rig.cameras}
        with closing(_read_ahead(streams, instants_ahead(self._rig))) as rows:
            for index, frames in enumerate(rows):
                if len(frames) < len(streams):
                    self._check_ending(index, [frames, *(next(rows) for _ in range(SPARE_FRAMES))])
                    return
                poses = {camera.name: camera.pose_at(index) for camera in self._rig.cameras if camera.poses}
                yield Row(index, round(index * 1e9 / fps), frames, poses, {})

    def _frames(self, camera: Camera, keep_jpeg: bool) -> Generator[Frame, None, None]:
        source = self._sources[camera.name]
        if isinstance(source, VideoReader):
            for index, image in enumerate(source):
                camera.check_image(image, f"frame {index} in {source.path}")
                yield image
            return
        for index, name in enumerate(source.names):
            if keep_jpeg and (jpeg := read_upright_jpeg(source.path / name, camera.size)):
                yield jpeg
                continue
            image = read_image(source.path / name)
            camera.check_image(image, f"frame {index} in {source.path / name}")
            yield image

    def _check_first_frame(self, camera: Camera) -> None:
        """It shows a wrong size or orientation before any work starts."""
        with closing(self._frames(camera, keep_jpeg=False)) as frames:
            next(frames, None)

    def _check_lengths(self) -> None:
        sequences = {name: each for name, each in self._sources.items() if isinstance(each, ImageSequence)}
        if sequences:
            if is_footage(self._path):
                drop_unfinished_instant(sequences.values())
            check_in_step(sequences)
        lengths = {name: len(source) for name, source in self._sources.items()}
        shortest, longest = min(lengths, key=lengths.__getitem__), max(lengths, key=lengths.__getitem__)
        if lengths[longest] - lengths[shortest] > SPARE_FRAMES:
            raise self._ends_early(shortest, lengths[shortest], f"{longest} has {lengths[longest]}")
        if lengths[longest] > lengths[shortest]:
            log.warning(
                "camera %s has %d frames and %s has %d: the take ends with the shortest",
                *(shortest, lengths[shortest], longest, lengths[longest]),
            )
        for camera in self._rig.cameras:
            if 0 < len(camera.poses) < self.length - (0 if sequences else SPARE_FRAMES):
                raise InputError(
                    f"{self._rig_path}: camera {camera.name} has {len(camera.poses)} poses "
                    f"for {self.length} frames"
                )
        for sequence in [each for each in sequences.values() if each.holes][:1]:
            hole = sequence.describe_hole(sequence.holes[0])
            if any(len(camera.poses) > self.length for camera in self._rig.cameras):
                raise InputError(f"{hole}, so later frames would get the wrong poses")
            log.warning("%s, in every camera: masks are numbered by their place, from 0", hole)

    def _check_ending(self, index: int, last_rows: list[dict[str, Frame]]) -> None:
        """Some camera has no frame `index`; the others may go on for a frame or two only."""
        ended = next(name for name in self._rig.names if name not in last_rows[0])
        if last_rows[-1] or index == 0:
            raise self._ends_early(ended, index, "the take goes on")

    def _ends_early(self, name: str, length: int, but: str) -> InputError:
        return InputError(
            f"camera {name}: frames are missing: {self._sources[name].path} ends after {length} frames, "
            f"but {but}. It is cut short, or the cameras did not record in step"
        )


def _find_sources(take: Path, rig: Rig) -> dict[str, Source]:
    videos = files_in(take / VIDEOS, VIDEO_SUFFIXES) if (take / VIDEOS).is_dir() else []
    folders = folders_in(take / IMAGES) if (take / IMAGES).is_dir() else []
    folder_of = {name_key(folder.name): folder for folder in folders}
    cores_each = usable_cores() // len(rig.cameras)

    def source_of(name: str) -> Source:
        if folder := folder_of.get(name_key(name)):
            return ImageSequence(folder)
        if video := file_of_camera(name, videos):
            return VideoReader(video, max(1, min(cores_each, prod(rig[name].size) // PIXELS_A_THREAD)))
        raise InputError(
            f"camera {name}: its frames are missing: {take} holds neither "
            f"{IMAGES}/{name}/ nor {VIDEOS}/{name}.mp4 (or {', '.join(VIDEO_SUFFIXES[1:])})"
        )

    return dict(zip(rig.names, _for_each(source_of, rig.names), strict=True))


def _for_each(job: Callable[[Item], Outcome], items: Iterable[Item]) -> list[Outcome]:
    """Side by side, since even opening a video decodes frames. The first item's error is the one raised."""
    with ThreadPoolExecutor(usable_cores(), "open") as threads:
        return list(threads.map(job, items))


def _read_ahead(
    streams: Mapping[str, Generator[Frame, None, None]], depth: int
) -> Generator[dict[str, Frame], None, None]:
    """Without end, the next image of each stream that still has one, decoded on a thread per stream."""
    with ExitStack() as stack:
        threads = {}
        for name, stream in streams.items():
            stack.callback(stream.close)
            threads[name] = ThreadPoolExecutor(1, "decode")
            stack.callback(threads[name].shutdown, cancel_futures=True)

        def ask() -> dict[str, Future[Frame | None]]:
            return {name: threads[name].submit(next, streams[name], None) for name in streams}

        pending = deque(ask() for _ in range(depth))
        while True:
            row = {name: job.result() for name, job in pending.popleft().items()}
            pending.append(ask())  # no sooner: while it waits, the consumer still holds the row before
            yield {name: image for name, image in row.items() if image is not None}
