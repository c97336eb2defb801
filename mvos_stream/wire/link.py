"""A client's end of the wire. It has no thread: it greets and pings the node while its owner waits on it."""

import logging
import math
import time
from collections.abc import Callable
from typing import Any

import zmq

from mvos_stream.core.errors import InputError
from mvos_stream.core.rig import Rig
from mvos_stream.wire.addresses import open_socket
from mvos_stream.wire.messages import (
    MAX_PART_BYTES,
    STATUS_PERIOD_S,
    VERSION,
    Message,
    Packet,
    pack,
    unpack,
)

SILENCE_S = 3 * STATUS_PERIOD_S  # after this, a client says hello again
LOST_S = 10.0  # after this, a lossless run is given up
_TURN_S = 0.1

log = logging.getLogger(__name__)


class StreamError(ConnectionError):
    """A stream broke off before its end. A command reports it in one line, and exits 1."""


class Link:
    def __init__(
        self, address: str, greeting: Callable[[], dict[str, Any]], handle: Callable[[Message], None]
    ) -> None:
        """`greeting` gives the fields of a hello. `handle` raises InputError for a bad message."""
        self.address = address
        self.rig: Rig | None = None
        self.session: int | None = None  # None while the node does not know us
        self.status: dict[str, Any] = {}
        self.malformed = 0
        self._greeting, self._handle = greeting, handle
        self._refusal: str | None = None
        self._heard_at: float | None = None
        self._greeted_at = self._spoke_at = -math.inf
        options = {zmq.IMMEDIATE: 1, zmq.MAXMSGSIZE: MAX_PART_BYTES}
        self._socket = open_socket(zmq.DEALER, address, bind=False, options=options)

    @property
    def closed(self) -> bool:
        return self._socket.closed

    @property
    def silent_s(self) -> float:
        return 0.0 if self._heard_at is None else time.monotonic() - self._heard_at

    def send(self, packet: Packet) -> bool:
        """Never waits; False if there is no connection. The parts are not copied."""
        try:
            self._socket.send_multipart(packet, zmq.NOBLOCK, copy=False)
        except zmq.Again:
            return False
        self._spoke_at = time.monotonic()
        return True

    def wait(self, done: Callable[[], bool], timeout_s: float | None = None) -> bool:
        """Handle messages until `done()`; False on a timeout. Raises the node's refusals as InputError."""
        if self.closed:
            raise ValueError(f"the connection to {self.address} is closed")
        started = time.monotonic()
        if self._heard_at is None:
            self._heard_at = started
        while True:
            self._drain()
            greeting_is_stuck = not self._greet()
            if done():
                return True
            left_s = math.inf if timeout_s is None else started + timeout_s - time.monotonic()
            if left_s <= 0:
                return False
            if self.session is not None and time.monotonic() - self._spoke_at > STATUS_PERIOD_S:
                self.send(pack("ping", sent_ns=time.time_ns()))
            events = zmq.POLLIN | (zmq.POLLOUT if greeting_is_stuck else 0)
            self._socket.poll(math.ceil(1000 * min(_TURN_S, left_s)), events)

    def wait_while_answered(self, done: Callable[[], bool]) -> bool:
        """As `wait`, but for a short time, and not at all for a node that has gone silent."""
        self.wait(lambda: done() or self.silent_s > SILENCE_S, SILENCE_S)
        return done()

    def wait_for_rig(self, timeout_s: float | None = None) -> Rig:
        self.wait(lambda: self.rig is not None, timeout_s)
        if self.rig is None:
            raise TimeoutError(f"no node answered at {self.address} within {timeout_s:g} s")
        return self.rig

    def has_lost(self, session: int | None) -> bool:
        """A lossless run cannot outlive the session that it began in."""
        return self.session != session or self.silent_s > LOST_S

    def lost(self) -> StreamError:
        return StreamError(f"lost the node at {self.address} in the middle of a lossless run")

    def close(self) -> None:
        self._socket.context.destroy()

    def _greet(self) -> bool:
        """Say hello if one is due; False if it could not be sent yet."""
        now = time.monotonic()
        if now - self._greeted_at < SILENCE_S or (self.session is not None and self.silent_s < SILENCE_S):
            return True
        if sent := self.send(pack("hello", version=VERSION, **self._greeting())):
            self._greeted_at = now
        return sent

    def _drain(self) -> None:
        while self._socket.poll(0):
            packet = [part.buffer for part in self._socket.recv_multipart(copy=False)]
            self._heard_at = time.monotonic()
            try:
                self._take(Message(packet))
            except InputError as error:
                self.count_malformed(error)
        if refusal := self._refusal:
            self._refusal, self._greeted_at = None, -math.inf
            raise InputError(refusal)

    def count_malformed(self, error: InputError) -> None:
        self.malformed += 1
        if self.malformed.bit_count() == 1:  # the 1st, 2nd, 4th, ...: a flood cannot fill the log
            log.warning("bad message number %d from %s: %s", self.malformed, self.address, error)

    def _take(self, message: Message) -> None:
        if message.kind == "hello":
            session, (rig,) = message.integer("session"), message.expect_parts(1)
            self.rig, self.session = Rig.from_dict(unpack(rig, MAX_PART_BYTES)), session
        elif message.kind == "status":
            self.status = {key: value for key, value in message.data.items() if key != "type"}
        elif message.kind == "error" and message.text("code") != "stranger":
            self._refusal = self._refusal or message.text("text", longest=MAX_PART_BYTES)
        elif message.kind == "error" and self.session is not None:
            self.session, self._greeted_at = None, -math.inf
        self._handle(message)
