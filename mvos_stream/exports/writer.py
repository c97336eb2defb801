"""What the writers of all formats have in common."""

import logging
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryFile
from typing import BinaryIO, ClassVar, NamedTuple

from mvos_stream.core.errors import InputError
from mvos_stream.core.instant import Result
from mvos_stream.exports.source import Source, View
from mvos_stream.media.masks import MaskFolder

log = logging.getLogger(__name__)


class Entry(NamedTuple):
    """Where a view went."""

    frame: int
    file: str


class Writer[Note]:
    """One format, for one run. Instants come in order, and the views of each on several threads at once."""

    needs_frames = True
    # If so, a camera's views may go to a copy elsewhere, which gets no `end` or `finish` and sends its notes.
    goes_by_camera = True
    folder: MaskFolder  # from `open` on

    def __init__(self, source: Source, out: Path, prefix: str) -> None:
        """It touches no file. `prefix` is its own folder in `out`, with a / at the end, or nothing."""
        self.source, self.path, self.prefix = source, out / prefix, prefix
        self.open_files = ExitStack()

    @property
    def claims(self) -> tuple[str, ...]:
        """The files and folders that it makes in its own folder."""
        return ()

    def open(self, folder: MaskFolder) -> None:
        """It may still refuse the folder, but writes nothing yet."""
        self.folder = folder

    def begin(self, result: Result) -> bool:
        """Before an instant's views. If False, they are left out."""
        return True

    def write_view(self, view: View) -> Note:
        """What it returns is kept to the instant's end, so it holds no full picture."""
        raise NotImplementedError

    def pass_over(self, camera: str) -> None:
        """In place of `write_view`, where the instant lacks the view."""

    def end(self, result: Result, notes: Mapping[str, Note]) -> Mapping[str, Entry]:
        """After an instant's views."""
        raise NotImplementedError

    def finish(self) -> None:
        """After the last instant, also of a run that was stopped."""

    def check_outcome(self) -> None:
        """After a run that ended well."""

    def close(self) -> None:
        with self.open_files:
            self.finish()

    def put(self, name: str, content: bytes) -> str:
        self.folder.put(self.prefix + name, content)
        return name

    def growing(self, name: str) -> BinaryIO:
        """A file that stays open, and gets its name after `finish`."""
        return self.open_files.enter_context(self.folder.growing(self.prefix + name))

    def spool(self) -> BinaryIO:
        """A nameless file that lasts until after `finish`. The system's folder for them may be memory."""
        return self.open_files.enter_context(TemporaryFile(dir=self.folder.path))


class ViewWriter(Writer[Entry]):
    """For formats that need nothing more at an instant's end."""

    def end(self, result: Result, notes: Mapping[str, Entry]) -> Mapping[str, Entry]:
        return notes


class InStepWriter(ViewWriter):
    """For tools that pair frames by their place: only instants with every view, numbered from 0."""

    title: ClassVar[str]
    frame = -1  # of the instant under way
    _left_out = 0

    def begin(self, result: Result) -> bool:
        is_whole = all(name in result.masks for name in self.source.names)
        self.frame += is_whole
        self._left_out += not is_whole
        return is_whole

    def check_outcome(self) -> None:
        if self._left_out and self.frame < 0:
            raise InputError(
                f"no instant has every view, and {self.title} needs them all: choose some with --cameras"
            )
        if self._left_out:
            log.warning("%s leaves out the %d instants that lack a view", self.title, self._left_out)
