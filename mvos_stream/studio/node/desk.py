"""What the node does for any client: greetings, pings, status, refusals. No sockets and no clock."""

import logging
import secrets
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import msgpack

from mvos_stream.core.allowance import LOG_PERIOD_S, Allowance
from mvos_stream.core.errors import InputError
from mvos_stream.studio.node.node_clock import NodeClock
from mvos_stream.studio.node.roster import Roster
from mvos_stream.wire.messages import MAX_COUNT, MAX_RATE, VERSION, Malformed, Message, Packet, pack
from mvos_stream.wire.port import Delivery

MAX_PEERS = 1024
MAX_REQUEST_RATE = 200  # hellos and commands a second, from one client
_MAX_ERROR_CHARACTERS = 2000

type Send = Callable[[bytes, Packet], Delivery]
type Reply = Callable[[Packet], object]
type Status = Callable[[], dict[str, Any]]

log = logging.getLogger(__name__)


@dataclass(eq=False, kw_only=True)
class Peer:
    route: bytes
    lossless: bool
    window: int  # how many messages may be under way
    credited: int  # the number of the last one that was dealt with
    client: int | None = None  # its own name for itself, which outlasts a connection
    dial: int = 0  # how many connections it gave up before this one
    heard_at: float = 0.0
    allowance: Allowance = field(default_factory=lambda: Allowance(MAX_RATE))
    session: int = field(default_factory=lambda: secrets.randbelow(MAX_COUNT))


class Desk[P: Peer](ABC):
    """The clients of one port."""

    role: str

    def __init__(self, roster: Roster, send: Send, status: Status, clock: NodeClock) -> None:
        self.roster, self._send, self._status, self._clock = roster, send, status, clock
        self.peers: dict[bytes, P] = {}
        self.refused = 0
        self.broken = 0  # connections that ended without an `end`
        self._goodbyes = 0  # whose connections have yet to end
        self._packed_rig = [msgpack.packb(roster.rig.to_dict())] if roster.rig else []
        self._refusal_log, self._break_log = Allowance(1, LOG_PERIOD_S), Allowance(1, LOG_PERIOD_S)

    def receive(self, route: bytes, packet: Packet, now: float) -> None:
        try:
            message, peer = Message(packet), self.peers.get(route)
            if message.kind == "end":
                self._goodbyes = min(self._goodbyes + 1, MAX_PEERS)
            if message.kind == "hello":
                self._welcome(route, message, now)
            elif message.kind == "clock":
                self._send(route, self._clock.answer(message))
            elif peer is None:
                self._send(route, pack("error", code="stranger", text="say hello first"))
            else:
                peer.heard_at = now
                self._answer(peer, message, now)
        except InputError as error:
            self.refuse(route, error, now)

    def refuse(self, route: bytes | None, error: InputError, now: float, frame: bool = False) -> None:
        """Count and log a bad message, and tell its sender, if given. With `frame`, the next one may do."""
        self.refused += 1
        code = "malformed" if isinstance(error, Malformed) else "refused"
        if route is not None:
            self._send(route, pack("error", code=code, text=str(error)[:_MAX_ERROR_CHARACTERS], frame=frame))
        if self._refusal_log.spend(now):
            log.warning("refused a %s's message (%d so far): %.300s", self.role, self.refused, error)

    def note_hang_ups(self, count: int, now: float) -> None:
        """Call once the messages that came before them have been received."""
        expected = min(count, self._goodbyes)
        self._goodbyes -= expected
        self.broken += count - expected
        if count > expected and self._break_log.spend(now):
            log.warning(
                "a %s's connection broke off (%d so far): it was killed or cut off, had no admitted key, "
                "or sent a part over the size limit",
                *(self.role, self.broken),
            )

    def announce(self, status: dict[str, Any]) -> None:
        """Send everyone the status. A send is also the only way to learn that a peer is gone."""
        packet = pack("status", **status)
        for peer in list(self.peers.values()):
            if self._send(peer.route, packet) is Delivery.GONE and not self._may_return(peer):
                self._part_with(peer)

    def _welcome(self, route: bytes, hello: Message, now: float) -> None:
        if (version := hello.integer("version")) != VERSION:
            raise InputError(f"this node speaks protocol version {VERSION}, not {version}")
        if (role := hello.text("role")) != self.role:
            raise InputError(f"this is the node's address for {self.role}s, not for a {role!r}")
        if route not in self.peers:
            if len(self.peers) >= MAX_PEERS:
                raise InputError(f"the node already has {MAX_PEERS} {self.role}s")
            client = hello.integer("client") if "client" in hello else None
            earlier = next(
                (p for p in self.peers.values() if client is not None and p.client == client), None
            )
            dial = hello.integer("dial") if "dial" in hello else 0
            if earlier and dial < earlier.dial:  # it waited on the old connection while the node was busy
                return
            self.peers[route] = self._admit(route, hello, earlier, now)
            self.peers[route].client, self.peers[route].dial = client, dial
            if earlier and earlier.route in self.peers:  # only now, so that its run goes on
                self._part_with(earlier)
        peer = self.peers[route]
        self._charge(peer, now)
        peer.heard_at = now
        terms = {"version": VERSION, "session": peer.session, "seq": peer.credited, "window": peer.window}
        self._send(route, pack("hello", self._packed_rig, role="node", clock=self._clock.id, **terms))
        self._send(route, pack("status", **self._status()))

    def _answer(self, peer: P, message: Message, now: float) -> None:
        if message.kind == "ping":
            self._send(peer.route, pack("ping", sent_ns=message.time_ns("sent_ns"), node_ns=time.time_ns()))
        elif message.kind == "control":
            self._charge(peer, now)
            if message.text("command") != "status":
                self._obey(peer, message, now)
                return
            self._send(peer.route, pack("status", **self._status()))
            if "id" in message:
                self._send(peer.route, pack("done", id=message.integer("id")))
        elif not self._handle(peer, message, now):
            raise Malformed(f"a {self.role} cannot send a message of type {message.kind!r}")

    def _charge(self, peer: P, now: float) -> None:
        if not peer.allowance.spend(now, MAX_RATE // MAX_REQUEST_RATE):
            raise InputError(f"a client may send up to {MAX_REQUEST_RATE} hellos and commands a second")

    def _obey(self, peer: P, message: Message, now: float) -> None:
        raise InputError(f"a {self.role} can only ask for the status, not for {message.text('command')!r}")

    def _may_return(self, peer: P) -> bool:
        """Whether to keep a peer for now, though its connection has gone."""
        return False

    def _part_with(self, peer: P) -> None:
        del self.peers[peer.route]

    @abstractmethod
    def _admit(self, route: bytes, hello: Message, earlier: P | None, now: float) -> P:
        """A new peer, or InputError. `earlier` is the same client, on a connection that it has given up."""

    @abstractmethod
    def _handle(self, peer: P, message: Message, now: float) -> bool:
        """Act on a message of this role's own; False if it is none."""
