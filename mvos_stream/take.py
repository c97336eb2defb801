"""A recorded take: a calibration and each camera's footage, or a recording, NAME.mcap."""

import json
import os
from collections import deque
from collections.abc import Generator, Iterable, Mapping, Sequence
from contextlib import closing
from copy import copy
from dataclasses import replace as with_fields
from functools import cached_property
from pathlib import Path
from typing import Self, cast

from mvos_stream.calibration.assemble import draft_at, draft_of_recording
from mvos_stream.calibration.footage import fit_recording, open_footage, rigs_of
from mvos_stream.calibration.offsets import write_offsets
from mvos_stream.core.arrays import Image
from mvos_stream.core.errors import InputError, naming
from mvos_stream.core.instant import Instant
from mvos_stream.core.reading import Reading
from mvos_stream.core.rig import Rig
from mvos_stream.media.files import check_free
from mvos_stream.media.plates import load_plates, plates_beside
from mvos_stream.media.recording.frames import RecordedFrames
from mvos_stream.media.recording.layout import names_a_recording
from mvos_stream.media.recording.reader import Recording
from mvos_stream.media.take_folder import FolderFrames
from mvos_stream.media.take_parts import PLATES, RIG_FILE, Origin, Row
from mvos_stream.media.timeline import Clip, report_losses

type AnyPath = str | os.PathLike[str]


