"""Receive a node's masks."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, NoReturn, Self

from mvos_stream.core.errors import InputError
from mvos_stream.core.instant import Result
from mvos_stream.core.rig import Rig
from mvos_stream.wire.keys import KeyFolder, client_options
from mvos_stream.wire.link import Link, listed
from mvos_stream.wire.messages import MAX_WINDOW, Message, pack
from mvos_stream.wire.results import Parcel, TakeEnd, read_masks, read_take_end


@dataclass(frozen=True)
class _Unread:
    message: Message  # decoded only if it is not skipped
    seq: int
    lossless: bool
    session: int | None
    rig: Rig | None


class MaskSubscriber:
    """Iterate over it for results, until a take ends. Use it from one thread.

    Live, a reader that falls `buffer` results behind skips to the newest. A lossless run waits for it
    instead, unless `lossless` is False. `timeout` is the longest wait for a result, in seconds; then
    TimeoutError is raised. A node with soft edges sends mattes, or with `soft=False` hard masks.
    `keys` is this client's folder from `mvos keys`.
    """

    def __init__(
        self,
        address: str,
        cameras: Iterable[str] | None = None,
        *,
        frames: bool = False,
        timeout: float | None = None,
        lossless: bool = True,
        buffer: int = 4,
        soft: bool = True,
        keys: KeyFolder | None = None,
    ) -> None:
        if buffer not in range(1, MAX_WINDOW + 1):
            raise InputError(f"buffer must be from 1 to {MAX_WINDOW} results, not {buffer!r}")
        self.missed = 0  # results that were skipped because this reader was slow
        self.end: TakeEnd | None = None  # how the take ended, once iteration has stopped
        self._timeout = timeout
        self._unread: deque[_Unread | TakeEnd] = deque()
        self._received = self._credited = 0
        self._lossless_session: int | None = None  # set while a lossless run is under way
        hello = {"role": "subscriber", "cameras": listed(cameras), "window": buffer}
        hello |= {"frames": bool(frames), "lossless": bool(lossless), "soft": bool(soft), "jpeg": True}
        self._link = Link(
            address, lambda: hello | {"seq": self._received}, self._handle, client_options(keys), bool(frames)
        )
        self._frames = bool(frames)
        try:  # join now, so that no result is lost before the first read
            self._link.wait_while_answered(lambda: self._link.session is not None and bool(self._link.status))
        except BaseException:
            self._link.close()
            raise

    @property
    def rig(self) -> Rig:
        """The node's whole rig. Waits for the node, up to `timeout`. InputError if it runs without one."""
        return self._link.wait_for_rig(self._timeout)

    @property
    def status(self) -> dict[str, Any]:
        """The node's status, as last heard."""
        return self._link.latest_status()

    @property
    def in_lossless_run(self) -> bool:
        """Whether the last result belongs to a lossless run that has not ended yet."""
        return self._lossless_session is not None

    def __iter__(self) -> Iterator[Result]:
        """The results of one take: once it has ended, this iterator stays ended, and a new one goes on."""
        return iter(self.__next__, None)

    def __next__(self) -> Result:
        return self._next(Parcel.opened)

    def parcels(self) -> Iterator[Parcel]:
        """As iterating, but each result comes with its frames as they reached the node, not decoded."""
        return iter(lambda: self._next(lambda parcel: parcel), None)

    def wait(self, timeout: float | None = None) -> bool:
        """Whether the next result, or the take's end, is there within `timeout` seconds."""
        return self._link.wait(self._has_news, timeout)

    def wait_for_node(self, timeout: float | None = None) -> bool:
        """Whether a node has answered within `timeout` seconds."""
        return self._link.wait(lambda: self._link.session is not None, timeout)

    def timed_out(self) -> TimeoutError:
        cause = self._link.no_answer() if self._link.session is None else "are frames reaching it?"
        return TimeoutError(f"no masks from {self._link.address} for {self._timeout:g} s: {cause}")

    def close(self) -> None:
        self._link.leave()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _next[T](self, unpack: Callable[[Parcel], T]) -> T:
        self.end = None
        while True:
            if not self.wait(self._timeout):
                raise self.timed_out()
            item = self._unread.popleft()
            if isinstance(item, TakeEnd):
                self.end, self._lossless_session = item, None
                raise StopIteration
            if self._lossless_session not in (None, item.session):
                self._give_up()
            self._lossless_session = item.session if item.lossless else None
            try:
                return unpack(read_masks(item.message, item.rig))
            except InputError as error:
                self._link.note_malformed(error)

    def _has_news(self) -> bool:
        """Also gives credit. A result counts as dealt with only when the reader asks for the next."""
        done = next((item.seq - 1 for item in self._unread if isinstance(item, _Unread)), self._received)
        if done > self._credited and self._link.send(pack("credit", seq=done)):
            self._credited = done
        if not self._unread and self.in_lossless_run and self._link.has_lost(self._lossless_session):
            self._give_up()
        return bool(self._unread) and not self._link.is_catching_up

    def _give_up(self) -> NoReturn:
        self._lossless_session = None  # the reader may go on with the next run
        raise self._link.lost()

    def _handle(self, message: Message) -> None:
        if message.kind == "masks":
            self._received = message.integer("seq")
            self.missed += message.integer("missed")
            link, lossless = self._link, message.flag("lossless")
            self._unread.append(_Unread(message, self._received, lossless, link.session, link.rig))
            link.is_patient = lossless or self._frames
        elif message.kind == "end":
            self._unread.append(read_take_end(message))
        elif message.kind == "behind":
            kept = deque(item for item in self._unread if isinstance(item, TakeEnd) or item.lossless)
            self.missed += len(self._unread) - len(kept)
            self._unread = kept
