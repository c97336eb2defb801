"""A recorded take, sent as if it were live."""

import logging
import time
from collections import deque
from collections.abc import Generator, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path

from mvos_stream.studio.sources.pace import Pace
from mvos_stream.take import Take
from mvos_stream.wire.frames import View
from mvos_stream.wire.link import SILENCE_S
from mvos_stream.wire.sender import Sender

READY_INSTANTS = 4  # held ready to send; they bridge a key frame, and the reopening of a looped take
# Reading goes on this far into a period, when a node on the same machine is done with the last instant.
READING_PHASE = 0.6

log = logging.getLogger(__name__)


@dataclass
class Tally:
    """What has become of a replay's instants."""

    sent: int = 0
    dropped: int = 0  # no node took them
    skipped: int = 0  # a later one was due before they could go
    lost_s: float = 0.0  # how much longer the take has played than it lasts

    def __str__(self) -> str:
        return (
            f"sent {self.sent} instants"
            + f"; no node took {self.dropped} more" * bool(self.dropped)
            + f"; skipped {self.skipped} that were late" * bool(self.skipped)
            + f"; played {self.lost_s:.1f} s longer than the take" * (self.lost_s >= 0.1)
        )


def replay(
    take: Take,
    address: str,
    tally: Tally,
    *,
    loop: bool = False,
    lossless: bool = False,
    keys: Path | None = None,
) -> None:
    """`tally` is kept up to date, so that it holds after Ctrl-C too."""
    with (
        Sender(address, take.rig.names, lossless=lossless, keys=keys) as sender,
        closing(_instants(take, loop, sender)) as instants,
    ):
        if not sender.wait_for_node(SILENCE_S):
            log.info("waiting for a node at %s", address)
            sender.wait_for_node()
        if lossless:
            _send_all(instants, sender, tally)
        else:
            send_live(instants, take.fps, sender, tally)
        sender.end_take()


def send_live(instants: Iterator[list[View]], fps: float, sender: Sender, tally: Tally) -> None:
    """Send each instant when it is due, and none late. Their times count from the take's start."""

    def idle_until(moment: float) -> None:
        sender.link.wait(lambda: False, moment - time.perf_counter())

    with ThreadPoolExecutor(1, "read") as reader:
        ready = deque(reader.submit(next, instants, None) for _ in range(READY_INSTANTS))
        wait(ready)
        pace = Pace(fps, time.perf_counter(), time.time_ns())
        while views := ready.popleft().result():
            take_ns = views[0].time_ns
            idle_until(pace.due_at(take_ns))
            sender.wait_for_credit()
            now = time.perf_counter()
            if pace.is_stale(take_ns, now) and _is_at_hand(ready[0]):
                tally.skipped += 1
            else:
                sender.offer(_stamped(views, pace.stamp(take_ns, now)))
                tally.sent, tally.dropped, tally.lost_s = sender.sent, sender.dropped, pace.lost_s
                if ready[-1].done():  # else reading is behind, and must not pause
                    idle_until(pace.due_at(take_ns) + READING_PHASE * pace.period_s)
            ready.append(reader.submit(next, instants, None))


def _send_all(instants: Iterator[list[View]], sender: Sender, tally: Tally) -> None:
    log.info("lossless: the take goes at its subscribers' pace, and waits for one such as mvos record")
    start_ns = time.time_ns()
    for views in instants:
        sender.send(_stamped(views, start_ns + views[0].time_ns))
        tally.sent = sender.sent


def _instants(take: Take, loop: bool, sender: Sender) -> Generator[list[View]]:
    """The take, once or for ever, from time 0. Indices and times keep rising, and frames keep their poses."""
    last_index = last_ns = -1
    while True:
        with closing(take.rows()) as rows:
            for place, row in enumerate(rows):
                if not place:
                    index_shift = max(0, last_index + 1 - row.index)
                index = row.index + index_shift
                if last_ns < 0:
                    shift_ns = -row.time_ns
                elif not place or row.time_ns + shift_ns <= last_ns:  # a new lap, or a clock was set back
                    shift_ns = last_ns + round((index - last_index) * 1e9 / take.fps) - row.time_ns
                last_index, last_ns = index, row.time_ns + shift_ns
                yield [
                    View(
                        name,
                        sender.encode(frame),
                        last_ns,
                        row.capture_ns.get(name, row.time_ns) + shift_ns,
                        index,
                        row.poses.get(name),
                        take_index=row.index if index_shift else None,
                    )
                    for name, frame in row.frames.items()
                ]
        if not loop:
            return


def _is_at_hand(reading: Future[list[View] | None]) -> bool:
    return reading.done() and reading.exception() is None and reading.result() is not None


def _stamped(views: list[View], time_ns: int) -> list[View]:
    return [
        replace(view, time_ns=time_ns, capture_ns=time_ns + view.capture_ns - view.time_ns) for view in views
    ]
