"""A source that is read without pause, and connected again whenever it fails."""

import logging
import math
import threading
import time
from contextlib import closing
from typing import Self

import av

from mvos_stream.media.live.notices import Notice
from mvos_stream.media.live.pictures import TOO_LARGE, Coded, Picture
from mvos_stream.media.live.source import Source, SourceDown

_MAX_WAIT_S = 0.5  # of a packet for the decoder
_MAX_WAITING = 256
_PARTING_S = 0.3  # time for the reader to close the source; one that is blocked is left behind
_REPORT_GAP_S, _REMINDER_S = 5.0, 300.0

log = logging.getLogger(__name__)


class Feed:
    """A thread reads. Its owner decodes, so that slow decoding shifts no stamp and backs up no socket."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self._changed = threading.Condition()
        self._waiting: list[Coded] = []  # the newest packet, and those that its decoding needs
        self._waiting_since = 0.0
        self._failure: Exception | None = None
        self._stopping = threading.Event()
        self._outages = Outages(source.label)
        self._damaged, self._behind = Notice(), Notice()
        self._reader = threading.Thread(target=self._keep_reading, name="read", daemon=True)

    def __enter__(self) -> Self:
        self._reader.start()
        return self

    def __exit__(self, *failure: object) -> None:
        self._stopping.set()
        self._reader.join(_PARTING_S)

    def newest(self, timeout_s: float) -> tuple[Picture, int] | None:
        """The newest picture since the last call, and its stamp on the clock of time.perf_counter_ns."""
        with self._changed:
            self._changed.wait_for(lambda: self._waiting or self._failure, timeout_s)
            if self._failure:
                raise self._failure
            packets, self._waiting = self._waiting, []
        newest = None
        for packet in packets:
            try:
                newest = [newest, *packet.pictures()][-1]
            except av.FFmpegError:
                self._damaged(f"{self._source.label}: left out a frame that is damaged, or {TOO_LARGE}")
        return newest

    def _keep_reading(self) -> None:
        while not self._stopping.is_set():
            try:
                self._read()
            except SourceDown as down:
                self._outages.down(str(down), time.monotonic())
                self._stopping.wait(down.pause_s)
            except Exception as failure:
                with self._changed:
                    self._failure = failure
                    self._changed.notify()
                return

    def _read(self) -> None:
        is_unbroken = False
        with closing(self._source.packets()) as packets:
            for packet in packets:
                if self._stopping.is_set():
                    return
                if packet.stamp_ns is not None:
                    self._outages.up()
                if is_unbroken or packet.is_key:
                    is_unbroken = self._hand_over(packet)

    def _hand_over(self, packet: Coded) -> bool:
        """False if the decoder is so far behind that all must go until the next key frame."""
        with self._changed:
            if packet.is_key or not self._waiting:
                self._waiting, self._waiting_since = [], time.monotonic()
            if time.monotonic() - self._waiting_since < _MAX_WAIT_S and len(self._waiting) < _MAX_WAITING:
                self._waiting.append(packet)
                self._changed.notify()
                return True
            self._waiting = []
        self._behind(f"{self._source.label}: decoding fell behind, and goes on at the next key frame")
        return False


class Outages:
    """Tells when a source goes and comes back, in few lines however it flaps."""

    def __init__(self, label: str) -> None:
        self._label = label
        self._told: str | None = None  # why it is down, as far as the log knows
        self._told_at = -math.inf

    def down(self, reason: str, now: float) -> None:
        if now - self._told_at >= (_REMINDER_S if reason == self._told else _REPORT_GAP_S):
            self._told, self._told_at = reason, now
            log.warning("%s: %s; trying again", self._label, reason)

    def up(self) -> None:
        if self._told:
            self._told = None
            log.info("%s: connected", self._label)
