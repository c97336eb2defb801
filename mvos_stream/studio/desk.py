"""What the node does for any client: greetings, pings, status, refusals. No sockets and no clock."""

import logging
import math
import secrets
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Generic, TypeAlias, TypeVar

import msgpack

from mvos_stream.core.errors import InputError
from mvos_stream.core.rig import Rig
from mvos_stream.wire.messages import MAX_COUNT, VERSION, Malformed, Message, Packet, pack
from mvos_stream.wire.port import Delivery

MAX_PEERS = 1024
_LOG_PERIOD_S = 5.0
_MAX_ERROR_CHARACTERS = 2000

Send: TypeAlias = Callable[[bytes, Packet], Delivery]
Status: TypeAlias = Callable[[], dict[str, Any]]

log = logging.getLogger(__name__)


@dataclass(eq=False, kw_only=True)
class Peer:
    route: bytes
    cameras: tuple[str, ...]
    lossless: bool
    window: int  # how many messages may be under way
    credited: int  # the number of the last one that was dealt with
    heard_at: float = 0.0
    session: int = field(default_factory=lambda: secrets.randbelow(MAX_COUNT))


P = TypeVar("P", bound=Peer)


class Desk(ABC, Generic[P]):
    """The clients of one port."""

    role: str

    def __init__(self, rig: Rig, send: Send, status: Status) -> None:
        self.rig, self._send, self._status = rig, send, status
        self.peers: dict[bytes, P] = {}
        self.refused = 0
        self._packed_rig = msgpack.packb(rig.to_dict())
        self._logged_at = -math.inf

    def receive(self, route: bytes, packet: Packet, now: float) -> None:
        try:
            message, peer = Message(packet), self.peers.get(route)
            if message.kind == "hello":
                self._welcome(route, message, now)
            elif peer is None:
                self._send(route, pack("error", code="stranger", text="say hello first"))
            else:
                peer.heard_at = now
                self._answer(peer, message, now)
        except InputError as error:
            self.refuse(route, error, now)

    def refuse(self, route: bytes | None, error: InputError, now: float) -> None:
        """Count and log a bad message, and tell its sender, if that has not left."""
        self.refused += 1
        code = "malformed" if isinstance(error, Malformed) else "refused"
        if route is not None:
            self._send(route, pack("error", code=code, text=str(error)[:_MAX_ERROR_CHARACTERS]))
        if now - self._logged_at >= _LOG_PERIOD_S:
            self._logged_at = now
            log.warning("refused a %s's message (%d so far): %.300s", self.role, self.refused, error)

    def announce(self) -> None:
        """Send everyone the status. A send is also the only way to learn that a peer is gone."""
        packet = pack("status", **self._status())
        for peer in list(self.peers.values()):
            if self._send(peer.route, packet) is Delivery.GONE:
                self._part_with(peer)

    def _welcome(self, route: bytes, hello: Message, now: float) -> None:
        if (version := hello.integer("version")) != VERSION:
            raise InputError(f"this node speaks protocol version {VERSION}, not {version}")
        if (role := hello.text("role")) != self.role:
            raise InputError(f"this is the node's address for {self.role}s, not for a {role!r}")
        if route not in self.peers:
            if len(self.peers) >= MAX_PEERS:
                raise InputError(f"the node already has {MAX_PEERS} {self.role}s")
            self.peers[route] = self._admit(route, hello, now)
        peer = self.peers[route]
        peer.heard_at = now
        terms = {"version": VERSION, "session": peer.session, "seq": peer.credited, "window": peer.window}
        self._send(route, pack("hello", [self._packed_rig], role="node", **terms))
        self._send(route, pack("status", **self._status()))

    def _answer(self, peer: P, message: Message, now: float) -> None:
        if message.kind == "ping":
            self._send(peer.route, pack("ping", sent_ns=message.time_ns("sent_ns"), node_ns=time.time_ns()))
        elif message.kind == "control":
            if (command := message.text("command")) != "status":
                raise InputError(f"this node has no command {command!r}")
            self._send(peer.route, pack("status", **self._status()))
        elif not self._handle(peer, message, now):
            raise Malformed(f"a {self.role} cannot send a message of type {message.kind!r}")

    def _cameras_of(self, hello: Message) -> tuple[str, ...]:
        if not (names := hello.items("cameras", str)):
            raise InputError("name at least one camera")
        return tuple(self.rig[name].name for name in names)

    def _part_with(self, peer: P) -> None:
        del self.peers[peer.route]

    @abstractmethod
    def _admit(self, route: bytes, hello: Message, now: float) -> P:
        """A new peer, or InputError."""

    @abstractmethod
    def _handle(self, peer: P, message: Message, now: float) -> bool:
        """Act on a message of this role's own; False if it is none."""
