"""What the masks depend on, frozen: the operator goes on changing the files while the engine runs."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from hashlib import sha256
from pathlib import Path

from mvos_stream.core.arrays import Image, Mask
from mvos_stream.core.errors import InputError
from mvos_stream.core.options import Options
from mvos_stream.jobs.segment import check_frames, segmenter_for
from mvos_stream.media.files import IMAGE_SUFFIXES, files_in, written_whole
from mvos_stream.media.ignore import load_ignored
from mvos_stream.media.strokes import check_strokes, stroke_files, strokes_in
from mvos_stream.segmenter import Segmenter
from mvos_stream.take import Take

Strokes = Mapping[int, Mapping[str, Image]]


@dataclass(frozen=True, eq=False)
class Settings:
    options: Options
    plate: bool
    strokes: Strokes
    ignored: Mapping[str, Mask]
    hints: Mapping[int, Mapping[str, Mask]] | None = None

    def segmenter(self, take: Take) -> Segmenter:
        segmenter = segmenter_for(take, plate=self.plate, **asdict(self.options))
        segmenter.strokes, segmenter.hints = self.strokes, self.hints
        segmenter.set_ignore(self.ignored)
        return segmenter


class StrokeCopies:
    """Reads a folder of strokes by way of copies, which stay when a file is changed or removed."""

    def __init__(self, take: Take, folder: Path, copies: Path) -> None:
        self._take, self._folder, self._copies = take, folder, copies

    def read(self, only: int | None = None) -> Strokes:
        """Those of all frames, or of the frame `only`."""
        take = self._take
        files = stroke_files(self._folder, take.rig, take.whole_rig) if self._folder.exists() else {}
        files = {index: paths for index, paths in files.items() if only in (None, index)}
        check_frames(take, files, self._folder, "strokes")
        return {
            index: strokes_in({name: self._copy(name, path) for name, path in paths.items()})
            for index, paths in files.items()
        }

    def _copy(self, name: str, path: Path) -> Path:
        try:
            content = path.read_bytes()
        except OSError as error:
            raise InputError(f"{path}: cannot read the strokes: {error.strerror}") from None
        camera = self._take.rig[name]
        copy = self._copies / f"{sha256(content).hexdigest()}-{camera.size[0]}x{camera.size[1]}{path.suffix}"
        if not copy.exists():
            check_strokes(path, camera)
            with written_whole(copy) as partial:
                partial.write_bytes(content)
        return copy


def ignored_in(folder: Path, take: Take) -> Mapping[str, Mask]:
    has_any = folder.exists() and files_in(folder, IMAGE_SUFFIXES)
    return load_ignored(folder, take.rig, take.whole_rig) if has_any else {}
