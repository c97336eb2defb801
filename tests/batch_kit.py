"""A real Dask scheduler and workers, each a process, and takes that are long enough to cut."""

import json
from contextlib import ExitStack
from functools import cache, partial

import numpy as np
from command_kit import mvos
from fork_kit import start_module
from recording_kit import masks_in
from waiting_kit import awaited

from mvos_stream.media.synthetic import Scene

WALK = Scene(71, cameras=3, size=(256, 160), frames=30, fps=10)
PATIENCE_S = 120
wait_for = partial(awaited, patience_s=PATIENCE_S, every_s=0.003)


class Cluster(ExitStack):
    def __init__(self, folder, workers, *flags):
        super().__init__()
        self._folder, self._log = folder, self.enter_context((folder / "dask.log").open("w"))
        file, self._flags = folder / "scheduler.json", ("--host", "127.0.0.1", "--no-dashboard", *flags)
        self.scheduler = self._start(
            "scheduler", "--port", 0, "--dashboard-address", "127.0.0.1:0", "--scheduler-file", file
        )
        wait_for(lambda: file.exists() and file.read_text().endswith("}"))
        self.address = json.loads(file.read_text())["address"]
        self.workers = [self.add_worker() for _ in range(workers)]

    def add_worker(self):
        return self._start("worker", self.address, "--no-nanny", "--nthreads", 1, "--memory-limit", 0)

    def batch(self, *arguments, status=0):
        return mvos("batch", *arguments, "--scheduler", self.address, status=status)

    def start_batch(self, *arguments):
        process = start_module(["mvos_stream", "batch", *arguments, "--scheduler", self.address])
        self.enter_context(process)
        self.callback(process.kill)
        return process

    def _start(self, kind, *words):
        words = [f"distributed.cli.dask_{kind}", *words, *self._flags]
        process = self.enter_context(start_module(words, cwd=self._folder, errors=self._log))
        self.callback(process.kill)
        return process


@cache
def segmented(take, *options):
    """The folder that `mvos segment` writes."""
    out = take.with_name(f"{take.stem}-{abs(hash(options))}")
    mvos("segment", take, "--out", out, *options, status=0)
    return out


def by_frame(folder):
    """Each frame's masks as one row of booleans."""
    frames = {}
    for (_, index), mask in sorted(masks_in(folder).items()):
        frames.setdefault(index, []).append(np.frombuffer(mask, np.uint8) > 127)
    return {index: np.concatenate(views) for index, views in sorted(frames.items())}


def overlap(first, second):
    return np.count_nonzero(first & second) / either if (either := np.count_nonzero(first | second)) else 1.0


def chunks_in(out):
    """The finished ones."""
    return {path.name: path.stat().st_mtime_ns for path in out.glob(".mvos-batch/*/*/chunk-*")}
