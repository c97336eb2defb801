"""A node's runs, written to folders of masks or exports, to recordings, or as footage."""

import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from itertools import count, groupby
from pathlib import Path

from mvos_stream.core.errors import InputError
from mvos_stream.core.rig import Rig
from mvos_stream.exports.export import Export
from mvos_stream.exports.formats import DEFAULT
from mvos_stream.exports.source import Source
from mvos_stream.media.footage import check_unused
from mvos_stream.media.masks import MaskFolder
from mvos_stream.media.recording.layout import names_a_recording
from mvos_stream.studio.recorder.exporting import exporting
from mvos_stream.studio.recorder.file_store import FileStore, check_new_recording
from mvos_stream.studio.recorder.footage_store import FootageStore
from mvos_stream.studio.recorder.plate_fetcher import PlateFetcher
from mvos_stream.studio.recorder.storing import storing
from mvos_stream.studio.stopping import interruptible
from mvos_stream.wire.control import NodeControl
from mvos_stream.wire.link import StreamError
from mvos_stream.wire.results import Parcel
from mvos_stream.wire.subscriber import MaskSubscriber

# Results that may wait for a slow disk. A kill loses them, so at 30 fps they stay well within a second.
_MASKS_BUFFER, _FRAMES_BUFFER = 24, 10

type Keep = Callable[[Parcel], None]
type OpenRun = Callable[[MaskSubscriber], AbstractContextManager[Keep]]

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Recorder:
    address: str
    out: Path
    cameras: Sequence[str] | None = None
    replace: bool = False
    timeout_s: float | None = None
    keys: Path | None = None
    raw_as: str | None = None  # "png" or "jpeg"; by default PNG in a lossless run
    formats: tuple[str, ...] = (DEFAULT,)

    def record(self) -> None:
        """Write until a take ends: the first run to `out`, and each later one to a new file or folder."""
        if names_a_recording(self.out):
            self._refuse_formats(f"{self.out} is a recording: give a folder, or export it with mvos segment")
            check_new_recording(self.out)
            log.info("waiting for masks from %s", self.address)
            self._follow(self._run_to_file, frames=True)
            return
        names = self.cameras if self.cameras and DEFAULT in self.formats else ()
        MaskFolder(self.out, names, self.replace)  # refuses a used folder without waiting
        log.info("waiting for masks from %s", self.address)
        # Only look at first: a lossless run starts when a keeper joins, and the folder may yet be refused.
        with NodeControl(self.address, keys=self.keys, timeout=self.timeout_s) as node:
            rig = node.rig()
        if rig is None:
            self._refuse_formats(f"the node at {self.address} has no rig, so it makes no masks")
            self._record_footage()
        else:
            self._record_masks(rig)

    def _refuse_formats(self, cause: str) -> None:
        if self.formats != (DEFAULT,):
            raise InputError(f"--format is for a folder of masks, and {cause}")

    def _record_masks(self, rig: Rig) -> None:
        def export_to(out: Path, rig: Rig, replace: bool = False) -> Export:
            return Export(out, self.formats, Source(rig, self.cameras), replace)

        @contextmanager
        def open_run(subscriber: MaskSubscriber) -> Iterator[Keep]:
            with ExitStack() as stack:
                if unused:
                    export = unused.pop()
                    stack.push(export.finish)  # its folder stays locked, since the later runs go in there
                else:
                    out = _unused_folder(self.out, rig.names)
                    export = stack.enter_context(export_to(out, subscriber.rig))
                yield stack.enter_context(exporting(export, self._is_exact(subscriber)))

        with export_to(self.out, rig, self.replace) as first:
            unused = [first]
            self._follow(open_run, frames=first.needs_frames)

    def _record_footage(self) -> None:
        check_unused(self.out)
        log.info("the node has no rig, so its frames are recorded as a take")
        next_path, kept = partial(_unused_folder, self.out, ()), 0

        @contextmanager
        def open_run(subscriber: MaskSubscriber) -> Iterator[Keep]:
            nonlocal kept
            expected = self.cameras or list(subscriber.status["cameras"])
            store = FootageStore(next_path() if kept else self.out, next_path, self.cameras or (), expected)
            try:
                with storing(store, self._is_exact(subscriber)) as keep:
                    yield keep
            finally:
                kept += store.kept

        with suppress(KeyboardInterrupt), interruptible():
            self._follow(open_run, frames=True)
        if not kept:
            raise StreamError(f"nothing was written to {self.out}: no instant came that held every camera")

    @contextmanager
    def _run_to_file(self, subscriber: MaskSubscriber) -> Iterator[Keep]:
        rig = _rig_of(subscriber)
        cameras = self.cameras or (rig.names if rig else list(subscriber.status["cameras"]))
        plates = PlateFetcher(self.address, self.keys, cameras)

        def keep(parcel: Parcel) -> None:
            add(parcel)
            if rig:
                plates.follow(subscriber.status.get("revision"))

        exact = self._is_exact(subscriber)
        with storing(FileStore(self.out, rig, cameras, plates.new_plates), exact) as add:
            yield keep

    def _is_exact(self, subscriber: MaskSubscriber) -> bool:
        return self.raw_as == "png" if self.raw_as else subscriber.in_lossless_run

    def _follow(self, open_run: OpenRun, frames: bool) -> None:
        buffer = _FRAMES_BUFFER if frames else _MASKS_BUFFER
        with MaskSubscriber(
            self.address, self.cameras, frames=frames, timeout=self.timeout_s, buffer=buffer, keys=self.keys
        ) as subscriber:
            last_run, written = None, 0
            try:
                for parcels in _runs(subscriber.parcels()):
                    with open_run(subscriber) as keep:
                        for written, parcel in enumerate(parcels, 1):  # noqa: B007
                            last_run = parcel.result.run
                            keep(parcel)
            except KeyboardInterrupt:
                if subscriber.in_lossless_run:
                    raise self._incomplete("stopped in the middle of a lossless run") from None
                raise
            finally:
                if subscriber.missed:
                    log.warning("%d instants were missed because writing fell behind", subscriber.missed)
            end = subscriber.end
        assert end is not None
        if not end.complete:
            raise self._incomplete("the lossless run broke off before the take's end")
        if end.lossless and (written := written if last_run == end.run else 0) != end.count:
            raise self._incomplete(
                f"the lossless run had {end.count} instants, and {written} were written; "
                "it began before this recorder joined"
            )
        if last_run is None:
            raise StreamError("the take ended before any of its masks came")

    def _incomplete(self, cause: str) -> StreamError:
        return StreamError(f"{self.out} is incomplete: {cause}")


def _runs(parcels: Iterable[Parcel]) -> Iterator[Iterator[Parcel]]:
    """Frame numbers rise within each, whatever the node calls a run, so that nothing is overwritten."""
    rewinds, last_index = 0, -1

    def run_of(parcel: Parcel) -> tuple[int, int]:
        nonlocal rewinds, last_index
        rewinds, last_index = rewinds + (parcel.result.index <= last_index), parcel.result.index
        return parcel.result.run, rewinds

    return (run for _, run in groupby(parcels, run_of))


def _rig_of(subscriber: MaskSubscriber) -> Rig | None:
    with suppress(InputError):
        return subscriber.rig
    return None


def _unused_folder(out: Path, cameras: Sequence[str]) -> Path:
    folders = (out / f"run-{number:03d}" for number in count(2))
    return next(folder for folder in folders if not folder.exists() and folder.name not in cameras)
