"""From received parcels to a disk, on threads, so that reception is not held up."""

import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from queue import Empty, Full, Queue
from typing import Protocol

from mvos_stream.core.cores import usable_cores
from mvos_stream.media.recording.layout import StoredInstant, StoredView
from mvos_stream.media.signed_png import encode_png
from mvos_stream.wire.pixels import Pixels
from mvos_stream.wire.results import Parcel

JPEG_QUALITY = 92
FLUSH_S = 0.25
# Between the instant being written and the one being handed over. A kill loses all three, and the slower
# the recorder the older they are, so slack belongs in the subscriber's buffer, which stays fresh.
QUEUED_INSTANTS = 1

type _Encoding = tuple[int, int, dict[str, Future[StoredView]]]  # index, time, views


class Store(Protocol):
    """All its methods are called from one thread."""

    @property
    def path(self) -> Path: ...

    def write(self, instant: StoredInstant) -> None: ...

    def flush(self) -> None:
        """Called every `FLUSH_S`, whether instants come or not."""

    def finish(self) -> None:
        """Called after the last instant, unless writing failed."""

    def close(self) -> None: ...


@contextmanager
def storing(store: Store, exact: bool) -> Iterator[Callable[[Parcel], None]]:
    """A function that stores parcels. However the block ends, all are stored, or the failure is raised.

    Raw frames become PNG if `exact`, else JPEG.
    """
    queue: Queue[_Encoding | None] = Queue(QUEUED_INSTANTS)

    def put(item: _Encoding | None) -> None:
        while not writing.done():
            with suppress(Full):
                return queue.put(item, timeout=FLUSH_S)
        writing.result()

    def add(parcel: Parcel) -> None:
        views = {name: encoders.submit(_encode, parcel, name, exact) for name in parcel.pixels}
        put((parcel.result.index, parcel.result.time_ns, views))

    with ThreadPoolExecutor(usable_cores(), "encode") as encoders, ThreadPoolExecutor(1, "write") as writer:
        try:
            writing = writer.submit(_write_all, queue, store)
        except KeyboardInterrupt:  # its thread may have started all the same
            queue.put(None)
            raise
        try:
            yield add
        finally:
            try:
                put(None)
            except KeyboardInterrupt:  # the writer must hear of the end, or it would keep the process alive
                put(None)
                raise
            writing.result()


def _encode(parcel: Parcel, name: str, exact: bool) -> StoredView:
    result, pixels = parcel.result, parcel.pixels[name]
    if pixels.encoding == "jpeg":
        frame = bytes(pixels.data)
    else:
        frame = encode_png(pixels.decode()) if exact else bytes(Pixels.of(pixels.decode(), JPEG_QUALITY).data)
    return StoredView(
        pixels.size,
        result.capture_ns[name],
        frame,
        encode_png(result.masks[name]) if name in result.masks else b"",
        result.confidence.get(name),
        result.faults.get(name, ()),
        result.poses.get(name),
    )


def _write_all(queue: Queue[_Encoding | None], store: Store) -> None:
    try:
        try:
            for instant in _with_ticks(queue):
                store.flush() if instant is None else store.write(instant)
            store.finish()
        finally:
            store.close()
    except OSError as error:
        cause = f"{error.strerror or error}: recording has stopped, and what was written before is kept"
        raise OSError(error.errno, cause, str(store.path)) from None


def _with_ticks(queue: Queue[_Encoding | None]) -> Iterator[StoredInstant | None]:
    """The instants in order, and None whenever a flush is due."""
    due_at = time.monotonic() + FLUSH_S
    while True:
        if (left_s := due_at - time.monotonic()) <= 0:
            yield None
            due_at = time.monotonic() + FLUSH_S
            continue
        with suppress(Empty):
            if (item := queue.get(timeout=left_s)) is None:
                return
            index, time_ns, views = item
            yield StoredInstant(index, time_ns, {name: job.result() for name, job in views.items()})
