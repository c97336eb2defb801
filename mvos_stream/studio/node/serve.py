"""The node's loop. The engine has a thread of its own, so that a slow instant stalls no client."""

import logging
import socket
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

import zmq

from mvos_stream.core.rig import Rig
from mvos_stream.media.plates import load_plates
from mvos_stream.segmenter import segmenter_from_files
from mvos_stream.studio.node.doors import Doors, Network
from mvos_stream.studio.node.node import Node
from mvos_stream.studio.node.orders import Order
from mvos_stream.studio.node.roster import Roster
from mvos_stream.studio.node.setup import Setup
from mvos_stream.studio.node.work import Job, Outcome, Performer, relay

_TICK_MS = 20

log = logging.getLogger(__name__)


def open_setup(
    rig: Path,
    background: Path | None,
    cameras: Sequence[str] | None,
    strokes: Path | None,
    state: Path | None,
    size: tuple[int, int] | None = None,
    **options: Any,
) -> Setup:
    """From a node's files. `options` are `ignore`, `hints` and the fields of `Options`."""
    whole = Rig.load(rig, size)
    chosen = whole if cameras is None else whole.select(cameras)
    plates = {} if background is None else dict(load_plates(background, chosen))
    return Setup(segmenter_from_files(rig, whole, chosen, plates, strokes, **options), plates, state)


def serve(
    setup: Setup | None,
    network: Network,
    deadline_s: float,
    on_ready: Callable[[dict[str, str]], None],
    cameras: Sequence[str] | None = None,
) -> None:
    """Run until interrupted. `on_ready` gets the addresses as they were bound.

    Without a setup, the node only matches frames: those of `cameras`, or else of any that come.
    """
    roster = Roster(setup.segmenter.rig if setup else None, cameras)
    with ExitStack() as stack:
        doors = stack.enter_context(closing(Doors(network, roster.rig)))
        if setup:
            setup.segmenter.warm_up()
        else:
            log.info("there is no --rig, so frames are matched and passed on, and there are no masks")
        node = Node(roster, doors.frames.send, doors.masks.send, deadline_s, setup)
        if doors.broadcast:
            node.on_result.append(doors.broadcast.send_masks)
            node.on_status.append(doors.broadcast.send_status)
        if doors.metrics:
            node.on_status.append(doors.metrics.show)
        performer = stack.enter_context(closing(Performer(setup))) if setup else None
        for port in (doors.frames, doors.masks):
            port.count_hang_ups()  # clients that tired of the warm-up are nobody's fault
        on_ready(doors.addresses)
        _loop(node, performer, doors)


def _loop(node: Node, performer: Performer | None, doors: Doors) -> None:
    bell, ear = socket.socketpair()  # the engine rings when it is done, which ends the poll
    poller = zmq.Poller()
    for source in (doors.frames.socket, doors.masks.socket, ear):
        poller.register(source, zmq.POLLIN)
    running: tuple[Job | Order, Future[Outcome]] | None = None
    with bell, ear, ThreadPoolExecutor(1, "engine") as engine, ExitStack() as stack:
        if performer:
            stack.callback(performer.break_off)
        while True:
            poller.poll(_TICK_MS)
            now = time.monotonic()
            node.begin_turn(now)
            node.denied = doors.keys.denied if doors.keys else 0
            for port, desk in ((doors.frames, node.intake), (doors.masks, node.outlet)):
                hang_ups = port.count_hang_ups()
                for route, packet in port.receive():
                    desk.receive(route, packet, now)
                desk.note_hang_ups(hang_ups, now)
            if running and running[1].done():
                ear.recv(1)
                node.finish(running[0], running[1].result(), now)
                running = None
            node.tick(now)
            while not running and (task := node.next_task(time.monotonic())):
                if performer:
                    running = task, engine.submit(performer.perform, task)
                    running[1].add_done_callback(lambda _: bell.send(b"!"))
                elif isinstance(task, Job):
                    node.finish(task, relay(task), now)
