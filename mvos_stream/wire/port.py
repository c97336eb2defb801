"""The node's end of the wire: bound sockets that never block."""

from collections.abc import Iterator
from enum import Enum, auto

import zmq
from zmq.auth.thread import ThreadAuthenticator

from mvos_stream.wire.addresses import bind
from mvos_stream.wire.keys import NodeKeys, SocketOptions
from mvos_stream.wire.line import events_of, monitor_of
from mvos_stream.wire.messages import MAX_PARTS, Packet

_QUEUED_MESSAGES = 8  # per peer; past that, TCP makes it wait
_MESSAGES_PER_TURN = 256  # so that a flood on one port cannot starve the other


class Delivery(Enum):
    SENT = auto()
    FULL = auto()
    GONE = auto()


class Listener:
    """A bound socket. With keys, it admits only the clients on their list."""

    def __init__(self, kind: int, address: str, options: SocketOptions, keys: NodeKeys | None) -> None:
        self._context = zmq.Context()
        self._guard: ThreadAuthenticator | None = None
        self.socket: zmq.Socket[bytes] = self._context.socket(kind)
        if keys:  # the guard must run from before the bind until after the close, or any key gets in
            self._guard = ThreadAuthenticator(self._context)
            self._guard.start()
            self._guard.configure_curve_callback("mvos", keys)
        try:
            self.address = bind(self.socket, address, options | (keys.options if keys else {}))
        except BaseException:
            Listener.close(self)
            raise

    def close(self) -> None:
        self.socket.close()
        if self._guard:
            self._guard.stop()
        self._context.destroy()


class Port(Listener):
    """A ROUTER socket."""

    def __init__(self, address: str, max_part_bytes: int, keys: NodeKeys | None = None) -> None:
        limits: SocketOptions = {zmq.MAXMSGSIZE: max_part_bytes, zmq.RCVHWM: _QUEUED_MESSAGES}
        super().__init__(zmq.ROUTER, address, limits | {zmq.ROUTER_MANDATORY: 1}, keys)
        self._monitor = monitor_of(self.socket, zmq.EVENT_DISCONNECTED)

    def count_hang_ups(self) -> int:
        """The connections that have ended since the last call. ZeroMQ does not say whose they were."""
        return sum(1 for _ in events_of(self._monitor))

    def receive(self) -> Iterator[tuple[bytes, Packet]]:
        """The messages that are waiting, each with its sender's route."""
        for _ in range(_MESSAGES_PER_TURN):
            try:
                route = part = self.socket.recv(zmq.NOBLOCK, copy=False)
            except zmq.Again:
                return
            packet: Packet = []
            while part.more:
                part = self.socket.recv(copy=False)
                if len(packet) <= MAX_PARTS + 1:  # one too many is enough to have it refused
                    packet.append(part.buffer)
            yield route.bytes, packet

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
        self.socket.monitor(None, 0)
        super().close()
