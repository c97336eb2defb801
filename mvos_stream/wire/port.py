"""The node's end of the wire: one bound ROUTER socket that never blocks."""

from collections.abc import Iterator
from enum import Enum, auto

import zmq

from mvos_stream.wire.addresses import open_socket
from mvos_stream.wire.messages import Packet

_QUEUED_MESSAGES = 32  # per peer; credit keeps a proper client well below it
_MESSAGES_PER_TURN = 256  # so that a flood on one port cannot starve the other


class Delivery(Enum):
    SENT = auto()
    FULL = auto()
    GONE = auto()


class Port:
    def __init__(self, address: str, max_part_bytes: int) -> None:
        options = {zmq.ROUTER_MANDATORY: 1, zmq.MAXMSGSIZE: max_part_bytes, zmq.RCVHWM: _QUEUED_MESSAGES}
        self.socket = open_socket(zmq.ROUTER, address, bind=True, options=options)
        self.address = self.socket.getsockopt_string(zmq.LAST_ENDPOINT)  # with the real port, if it was *

    def receive(self) -> Iterator[tuple[bytes, Packet]]:
        """The messages that are waiting, each with its sender's route."""
        for _ in range(_MESSAGES_PER_TURN):
            try:
                route, *parts = self.socket.recv_multipart(zmq.NOBLOCK, copy=False)
            except zmq.Again:
                return
            yield route.bytes, [part.buffer for part in parts]

    def send(self, route: bytes, packet: Packet) -> Delivery:
        """The parts must not change afterwards."""
        try:
            self.socket.send_multipart([route, *packet], zmq.NOBLOCK, copy=False)
        except zmq.Again:
            return Delivery.FULL
        except zmq.ZMQError as error:
            if error.errno != zmq.EHOSTUNREACH:
                raise
            return Delivery.GONE
        return Delivery.SENT

    def close(self) -> None:
        self.socket.context.destroy()
