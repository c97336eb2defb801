"""The instants of a take that is a video, or a run of images, per camera."""

import os
from collections import deque
from collections.abc import Generator, Iterable, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, closing
from copy import copy
from functools import cached_property
from itertools import islice
from math import prod
from pathlib import Path
from typing import Self

import numpy as np

from mvos_stream.core.arrays import Array, Image
from mvos_stream.core.camera import Camera
from mvos_stream.core.cores import for_each, usable_cores
from mvos_stream.core.errors import InputError
from mvos_stream.core.on_demand import OnDemand
from mvos_stream.core.rig import Rig
from mvos_stream.media.images import read_upright_jpeg
from mvos_stream.media.sequences import ImageSequence
from mvos_stream.media.take_parts import Frame, Origin, Row, instants_ahead, is_too_large
from mvos_stream.media.timeline import SAME_RATE, SPARE_FRAMES, Clip, timeline_of
from mvos_stream.media.video_reader import VideoReader

PIXELS_A_THREAD = 1920 * 1080  # of a video's frame; each decoder thread keeps frames of its own


class FolderFrames:
    def __init__(
        self, clips: Mapping[str, Clip], rig: Rig, rig_path: Path, images_root: Path, match: str | None
    ) -> None:
        """`images_root` is the folder from which other tools name the images."""
        self._clips, self._rig, self._images_root = clips, rig, images_root
        self.timeline = timeline_of(clips, {camera.name: camera.offset for camera in rig.cameras}, match)
        self.indices = range(self.timeline.indices.max(initial=-1) + 1)
        one_rate = all(abs(clip.fps / self.timeline.fps - 1) < SAME_RATE for clip in clips.values())
        self.fps = rig.fps if rig.fps and (one_rate or self.timeline.starts is None) else self.timeline.fps
        self._on_demand = is_too_large(rig) and not any(c.is_video for c in clips.values())
        for camera in rig.cameras:
            self._check_poses(camera, rig_path)
            if isinstance(clip := clips[camera.name], VideoReader):
                clip.threads = max(1, min(usable_cores() // len(clips), prod(clip.size) // PIXELS_A_THREAD))

    def check_first_frames(self) -> None:
        """They show a damaged file before any work starts. A video's was decoded when it was opened."""
        cameras = [camera for camera in self._rig.cameras if not self._clips[camera.name].is_video]
        for_each(lambda camera: self._image(camera, 0).shape, [] if self._on_demand else cameras)

    def origins(self, index: int) -> dict[str, Origin]:
        origins = {}
        for name, clip in self._clips.items():
            if (number := int(self.timeline.frames_at(name, np.array(index)))) >= 0:
                file = clip.file(number)
                below = None if clip.is_video else _name_below(self._images_root, file)
                seconds = float(self._times[name][number])
                origins[name] = Origin(file, number, seconds, below)
        return origins

    def only(self, camera: str) -> Self:
        """The same timeline, of which one view is read."""
        part = copy(self)
        part._clips = {camera: self._clips[camera]}
        return part

    def count(self, wanted: range) -> int:
        return len(self._among(wanted))

    def rows(self, wanted: Sequence[int], keep_jpeg: bool) -> Generator[Row]:
        indices = self._among(wanted)
        table = {name: self.timeline.frames_at(name, indices) for name in self._clips}

        def numbers_at(place: int) -> dict[str, int]:
            return {name: int(numbers[place]) for name, numbers in table.items() if numbers[place] >= 0}

        if self._on_demand:
            for place, index in enumerate(indices):
                numbers = numbers_at(place)
                yield self._row(int(index), numbers, self._lazily(numbers))
            return
        streams = {
            name: self._frames(self._rig[name], map(int, numbers[numbers >= 0]), keep_jpeg)
            for name, numbers in table.items()
        }
        cameras = map(numbers_at, range(len(indices)))
        with closing(_read_ahead(streams, cameras, instants_ahead(self._rig))) as rows:
            for place, frames in enumerate(rows):
                index, numbers = int(indices[place]), numbers_at(place)
                for name in numbers.keys() - frames.keys():  # a video gave fewer frames than it has packets
                    if index >= self.indices[-1] - SPARE_FRAMES:
                        return
                    if numbers[name] < len(self._clips[name]) - SPARE_FRAMES:
                        if not index or any(islice(rows, SPARE_FRAMES - 1, SPARE_FRAMES)):
                            raise self._ends_early(name, numbers[name])
                        return
                if frames:
                    yield self._row(index, {name: numbers[name] for name in frames}, frames)

    def _among(self, wanted: Sequence[int]) -> Array:
        present = self.timeline.indices
        if isinstance(wanted, range):
            return present[slice(*np.searchsorted(present, [wanted.start, wanted.stop]))]
        return np.intersect1d(present, np.array(wanted, np.int64))

    @cached_property
    def _times(self) -> dict[str, Array]:
        return {name: clip.times for name, clip in self._clips.items()}

    def _row(self, index: int, numbers: Mapping[str, int], frames: Mapping[str, Frame]) -> Row:
        moving = (camera for camera in self._rig.cameras if camera.poses and camera.name in numbers)
        poses = {camera.name: camera.pose_at(numbers[camera.name]) for camera in moving}
        starts, ns_a_second = self.timeline.starts or {}, 1e9 * self.timeline.fps / self.fps
        capture_ns = {
            name: max(0, round((starts[name] + self._times[name][number]) * ns_a_second))
            for name, number in numbers.items()
            if starts
        }
        return Row(index, round(index * 1e9 / self.fps), frames, poses, capture_ns)

    def _lazily(self, numbers: Mapping[str, int]) -> OnDemand[Image]:
        return OnDemand(numbers, lambda name: self._image(self._rig[name], numbers[name]))

    def _image(self, camera: Camera, number: int) -> Image:
        clip = self._clips[camera.name]
        (image,) = clip.frames([number])
        camera.check_image(image, f"frame {number} in {clip.file(number)}")
        return image

    def _frames(self, camera: Camera, numbers: Iterable[int], keep_jpeg: bool) -> Generator[Frame]:
        clip = self._clips[camera.name]
        if isinstance(clip, ImageSequence):
            for number in numbers:
                jpeg = keep_jpeg and read_upright_jpeg(clip.file(number), camera.size)
                yield jpeg or self._image(camera, number)
            return
        with closing(clip.frames(numbers)) as images:
            for image in images:
                camera.check_image(image, f"a frame in {clip.path}")
                yield image

    def _check_poses(self, camera: Camera, rig_path: Path) -> None:
        clip, (_, numbers) = self._clips[camera.name], self.timeline.places[camera.name]
        needed = numbers.max(initial=-1) + 1
        if 0 < len(camera.poses) < needed - SPARE_FRAMES * clip.is_video:
            raise InputError(
                f"{rig_path}: camera {camera.name} has {len(camera.poses)} poses for {needed} frames"
            )
        if isinstance(clip, ImageSequence) and len(camera.poses) > len(clip) and clip.holes:
            raise InputError(
                f"{clip.describe_hole(clip.holes[0])}, so later frames would get the wrong poses"
            )

    def _ends_early(self, name: str, length: int) -> InputError:
        return InputError(
            f"camera {name}: frames are missing: {self._clips[name].path} ends after {length} frames, "
            "but the take goes on. It is cut short or damaged"
        )


def _name_below(root: Path, file: Path) -> str:
    """A calibration may name an image outside the folder, which then goes by its last part."""
    below = Path(os.path.normpath(file.relative_to(root))) if file.is_relative_to(root) else Path(file.name)
    return file.name if ".." in below.parts else below.as_posix()


def _read_ahead(
    streams: Mapping[str, Generator[Frame]], wanted: Iterable[Iterable[str]], depth: int
) -> Generator[dict[str, Frame]]:
    """For each set of cameras, the next image of those that still have one, on a thread per stream."""
    with ExitStack() as stack:
        threads = {}
        for name, stream in streams.items():
            stack.callback(stream.close)
            threads[name] = ThreadPoolExecutor(1, "decode")
            stack.callback(threads[name].shutdown, cancel_futures=True)
        asked = (
            {name: threads[name].submit(next, streams[name], None) for name in names} for names in wanted
        )
        pending: deque[dict[str, Future[Frame | None]]] = deque(islice(asked, depth))
        while pending:
            row = {name: job.result() for name, job in pending.popleft().items()}
            pending += islice(asked, 1)  # no sooner: while it waits, the consumer still holds the row before
            yield {name: image for name, image in row.items() if image is not None}
