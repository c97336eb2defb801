"""Masks and status on a plain PUB socket, for listeners that only subscribe."""

from typing import Any

import msgpack
import zmq

from mvos_stream.core.instant import Result
from mvos_stream.core.rig import Rig
from mvos_stream.wire.keys import NodeKeys, SocketOptions
from mvos_stream.wire.messages import VERSION, Packet, pack
from mvos_stream.wire.port import Listener
from mvos_stream.wire.results import Parcel, pack_masks

QUEUED_INSTANTS = 4  # for a listener; PUB then drops the newest, so more would only be staler
_BUFFER_BYTES = 64 << 10  # the system's queue comes on top of ZeroMQ's
_MAX_REQUEST_BYTES = 4096


class Broadcast(Listener):
    def __init__(self, address: str, rig: Rig | None, keys: NodeKeys | None) -> None:
        options: SocketOptions = {
            zmq.SNDHWM: 2 * QUEUED_INSTANTS * (1 + len(rig.cameras) if rig else 1),  # it frees room by halves
            zmq.SNDBUF: _BUFFER_BYTES,
            zmq.MAXMSGSIZE: _MAX_REQUEST_BYTES,
        }
        super().__init__(zmq.PUB, address, options, keys)
        self._rig = rig and pack("rig", [msgpack.packb(rig.to_dict())], version=VERSION)
        self._sent = 0

    def send_masks(self, result: Result) -> None:
        self._sent += 1
        for name in result.masks:
            self._send(f"masks/{name}/", pack_masks(Parcel(result), [name], seq=self._sent, version=VERSION))

    def send_status(self, status: dict[str, Any]) -> None:
        self._send("status/", pack("status", version=VERSION, **status))
        if self._rig:
            self._send("rig/", self._rig)

    def _send(self, topic: str, packet: Packet) -> None:
        """Topics match by prefix, so each ends in a slash, which no camera's name holds."""
        self.socket.send_multipart([topic.encode(), *packet], copy=False)
