"""One video of all views with their outlines, for checking by eye."""

from collections.abc import Mapping
from contextlib import closing
from math import ceil, sqrt
from pathlib import Path

import numpy as np

from mvos_stream.core.arrays import Image
from mvos_stream.core.instant import Result
from mvos_stream.exports.film import Codec, Film, FilmClock, Held
from mvos_stream.exports.source import Source, View
from mvos_stream.exports.writer import Entry, Writer
from mvos_stream.media.overlay import BACKDROP_GREY, grid, tile

FILE = "overlay.mp4"
LONG_SIDE_PX, SMALLEST_TILE_PX = 1920, 240
_H264 = Codec("mp4", "h264", "yuv420p", {"crf": "23", "preset": "veryfast", "bf": "0"})


class OverlayVideo(Writer[Image]):
    goes_by_camera = False  # its notes are pictures

    def __init__(self, source: Source, out: Path, prefix: str) -> None:
        super().__init__(source, out, prefix)
        usual = np.median([camera.size for camera in source.cameras.values()], axis=0)
        side = max(min(LONG_SIDE_PX / ceil(sqrt(len(source.names))), usual.max()), SMALLEST_TILE_PX)
        width, height = (2 * ceil(each * side / usual.max() / 2) for each in usual)  # H.264 needs even sizes
        self._size, self._labels = (width, height), source.plain_names()
        self._clock = FilmClock(source.fps)
        self._held: Held[Image] = Held(self._clock)
        self._film: Film | None = None

    @property
    def claims(self) -> tuple[str, ...]:
        return (FILE,)

    def write_view(self, view: View) -> Image:
        label = f"{self._labels[view.name]}  frame {view.index}"
        return tile(view.picture.frame, view.picture.mask, label, self._size)

    def end(self, result: Result, notes: Mapping[str, Image]) -> Mapping[str, Entry]:
        self._clock.advance(result.time_ns)
        for name, picture in notes.items():
            self._held.keep(name, picture)
        picture = grid([self._tile(name) for name in self.source.names])
        if not self._film:
            film = Film(self.growing(FILE), _H264, (picture.shape[1], len(picture)), self.source.fps)
            self._film = self.open_files.enter_context(closing(film))
        self._film.write(picture, self._clock.ticks)
        return dict.fromkeys(notes, Entry(self._clock.frame, FILE))

    def _tile(self, name: str) -> Image:
        if (held := self._held.get(name)) is not None:
            return held
        blank = np.full((1, 1, 3), BACKDROP_GREY, np.uint8)
        return tile(blank, None, f"{self._labels[name]}  missing", self._size)
