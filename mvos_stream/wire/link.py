"""A client's end of the wire. It has no thread: it greets and pings the node while its owner waits on it."""

import math
import secrets
import time
from collections.abc import Callable, Iterable
from typing import Any

import zmq

from mvos_stream.core.errors import InputError
from mvos_stream.core.notices import Notice
from mvos_stream.core.rig import Rig
from mvos_stream.wire.keys import SocketOptions
from mvos_stream.wire.line import Line
from mvos_stream.wire.messages import (
    MAX_COUNT,
    MAX_PART_BYTES,
    STATUS_PERIOD_S,
    VERSION,
    Message,
    Packet,
    pack,
    unpack,
)

SILENCE_S = 3 * STATUS_PERIOD_S  # after this, a client says hello again, and after as long again it redials
LOST_S = 10.0  # after this, a lossless run is given up
TURN_S = 0.1


class StreamError(ConnectionError):
    """A stream broke off before its end. A command reports it in one line, and exits 1."""


class FrameRefused(InputError):
    """The node could not use one frame. The next may do."""


def listed(cameras: Iterable[str] | None) -> list[str] | None:
    """Cameras as a caller may name them, for a message."""
    return None if cameras is None else [cameras] if isinstance(cameras, str) else list(cameras)


class Link:
    def __init__(
        self,
        address: str,
        greeting: Callable[[], dict[str, Any]],
        handle: Callable[[Message], None],
        keys: SocketOptions,
        is_patient: bool,
    ) -> None:
        """`greeting` gives the fields of a hello. `handle` raises InputError for a bad message."""
        self.address = address
        self.is_patient = is_patient  # it is slow to redial: its messages are large, or none may be lost
        self.rig: Rig | None = None
        self.session: int | None = None  # None while the node does not know us
        self.status: dict[str, Any] = {}
        self._malformed = Notice()
        self._greeting, self._handle = greeting, handle
        self._client = secrets.randbelow(MAX_COUNT)  # by which the node knows us on a new connection
        self._refusal: InputError | None = None
        self._was_welcomed = False
        self._heard_at: float | None = None
        self._doubted_at: float | None = None  # when it noticed the silence
        self._greeted_at = self._spoke_at = self._woke_at = -math.inf
        self._looked_at = time.monotonic()
        self._line = Line(address, keys)

    @property
    def closed(self) -> bool:
        return self._line.socket.closed

    @property
    def silent_s(self) -> float:
        return 0.0 if self._heard_at is None else time.monotonic() - self._heard_at

    @property
    def is_catching_up(self) -> bool:
        """After a stall, until a ping has come back behind all that had piled up."""
        return time.monotonic() - self._woke_at < STATUS_PERIOD_S

    def send(self, packet: Packet) -> bool:
        """Never waits; False if there is no connection. The parts are not copied."""
        try:
            self._line.socket.send_multipart(packet, zmq.NOBLOCK, copy=False)
        except zmq.Again:
            return False
        self._spoke_at = time.monotonic()
        return True

    def wait(
        self,
        done: Callable[[], bool],
        timeout_s: float | None = None,
        turn_s: Callable[[], float] = lambda: TURN_S,
    ) -> bool:
        """Handle messages until `done()`; False on a timeout. Raises the node's refusals as InputError."""
        if self.closed:
            raise ValueError(f"the connection to {self.address} is closed")
        started = time.monotonic()
        if self._heard_at is None:
            self._heard_at = started
        while True:
            self._drain()
            self._mend()
            greeting_is_stuck = not self._greet()
            if done():
                return True
            left_s = math.inf if timeout_s is None else started + timeout_s - time.monotonic()
            if left_s <= 0:
                return False
            if self.session is not None and time.monotonic() - self._spoke_at > STATUS_PERIOD_S:
                self._ping()
            events = zmq.POLLIN | (zmq.POLLOUT if greeting_is_stuck else 0)
            self._line.socket.poll(math.ceil(1000 * min(turn_s(), left_s)), events)

    def wait_while_answered(
        self, done: Callable[[], bool], turn_s: Callable[[], float] = lambda: TURN_S
    ) -> bool:
        """As `wait`, but for a short time, and not at all for a node that has gone silent."""
        self.wait(lambda: done() or self.silent_s > SILENCE_S, SILENCE_S, turn_s)
        return done()

    def wait_for_rig(self, timeout_s: float | None = None) -> Rig:
        if not self.wait(lambda: self._was_welcomed, timeout_s):
            raise TimeoutError(f"{self.address}: {self.no_answer()} within {timeout_s:g} s")
        if self.rig is None:
            raise InputError(f"the node at {self.address} runs without a rig")
        return self.rig

    def latest_status(self) -> dict[str, Any]:
        self.wait(lambda: True)
        return self.status

    def no_answer(self) -> str:
        return self._line.trouble or "no node answers there"

    def has_lost(self, session: int | None) -> bool:
        """A lossless run cannot outlive the session that it began in."""
        return self.session != session or (self.silent_s > LOST_S and not self.is_catching_up)

    def lost(self) -> StreamError:
        return StreamError(f"lost the node at {self.address} in the middle of a lossless run")

    def leave(self) -> None:
        """Close as a subscriber does."""
        if not self.closed:
            self.send(pack("end"))
            self.close()

    def close(self) -> None:
        self._line.close()

    def note_malformed(self, error: InputError) -> None:
        self._malformed(f"a bad message came from {self.address}: {error}")

    def _ping(self) -> bool:
        return self.send(pack("ping", sent_ns=time.time_ns()))

    def _greet(self) -> bool:
        """Say hello if one is due; False if it could not be sent yet."""
        now = time.monotonic()
        if now - self._greeted_at < SILENCE_S or (self.session is not None and self.silent_s < SILENCE_S):
            return True
        hello = pack(
            "hello", version=VERSION, client=self._client, dial=self._line.redials, **self._greeting()
        )
        if sent := self.send(hello):
            self._greeted_at = now
        return sent

    def _mend(self) -> None:
        """Redial a node that stays silent. TCP would take long to try again, and then bring stale frames."""
        now = time.monotonic()
        if self.session is None:
            self._line.check_handshake()
        if self.silent_s < SILENCE_S:
            self._doubted_at = None
        elif self._doubted_at is None:
            self._doubted_at = now
        elif now - self._doubted_at > (LOST_S if self.is_patient or self.session is None else SILENCE_S):
            self._line.redial()
            self.session, self._greeted_at, self._doubted_at = None, -math.inf, now

    def _drain(self) -> None:
        now = time.monotonic()
        if now - self._looked_at > SILENCE_S and self.session is not None and self._ping():
            self._woke_at = now
        self._looked_at = now
        while self._line.socket.poll(0):
            packet = [part.buffer for part in self._line.socket.recv_multipart(copy=False)]
            self._heard_at = time.monotonic()
            try:
                self._take(Message(packet))
            except InputError as error:
                self.note_malformed(error)
        if refusal := self._refusal:
            self._refusal, self._greeted_at = None, -math.inf
            raise refusal

    def _take(self, message: Message) -> None:
        if message.kind == "hello":
            self.rig = Rig.from_dict(unpack(message.parts[0], MAX_PART_BYTES)) if message.parts else None
            self.session, self._was_welcomed = message.integer("session"), True
        elif message.kind == "status":
            self.status = {key: value for key, value in message.data.items() if key != "type"}
        elif message.kind == "ping":
            self._woke_at = -math.inf
        elif message.kind == "error" and message.text("code") != "stranger":
            kind = FrameRefused if message.flag("frame") else InputError
            self._refusal = self._refusal or kind(message.text("text", longest=MAX_PART_BYTES))
        elif message.kind == "error" and self.session is not None:
            self.session, self._greeted_at = None, -math.inf
        self._handle(message)
