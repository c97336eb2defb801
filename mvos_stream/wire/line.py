"""A client's connection, and why its handshake fails."""

import logging
from collections.abc import Iterator

import zmq
from zmq.utils.monitor import recv_monitor_message

from mvos_stream.core.errors import InputError
from mvos_stream.wire.addresses import LINGER_MS, connect
from mvos_stream.wire.keys import SocketOptions
from mvos_stream.wire.messages import MAX_PART_BYTES

_DENIED, _MISMATCHED = zmq.EVENT_HANDSHAKE_FAILED_AUTH, zmq.EVENT_HANDSHAKE_FAILED_PROTOCOL
_CUT, _SUCCEEDED = zmq.EVENT_HANDSHAKE_FAILED_NO_DETAIL, zmq.EVENT_HANDSHAKE_SUCCEEDED
_NOTABLE_CUTS = 5  # a node that is killed midway cuts one too

log = logging.getLogger(__name__)


def events_of(monitor: zmq.Socket[bytes]) -> Iterator[int]:
    while monitor.poll(0):
        yield recv_monitor_message(monitor)["event"]


def monitor_of(socket: zmq.Socket[bytes], events: int) -> zmq.Socket[bytes]:
    """With no limit on its queue, since a full one would stop ZeroMQ's own thread."""
    address = f"inproc://monitor-{id(socket)}"
    monitor: zmq.Socket[bytes] = socket.context.socket(zmq.PAIR)
    monitor.setsockopt(zmq.RCVHWM, 0)
    socket.monitor(address, events)
    monitor.connect(address)
    return monitor


class Line:
    def __init__(self, address: str, keys: SocketOptions) -> None:
        self._address, self._keys = address, keys
        self._cuts = self.redials = 0
        self._dial()

    @property
    def trouble(self) -> str | None:
        """What seems wrong, if handshakes keep being cut short."""
        if self._cuts < _NOTABLE_CUTS:
            return None
        guess = "it has no keys, or others than ours" if self._keys else "it asks for keys"
        return f"the other end hangs up at once (perhaps {guess})"

    def check_handshake(self) -> None:
        """Raises InputError if the node has turned us away."""
        for event in events_of(self._monitor):
            self._cuts = self._cuts + 1 if event == _CUT else 0
            if self._cuts == _NOTABLE_CUTS:
                log.warning("%s: %s", self._address, self.trouble)
            if event in (_DENIED, _MISMATCHED):
                self.redial()  # ZeroMQ itself would never try again
                raise InputError(f"{self._address}: {self._refusal(event)}")

    def redial(self) -> None:
        self.close(linger_ms=0)
        self.redials += 1
        self._dial()

    def close(self, linger_ms: int = LINGER_MS) -> None:
        if not self.socket.closed:
            self.socket.monitor(None, 0)
            self.socket.context.destroy(linger_ms)

    def _dial(self) -> None:
        self.socket: zmq.Socket[bytes] = zmq.Context().socket(zmq.DEALER)
        self._monitor = monitor_of(self.socket, _DENIED | _MISMATCHED | _CUT | _SUCCEEDED)
        try:
            connect(self.socket, self._address, self._keys | {zmq.MAXMSGSIZE: MAX_PART_BYTES})
        except InputError:
            self.close()
            raise

    def _refusal(self, event: int) -> str:
        if event == _DENIED:
            return "the node does not admit this client's key: it is not in the node's admitted/ folder"
        if self._keys:
            return "this client has keys, and the node has none, or it is no node"
        return "the node asks for keys, or it is no node: pass this client's folder from `mvos keys`"
