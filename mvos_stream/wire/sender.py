"""The publishing side of the protocol, for any number of cameras."""

import weakref
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Self

from mvos_stream.core.arrays import Image
from mvos_stream.core.errors import InputError
from mvos_stream.wire.addresses import is_local
from mvos_stream.wire.clock import Offset
from mvos_stream.wire.frames import View, pack_frame
from mvos_stream.wire.keys import KeyFolder, client_options
from mvos_stream.wire.link import SILENCE_S, TURN_S, Link
from mvos_stream.wire.messages import MAX_WINDOW, Message, pack
from mvos_stream.wire.pixels import Pixels
from mvos_stream.wire.prober import Prober

NETWORK_JPEG_QUALITY = 92


class Sender:
    def __init__(
        self,
        address: str,
        cameras: Sequence[str],
        *,
        lossless: bool = False,
        jpeg_quality: int | None = None,
        keys: KeyFolder | None = None,
        sync_clock: bool = True,
    ) -> None:
        """Without `jpeg_quality`, frames go raw to this machine or in a lossless run, else as JPEG."""
        if jpeg_quality is not None and jpeg_quality not in range(1, 101):
            raise InputError(f"jpeg_quality must be from 1 to 100, not {jpeg_quality!r}")
        self._quality = jpeg_quality or (None if lossless or is_local(address) else NETWORK_JPEG_QUALITY)
        self._lossless = lossless
        self.sent = self.dropped = self._credited = self._window = 0
        self._first_session: int | None = None
        self._released = False
        hello = {"role": "publisher", "cameras": list(cameras), "lossless": lossless}
        self._clock_id: int | None = None  # of the node's clock, if it answers probes
        key_options = client_options(keys)
        self.link = Link(address, lambda: hello | {"seq": self.sent}, self._handle, key_options, lossless)
        self._prober = Prober(address, key_options) if sync_clock and not lossless else None
        if self._prober:
            weakref.finalize(self, self._prober.stop)  # its thread must not outlive a sender that is dropped

    @property
    def is_settled(self) -> bool:
        """Whether all that was sent has arrived, so that its memory is free again."""
        return self._credited == self.sent

    def encode(self, image: Image | bytes) -> Pixels:
        return Pixels.of(image, self._quality)

    def send(self, views: Sequence[View]) -> bool:
        """Live, the views are dropped if the node cannot take them. Lossless, this waits until it can.

        Their pixels are not copied, so they must not change until `is_settled`.
        """
        self.wait_for_credit()
        return self.offer(views)

    def wait_for_credit(self) -> None:
        if self._lossless:
            self._wait_unbroken(self._has_credit)
        else:
            self.link.wait_while_answered(self._has_credit, self._turn_s)

    def wait_for_node(self, timeout_s: float | None = None) -> bool:
        """Until a frame can be sent; False on a timeout."""
        return self.link.wait(self._has_credit, timeout_s, self._turn_s)

    def offer(self, views: Sequence[View]) -> bool:
        """As `send`, without waiting."""
        for view in views if self.link.session is not None else ():
            view.check(self.link.rig)
        if self._has_credit() and self.link.send(
            pack_frame(views, self.sent + 1, self.dropped, self._offset_of(views[0]))
        ):
            self.sent += 1
            return True
        if self._lossless:
            raise self.link.lost()
        self.dropped += 1
        return False

    def end_take(self) -> None:
        """Tell subscribers that the take is over, and close. Lossless, first wait until they have it all."""
        try:
            if self._lossless:
                self.link.send(pack("end", take=True, count=self.sent))
                self._wait_unbroken(lambda: self._released)
            else:
                self._leave(take=True)
        finally:
            self._disconnect()

    def close(self) -> None:
        """Free the cameras' names. Raises InputError if the node refused one of the last frames."""
        try:
            if not self.link.closed:
                self._leave(take=False)
        finally:
            self._disconnect()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        with suppress(*([InputError] if failure else [])):  # the first error is the one to see
            self.close()

    def _leave(self, take: bool) -> None:
        if self.link.send(pack("end", take=take, count=self.sent)) and self.link.session is not None:
            self.link.wait_while_answered(lambda: self._released or self.link.session is None)

    def _has_credit(self) -> bool:
        has_room = self.link.session is not None and self.sent - self._credited < self._window
        # A node that is slow to start would take what follows a repeated hello for new frames.
        return has_room and (self._lossless or self.link.silent_s < SILENCE_S) and self._knows_clock()

    def _knows_clock(self) -> bool:
        return self._prober is None or self._clock_id is None or self._prober.knows(self._clock_id)

    def _turn_s(self) -> float:
        """The prober's news comes with no message, so it is looked for often."""
        return TURN_S if self._knows_clock() else 0.001

    def _offset_of(self, view: View) -> Offset | None:
        return self._prober.offset_of(view.time_ns) if self._prober and self._clock_id is not None else None

    def _disconnect(self) -> None:
        if self._prober:
            self._prober.close()
        self.link.close()

    def _wait_unbroken(self, done: Callable[[], bool]) -> None:
        def check() -> bool:
            if self.sent and not self._released and self.link.has_lost(self._first_session):
                raise self.link.lost()
            return done()

        self.link.wait(check)

    def _handle(self, message: Message) -> None:
        if message.kind == "hello":
            self._window = message.integer("window", 1, MAX_WINDOW)
            self._clock_id = message.integer("clock") if "clock" in message else None
            if not self.sent:
                self._first_session = self.link.session
        if message.kind in ("hello", "credit"):
            self._credited = message.integer("seq", 0, self.sent)
        elif message.kind == "end":
            self._released = True
