"""From a calibration file to named cameras."""

import logging
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from mvos_stream.calibration.films import Film, films_among, mean_pose
from mvos_stream.calibration.formats.finding import find
from mvos_stream.calibration.reading import find_calibration, is_foreign, read_calibration
from mvos_stream.calibration.views import Calibration, Size, View
from mvos_stream.core.camera import MAX_NAME_BYTES, Camera, Pose
from mvos_stream.core.errors import InputError, naming
from mvos_stream.core.listing import some_of
from mvos_stream.core.rig import MAX_CAMERAS, Rig
from mvos_stream.media.files import name_key, without_image_suffix
from mvos_stream.media.recording.layout import names_a_recording
from mvos_stream.media.recording.reader import Recording
from mvos_stream.media.take_parts import RIG_FILE

COPYING_S = 60  # files that were copied together are no further apart in age
_UNFIT_FOR_A_FOLDER = re.compile(r'[:*?"<>|\x00-\x1f\x7f\ud800-\udfff]')

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Entry:
    """A camera whose size may be known only once its frames are."""

    name: str
    size: Size | None
    at_size: Callable[[Size], Camera]
    aliases: tuple[str, ...] = ()
    images: Mapping[int, str] = field(default_factory=dict)  # those that the file names, by frame number
    moves: bool = False


@dataclass(frozen=True)
class Draft:
    path: Path
    format: str
    entries: Sequence[Entry]
    settings: Mapping[str, Any]  # the rig's other fields
    slots: int | None = None  # as in `Calibration`

    def rig(self, size: Size | None = None) -> Rig:
        with naming(str(self.path)):
            if size is None and any(entry.size is None for entry in self.entries):
                raise InputError(f"this {self.format} file stores no image size: give it with --size WxH")
            self.check_count(self.entries)
            return self.rig_of(entry.at_size(entry.size or size or (0, 0)) for entry in self.entries)

    def rig_of(self, cameras: Iterable[Camera]) -> Rig:
        return Rig(tuple(cameras), **self.settings)

    def named(self, given: str) -> str:
        """The camera that a user means by a name or an alias, in any letter case."""
        key = name_key(without_image_suffix(given))
        found = [entry.name for entry in self.entries if name_key(entry.name) == name_key(given)] or [
            entry.name for entry in self.entries if key in map(name_key, (entry.name, *entry.aliases))
        ]
        if len(found) != 1:
            raise InputError(
                f"the rig has no camera {given!r}; it has {some_of([one.name for one in self.entries], 40)}"
            )
        return found[0]

    def select(self, names: Iterable[str]) -> list[Entry]:
        chosen = set(map(self.named, names))
        return [entry for entry in self.entries if entry.name in chosen]

    @staticmethod
    def check_count(entries: Sequence[Entry]) -> None:
        if len(entries) > MAX_CAMERAS:
            raise InputError(f"it has {len(entries)} views: choose up to {MAX_CAMERAS} with --cameras")


def draft_at(path: Path, stills: bool = False) -> Draft:
    """From a calibration of any format, its folder or a recording. With `stills` no images are joined."""
    if names_a_recording(path) and not path.is_dir():
        return draft_of_recording(Recording(path))
    if path.is_dir():
        own = path / RIG_FILE  # Gaussian splatting, for one, has another file of this name
        found = own if own.exists() and not is_foreign(own) else find_calibration(path)
        if found is None:
            raise InputError(
                f"{path}: cannot read a calibration: it holds no {RIG_FILE}, nor another tool's. "
                "Name the file, or give it with --rig"
            )
        if found == own:
            _warn_if_outdated(own)
        path = found
    return (
        draft_of(read_calibration(path), stills)
        if is_foreign(path)
        else draft_of_rig(Rig.from_json(path), path)
    )


def _warn_if_outdated(own: Path) -> None:
    """`mvos sync` leaves one in a project, which its own tool may calibrate again."""
    with suppress(InputError, OSError):
        found = find(own.parent, explain=False)
        if found and (other := found.path).stat().st_mtime > own.stat().st_mtime + COPYING_S:
            log.warning(
                "%s is used, but %s is newer: pass that with --rig if it is the one meant", own, other
            )


