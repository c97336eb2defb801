"""A publisher's measure of the node's clock.

Probes have a thread and a connection of their own: they must be read the moment that they return, and
must not queue behind frames.
"""

import threading
from contextlib import suppress

import zmq

from mvos_stream.core.errors import InputError
from mvos_stream.wire.addresses import LINGER_MS, connect
from mvos_stream.wire.clock import Offset, OffsetFit, SteadyClock
from mvos_stream.wire.keys import SocketOptions
from mvos_stream.wire.link import SILENCE_S
from mvos_stream.wire.messages import MAX_HEADER_BYTES, Message, pack

PERIOD_S = 0.2
EAGER_PROBES = 64  # the first go without a pause, for as long as the estimate is rough
_TURN_MS = 50
_EXACT_NS = 500_000


class Prober:
    def __init__(self, address: str, keys: SocketOptions) -> None:
        self._clock = SteadyClock()
        self._address = address
        self._clock_id: int | None = None
        self._fit = OffsetFit()
        self._options = keys | {zmq.MAXMSGSIZE: MAX_HEADER_BYTES}
        self._known: tuple[int, Offset] | None = None  # the id of a node's clock, and its offset
        self._stepped_ns, self._age_ns = 0, 0  # of the last stamp
        self._closed = threading.Event()
        self._thread = threading.Thread(target=self._run, name="clock", daemon=True)
        self._thread.start()

    def knows(self, clock_id: int) -> bool:
        return self._known is not None and self._known[0] == clock_id

    def offset_of(self, stamp_ns: int) -> Offset:
        """What takes a stamp of this host's Unix clock to the node's steady one. Call it once it `knows`."""
        assert self._known is not None
        offset, now_ns = self._known[1], self._clock.now_ns()
        # A stamp may be from before the clock was set. Then only the earlier step gives it its usual age.
        steps = self._clock.stepped_ns(), self._stepped_ns
        self._stepped_ns = min(steps, key=lambda step: abs(now_ns - stamp_ns + step - self._age_ns))
        self._age_ns = now_ns - stamp_ns + self._stepped_ns
        return Offset(offset.at(now_ns) - self._stepped_ns, offset.error_ns, offset.drift)

    def stop(self) -> None:
        self._closed.set()

    def close(self) -> None:
        self.stop()
        self._thread.join()

    def _run(self) -> None:
        with zmq.Context() as context:
            while not self._closed.is_set():
                # After any trouble, a new connection: TCP is slow to try an old one again.
                with context.socket(zmq.DEALER) as socket, suppress(zmq.Again, InputError):
                    connect(socket, self._address, self._options)
                    while not self._closed.is_set():
                        self._probe(socket)
                    socket.linger = LINGER_MS
                    socket.send_multipart(pack("end"), zmq.NOBLOCK)
                self._closed.wait(PERIOD_S)

    def _probe(self, socket: zmq.Socket[bytes]) -> None:
        if not self._is_ready(socket, zmq.POLLOUT, SILENCE_S):
            return
        sent_ns = self._clock.now_ns()
        socket.send_multipart(pack("clock", sent_ns=sent_ns), zmq.NOBLOCK)
        if not self._is_ready(socket, zmq.POLLIN, SILENCE_S):
            return
        back_ns, answer = self._clock.now_ns(), Message(socket.recv_multipart())
        if (clock_id := answer.integer("clock")) != self._clock_id:
            self._clock_id, self._fit = clock_id, OffsetFit()
        if offset := self._fit.add(sent_ns, answer.time_ns("node_ns"), back_ns):
            self._known = clock_id, offset
            if offset.error_ns < _EXACT_NS or len(self._fit) > EAGER_PROBES:
                self._closed.wait(PERIOD_S)

    def _is_ready(self, socket: zmq.Socket[bytes], event: int, patience_s: float) -> bool:
        """False if the prober is closed meanwhile."""
        for _ in range(round(1000 * patience_s / _TURN_MS)):
            if socket.poll(_TURN_MS, event):
                return True
            if self._closed.is_set():
                return False
        raise zmq.Again
