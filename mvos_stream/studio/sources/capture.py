"""A capture node: one source's frames, sent to a node as they come."""

import math
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, Self

from av.video.reformatter import VideoReformatter

from mvos_stream.core.errors import InputError
from mvos_stream.core.notices import Notice
from mvos_stream.media.live.feed import Feed
from mvos_stream.media.live.modes import Size, size_text
from mvos_stream.media.live.pictures import MAX_PIXELS, TOO_LARGE, Picture
from mvos_stream.media.live.source import Source
from mvos_stream.media.video import as_bgr
from mvos_stream.wire.link import FrameRefused
from mvos_stream.wire.pixels import jpeg_size
from mvos_stream.wire.publisher import FramePublisher

_TURN_S = 0.1
_APART_NS = 900_000  # closer stamps are those of arrival, in a burst


class Uplink:
    """A source's way to the node, which no single bad frame can break."""

    def __init__(
        self, publisher: FramePublisher, label: str, size: Size | None, on_ready: Callable[[Size], None]
    ) -> None:
        """`size` is what the frames must have, if that is stated."""
        self.camera, self._publisher = publisher.camera, publisher
        self._status: Mapping[str, Any] = {}
        self._label, self._stated_size, self._on_ready = label, size, on_ready
        self._is_ready = False
        self._last_size: Size | None = None
        self._converter = VideoReformatter()
        self._damaged = Notice()

    def admits(self, picture: Picture) -> bool:
        """Damage can change a frame's size, so a size counts only once two frames in a row have it."""
        try:
            size = _size_of(picture)
        except InputError:
            self._damaged(f"{self._label}: left out a frame that is not a JPEG file")
            return False
        last_size, self._last_size = self._last_size, size
        if size == last_size:
            self._accept(size)
        return size == last_size

    def expect(self, picture: Picture) -> None:
        """Take the size from a frame that is known to be sound."""
        self._last_size = _size_of(picture)
        self._accept(self._last_size)

    def send(self, picture: Picture, stamp_ns: int, index: int | None = None) -> None:
        """`stamp_ns` is on the clock of time.perf_counter_ns, which no step of the wall clock moves."""
        image = picture if isinstance(picture, bytes) else as_bgr(picture, self._converter)
        time_ns = stamp_ns + time.time_ns() - time.perf_counter_ns()
        with self._despite_refusals():
            self._publisher.send(image, time_ns=time_ns, index=index)

    def wait_for_node(self, timeout_s: float) -> bool:
        """Whether a node can take a frame. It also keeps the link alive, and raises the node's errors."""
        with self._despite_refusals():
            return self._publisher.wait_for_node(timeout_s)
        return False

    def count_dropped(self, frames: int) -> None:
        self._publisher.count_dropped(frames)

    def status(self) -> Mapping[str, Any]:
        """The same object, until the node has sent a newer one."""
        with self._despite_refusals():
            self._status = self._publisher.status
        return self._status

    def end_take(self) -> None:
        with self._despite_refusals():
            self._publisher.end_take()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *failure: object) -> None:
        with self._despite_refusals():
            self._publisher.__exit__(*failure)

    def _accept(self, size: Size) -> None:
        if self._stated_size and size != self._stated_size:
            raise InputError(
                f"{self._label}: its frames are {size_text(size)}, not {size_text(self._stated_size)}"
            )
        if math.prod(size) > MAX_PIXELS:
            raise InputError(f"{self._label}: its frames are {size_text(size)}, which is {TOO_LARGE}")
        if not self._is_ready:
            self._is_ready = True
            self._on_ready(size)

    @contextmanager
    def _despite_refusals(self) -> Iterator[None]:
        try:
            yield
        except FrameRefused as refusal:
            self._damaged(f"{self._label}: the node left out a frame: {refusal}")


def capture(source: Source, uplink: Uplink, most_fps: float | None = None) -> None:
    """Send the newest frames whenever there are any, until interrupted."""
    period_ns = 1e9 / most_fps if most_fps else 0.0
    last_ns = due_ns = -math.inf
    with Feed(source) as feed:
        while True:
            pictures, left_out = feed.fresh(_TURN_S)
            uplink.wait_for_node(0)
            uplink.count_dropped(0 if most_fps else left_out)
            for picture, stamp_ns in pictures:
                # Half a period of slack, so that jitter costs no frame of a source at that very rate.
                if uplink.admits(picture) and stamp_ns > max(last_ns + _APART_NS, due_ns - period_ns / 2):
                    last_ns, due_ns = stamp_ns, max(due_ns, stamp_ns - period_ns / 2) + period_ns
                    if uplink.wait_for_node(0):
                        uplink.send(picture, stamp_ns)
                    else:
                        uplink.count_dropped(1)


def _size_of(picture: Picture) -> Size:
    if isinstance(picture, bytes):
        return jpeg_size(picture)
    is_on_its_side = round(picture.rotation / 90) % 2
    return (picture.height, picture.width) if is_on_its_side else (picture.width, picture.height)