def draft_of_recording(recording: Recording) -> Draft:
    if rig := recording.rig():
        return draft_of_rig(rig, recording.path)
    raise InputError(f"{recording.path}: it was recorded without a rig: give a calibration with --rig")


def draft_of_rig(rig: Rig, path: Path) -> Draft:
    entries = [Entry(one.name, one.size, partial(lambda camera, _: camera, one)) for one in rig.cameras]
    return Draft(
        path, RIG_FILE, entries, {key: value for key, value in vars(rig).items() if key != "cameras"}
    )


def draft_of(calibration: Calibration, stills: bool = False) -> Draft:
    views, are_images = calibration.views, calibration.of_photographs and calibration.slots is None
    if films := films_among(views) if are_images and not stills else []:
        entries = list(map(_film_entry, camera_names([film.label for film in films]), films, strict=True))
        log.info(
            "%s: its %d images are frames of %d videos, %d of them from a moving camera; "
            "pass --stills if they are photographs of a still scene",
            *(calibration.path, len(views), len(films), sum(entry.moves for entry in entries)),
        )
    else:
        names = camera_names([without_image_suffix(view.name) for view in views])
        entries = [
            Entry(
                name,
                view.size,
                partial(_camera, name, view, ()),
                view.aliases,
                {0: view.name} if are_images else {},
            )
            for name, view in zip(names, views, strict=True)
        ]
        _warn_of_coincident(calibration.path, names, views)
    settings = {key: getattr(calibration, key) for key in ("units", "up", "floor")}
    settings["exif"] = "ignore" if calibration.of_photographs else "apply"
    return Draft(calibration.path, calibration.format, entries, settings, calibration.slots)


def camera_names(labels: Sequence[str]) -> list[str]:
    """Distinct names that can be folders', from any text. Of a path, the part that tells them apart."""
    paths = [
        [_tidy(part) for part in re.split(r"[/\\]", label) if _tidy(part)] or ["camera"] for label in labels
    ]
    for part in (slice(-1, None), slice(-2, -1), slice(-2, None), slice(None)):
        names = ["_".join(path[part] or path).encode()[-(MAX_NAME_BYTES - 8) :] for path in paths]
        if len({name_key(name.decode(errors="ignore")) for name in names}) == len(names):
            break
    taken: dict[str, str] = {}
    for number, encoded in enumerate(names, 1):
        name = _tidy(encoded.decode(errors="ignore")) or "camera"
        while name_key(name) in taken:
            name += f"-{number}"
        taken[name_key(name)] = name
    return list(taken.values())


def _tidy(text: str) -> str:
    return _UNFIT_FOR_A_FOLDER.sub("_", text).strip(". ")


def _film_entry(name: str, film: Film) -> Entry:
    name = re.sub(r"(?i)[-_. ]+(frame|image|img)?[-_. ]*$", "", name) or name
    poses = tuple(view.pose for view in film.views)
    usual = sorted(film.views, key=lambda view: np.asarray(view.K)[0, 0])[len(film.views) // 2]
    view = replace(usual, pose=mean_pose(poses) if film.is_fixed else poses[0])
    images = {number: one.name for number, one in zip(film.numbers, film.views, strict=True)}
    build = partial(_camera, name, view, () if film.is_fixed else poses)
    return Entry(name, view.size, build, (), images, not film.is_fixed)


def _camera(name: str, view: View, poses: tuple[Pose, ...], size: Size) -> Camera:
    with naming(f"camera {name}"):
        matrix = view.K(size) if callable(view.K) else view.K
        return Camera(name, size, matrix, view.pose, view.dist, view.model, poses=poses)


def _warn_of_coincident(path: Path, names: Sequence[str], views: Sequence[View]) -> None:
    first_at: dict[bytes, str] = {}
    for name, view in zip(names, views, strict=True):
        if (twin := first_at.setdefault(view.pose.R.tobytes() + view.pose.t.tobytes(), name)) != name:
            log.warning("%s: cameras %s and %s have the very same pose, so one is wrong", path, twin, name)
