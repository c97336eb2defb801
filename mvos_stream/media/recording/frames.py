"""A recording's frames, as a take with a given rig sees them."""

from collections import deque
from collections.abc import Generator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

from mvos_stream.core.arrays import Image
from mvos_stream.core.camera import Camera
from mvos_stream.core.cores import usable_cores
from mvos_stream.core.errors import InputError
from mvos_stream.core.image_headers import is_jpeg
from mvos_stream.core.rig import Rig
from mvos_stream.media.files import name_key
from mvos_stream.media.recording.layout import StoredInstant
from mvos_stream.media.recording.reader import Recording
from mvos_stream.media.take_parts import Frame, Row, instants_ahead


class RecordedFrames:
    def __init__(self, recording: Recording, rig: Rig, rig_path: Path | None) -> None:
        """`rig_path` is None if the rig is the recording's own."""
        self._recording, self._rig, self._is_own_rig = recording, rig, rig_path is None
        contents, coverage = recording.contents, recording.coverage
        self.length, self.indices = coverage.count, range(coverage.first, coverage.last + 1)
        span_ns = contents.last_ns - contents.first_ns
        self.fps = (len(self.indices) - 1) * 1e9 / span_ns if span_ns > 0 else None
        spelling = {name_key(name): name for name in coverage.views}
        self._cameras: dict[str, Camera] = {}  # by their names in the recording
        for camera in rig.cameras:
            if (name := spelling.get(name_key(camera.name))) is None:
                raise InputError(
                    f"camera {camera.name}: its frames are missing: {recording.path} holds "
                    f"{', '.join(coverage.views)} only: choose among them with --cameras"
                )
            camera.check_size(contents.sizes[name], f"its first frame in {recording.path}")
            if rig_path and 0 < len(camera.poses) <= coverage.last:
                raise InputError(
                    f"{rig_path}: camera {camera.name} has {len(camera.poses)} poses, which go by frame "
                    f"number, and the frames of {recording.path} are {coverage.first} to {coverage.last}"
                )
            self._cameras[name] = camera

    def plates(self) -> dict[str, Image]:
        plates = {camera.name: self._recording.plate(name, camera) for name, camera in self._cameras.items()}
        return {name: plate for name, plate in plates.items() if plate is not None}

    def rows(self, fps: float, keep_jpeg: bool) -> Generator[Row, None, None]:
        """The times are the recorded ones, whatever `fps`."""
        pending: deque[tuple[StoredInstant, dict[str, Future[Frame]]]] = deque()
        with (
            closing(self._recording.instants()) as instants,
            ThreadPoolExecutor(usable_cores(), "decode") as threads,
        ):
            for instant in instants:
                if names := [name for name in self._cameras if name in instant.views]:
                    jobs = {name: threads.submit(self._frame, instant, name, keep_jpeg) for name in names}
                    pending.append((instant, jobs))
                if len(pending) > instants_ahead(self._rig):
                    yield self._row(*pending.popleft())
            while pending:
                yield self._row(*pending.popleft())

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
