"""Images that belong to single frames: DIR/<camera>/<frame>.png."""

from collections.abc import Iterator, Mapping
from pathlib import Path

from mvos_stream.core.errors import InputError
from mvos_stream.core.rig import Rig
from mvos_stream.media.files import DIGITS, IMAGE_SUFFIXES, camera_named, files_in, folders_in

type Paths = dict[int, dict[str, Path]]  # by frame number and camera


def numbered_files(folder: Path, rig: Rig, whole_rig: Rig | None, kind: str) -> Paths:
    """None is opened. `kind` names what one holds, such as "stroke".

    If `rig` is a selection from `whole_rig`, the other cameras' files are passed over.
    """
    paths: Paths = {}
    for subfolder in folders_in(folder):
        name = camera_named(subfolder.name, whole_rig or rig, subfolder)
        for path in files_in(subfolder, IMAGE_SUFFIXES) if name in rig.names else []:
            if not DIGITS.fullmatch(path.stem):
                raise InputError(f"{path}: a {kind} image is named by its frame number, like 000000.png")
            if (other := paths.setdefault(int(path.stem), {}).setdefault(name, path)) != path:
                raise InputError(f"{path}: {other.name} holds {kind}s for the same frame: remove one")
    return paths


class NumberedFolder[Value](Mapping[int, Value]):
    """A folder that must hold some. Its subclass reads a frame's files when they are asked for."""

    def __init__(self, folder: Path, rig: Rig, whole_rig: Rig | None, kind: str) -> None:
        self._paths = numbered_files(folder, rig, whole_rig, kind)
        if not self._paths:
            raise InputError(f"{folder}: it holds no {kind}s: expected files like {rig.names[0]}/000000.png")

    def __contains__(self, index: object) -> bool:
        return index in self._paths

    def __iter__(self) -> Iterator[int]:
        return iter(sorted(self._paths))

    def __len__(self) -> int:
        return len(self._paths)
