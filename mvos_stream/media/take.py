"""A recorded take: cameras.json, and a video or a folder of images per camera."""

import logging
import os
from collections import deque
from collections.abc import Callable, Generator, Iterable, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, closing
from functools import cached_property
from math import prod
from pathlib import Path
from typing import TypeVar

from mvos_stream.core.arrays import Image
from mvos_stream.core.camera import Camera
from mvos_stream.core.cores import usable_cores
from mvos_stream.core.errors import InputError
from mvos_stream.core.instant import Instant
from mvos_stream.core.rig import DEFAULT_FPS, Rig
from mvos_stream.media.files import file_of_camera, files_in, folders_in, name_key
from mvos_stream.media.plates import load_plates
from mvos_stream.media.sequences import ImageSequence, check_in_step
from mvos_stream.media.video import VIDEO_SUFFIXES, VideoReader

RIG_FILE, IMAGES, VIDEOS, PLATES, TRUTH = "cameras.json", "images", "videos", "background", "truth"
SPARE_FRAMES = 2  # recorders that are stopped together still end this far apart
READ_AHEAD = 2  # instants being decoded while the consumer works
READ_AHEAD_BYTES = 32 << 20  # fewer instants if they would take more, but at least one
PIXELS_A_THREAD = 1920 * 1080  # of a video's frame; each decoder thread keeps frames of its own

Source = VideoReader | ImageSequence
Item = TypeVar("Item")
Outcome = TypeVar("Outcome")
log = logging.getLogger(__name__)


class Take:
    """The instants of a take folder, counted from 0. It can be iterated any number of times."""

    def __init__(self, path: str | os.PathLike[str], cameras: Iterable[str] | None = None) -> None:
        self.path = Path(path)
        if not self.path.is_dir():
            cause = "not a folder" if self.path.exists() else "no such folder"
            raise InputError(f"{self.path}: {cause}; a take is a folder that holds {RIG_FILE}")
        self.rig_path = self.path / RIG_FILE
        self.whole_rig = Rig.load(self.rig_path)
        try:
            self.rig = self.whole_rig if cameras is None else self.whole_rig.select(cameras)
        except InputError as error:
            raise InputError(f"{self.rig_path}, with the cameras chosen: {error}") from None
        self._sources = _find_sources(self.path, self.rig)
        self._check_lengths()
        _for_each(self._check_first_frame, self.rig.cameras)
        for camera in self.rig.cameras:
            if camera.offset:
                log.warning("camera %s: its offset is not applied: frames pair up by number", camera.name)
        rates = (source.fps for source in self._sources.values() if isinstance(source, VideoReader))
        self.fps: float = self.rig.fps or next(rates, None) or DEFAULT_FPS

    @cached_property
    def backgrounds(self) -> dict[str, Image]:
        """The plates by camera; empty if the take has none."""
        folder = self.path / PLATES
        return load_plates(folder, self.rig, required=False) if folder.is_dir() else {}

    def __len__(self) -> int:
        """Exact for images; videos may yield a frame or two fewer."""
        return min(map(len, self._sources.values()))

    def __iter__(self) -> Generator[Instant, None, None]:
        streams = {camera.name: self._frames(camera) for camera in self.rig.cameras}
        instant_bytes = sum(3 * prod(camera.size) for camera in self.rig.cameras)
        depth = max(1, min(READ_AHEAD, READ_AHEAD_BYTES // instant_bytes))
        with closing(_read_ahead(streams, depth)) as rows:
            for index, images in enumerate(rows):
                if len(images) < len(streams):
                    self._check_ending(index, [images, *(next(rows) for _ in range(SPARE_FRAMES))])
                    return
                poses = {camera.name: camera.pose_at(index) for camera in self.rig.cameras if camera.poses}
                yield Instant(index, round(index * 1e9 / self.fps), images, poses)

    def _frames(self, camera: Camera) -> Generator[Image, None, None]:
        source = self._sources[camera.name]
        for index, image in enumerate(source):
            file = source.path / source.names[index] if isinstance(source, ImageSequence) else source.path
            camera.check_image(image, f"frame {index} in {file}")
            yield image

    def _check_first_frame(self, camera: Camera) -> None:
        """It shows a wrong size or orientation before any work starts."""
        with closing(self._frames(camera)) as frames:
            next(frames, None)

    def _check_lengths(self) -> None:
        sequences = {name: each for name, each in self._sources.items() if isinstance(each, ImageSequence)}
        if sequences:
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
        for camera in self.rig.cameras:
            if 0 < len(camera.poses) < len(self) - (0 if sequences else SPARE_FRAMES):
                raise InputError(
                    f"{self.rig_path}: camera {camera.name} has {len(camera.poses)} poses "
                    f"for {len(self)} frames"
                )
        for sequence in [each for each in sequences.values() if each.holes][:1]:
            hole = sequence.describe_hole(sequence.holes[0])
            if any(len(camera.poses) > len(self) for camera in self.rig.cameras):
                raise InputError(f"{hole}, so later frames would get the wrong poses")
            log.warning("%s, in every camera: masks are numbered by their place, from 0", hole)

    def _check_ending(self, index: int, last_rows: list[dict[str, Image]]) -> None:
        """Some camera has no frame `index`; the others may go on for a frame or two only."""
        ended = next(name for name in self.rig.names if name not in last_rows[0])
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
    streams: Mapping[str, Generator[Image, None, None]], depth: int
) -> Generator[dict[str, Image], None, None]:
    """Without end, the next image of each stream that still has one, decoded on a thread per stream."""
    with ExitStack() as stack:
        threads = {}
        for name, stream in streams.items():
            stack.callback(stream.close)
            threads[name] = ThreadPoolExecutor(1, "decode")
            stack.callback(threads[name].shutdown, cancel_futures=True)

        def ask() -> dict[str, Future[Image | None]]:
            return {name: threads[name].submit(next, streams[name], None) for name in streams}

        pending = deque(ask() for _ in range(depth))
        while True:
            row = {name: job.result() for name, job in pending.popleft().items()}
            pending.append(ask())  # no sooner: while it waits, the consumer still holds the row before
            yield {name: image for name, image in row.items() if image is not None}
