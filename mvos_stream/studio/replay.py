"""A recorded take, sent as if it were live."""

import logging
import time
from collections.abc import Generator
from contextlib import closing
from dataclasses import replace

from mvos_stream.core.instant import Instant
from mvos_stream.media.take import Take
from mvos_stream.wire.frames import View
from mvos_stream.wire.sender import Sender

log = logging.getLogger(__name__)


def replay(take: Take, address: str, *, loop: bool = False, lossless: bool = False) -> tuple[int, int]:
    """Returns how many instants were sent, and how many were dropped because no node took them."""
    with (
        Sender(address, take.rig.names, lossless=lossless) as sender,
        closing(_instants(take, loop)) as instants,
    ):
        link = sender.link
        if not link.wait_while_answered(lambda: link.rig is not None):
            log.info("waiting for a node at %s", address)
            link.wait_for_rig()
        if lossless:
            log.info(
                "lossless: the take goes at its subscribers' pace, and waits for one such as mvos record"
            )
        start: tuple[float, int] | None = None
        for instant in instants:
            started_at, start_ns = start = start or (time.perf_counter(), time.time_ns())
            if not lossless:
                link.wait(lambda: False, started_at + instant.time_ns / 1e9 - time.perf_counter())
            sender.send([_view(instant, name, start_ns, sender) for name in instant.images])
        sender.end_take()
    return sender.sent, sender.dropped


def _instants(take: Take, loop: bool) -> Generator[Instant, None, None]:
    """The take, once or for ever. Indices and times keep rising, and each frame keeps its own pose."""
    played = 0
    while True:
        first_index, first_ns = played, round(played * 1e9 / take.fps)
        with closing(iter(take)) as instants:
            for instant in instants:
                yield replace(instant, index=first_index + instant.index, time_ns=first_ns + instant.time_ns)
                played += 1
        if not loop:
            return


def _view(instant: Instant, camera: str, start_ns: int, sender: Sender) -> View:
    time_ns, pixels = start_ns + instant.time_ns, sender.encode(instant.images[camera])
    return View(camera, pixels, time_ns, time_ns, instant.index, instant.poses.get(camera))
