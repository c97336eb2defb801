"""A recording's frames, as a take with a given rig sees them."""

from collections import deque
from collections.abc import Generator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from copy import copy
from pathlib import Path
from typing import Self

from mvos_stream.core.arrays import Image
from mvos_stream.core.camera import Camera
from mvos_stream.core.cores import usable_cores
from mvos_stream.core.errors import InputError
from mvos_stream.core.image_headers import is_jpeg
from mvos_stream.core.rig import DEFAULT_FPS, Rig
from mvos_stream.media.files import name_key
from mvos_stream.media.recording.layout import StoredInstant
from mvos_stream.media.recording.reader import Recording
from mvos_stream.media.take_parts import Frame, Origin, Row, instants_ahead

ORIGINS_KEPT = 64  # more than can be between the reader and a writer, which then need not search the file


def recorded_name(recording: Recording, camera: str) -> str:
    for name in recording.coverage.views:
        if name_key(name) == name_key(camera):
            return name
    raise InputError(
        f"camera {camera}: its frames are missing: {recording.path} holds "
        f"{', '.join(recording.coverage.views)} only: choose among them with --cameras"
    )


class RecordedFrames:
    def __init__(self, recording: Recording, rig: Rig, rig_path: Path | None) -> None:
        """`rig_path` is None if the rig is the recording's own."""
        self._recording, self._rig, self._is_own_rig = recording, rig, rig_path is None
        contents, coverage = recording.contents, recording.coverage
        self.indices = range(coverage.first, coverage.last + 1)
        span_ns = contents.last_ns - contents.first_ns
        self.fps = rig.fps or ((len(self.indices) - 1) * 1e9 / span_ns if span_ns > 0 else DEFAULT_FPS)
        self._origins: deque[tuple[int, dict[str, Origin]]] = deque(maxlen=ORIGINS_KEPT)
        self._cameras: dict[str, Camera] = {}  # by their names in the recording
        for camera in rig.cameras:
            name = recorded_name(recording, camera.name)
            if rig_path and 0 < len(camera.poses) <= coverage.last:
                raise InputError(
                    f"{rig_path}: camera {camera.name} has {len(camera.poses)} poses, which go by frame "
                    f"number, and the frames of {recording.path} are {coverage.first} to {coverage.last}"
                )
            self._cameras[name] = camera

    def plates(self) -> dict[str, Image]:
        plates = {camera.name: self._recording.plate(name, camera) for name, camera in self._cameras.items()}
        return {name: plate for name, plate in plates.items() if plate is not None}

    def only(self, camera: str) -> Self:
        """The same instants, of which one view is decoded."""
        part = copy(self)
        part._cameras = {name: one for name, one in self._cameras.items() if one.name == camera}
        part._origins = deque(maxlen=ORIGINS_KEPT)
        return part

    def count(self, wanted: range) -> int:
        return min(len(wanted), self._recording.coverage.count)

    def origins(self, index: int) -> dict[str, Origin]:
        if lately := [origins for number, origins in tuple(self._origins) if number == index]:
            return lately[-1]
        with closing(self._recording.instants(index)) as instants:
            return next((self._origins_of(instant) for instant in instants if instant.index == index), {})

    def rows(self, wanted: Sequence[int], keep_jpeg: bool) -> Generator[Row]:
        """The times are the recorded ones."""
        pending: deque[tuple[StoredInstant, dict[str, Future[Frame]]]] = deque()
        with (
            closing(self._recording.instants(wanted[0] if wanted else 0)) as instants,
            ThreadPoolExecutor(usable_cores(), "decode") as threads,
        ):
            for instant in instants:
                if not wanted or instant.index > wanted[-1]:
                    break
                if instant.index in wanted and (names := [n for n in self._cameras if n in instant.views]):
                    self._origins.append((instant.index, self._origins_of(instant)))
                    jobs = {name: threads.submit(self._frame, instant, name, keep_jpeg) for name in names}
                    pending.append((instant, jobs))
                if len(pending) > instants_ahead(self._rig):
                    yield self._row(*pending.popleft())
            while pending:
                yield self._row(*pending.popleft())

    def _origins_of(self, instant: StoredInstant) -> dict[str, Origin]:
        path, first_ns = self._recording.path, self._recording.contents.first_ns
        return {
            camera.name: Origin(path, instant.index, (instant.views[name].capture_ns - first_ns) / 1e9, None)
            for name, camera in self._cameras.items()
            if name in instant.views
        }

    def _frame(self, instant: StoredInstant, name: str, keep_jpeg: bool) -> Frame:
        data, size = instant.views[name].frame, self._cameras[name].size
        what = f"frame {instant.index} of camera {name}"
        if keep_jpeg and is_jpeg(data):
            self._recording.check_size(data, size, what)
            return data
        return self._recording.decode(data, size, what)

    def _row(self, instant: StoredInstant, jobs: dict[str, Future[Frame]]) -> Row:
        frames, poses, capture_ns = {}, {}, {}
        for name, job in jobs.items():
            camera, view = self._cameras[name], instant.views[name]
            frames[camera.name], capture_ns[camera.name] = job.result(), view.capture_ns
            if camera.poses and not (view.pose and self._is_own_rig):
                poses[camera.name] = camera.pose_at(instant.index)
            elif view.pose:
                poses[camera.name] = view.pose
        return Row(instant.index, instant.time_ns, frames, poses, capture_ns)
