"""Python objects on shared storage, in folders that appear whole or not at all."""

import os
import pickle
import shutil
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, cast
from uuid import uuid4

from isal import igzip, isal_zlib

from mvos_stream.core.on_demand import OnDemand

# Whoever can write to the storage must not get to run code, so only these are loaded. None writes a file.
_PACKAGES = ("mvos_stream.core.", "mvos_stream.engine.")  # their classes
_NAMES = {
    "builtins": {"dict", "float", "int", "range", "slice"},
    "collections": {"Counter", "defaultdict", "deque"},
    "mvos_stream.calibration.footage": {"Footage"},
    "mvos_stream.engine.features.back_end": {"builtin", "_by_fast_slic"},
    "mvos_stream.exports.nerfstudio": {"_Note"},
    "mvos_stream.exports.silhouette": {"Silhouette"},
    "mvos_stream.exports.writer": {"Entry"},
    "mvos_stream.jobs.batch.seams": {"Masks"},
    "mvos_stream.media.coverage": {"Coverage"},
    "mvos_stream.media.recording.frames": {"RecordedFrames"},
    "mvos_stream.media.recording.layout": {"Contents"},
    "mvos_stream.media.recording.reader": {"Recording", "_Mark"},
    "mvos_stream.media.sequences": {"ImageSequence"},
    "mvos_stream.media.take_folder": {"FolderFrames"},
    "mvos_stream.media.take_parts": {"Origin"},
    "mvos_stream.media.timeline": {"Timeline"},
    "mvos_stream.media.video_reader": {"VideoReader"},
    "mvos_stream.segmenter": {"Segmenter"},
    "mvos_stream.take": {"Take"},
    "numpy": {"dtype", "ndarray"},
    "numpy._core.multiarray": {"_reconstruct", "scalar"},
    "numpy._core.numeric": {"_frombuffer"},
    "pathlib": {"PosixPath", "WindowsPath"},
}
_open: Callable[..., Any] = igzip.open
_DAMAGE: tuple[type[Exception], ...] = (
    FileNotFoundError,
    EOFError,
    igzip.BadGzipFile,
    cast(type[Exception], isal_zlib.error),
    pickle.UnpicklingError,
)


class Shelf:
    def __init__(self, constants: Sequence[object] = ()) -> None:
        """`constants` are not stored: whoever loads a file has equal ones, in the same order."""
        self._constants = constants
        self._places = {id(one): place for place, one in enumerate(constants) if one}

    @contextmanager
    def writing(self, path: Path) -> Iterator[Callable[[object], None]]:
        """Gives what adds an object to the file."""
        with path.open("xb") as file:
            with _open(file, "wb", compresslevel=1) as packing:
                yield lambda item: _Storing(packing, self._places).dump(item)
            file.flush()
            os.fsync(file.fileno())  # or a power cut could leave a finished folder with empty files

    def write(self, path: Path, item: object) -> None:
        with self.writing(path) as add:
            add(item)

    def each(self, path: Path) -> Generator[Any]:
        try:
            with _open(path, "rb") as file:
                while file.peek(1):
                    yield _Loading(file, self._constants).load()
        except _DAMAGE as error:
            raise OSError(f"{path}: it is damaged or gone ({error}): run the command again") from None

    def read(self, path: Path) -> Any:
        with closing(self.each(path)) as items:
            return list(items)[0]  # to the end, where the checksum is  # noqa: RUF015


def is_sound(folder: Path, names: Sequence[str]) -> bool:
    """Whether these files are there, and they and all others agree with their checksums."""
    try:
        for path in {*(folder / name for name in names), *filter(Path.is_file, folder.iterdir())}:
            with _open(path, "rb") as file:
                while file.read(1 << 20):
                    pass
            if not path.stat().st_size:
                return False
    except _DAMAGE:
        return False
    return True


@contextmanager
def made_whole(folder: Path) -> Iterator[Path]:
    """A folder to fill, which gets this name if the block ends well. Of two at once, the first counts."""
    partial = folder.with_name(f".{folder.name}.{uuid4().hex}.part")
    partial.mkdir()
    try:
        yield partial
        try:
            partial.rename(folder)
        except OSError:
            if not folder.is_dir():
                raise
    finally:
        shutil.rmtree(partial, ignore_errors=True)


def discard(folder: Path) -> None:
    """It loses its name first, so that a kill leaves no half of it under that."""
    shutil.rmtree(set_aside(folder), ignore_errors=True)


def set_aside(folder: Path) -> Path:
    return folder.rename(folder.with_name(f".{uuid4().hex}.part"))


class _Storing(pickle.Pickler):
    def __init__(self, file: Any, places: dict[int, int]) -> None:
        super().__init__(file, protocol=5)
        self._places = places

    def persistent_id(self, item: object) -> int | None:
        return self._places.get(id(item))

    def reducer_override(self, item: object) -> Any:
        """The frames that a lookahead holds back may still be on the disk."""
        return (dict, (list(item.items()),)) if isinstance(item, OnDemand) else NotImplemented


class _Loading(pickle.Unpickler):
    def __init__(self, file: Any, constants: Sequence[object]) -> None:
        super().__init__(file)
        self._constants = constants

    def persistent_load(self, place: int) -> object:
        return self._constants[place]

    def find_class(self, module: str, name: str) -> Any:
        if name in _NAMES.get(module, ()):
            return super().find_class(module, name)
        if module.startswith(_PACKAGES) and name.isidentifier():
            found = super().find_class(module, name)
            if isinstance(found, type) and found.__module__ == module:
                return found
        raise pickle.UnpicklingError(f"it asks for {module}.{name}")
