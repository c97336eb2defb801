"""The node's subscribers: each gets results as its credit allows, and holds a bounded number back."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial

from mvos_stream.core.errors import InputError
from mvos_stream.core.laps import Laps
from mvos_stream.studio.node.desk import Desk, Peer, Send, Status
from mvos_stream.studio.node.node_clock import NodeClock
from mvos_stream.studio.node.orders import Orders
from mvos_stream.studio.node.roster import Roster
from mvos_stream.wire.messages import MAX_WINDOW, Message, pack
from mvos_stream.wire.pixels import Pixels
from mvos_stream.wire.port import Delivery
from mvos_stream.wire.results import Parcel, TakeEnd, pack_masks, pack_take_end


@dataclass(frozen=True)
class _Held:
    item: Parcel | TakeEnd
    must_arrive: bool


@dataclass(eq=False, kw_only=True)
class Subscriber(Peer):
    cameras: tuple[str, ...] | None  # None: all
    status_only: bool
    frames: bool
    jpeg: bool  # it can read frames that are JPEG
    soft: bool  # it can read mattes
    sent: int
    outbox: deque[_Held] = field(default_factory=deque)
    missed: int = 0  # since the last result that it was sent


class Outlet(Desk[Subscriber]):
    role = "subscriber"

    def __init__(self, roster: Roster, send: Send, status: Status, clock: NodeClock, orders: Orders) -> None:
        super().__init__(roster, send, status, clock)
        self.laps = Laps()
        self._orders = orders

    @property
    def readers(self) -> list[Subscriber]:
        return [peer for peer in self.peers.values() if not peer.status_only]

    @property
    def has_room(self) -> bool:
        """Whether a lossless run may go on: somebody keeps its results, and nobody is behind."""
        return bool(self._keepers) and not any(peer.outbox for peer in self._keepers)

    @property
    def is_settled(self) -> bool:
        return all(not peer.outbox and peer.credited == peer.sent for peer in self._keepers)

    @property
    def _keepers(self) -> list[Subscriber]:
        return [peer for peer in self.readers if peer.lossless]

    def publish(self, parcels: Sequence[Parcel], lossless: bool) -> None:
        for peer in self.readers if parcels else ():
            kept = deque(held for held in peer.outbox if held.must_arrive)
            if stale := len(peer.outbox) - len(kept):
                if not peer.missed:
                    self._send(peer.route, pack("behind"))
                peer.missed += stale
            peer.outbox = kept + deque(_Held(parcel, lossless and peer.lossless) for parcel in parcels)
        self.deliver()

    def end_take(self, end: TakeEnd) -> None:
        for peer in self.readers:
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
            Parcel(held.item.result, _frames_for(peer, held.item)),
            peer.cameras,
            peer.soft,
            seq=peer.sent + 1,
            missed=peer.missed,
            lossless=held.must_arrive,
        )
        if self._send(peer.route, packet) is not Delivery.SENT:
            return False
        peer.sent, peer.missed = peer.sent + 1, 0
        return True

    def _admit(self, route: bytes, hello: Message, earlier: Subscriber | None, now: float) -> Subscriber:
        if not (self.roster.rig or hello.flag("frames") or hello.flag("status_only")):
            raise InputError("this node runs without a rig, so it has no masks: ask for frames")
        seq = hello.integer("seq")
        lost = earlier.missed + len(earlier.outbox) + max(earlier.sent - seq, 0) if earlier else 0
        return Subscriber(
            route=route,
            cameras=self.roster.named_in(hello) if "cameras" in hello else None,
            status_only=hello.flag("status_only"),
            jpeg=hello.flag("jpeg"),
            lossless=hello.flag("lossless"),
            frames=hello.flag("frames"),
            soft=hello.flag("soft"),
            window=hello.integer("window", 1, MAX_WINDOW),
            credited=seq,
            sent=seq,
            missed=lost,
        )

    def _obey(self, peer: Subscriber, message: Message, now: float) -> None:
        self._orders.take(message, partial(self._send, peer.route), now)

    def _handle(self, peer: Subscriber, message: Message, now: float) -> bool:
        if message.kind == "credit":
            peer.credited = max(peer.credited, message.integer("seq", 0, peer.sent))
            self.deliver()
        elif message.kind == "end":
            self._part_with(peer)
        return message.kind in ("credit", "end")


def _frames_for(peer: Subscriber, parcel: Parcel) -> dict[str, Pixels]:
    """As they came, if it can read that or the node decodes none."""
    if not peer.frames:
        return {}
    decoded = parcel.result.frames
    return parcel.pixels if peer.jpeg or not decoded else {name: Pixels.of(decoded[name]) for name in decoded}
