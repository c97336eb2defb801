"""A DAVIS 2017 data set, with a sequence for each camera."""

from collections import Counter
from collections.abc import Mapping
from pathlib import Path

from mvos_stream.core.instant import Result
from mvos_stream.exports.pictures import encode_indexed
from mvos_stream.exports.source import Source, View
from mvos_stream.exports.writer import Entry, ViewWriter

_PALETTE_RGB = bytes([0, 0, 0, 128, 0, 0]).ljust(3 * 256, b"\0")  # a short one makes Pillow save fewer bits


class Davis(ViewWriter):
    def __init__(self, source: Source, out: Path, prefix: str) -> None:
        super().__init__(source, out, prefix)
        self._counts: Counter[str] = Counter()
        self._sequences: set[str] = set()

    @property
    def claims(self) -> tuple[str, ...]:
        return ("Annotations", "JPEGImages", "ImageSets")

    def write_view(self, view: View) -> Entry:
        frame = self._counts[view.name]
        stem = f"Full-Resolution/{view.name}/{frame:05d}"
        self.put(f"JPEGImages/{stem}.jpg", view.picture.jpeg())
        labels = view.picture.mask >> 7  # 1 is the first object; 255 would mean "void"
        name = self.put(f"Annotations/{stem}.png", encode_indexed(labels, _PALETTE_RGB))
        self._counts[view.name] += 1
        return Entry(frame, name)

    def end(self, result: Result, notes: Mapping[str, Entry]) -> Mapping[str, Entry]:
        self._sequences.update(notes)
        return notes

    def finish(self) -> None:
        if sequences := [f"{name}\n" for name in self.source.names if name in self._sequences]:
            self.put("ImageSets/2017/val.txt", "".join(sequences).encode())
