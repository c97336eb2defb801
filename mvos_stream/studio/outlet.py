"""The node's subscribers: each gets results as its credit allows, and holds a bounded number back."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field

from mvos_stream.core.instant import Result
from mvos_stream.core.laps import Laps
from mvos_stream.core.rig import Rig
from mvos_stream.studio.desk import Desk, Peer, Send, Status
from mvos_stream.wire.messages import MAX_WINDOW, Message, pack
from mvos_stream.wire.port import Delivery
from mvos_stream.wire.results import TakeEnd, pack_masks, pack_take_end


@dataclass(frozen=True)
class _Held:
    item: Result | TakeEnd
    must_arrive: bool


@dataclass(eq=False, kw_only=True)
class Subscriber(Peer):
    frames: bool
    soft: bool  # it can read mattes
    sent: int
    outbox: deque[_Held] = field(default_factory=deque)
    missed: int = 0  # since the last result that it was sent


class Outlet(Desk[Subscriber]):
    role = "subscriber"

    def __init__(self, rig: Rig, send: Send, status: Status) -> None:
        super().__init__(rig, send, status)
        self.laps = Laps()

    @property
    def has_room(self) -> bool:
        """Whether a lossless run may go on: somebody keeps its results, and nobody is behind."""
        return bool(self._keepers) and not any(peer.outbox for peer in self._keepers)

    @property
    def is_settled(self) -> bool:
        return all(not peer.outbox and peer.credited == peer.sent for peer in self._keepers)

    @property
    def _keepers(self) -> list[Subscriber]:
        return [peer for peer in self.peers.values() if peer.lossless]

    def publish(self, results: Sequence[Result], lossless: bool) -> None:
        for peer in self.peers.values() if results else ():
            kept = deque(held for held in peer.outbox if held.must_arrive)
            if stale := len(peer.outbox) - len(kept):
                if not peer.missed:
                    self._send(peer.route, pack("behind"))
                peer.missed += stale
            peer.outbox = kept + deque(_Held(result, lossless and peer.lossless) for result in results)
        self.deliver()

    def end_take(self, end: TakeEnd) -> None:
        for peer in self.peers.values():
            peer.outbox.append(_Held(end, must_arrive=True))
        self.deliver()

    def deliver(self) -> None:
        self.laps.start()
        for peer in self.peers.values():
            while peer.outbox and self._deliver(peer, peer.outbox[0]):
                peer.outbox.popleft()
        self.laps.end("send")

    def _deliver(self, peer: Subscriber, held: _Held) -> bool:
        if isinstance(held.item, TakeEnd):
            return self._send(peer.route, pack_take_end(held.item)) is Delivery.SENT
        if peer.sent - peer.credited >= peer.window:
            return False
        packet = pack_masks(
            held.item,
            peer.cameras,
            peer.frames,
            peer.soft,
            seq=peer.sent + 1,
            missed=peer.missed,
            lossless=held.must_arrive,
        )
        if self._send(peer.route, packet) is not Delivery.SENT:
            return False
        peer.sent, peer.missed = peer.sent + 1, 0
        return True

    def _admit(self, route: bytes, hello: Message, now: float) -> Subscriber:
        return Subscriber(
            route=route,
            cameras=self._cameras_of(hello) if "cameras" in hello else self.rig.names,
            lossless=hello.flag("lossless"),
            frames=hello.flag("frames"),
            soft=hello.flag("soft"),
            window=hello.integer("window", 1, MAX_WINDOW),
            credited=hello.integer("seq"),
            sent=hello.integer("seq"),
        )

    def _handle(self, peer: Subscriber, message: Message, now: float) -> bool:
        if message.kind == "credit":
            peer.credited = max(peer.credited, message.integer("seq", 0, peer.sent))
            self.deliver()
        elif message.kind == "end":
            self._part_with(peer)
        return message.kind in ("credit", "end")
