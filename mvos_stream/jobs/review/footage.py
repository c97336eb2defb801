"""A take's instants in any order: for the operator one at a time, and for the engine from a frame on."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing, suppress
from math import prod

from mvos_stream.core.errors import InputError
from mvos_stream.core.instant import Instant
from mvos_stream.jobs.review.timeline import END, Timeline
from mvos_stream.take import Take

RECENT_BYTES, MOST_RECENT = 200 << 20, 64
# Where a seek is dear: how many frames are read through rather than seek, and how many a seek gathers before
# its frame, on a jump and on a step back.
READ_THROUGH, BEFORE_JUMP, BEFORE_STEP_BACK = 48, 2, 24
CHECK_EVERY_S = 0.01


def frame_numbers(take: Take) -> Sequence[int]:
    """As far as they can be told before the frames are decoded."""
    if take.indices and len(take) == len(take.indices):
        return take.indices
    if take.indices and take.clips:
        return [index for index in take.indices if take.origins(index)] or take.indices
    found: list[int] = []
    try:
        found.extend(row.index for row in take.rows())
    except InputError:
        if not found:
            raise
        found.extend(
            range(found[-1] + 1, take.indices.stop)
        )  # the engine will come to the damage, and say so
    if not found:
        raise InputError(f"{take.path}: it holds none of the frames and cameras that were chosen")
    return found


class Footage:
    """Threads may call it at once. It takes the frames that prove to be missing off the timeline."""

    def __init__(self, take: Take, timeline: Timeline) -> None:
        self._take, self._timeline = take, timeline
        instant_bytes = sum(3 * prod(camera.size) for camera in take.rig.cameras)
        self._room = min(max(RECENT_BYTES // instant_bytes, 1), MOST_RECENT)
        self._seeks_freely = bool(take.clips) and not any(clip.is_video for clip in take.clips.values())
        self._recent: OrderedDict[int, Instant] = OrderedDict()
        self._recent_lock, self._reader_lock = threading.Lock(), threading.Lock()
        self._reader: Generator[Instant] | None = None
        self._next = self._stop = END  # the range of the frames that are still to come from the reader

    def instant(self, index: int) -> Instant:
        """The nearest. Raises InputError if it is damaged."""
        while not (instant := self._recalled(nearest := self._timeline.nearest(index))):
            with self._reader_lock:
                instant = self._recalled(nearest) or self._read(nearest)
            if instant:
                break
            if self._timeline.nearest(index) == nearest:
                raise InputError(f"{self._take.path}: frame {nearest} is missing")
        return instant

    def onwards(self, start: int, check: Callable[[], None]) -> Generator[Instant]:
        """Recent ones come first, with no seek. Seeks are left to a thread, so that `check` may raise."""
        for index in self._timeline.between(start, END):
            if not (instant := self._recalled(index)):
                break
            yield instant
        else:
            return
        reader, thread = self._between(index, END), ThreadPoolExecutor(1, "seek")
        try:
            while True:
                job = thread.submit(next, reader, None)
                while not wait([job], CHECK_EVERY_S).done:
                    check()
                if not (instant := job.result()):
                    return
                yield instant
        finally:
            thread.submit(reader.close)
            thread.shutdown(wait=False)

    def close(self) -> None:
        with self._reader_lock:
            self._close_reader()
            self._recent.clear()

    def _recalled(self, index: int) -> Instant | None:
        with self._recent_lock:
            if index in self._recent:
                self._recent.move_to_end(index)
            return self._recent.get(index)

    def _read(self, index: int) -> Instant | None:
        with suppress(InputError):  # the damage may be in a frame on the way
            if not 0 <= index - self._next <= READ_THROUGH * (not self._seeks_freely):
                self._approach(index)
            return self._read_on(index)
        self._seek(index, END)
        return self._read_on(index)

    def _approach(self, index: int) -> None:
        if self._seeks_freely:  # reading ahead pays only if the frames come in turn
            self._seek(
                index, END if index - 1 in self._recent and index + 1 not in self._recent else index + 1
            )
            return
        is_step_back = any(near in self._recent for near in self._timeline.around(index, 0, 2))
        before = min(BEFORE_STEP_BACK if is_step_back else BEFORE_JUMP, self._room - 1)
        self._seek(self._timeline.around(index, before, 0)[0], END)

    def _read_on(self, index: int) -> Instant | None:
        self._next = END  # unless it goes well
        for instant in self._reader or ():
            with self._recent_lock:
                self._recent[instant.index] = instant
                self._recent.move_to_end(instant.index)
                if len(self._recent) > self._room:
                    self._recent.popitem(last=False)
            if instant.index >= index:
                self._next = instant.index + 1 if instant.index + 1 < self._stop else END
                return instant if instant.index == index else None
        return None

    def _seek(self, start: int, stop: int) -> None:
        self._close_reader()
        self._reader, self._stop = self._between(start, stop), stop

    def _close_reader(self) -> None:
        if self._reader:
            self._reader.close()
        self._reader, self._next = None, END

    def _between(self, start: int, stop: int) -> Generator[Instant]:
        with closing(iter(self._take.within(range(start, stop)))) as instants:
            for instant in instants:
                self._timeline.drop(start, instant.index)
                start = instant.index + 1
                yield instant
        self._timeline.drop(start, stop)
