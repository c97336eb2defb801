"""One open page: its requests, and their answers.

A request is JSON with an `id` and an `ask`. An answer is the length of a JSON header as a little-endian
uint32, that header, and the parts whose lengths it lists.
"""

import json
import logging
import math
import struct
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import suppress
from functools import partial

from mvos_stream.console.drawing import MODES, drawn
from mvos_stream.console.layout import box_lines, plan_of
from mvos_stream.console.station import Json, Order, Station
from mvos_stream.core.box import read_box
from mvos_stream.core.camera import Pose
from mvos_stream.core.errors import InputError
from mvos_stream.wire.messages import STATUS_PERIOD_S, Fields
from mvos_stream.wire.preview import read_widths

type Answer = tuple[Json, Sequence[bytes]]

log = logging.getLogger(__name__)


class Page:
    def __init__(self, station: Station, orders: Executor) -> None:
        self._station, self._orders = station, orders
        self._watcher, self._thread = station.watcher(), ThreadPoolExecutor(1, "page")
        self._looks = {"look": self._look, "box-lines": self._box_lines, "output": self._watcher.output}
        self._poses: dict[str, Pose] = {}  # of the cameras that move, as last shown
        self._told_at = -math.inf

    def ask(self, request: Fields) -> Future[bytes]:
        """Pictures go on while an order takes its time, and a ping waits for neither."""
        ask = str(request.data.get("ask"))
        if ask in self._looks:
            return self._thread.submit(_answered, request, self._looks[ask])
        if ask in self._station.orders:
            return self._orders.submit(_answered, request, partial(self._obey, self._station.orders[ask]))
        known = Future[bytes]()
        known.set_result(_packed(request, {} if ask == "ping" else {"error": "this console cannot do that"}))
        return known

    def close(self) -> None:
        with suppress(RuntimeError):  # the interpreter is shutting down
            self._thread.submit(self._watcher.close)
        self._thread.shutdown(wait=False)

    def _obey(self, order: Order, request: Fields) -> Answer:
        said = order(request, self._watcher)
        log.info("%s", said)
        return {"said": said}, []

    def _look(self, request: Fields) -> Answer:
        if (mode := request.text("mode")) not in MODES:
            raise InputError(f"the mode must be one of {', '.join(MODES)}")
        started, widths = time.monotonic(), read_widths(request)
        answer: Json = {}
        parts = []
        if sight := self._watcher.look(request):
            tiles, views = sight.preview.tiles, []
            parts.append(sight.preview.samples.astype("<f8").tobytes())
            for name, tile in tiles.items():
                with suppress(InputError):  # a damaged JPEG, which a node without a rig has not looked into
                    parts.append(drawn(tile, widths[name], mode, sight.strokes.get(name)))
                    views.append({"camera": name, "size": tile.size})
            self._poses |= {name: tile.pose for name, tile in tiles.items() if tile.pose}
            answer["picture"] = {"key": sight.key, "index": sight.preview.index, "views": views} | sight.facts
        if request.flag("fresh") or started - self._told_at > STATUS_PERIOD_S:
            self._told_at, rig = started, self._watcher.rig
            shared = {"plan": rig and plan_of(rig, self._poses), "undo": self._station.history.newest}
            answer["state"] = self._watcher.state() | shared
        pause_s = started + self._watcher.pause_s(request) - time.monotonic()
        return answer | {"pauseMs": round(1000 * max(pause_s, 0))}, parts

    def _box_lines(self, request: Fields) -> Answer:
        box, rig = read_box(request.data.get("box")), self._watcher.rig
        wanted = set(request.items("cameras", str))
        cameras = [camera for camera in (rig.cameras if rig else ()) if camera.name in wanted]
        return {"lines": [[one.name, box_lines(box, one, self._poses.get(one.name))] for one in cameras]}, []


def _answered(request: Fields, work: Callable[[Fields], Answer]) -> bytes:
    try:
        return _packed(request, *work(request))
    except InputError as error:
        cause = str(error)
    except OSError as error:
        cause = f"{error.filename}: {error.strerror}" if error.filename else str(error)
    except Exception:  # the page must not wait for ever
        log.exception("a request of the page failed")
        cause = "the console failed at that; its log says why"
    return _packed(request, {"error": cause})


def _packed(request: Fields, answer: Json, parts: Sequence[bytes] = ()) -> bytes:
    number = request.data.get("id")
    envelope = {"id": number if isinstance(number, int) else None, "parts": list(map(len, parts))}
    header = json.dumps(answer | envelope, separators=(",", ":")).encode()
    return b"".join([struct.pack("<I", len(header)), header, *parts])
