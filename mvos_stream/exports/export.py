"""One run's results, written to one folder in the formats that were asked for."""

from collections import deque
from collections.abc import Sequence
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor, wait
from contextlib import ExitStack
from dataclasses import replace as with_fields
from math import prod
from pathlib import Path
from typing import Any, Self

from mvos_stream.core.cores import usable_cores
from mvos_stream.core.errors import InputError
from mvos_stream.exports.alpha_video import AlphaVideo, ProRes
from mvos_stream.exports.boxes import Boxes
from mvos_stream.exports.coco import Coco
from mvos_stream.exports.colmap import Colmap
from mvos_stream.exports.davis import Davis
from mvos_stream.exports.easyvolcap import EasyVolcap
from mvos_stream.exports.formats import DEFAULT, is_template
from mvos_stream.exports.gaussian_splatting import GaussianSplatting
from mvos_stream.exports.metashape import Metashape
from mvos_stream.exports.named_masks import PlainMasks, TemplateMasks
from mvos_stream.exports.nerfstudio import Nerfstudio
from mvos_stream.exports.overlay_video import OverlayVideo
from mvos_stream.exports.source import Moment, Source
from mvos_stream.exports.table import TABLE, FrameTable
from mvos_stream.exports.undistorted import Undistorted
from mvos_stream.exports.writer import Writer
from mvos_stream.media.masks import MaskFolder
from mvos_stream.media.take_parts import IMAGES

WRITERS: dict[str, type[Writer[Any]]] = {
    "png": PlainMasks,
    "colmap": Colmap,
    "nerfstudio": Nerfstudio,
    "gaussian-splatting": GaussianSplatting,
    "easyvolcap": EasyVolcap,
    "metashape": Metashape,
    "davis": Davis,
    "coco": Coco,
    "alpha-video": AlphaVideo,
    "prores": ProRes,
    "overlay": OverlayVideo,
    "undistorted": Undistorted,
    "boxes": Boxes,
}
PIXELS_AT_ONCE = 50_000_000  # of the views that threads work on; a pixel takes up to 25 bytes meanwhile


class Export:
    """Holds `out` from entering the `with` block to leaving it. However that ends, open files are finished.

    The writing is done on threads, so Ctrl-C never falls into the middle of an instant.
    """

    def __init__(self, out: Path, formats: Sequence[str], source: Source, replace: bool = False) -> None:
        """`formats` are as `read_formats` gives them. A folder that cannot be used is refused here."""
        self.source = source
        self._writers = writers_for(formats, source, out)
        self.needs_frames = any(writer.needs_frames for writer in self._writers)
        claims = [writer.prefix + name for writer in self._writers for name in (TABLE, *writer.claims)]
        if IMAGES in claims and source.folder and out.resolve() == source.folder.resolve():
            raise InputError(
                f"{out}: this format writes {IMAGES}/, which is where the take's own frames are looked for: "
                f"choose a folder of its own, such as --out {out / formats[0]}"
            )
        self.folder = MaskFolder(out, source.names * (DEFAULT in formats), replace, claims, source.inputs())
        for writer in self._writers:
            writer.open(self.folder)
        self._tables: dict[Writer[Any], FrameTable] = {}
        self._pending: deque[Future[None]] = deque()
        self._is_abandoned = self._is_finished = False

    def __enter__(self) -> Self:
        largest = max(prod(camera.size) for camera in self.source.cameras.values())
        threads = max(1, min(usable_cores(), PIXELS_AT_ONCE // largest))
        with ExitStack() as stack:
            stack.enter_context(self.folder)
            self._views = stack.enter_context(ThreadPoolExecutor(threads, "encode"))
            self._instants = stack.enter_context(ThreadPoolExecutor(1, "write"))
            stack.push(self.finish)
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *failure: Any) -> None:
        self._stack.__exit__(*failure)

    def write(self, moment: Moment, behind: int = 0) -> None:
        """Returns once no more than `behind` instants are still on their way to the disk."""
        if not self.needs_frames:  # they are three times the size of the masks
            moment = with_fields(moment, result=with_fields(moment.result, frames={}))
        self._pending.append(self._instants.submit(self._write, moment))
        self.wait(behind)

    def wait(self, behind: int = 0) -> None:
        while len(self._pending) > behind:
            self._pending.popleft().result()

    def finish(self, failure: type[BaseException] | None, *_: object) -> None:
        """Write what is on its way and close the open files. Leaving the block does it, if nobody has."""
        if self._is_finished:
            return
        self._is_finished = True
        if failure and self.source.is_still:  # its one instant may take minutes
            self._is_abandoned = True
        closing = self._instants.submit(self._close_writers)
        try:
            wait([closing])
        finally:
            wait([closing])  # a second Ctrl-C must not cost a video its index
        if failure is None or issubclass(failure, KeyboardInterrupt):
            closing.result()
        if failure is None:
            self.wait()
            for writer in self._writers:
                writer.check_outcome()

    def _write(self, moment: Moment) -> None:
        if self._is_abandoned:
            raise CancelledError
        try:
            self._write_instant(moment)
        except BaseException as error:
            if isinstance(error, OSError) and error.errno:  # that of an open file names none
                error.filename = error.filename or str(self.folder.path)
            self._is_abandoned = True  # the instants that wait must not follow one that is half written
            raise

    def _write_instant(self, moment: Moment) -> None:
        result = moment.result
        if unknown := [name for name in result.masks if name not in self.source.cameras]:
            raise InputError(f"{self.folder.path}: a mask came for {unknown[0]!r}, which is not in the rig")
        writers = [writer for writer in self._writers if writer.begin(result)]
        due = [writer for writer in writers if moment.written is None or not writer.goes_by_camera]
        jobs = {name: self._views.submit(self._write_view, moment, name, due) for name in result.masks if due}
        wait(jobs.values())
        for writer in writers:
            if writer in due:
                notes = {name: job.result()[writer.prefix] for name, job in jobs.items()}
                for name in self.source.cameras.keys() - notes.keys():
                    writer.pass_over(name)
            else:
                notes = {name: written[writer.prefix] for name, written in (moment.written or {}).items()}
            entries = writer.end(result, notes)
            if writer not in self._tables:
                self._tables[writer] = FrameTable(writer.growing(TABLE), self.source.folder)
            self._tables[writer].add(moment, entries)

    def _write_view(self, moment: Moment, name: str, writers: Sequence[Writer[Any]]) -> dict[str, object]:
        if self._is_abandoned:
            raise CancelledError
        view = moment.view(self.source.cameras[name])
        return {writer.prefix: writer.write_view(view) for writer in writers}

    def _close_writers(self) -> None:
        with ExitStack() as stack:
            for writer in self._writers:
                stack.callback(writer.close)


def writers_for(formats: Sequence[str], source: Source, out: Path) -> list[Writer[Any]]:
    return [_writer(name, source, out, is_alone=len(formats) == 1) for name in formats]


def _writer(name: str, source: Source, out: Path, is_alone: bool) -> Writer[Any]:
    if is_template(name):
        return TemplateMasks(source, out, "" if is_alone else "template/", name)
    return WRITERS[name](source, out, "" if is_alone or name == DEFAULT else f"{name}/")
