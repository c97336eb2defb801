"""For Metashape's template {filename}_mask.png: masks/, and images/ if the user has none."""

from pathlib import Path, PurePosixPath

from mvos_stream.exports.source import Source, View
from mvos_stream.exports.writer import Entry, ViewWriter
from mvos_stream.media.files import name_key
from mvos_stream.media.signed_png import encode_png


class Metashape(ViewWriter):
    def __init__(self, source: Source, out: Path, prefix: str) -> None:
        super().__init__(source, out, prefix)
        self._has_images = source.has_own_images()
        self.needs_frames = not self._has_images
        # The template knows no folders, so one import serves all photographs only if their names differ.
        planned = source.planned() if self._has_images else ()
        stems = [name_key(origin.file.stem) for *_, origin in planned if origin]
        self._is_flat = len(set(stems)) == len(stems)

    @property
    def claims(self) -> tuple[str, ...]:
        return ("masks",) if self._has_images else ("masks", "images")

    def write_view(self, view: View) -> Entry:
        mask = view.picture.hard_mask
        if self._has_images:
            assert view.origin and view.origin.image_name
            image = PurePosixPath(view.origin.image_name)
            stem = image.stem if self._is_flat else str(image.with_suffix(""))
            mask = self.source.as_stored(view.name, view.origin, mask)
        else:
            stem, (suffix, content) = f"{view.name}_{view.index:06d}", view.picture.image_file()
            self.put(f"images/{view.name}/{stem}{suffix}", content)
        return Entry(view.index, self.put(f"masks/{stem}_mask.png", encode_png(mask)))
