"""The console on a running node: the operator's orders."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from mvos_stream.console.brush import Line
from mvos_stream.console.live_files import LiveFiles, strokes_beside
from mvos_stream.console.live_watcher import LiveWatcher
from mvos_stream.console.recorder import Recorder
from mvos_stream.console.station import Json, Station, Watcher, segment_options, sentence
from mvos_stream.console.trail import FLOW_WIDTH
from mvos_stream.core.box import read_box
from mvos_stream.core.errors import InputError
from mvos_stream.core.packed import Packed
from mvos_stream.media.masks import mask_path
from mvos_stream.wire.control import NodeControl
from mvos_stream.wire.messages import Fields


class Live(Station):
    has_outputs = True

    def __init__(self, address: str, keys: Path | None, out: Path, strokes: Path | None) -> None:
        super().__init__(
            {
                "stroke": self._stroke,
                "ignore": self._ignore,
                "box": self._box,
                "plate": self._plate,
                "forget-plates": self._forget_plates,
                "reset": self._reset,
                "record": self._record,
                "stop-recording": self._stop_recording,
            }
        )
        self._address, self._keys, self._out = address, keys, out
        self._node().close()  # a bad address or bad keys are refused now, not when the page is first opened
        self._files = LiveFiles(strokes or out / "strokes", out / "ignore")
        self._recorder: Recorder | None = None
        self._looked_at: dict[Watcher, float] = {}

    def watcher(self) -> Watcher:
        return LiveWatcher(self._address, self._keys, self._looked_at, self._state)

    def close(self) -> None:
        if self._recorder and self._recorder.is_running:
            with suppress(InputError):  # the log has it
                self._recorder.stop()

    def _node(self) -> NodeControl:
        return NodeControl(self._address, keys=self._keys)

    def _tell(self, order: Callable[[NodeControl], object]) -> None:
        with self._node() as node:
            order(node)

    def _state(self, box: list[float] | None) -> Json:
        recorder = self._recorder
        failure = recorder and recorder.failure
        return {
            "recording": recorder and recorder.state(),
            "saved": segment_options(self._files.strokes, self._files.ignore, box),
            "notices": [sentence(failure)] if failure else [],
        }

    def _stroke(self, request: Fields, watcher: Watcher) -> str:
        assert isinstance(watcher, LiveWatcher)
        with self._node() as node:
            line = Line.read(request, node.rig(), "subject", "background")
            name, seen_on = line.camera.name, request.items("seen", int)
            if len(seen_on) != len(line.points):
                raise InputError("each point needs the frame that it was put on")
            if newest := node.preview({name: FLOW_WIDTH}):
                line = replace(line, points=watcher.trail.carried(name, line.points, seen_on, newest))
            recording = self._recorder.newest_file if self._recorder and self._recorder.is_running else None
            painted = node.paint(name, line.strokes())
        change = self.history.add(str(line), partial(self._tell, lambda node: node.withdraw(painted)))
        with _saving(line):
            change.steps.append(self._files.save_stroke(line, painted))
            if recording:  # its frames keep the stream's numbers
                change.steps.append(
                    line.save_stroke(mask_path(strokes_beside(recording), name, painted.frame))
                )
        return f"Applied {line} at frame {painted.take_frame}, and saved it in {self._files.strokes}."

    def _ignore(self, request: Fields, _: Watcher) -> str:
        with self._node() as node:
            line = Line.read(request, node.rig(), "ignore", "erase")
            name = line.camera.name
            before = Packed(mask := node.ignored(name))
            node.set_ignore({name: (mask := line.ignore_mask(mask))})
            back = partial(self._tell, lambda node: node.set_ignore({name: before.unpack()}))
            change = self.history.add(str(line), back)
            with _saving(line):
                change.steps.append(self._files.save_ignore(name, mask))
            return f"Applied {line}. {_fate(node)}"

    def _box(self, request: Fields, _: Watcher) -> str:
        box = read_box(request.data["box"]) if "box" in request else None
        with self._node() as node:
            before = node.status()["volume"]
            node.set_volume(box)
            self.history.add(
                "the change of the box", partial(self._tell, lambda node: node.set_volume(before))
            )
            return f"The box is set. {_fate(node)}" if box else "The node is back to the volume of its start."

    def _plate(self, *_: object) -> str:
        with self._node() as node:
            taken, rig = node.take_plate(), node.rig()
            fixed = [one.name for one in (rig.cameras if rig else ()) if not one.poses]
            if lacking := [name for name in fixed if name not in taken]:
                raise InputError(
                    f"no frame came from {', '.join(lacking)}, so only the others have a new plate"
                )
            return f"Took a plate of all {len(taken)} cameras. {_fate(node)}"

    def _forget_plates(self, *_: object) -> str:
        self._tell(NodeControl.forget_plates)
        return "The node is back to the plates that it was started with."

    def _reset(self, *_: object) -> str:
        self._tell(NodeControl.reset)
        return "The engine starts afresh."

    def _record(self, *_: object) -> str:
        if self._recorder and self._recorder.is_running:
            raise InputError("a recording is under way")
        with self._node() as node:
            self._recorder = Recorder(self._address, self._keys, self._out.absolute(), node.rig() is not None)
        return f"Recording to {self._recorder.path}."

    def _stop_recording(self, *_: object) -> str:
        if not (self._recorder and self._recorder.is_running):
            raise InputError("no recording is under way")
        return self._recorder.stop()


@contextmanager
def _saving(line: Line) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"{line} is in use, but not saved: {error.filename}: {error.strerror}") from None


def _fate(node: NodeControl) -> str:
    return (
        "The node keeps it."
        if node.status()["saves"]
        else "The node forgets it when it stops: it has no --state."
    )
