"""The subject's box at each instant, along the rig's axes and in its units."""

from collections.abc import Mapping
from pathlib import Path
from typing import BinaryIO

from mvos_stream.core.errors import InputError
from mvos_stream.core.instant import Result
from mvos_stream.exports.hull import Hull
from mvos_stream.exports.silhouette import Silhouette, silhouette_of
from mvos_stream.exports.source import Source, View
from mvos_stream.exports.table import write_rows
from mvos_stream.exports.writer import Entry, Writer

FILE = "boxes.csv"
_COLUMNS = ("frame", "time_ns", "x_min", "y_min", "z_min", "x_max", "y_max", "z_max", "views")


class Boxes(Writer[Silhouette | None]):
    needs_frames = False
    goes_by_camera = False  # a silhouette is larger than its mask

    def __init__(self, source: Source, out: Path, prefix: str) -> None:
        super().__init__(source, out, prefix)
        if len(source.names) < 2:
            raise InputError("--format boxes needs two cameras or more")
        self._file: BinaryIO | None = None

    @property
    def claims(self) -> tuple[str, ...]:
        return (FILE,)

    def write_view(self, view: View) -> Silhouette | None:
        return silhouette_of(view)

    def end(self, result: Result, notes: Mapping[str, Silhouette | None]) -> Mapping[str, Entry]:
        if not self._file:
            self._file = self.growing(FILE)
            write_rows(self._file, [_COLUMNS])
        hull = Hull(notes.values(), self.source.rig)
        box = hull.box()
        corners = [""] * 6 if box is None else [f"{value:.9g}" for value in box.ravel()]
        write_rows(self._file, [[result.index, result.time_ns, *corners, len(hull.views)]])
        return dict.fromkeys(notes, Entry(result.index, FILE))
