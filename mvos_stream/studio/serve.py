"""The node's loop. The engine has a thread of its own, so that a slow instant stalls no client."""

import socket
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from typing import Any

import zmq

from mvos_stream.core.errors import InputError
from mvos_stream.core.rig import Rig
from mvos_stream.media.plates import load_plates
from mvos_stream.segmenter import Segmenter, segmenter_from_files
from mvos_stream.studio.node import Node
from mvos_stream.studio.work import Job, Outcome, Performer
from mvos_stream.wire.addresses import is_local
from mvos_stream.wire.messages import MAX_HEADER_BYTES, MAX_PART_BYTES
from mvos_stream.wire.port import Port

_TICK_MS = 20


def open_segmenter(
    rig: Path, background: Path | None, cameras: Sequence[str] | None, strokes: Path | None, **options: Any
) -> Segmenter:
    """A segmenter from a node's files. `options` are `ignore` and the fields of `Options`."""
    whole = Rig.load(rig)
    chosen = whole if cameras is None else whole.select(cameras)
    plates = None if background is None else load_plates(background, chosen)
    return segmenter_from_files(rig, whole, chosen, plates, strokes, **options)


def serve(
    segmenter: Segmenter,
    frames_address: str,
    masks_address: str,
    *,
    deadline_s: float,
    trusted_network: bool,
    on_ready: Callable[[str, str], None],
) -> None:
    """Run until interrupted. `on_ready` gets the two addresses as they were bound."""
    for address in (frames_address, masks_address):
        if not is_local(address) and not trusted_network:
            raise InputError(
                f"{address} is not a loopback address, and the stream has no encryption or access control: "
                "pass --trusted-network if everyone who can reach it may see and send frames"
            )
    with (
        closing(Port(frames_address, MAX_PART_BYTES)) as frames,
        closing(Port(masks_address, MAX_HEADER_BYTES)) as masks,
    ):
        segmenter.warm_up()
        on_ready(frames.address, masks.address)
        _loop(Node(segmenter.rig, frames.send, masks.send, deadline_s), segmenter, frames, masks)


def _loop(node: Node, segmenter: Segmenter, frames: Port, masks: Port) -> None:
    bell, ear = socket.socketpair()  # the engine rings when it is done, which ends the poll
    poller = zmq.Poller()
    for source in (frames.socket, masks.socket, ear):
        poller.register(source, zmq.POLLIN)
    running: tuple[Job, Future[Outcome]] | None = None
    with bell, ear, closing(Performer(segmenter)) as performer, ThreadPoolExecutor(1, "engine") as engine:
        while True:
            poller.poll(_TICK_MS)
            now = time.monotonic()
            for port, desk in ((frames, node.intake), (masks, node.outlet)):
                for route, packet in port.receive():
                    desk.receive(route, packet, now)
            if running and running[1].done():
                ear.recv(1)
                node.finish(running[0], running[1].result(), now)
                running = None
            node.tick(now)
            if not running and (job := node.next_job(time.monotonic())):
                running = job, engine.submit(performer.perform, job)
                running[1].add_done_callback(lambda _: bell.send(b"!"))
