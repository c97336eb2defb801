"""Images by camera, as a node was started with them and as an operator has changed them."""

import logging
from collections.abc import Mapping
from pathlib import Path

from mvos_stream.core.arrays import Array, Image
from mvos_stream.core.rig import Rig
from mvos_stream.media.images import read_view, write_image

log = logging.getLogger(__name__)


class Overrides:
    """Only the changes are stored, in `folder`/<camera>.png."""

    def __init__(self, given: Mapping[str, Array], folder: Path | None) -> None:
        self.given, self.changed = dict(given), dict[str, Array]()
        self._folder, self._stored = folder, dict[str, Array]()

    @property
    def in_use(self) -> dict[str, Array]:
        return self.given | self.changed

    def load(self, rig: Rig, what: str) -> dict[str, Image]:
        """The stored changes. They are not yet in use."""
        paths = {one: self._folder / f"{one.name}.png" for one in rig.cameras} if self._folder else {}
        self._stored = {one.name: read_view(path, one) for one, path in paths.items() if path.exists()}
        if self._stored:
            log.info("using the saved %s of %s, from %s", what, ", ".join(self._stored), self._folder)
        return dict(self._stored)

    def save(self) -> None:
        for name in sorted(self._stored | self.changed) if self._folder else ():
            assert self._folder
            path = self._folder / f"{name}.png"
            if name not in self.changed:
                path.unlink(missing_ok=True)
                del self._stored[name]
            elif self.changed[name] is not self._stored.get(name):
                self._folder.mkdir(exist_ok=True)
                write_image(path, self.changed[name])
                self._stored[name] = self.changed[name]
