"""A Dask scheduler and one-core workers on this machine, whose costs can be read. For Linux."""

import json
import os
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import psutil
from distributed import Client

from bench.commands import CHECKOUT, MVOS
from bench.resident import memory_mb

SETTINGS = {"OPENBLAS_NUM_THREADS": "1", "DASK_DISTRIBUTED__WORKER__PROFILE__ENABLED": "False"}


class Cluster(NamedTuple):
    client: Client
    scheduler: int  # this and the workers are process ids
    workers: list[int]

    def batch(self, *arguments: object) -> tuple[float, str]:
        """The seconds of the whole command, and what it prints."""
        return timed(*MVOS, "batch", *arguments, "--scheduler", self.client.scheduler.address)

    def worker_peak_mb(self) -> float:
        return max(memory_mb(pid, "VmHWM") for pid in self.workers)


def timed(*words: object) -> tuple[float, str]:
    started = time.perf_counter()
    done = subprocess.run(list(map(str, words)), capture_output=True, text=True, cwd=CHECKOUT)
    if done.returncode:
        raise RuntimeError(done.stderr)
    return time.perf_counter() - started, done.stdout


def cpu_seconds(pid: int) -> float:
    return sum(psutil.Process(pid).cpu_times()[:2])


def task_seconds(tasks: Iterable[dict[str, Any]]) -> dict[str, float]:
    """By kind, from Dask's task stream."""
    seconds: dict[str, float] = defaultdict(float)
    for task in tasks:
        seconds[task["key"].split("-")[0]] += sum(one["stop"] - one["start"] for one in task["startstops"])
    return seconds


def _load_engine() -> None:
    from mvos_stream.engine.warm_up import warm_up
    from mvos_stream.jobs.batch import course  # noqa: F401

    warm_up("default", "builtin")


@contextmanager
def cluster_of(workers: int) -> Iterator[Cluster]:
    """Each worker is held to a core of its own. The engine is loaded, as on a cluster that has been used."""
    with ExitStack() as stack:
        file = Path(stack.enter_context(TemporaryDirectory()), "scheduler.json")

        def start(kind: str, *words: object, core: int | None = None) -> int:
            held = [] if core is None else ["taskset", "-c", core]
            command = [
                *held,
                sys.executable,
                "-m",
                "dask",
                kind,
                "--host",
                "127.0.0.1",
                "--no-dashboard",
                *words,
            ]
            process = subprocess.Popen(
                list(map(str, command)),
                cwd=CHECKOUT,
                stderr=subprocess.DEVNULL,
                env=os.environ | SETTINGS,
            )
            stack.enter_context(process)
            stack.callback(process.kill)
            return process.pid

        scheduler = start(
            "scheduler", "--port", 0, "--dashboard-address", "127.0.0.1:0", "--scheduler-file", file
        )
        while not (file.exists() and file.read_text().endswith("}")):
            time.sleep(0.05)
        address = json.loads(file.read_text())["address"]
        flags = address, "--no-nanny", "--nthreads", 1, "--memory-limit", 0
        pids = [start("worker", *flags, core=core) for core in sorted(os.sched_getaffinity(0))[:workers]]
        client = stack.enter_context(Client(address, set_as_default=False))
        client.wait_for_workers(workers, timeout=60)
        client.run(_load_engine)
        yield Cluster(client, scheduler, pids)
