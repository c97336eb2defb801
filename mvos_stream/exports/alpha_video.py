"""A video with alpha for each camera, <camera>.mov. All have a frame for each instant."""

from contextlib import closing
from pathlib import Path

import numpy as np

from mvos_stream.core.arrays import Array
from mvos_stream.core.instant import Result
from mvos_stream.exports.film import Codec, Film, FilmClock, Held
from mvos_stream.exports.source import Source, View
from mvos_stream.exports.writer import Entry, ViewWriter


class AlphaVideo(ViewWriter):
    codec = Codec("mov", "qtrle", "argb", {})

    def __init__(self, source: Source, out: Path, prefix: str) -> None:
        super().__init__(source, out, prefix)
        self._clock, self._films = FilmClock(source.fps), dict[str, Film]()
        self._held: Held[Array] = Held(self._clock)

    @property
    def claims(self) -> tuple[str, ...]:
        return tuple(f"{name}.mov" for name in self.source.names)

    def begin(self, result: Result) -> bool:
        self._clock.advance(result.time_ns)
        return True

    def write_view(self, view: View) -> Entry:
        picture, name = view.picture.cut_out(), f"{view.name}.mov"
        if self.source.is_still:  # the encoders of all its views would not fit in memory
            with (
                self.folder.growing(self.prefix + name) as file,
                closing(Film(file, self.codec, view.camera.size, self.source.fps)) as film,
            ):
                film.write(picture, 0)
        else:
            self._film_of(view.name).write(picture, self._clock.ticks)
            self._held.keep(view.name, picture)
        return Entry(self._clock.frame, name)

    def pass_over(self, camera: str) -> None:
        if self.source.is_still:
            return
        if (picture := self._held.get(camera)) is None:
            picture = np.zeros((*self.source.cameras[camera].size[::-1], 4), np.uint8)
        self._film_of(camera).write(picture, self._clock.ticks)

    def _film_of(self, camera: str) -> Film:
        if camera not in self._films:
            size = self.source.cameras[camera].size
            film = Film(self.growing(f"{camera}.mov"), self.codec, size, self.source.fps)
            self._films[camera] = self.open_files.enter_context(closing(film))
        return self._films[camera]


class ProRes(AlphaVideo):
    # Profile 4444. A fixed quantiser, 4 in FFmpeg's units of 118, spares the encoder its slow search.
    codec = Codec("mov", "prores_ks", "yuva444p10le", {"profile": "4", "global_quality": str(4 * 118)})
