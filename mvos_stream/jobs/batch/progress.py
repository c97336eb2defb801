"""One bar for all takes."""

import logging
import sys
import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Never

from tqdm import tqdm
from tqdm.contrib.logging import logging_redirect_tqdm

from mvos_stream.jobs.batch.task import SEGMENTING, Beat
from mvos_stream.jobs.redraw import redraw_seconds

log = logging.getLogger(__name__)


class Progress:
    """Dask's own thread brings the beats."""

    def __init__(self, bar: tqdm[Never], takes: int) -> None:
        self._bar, self._takes, self._turn = bar, takes, threading.Lock()
        self._ended = self._done = 0
        self._worth: dict[str, int] = {}  # the frames of each task that is out
        self._beats: dict[str, Beat] = {}
        self._noticed: set[str] = set()

    def count(self, frames: int, done: int = 0) -> None:
        """Add a take's frames, of which an earlier run has `done` some."""
        with self._turn:
            self._bar.total = (self._bar.total or 0) + frames
            self._bar.initial += done
            self._done += done
            self._draw()

    def expect(self, key: str, frames: int) -> None:
        self._worth[key] = frames

    def hear(self, beat: Beat) -> None:
        if beat.notice and beat.notice not in self._noticed:
            self._noticed.add(beat.notice)
            log.info("%s", beat.notice)
        with self._turn:
            if beat.key in self._worth:
                self._beats[beat.key] = beat
                self._draw()

    def end_task(self, key: str, is_done: bool) -> int:
        """Returns the frames that it has added."""
        with self._turn:
            frames = self._worth.pop(key) * is_done
            self._done += frames
            self._beats.pop(key, None)
            self._draw()
        return frames

    def end_take(self, frames_left: int) -> None:
        self._ended += 1
        self.count(-frames_left)

    def _draw(self) -> None:
        beats = self._beats.values()
        under_way = sum(min(one.instants, self._worth[one.key]) for one in beats if one.doing == SEGMENTING)
        doing = Counter(one.doing for one in beats if one.doing)
        tasks = "".join(f", {count} {what}" for what, count in sorted(doing.items()))
        self._bar.set_description(f"{self._ended} of {self._takes} takes", refresh=False)
        self._bar.set_postfix_str(tasks.removeprefix(", "), refresh=False)
        self._bar.update(self._done + under_way - self._bar.n)


@contextmanager
def progress_of(takes: int) -> Iterator[Progress]:
    with (
        logging_redirect_tqdm([logging.getLogger("mvos_stream")]),
        tqdm(
            desc=f"0 of {takes} takes", total=0, unit="frame", mininterval=redraw_seconds(), miniters=0,
            smoothing=0,
        ) as bar,
    ):  # fmt: skip
        yield Progress(bar, takes)


def say(line: str, is_error: bool) -> None:
    """Above the bar."""
    with tqdm.external_write_mode():
        print(line, file=sys.stderr if is_error else sys.stdout, flush=True)
