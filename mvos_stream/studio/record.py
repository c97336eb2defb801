"""A node's masks, written to folders."""

import logging
from collections.abc import Iterable, Sequence
from itertools import count, groupby
from pathlib import Path

from mvos_stream.core.instant import Result
from mvos_stream.media.masks import MaskFolder
from mvos_stream.wire.link import StreamError
from mvos_stream.wire.subscriber import MaskSubscriber

_BUFFER = 64  # results; rides out a slow disk for two seconds

log = logging.getLogger(__name__)


def record(
    address: str,
    out: Path,
    *,
    cameras: Sequence[str] | None = None,
    replace: bool = False,
    timeout_s: float | None = None,
) -> None:
    """Write until a take ends: the first run to `out`, and each later one to a new folder in it."""
    MaskFolder(out, cameras or (), replace)  # refuses a used folder without waiting for the node
    log.info("waiting for masks from %s", address)
    # Only look at first: a lossless run starts when a keeper joins, and the folder may yet be refused.
    with MaskSubscriber(address, cameras, timeout=timeout_s, lossless=False) as onlooker:
        names = cameras or onlooker.rig.names
    with (
        MaskFolder(out, names, replace) as first_folder,
        MaskSubscriber(address, cameras, timeout=timeout_s, buffer=_BUFFER) as subscriber,
    ):
        written: dict[int, int] = {}
        try:
            for run, results in groupby(subscriber, lambda result: result.run):
                if not written:
                    written[run] = _write(results, first_folder)
                    continue
                with MaskFolder(_unused_folder(out, names), cameras or subscriber.rig.names) as folder:
                    written[run] = _write(results, folder)
        except KeyboardInterrupt:
            if subscriber.in_lossless_run:
                raise StreamError(f"{out} is incomplete: stopped in the middle of a lossless run") from None
            raise
        finally:
            if subscriber.missed:
                log.warning("%d instants were missed because writing fell behind", subscriber.missed)
        end = subscriber.end
        assert end is not None
        if not end.complete:
            raise StreamError(f"{out} is incomplete: the lossless run broke off before the take's end")
        if end.lossless and written.get(end.run, 0) != end.count:
            raise StreamError(
                f"{out} is incomplete: the lossless run had {end.count} instants, and "
                f"{written.get(end.run, 0)} were written; it began before this recorder joined"
            )
        if not written:
            raise StreamError("the take ended before any of its masks came")


def _write(results: Iterable[Result], folder: MaskFolder) -> int:
    log.info("a run began: writing it to %s", folder.path)
    written = first = last = 0
    try:
        for result in results:
            folder.write(result)
            folder.commit()  # a recording has no end to wait for: what was written must survive a kill
            first, last = first if written else result.index, result.index
            written += 1
    finally:
        gaps = last - first + 1 - written
        log.info(
            "wrote %d instants to %s: frames %d to %d, %d missing", written, folder.path, first, last, gaps
        )
    return written


def _unused_folder(out: Path, cameras: Sequence[str]) -> Path:
    folders = (out / f"run-{number:03d}" for number in count(2))
    return next(folder for folder in folders if not folder.exists() and folder.name not in cameras)
