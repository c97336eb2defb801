"""A node, cameras and a watcher, for a fault to be tried on."""

import json
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self

import cv2
import numpy as np

from bench.commands import CHECKOUT
from bench.studio.camera import EXPOSURE, frame_at
from mvos_stream import MaskSubscriber, NodeControl, Rig
from mvos_stream.media.images import read_image

PATIENCE_S = 120


@dataclass(frozen=True)
class Seen:
    """One instant, as the watcher got it."""

    at: float
    run: int
    index: int
    time_ns: int
    exposures: dict[str, float]
    iou: dict[str, float]

    @property
    def latency_s(self) -> float:
        return self.at - min(self.exposures.values())


class Rehearsal:
    """`take` is a synthetic one with JPEG frames. All that was started ends with the `with` block."""

    def __init__(self, take: Path) -> None:
        self.take, self.names = take, Rig.load(take / "cameras.json").names
        self.stack = ExitStack()
        self.folder = Path(self.stack.enter_context(TemporaryDirectory(prefix="mvos-")))
        self.frames, self.masks = (f"tcp://127.0.0.1:{port}" for port in free_ports(2))
        self.keys: Path | None = None  # the folder of all keys; every client goes by the name "client"
        self.seen: list[Seen] = []
        self._truth = {
            name: [
                read_image(path, cv2.IMREAD_GRAYSCALE) for path in sorted((take / "truth" / name).iterdir())
            ]
            for name in self.names
        }

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stack.close()

    def start(self, *command: object, on: Sequence[str] = (), log: str = "others") -> subprocess.Popen[str]:
        """`command` is a module and its arguments."""
        with (self.folder / f"{log}.log").open("a") as errors:
            words = [*on, sys.executable, "-m", *map(str, command)]
            process = subprocess.Popen(words, stdout=subprocess.PIPE, stderr=errors, text=True, cwd=CHECKOUT)
        self.stack.enter_context(process)
        self.stack.callback(process.kill)
        return process

    def node(self, *options: object, on: Sequence[str] = (), under: Sequence[object] = ()) -> Any:
        files = ("--rig", self.take / "cameras.json", "--background", self.take / "background")
        doors = ("--frames", self.frames, "--masks", self.masks)
        keys = ("--keys", self.keys / "node") if self.keys else ()
        return self.start(*under, "mvos_stream", "node", *files, *doors, *keys, *options, on=on, log="node")

    def camera(self, name: str, on: Sequence[str] = (), under: Sequence[object] = (), **terms: Any) -> Any:
        usual = {"take": str(self.take), "name": name, "to": self.frames, "keys": self._client_keys}
        return self.start(*under, "bench.studio.camera", json.dumps(usual | terms), on=on)

    def ready(self, process: subprocess.Popen[str]) -> float:
        """Waits for its first line, and returns the time."""
        assert process.stdout
        if not process.stdout.readline().startswith("ready"):
            raise RuntimeError(f"{process.args} did not start:\n{self.log('node')}{self.log('others')}")
        return time.monotonic()

    def log(self, name: str) -> str:
        path = self.folder / f"{name}.log"
        return path.read_text() if path.exists() else ""

    def status(self) -> dict[str, Any]:
        with NodeControl(self.masks, keys=self._client_keys, timeout=PATIENCE_S) as node:
            return node.status()

    def watch(self) -> None:
        """From now on, `seen` grows."""
        over = threading.Event()

        def run() -> None:
            with MaskSubscriber(self.masks, frames=True, timeout=0.2, keys=self._client_keys) as results:
                while not over.is_set():
                    with suppress(TimeoutError):
                        self.seen.append(self._judge(next(results.parcels())))

        thread = threading.Thread(target=run)
        thread.start()
        self.stack.callback(thread.join)
        self.stack.callback(over.set)

    def whole_instant(self, exposed_after: float = 0.0) -> Seen:
        """Waits for the first instant of all views that was exposed after that time."""
        checked = 0
        deadline = time.monotonic() + PATIENCE_S
        while time.monotonic() < deadline:
            for seen in self.seen[checked:]:
                checked += 1
                if len(seen.exposures) == len(self.names) and min(seen.exposures.values()) > exposed_after:
                    return seen
            time.sleep(0.02)
        raise TimeoutError(f"no whole instant came:\n{self.log('node')}{self.log('others')}")

    def during(self, seconds: float) -> list[Seen]:
        first = len(self.seen)
        time.sleep(seconds)
        return self.seen[first:]

    def until(self, condition: Callable[[], object]) -> None:
        deadline = time.monotonic() + PATIENCE_S
        while not condition():
            if time.monotonic() > deadline:
                raise TimeoutError(f"it never came to pass:\n{self.log('node')}{self.log('others')}")
            time.sleep(0.05)

    @property
    def _client_keys(self) -> str | None:
        return str(self.keys / "client") if self.keys else None

    def _judge(self, parcel: Any) -> Seen:
        at, result, iou = time.monotonic(), parcel.result, {}
        exposures = {name: EXPOSURE.unpack(p.data[-EXPOSURE.size :])[0] for name, p in parcel.pixels.items()}
        for name, mask in result.masks.items():
            truth = self._truth[name][frame_at(exposures[name], len(self._truth[name]))]
            iou[name] = np.count_nonzero(mask & truth) / max(np.count_nonzero(mask | truth), 1)
        return Seen(at, result.run, result.index, result.time_ns, exposures, iou)


def free_ports(count: int) -> list[int]:
    with ExitStack() as stack:
        servers = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [server.getsockname()[1] for server in servers]
