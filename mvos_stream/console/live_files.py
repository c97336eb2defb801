"""The corrections that are made on a node, saved as `mvos segment` reads them."""

from itertools import count
from pathlib import Path

from mvos_stream.console.brush import Line
from mvos_stream.console.history import Step, way_back
from mvos_stream.core.arrays import Mask
from mvos_stream.media.images import write_image
from mvos_stream.media.masks import mask_path
from mvos_stream.wire.control import Painted


class LiveFiles:
    """Each folder is one that was unused, so nothing of an earlier day is drawn over."""

    def __init__(self, strokes: Path, ignore: Path) -> None:
        self._strokes_name, self._ignore_name = strokes.absolute(), ignore.absolute()
        self._run: int | None = None
        self.strokes: Path | None = None  # of the run that had the last stroke
        self.ignore: Path | None = None

    def save_stroke(self, line: Line, painted: Painted) -> Step:
        """Frame numbers mean nothing in another run, so each has a folder."""
        folder = self.strokes if self.strokes and painted.run == self._run else _unused(self._strokes_name)
        restore = line.save_stroke(mask_path(folder, line.camera.name, painted.take_frame))
        self._run, self.strokes = painted.run, folder
        return restore

    def save_ignore(self, camera: str, mask: Mask) -> Step:
        folder = self.ignore or _unused(self._ignore_name)
        folder.mkdir(parents=True, exist_ok=True)
        restore = way_back(path := folder / f"{camera}.png")
        write_image(path, mask)
        self.ignore = folder
        return restore


def strokes_beside(recording: Path) -> Path:
    return recording.with_name(f"{recording.stem}-strokes")


def _unused(first: Path) -> Path:
    names = (first.with_name(f"{first.name}-{number:03d}") if number > 1 else first for number in count(1))
    return next(one for one in names if not one.exists() or (one.is_dir() and not any(one.iterdir())))
