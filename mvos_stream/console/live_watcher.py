"""One page's look at a running node."""

import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

from mvos_stream.console.output import Output
from mvos_stream.console.station import Json, Sight, Watcher
from mvos_stream.console.trail import Trail
from mvos_stream.core.errors import InputError
from mvos_stream.studio.report import troubles_of
from mvos_stream.wire.control import NodeControl
from mvos_stream.wire.messages import Fields
from mvos_stream.wire.preview import read_widths
from mvos_stream.wire.states import State

PATIENCE_S = 2.0
# Pictures a second: while the engine works for the easy share of the time or less, and at the full share.
MOST_RATE, LEAST_RATE = 15.0, 2.0
EASY_LOAD, FULL_LOAD = 0.7, 0.92
INSTANTS_A_PICTURE = 12  # a slow node has many cameras or a slow machine, so each picture costs it more
KEEPING_UP = 0.97  # of the cameras' rate
STUCK_S = 2.0
_SHOWN = ("state", "faults", "size", "rate", "skew_ms", "agreement")


class LiveWatcher(Watcher):
    def __init__(
        self,
        address: str,
        keys: Path | None,
        looked_at: dict[Watcher, float],
        own_state: Callable[[list[float] | None], Json],
    ) -> None:
        """`looked_at` is shared by all pages, which share the pictures that the node can spare."""
        self.trail = Trail()
        self._address, self._keys, self._looked_at, self._own_state = address, keys, looked_at, own_state
        self._node = NodeControl(address, keys=keys, timeout=PATIENCE_S)
        self._output: Output | None = None
        self._status: Json = {}
        self._trouble: str | None = None

    def look(self, request: Fields) -> Sight | None:
        widths, have = read_widths(request), request.items("have", int) if "have" in request else []
        self._looked_at[self] = time.monotonic()
        try:
            preview = self._node.preview(widths, (have[0], have[1]) if len(have) == 2 else None)
        except (OSError, InputError) as error:
            self._trouble = str(error)
            return None
        self._trouble, (self._status, self.rig) = None, self._node.last_heard
        if preview is None:
            return None
        self.trail.add(preview, request.text("pen") if "pen" in request else None)
        return Sight([preview.run, preview.index], preview)

    def state(self) -> Json:
        state: Json = self._own_state(self._status.get("volume")) | {"kind": "live", "title": self._address}
        status = self._status
        if self._trouble or not status:
            notice = f"The node cannot be reached ({self._trouble}). Trying again."
            return state | {"lost": True, "notices": [notice, *state["notices"]]}
        cameras = status["cameras"]
        return state | {
            "notices": _troubles(status) + state["notices"],
            "cameras": [
                {key: camera[key] for key in _SHOWN}
                | {"name": name, "dropped": camera["dropped"] + camera["missing"]}
                | ({"size": self.rig[name].size} if self.rig else {})
                for name, camera in cameras.items()
            ],
            "calm": _calm(status),
            "summary": _summary(status),
            "latencyMs": status["latency_ms"],
            "run": status["run"],
            "stuck": status["busy_ms"] > 1000 * STUCK_S,
            "hasFixed": bool(self.rig and not all(one.poses for one in self.rig.cameras)),
            "box": status["volume"],
            "bounds": status["bounds"],
        }

    def pause_s(self, request: Fields) -> float:
        """A page that is `eager` waits to see what the operator has just done."""
        status, now = self._status, time.monotonic()
        if request.flag("eager") or not status:
            return 1 / MOST_RATE
        pages = max(sum(now - at < PATIENCE_S for at in list(self._looked_at.values())), 1)
        least = min(LEAST_RATE, status["rate"] / INSTANTS_A_PICTURE) / pages
        rate = np.interp(_load(status), (EASY_LOAD, FULL_LOAD), (MOST_RATE, least))
        return float(min(1 / rate, PATIENCE_S / 2))

    def output(self, request: Fields) -> tuple[Json, list[bytes]]:
        if self._output is None:
            self._output = Output(self._address, self._keys, request.text("camera"), request.flag("cutout"))
        return self._output.next()

    def close(self) -> None:
        self._looked_at.pop(self, None)
        self._node.close()
        if self._output:
            self._output.close()


def _load(status: Json) -> float:
    """The share of the time that the engine works. It has none to spare if it is behind, or sets the pace."""
    rate, cameras = status["rate"], status["cameras"].values()
    offered = min((camera["rate"] for camera in cameras if camera["state"] == State.LIVE), default=0)
    if rate and (status["latency_ms"] is None or rate < KEEPING_UP * offered):
        return FULL_LOAD
    busy_ms = sum(ms["mean_ms"] for stage, ms in status["stages"].items() if stage in ("decode", "engine"))
    return float(rate * busy_ms / 1000)


def _troubles(status: Json) -> list[str]:
    cameras = status["cameras"]
    if all(camera["state"] == State.ABSENT for camera in cameras.values()):
        return ["No frames are coming: start the cameras, or a replay."]
    if status["busy_ms"] > 1000 * STUCK_S:
        return [
            f"The engine has been at one instant for {status['busy_ms'] // 1000} s: the pictures are old."
        ]
    if status["pending"] > 1 and not status["subscribers"] and not status["busy_ms"] and not status["rate"]:
        return ["A lossless replay waits for a subscriber: press Record, or start mvos record."]
    return [f"{name}{trouble}." for name, camera in cameras.items() for trouble in troubles_of(camera)]


def _calm(status: Json) -> str:
    count, plates = len(status["cameras"]), len(status["plates"])
    if not status["rate"]:
        return "Waiting for the node's first pictures."
    if not status["rig"]:
        return "The node has no rig yet, so these are the bare cameras."
    return f"All {count} cameras are live. Plates: {'all' if plates == count else plates or 'none'}."


def _summary(status: Json) -> str:
    latency = "" if status["latency_ms"] is None else f" · {status['latency_ms']:.0f} ms"
    return f"{status['rate']:.1f} instants/s{latency} · {status['dropped']} dropped"