class Take:
    """The instants of a take. It can be iterated any number of times.

    A folder's are counted from 0. A recording's keep the numbers and times that they had in the stream.
    """

    def __init__(
        self,
        path: AnyPath,
        cameras: Iterable[str] | None = None,
        *,
        rig: AnyPath | None = None,
        pair: Mapping[str, AnyPath] | None = None,
        size: tuple[int, int] | None = None,
        turn: Mapping[str, int] | None = None,
        fit: str | None = None,
        match: str | None = None,
        frames: slice | range | None = None,
        background: AnyPath | None = None,
        stills: bool = False,
    ) -> None:
        """The keywords are the options of `mvos segment`. `frames` is a slice of frame numbers."""
        self.path, self._range, self._plates = Path(path), frames, background
        if not self.path.is_dir() and not names_a_recording(self.path):
            cause = "not a folder" if self.path.exists() else "no such folder"
            raise InputError(
                f"{self.path}: {cause}; a take is a folder with a calibration and footage, "
                "or a recording, NAME.mcap"
            )
        self._recording = recording = None if self.path.is_dir() else Recording(self.path)
        if recording and not recording.coverage.count:
            raise InputError(f"{self.path}: it is cut short before its first whole instant")
        draft = (
            draft_of_recording(recording)
            if recording and rig is None
            else draft_at(Path(rig or path), stills)
        )
        self.rig_path, self.rig_format = draft.path, draft.format
        with naming(f"{draft.path}, with the cameras chosen"):
            chosen = draft.entries if cameras is None else draft.select(cameras)
            paired = {draft.named(name): Path(file) for name, file in (pair or {}).items()}
            turns = {draft.named(name): degrees for name, degrees in (turn or {}).items()}
        reading = Reading(paired, turns, size, fit, match, stills)
        if recording is None:
            self._footage = open_footage(self.path, draft, chosen, reading)
        else:
            if cameras is None and rig is None:
                chosen = [entry for entry in chosen if entry.name in recording.coverage.views]
            self._footage = fit_recording(recording, draft, chosen, reading)
        self.calibrated_sizes = dict(self._footage.calibrated_sizes)
        self._use(*rigs_of(draft, self._footage.cameras, size))
        if isinstance(self._frames, FolderFrames):
            self._frames.check_first_frames()
            report_losses(self._frames.timeline, self.clips)

    @cached_property
    def backgrounds(self) -> Mapping[str, Image]:
        """The plates by camera; empty if the take has none."""
        if self._plates is not None:
            return load_plates(self._plates, self.rig, clips=self.clips)
        if isinstance(self._frames, RecordedFrames):
            return self._frames.plates()
        if (folder := self.path / PLATES).is_dir():
            return load_plates(folder, self.rig, required=False, clips=self.clips)
        return plates_beside(self.rig, self.clips)

    def __len__(self) -> int:
        """Videos may yield a frame or two fewer, and a recording none where all chosen views are missing."""
        return self._frames.count(self.indices)

    def __iter__(self) -> Generator[Instant]:
        return self._instants(self._playable())

    def instants(self, indices: Iterable[int]) -> Generator[Instant]:
        """Those with these frame numbers, in rising order. Videos are not decoded in between."""
        return self._instants(sorted(filter(self._playable().__contains__, set(map(int, indices)))))

    def within(self, frames: range, camera: str | None = None) -> Self:
        """The part that has these frame numbers. With `camera`, the other views are not read."""
        part = copy(self)
        part.indices = _within(self.indices, frames, self.path)
        if camera is not None:
            part._frames = self._frames.only(camera)
        return part

    def rows(self) -> Generator[Row]:
        """The instants for sending: JPEG frames are not decoded, if a node would get the same pixels."""
        return self._frames.rows(self._playable(), keep_jpeg=True)

    def origins(self, index: int) -> dict[str, Origin]:
        """Where each view of an instant comes from."""
        return self._frames.origins(index)

    def survey(self) -> None:
        """Go through a recording once, so that its parts can start anywhere without a search."""
        if self._recording:
            deque(self._recording.instants(), maxlen=0)

    def with_rig(self, rig: Rig) -> Self:
        """The same footage under other poses, lenses or offsets."""
        other, changed = copy(self), {camera.name: camera for camera in rig.cameras}
        other._use(
            rig, with_fields(rig, cameras=tuple(changed.get(one.name, one) for one in self.whole_rig.cameras))
        )
        return other

    def save_offsets(
        self, offsets: Mapping[str, float], out: Path | None = None, replace: bool = False
    ) -> Path:
        """Into the cameras.json in use, or `out`. Beside another tool's file, the take gets one of ours."""
        is_ours = self.rig_format == RIG_FILE and not names_a_recording(self.rig_path)
        out = out or (self.rig_path if is_ours else self.path / RIG_FILE)
        check_free(out, replace or (is_ours and out.resolve() == self.rig_path.resolve()))
        write_offsets(
            json.loads(self.rig_path.read_bytes()) if is_ours else self.whole_rig.to_dict(), offsets, out
        )
        return out

    def _use(self, rig: Rig, whole_rig: Rig) -> None:
        self.rig, self.whole_rig = rig, whole_rig
        self._frames: FolderFrames | RecordedFrames
        self.clips: dict[str, Clip] = {}
        if self._recording:
            own = self.rig_path == self.path
            self._frames = RecordedFrames(self._recording, rig, None if own else self.rig_path)
        else:
            footage, self.clips = self._footage, {name: self._footage.clips[name] for name in rig.names}
            self._frames = FolderFrames(self.clips, rig, self.rig_path, footage.images_root, footage.match)
        self.fps: float = self._frames.fps
        self.all_indices = self._frames.indices  # from the first frame number to the last, gaps included
        self.indices = _within(self.all_indices, self._range, self.path)

    def _playable(self) -> range:
        if not self.indices:
            raise InputError(
                f"{self.rig_path}: by its offsets, the cameras never run together: run mvos sync"
            )
        return self.indices

    def _instants(self, indices: Sequence[int]) -> Generator[Instant]:
        with closing(self._frames.rows(indices, keep_jpeg=False)) as rows:
            for row in rows:
                images = cast(Mapping[str, Image], row.frames)
                yield Instant(row.index, row.time_ns, images, row.poses, row.capture_ns)


def _within(indices: range, wanted: slice | range | None, take: Path) -> range:
    if wanted is None or not indices:
        return indices
    start, stop = wanted.start or 0, indices.stop if wanted.stop is None else wanted.stop
    if start < 0 or stop < 0 or wanted.step not in (None, 1):
        raise InputError(f"frames must be a range of numbers from 0 up, without a step, not {wanted}")
    if not (chosen := range(max(start, indices.start), min(stop, indices.stop))):
        raise InputError(
            f"{take}: its frames are {indices[0]} to {indices[-1]}, and --frames holds none of them"
        )
    return chosen
