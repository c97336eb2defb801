"""An operator's commands, from their arrival until the engine has done them."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TypeAlias

from mvos_stream.core.box import read_box
from mvos_stream.core.errors import InputError
from mvos_stream.core.instant import Result
from mvos_stream.core.rig import Rig
from mvos_stream.core.strokes import strokes_of
from mvos_stream.studio.node.roster import Roster
from mvos_stream.studio.node.setup import Setup
from mvos_stream.wire.frames import Moment, View
from mvos_stream.wire.messages import Message, Packet, Part, pack
from mvos_stream.wire.pixels import Pixels
from mvos_stream.wire.runs import decode_runs

MAX_WAITING = 16
PLATE_FRAMES = 5  # a plate is the mean of so many
PLATE_PATIENCE_S = 3.0

Reply: TypeAlias = Callable[[Packet], object]


@dataclass(frozen=True, eq=False)
class Order:
    """Work for the engine's thread."""

    work: Callable[[Setup], list[Result]]
    deed: str  # for the log
    reply: Reply
    answer: Packet  # for when it is done


@dataclass(eq=False)
class _Sitting:
    """Plates that wait for their frames."""

    id: int
    reply: Reply
    began_at: float
    frames: dict[str, list[View]] = field(default_factory=dict)


class Orders:
    def __init__(self, roster: Roster, setup: Setup | None) -> None:
        self.due: deque[Order] = deque()
        self._roster, self._setup = roster, setup
        self._sittings: list[_Sitting] = []

    def take(self, message: Message, reply: Reply, now: float) -> None:
        command, number = message.text("command"), message.integer("id") if "id" in message else 0
        rig, done = self._roster.rig, pack("done", id=number)
        if command == "plates":
            plates = {
                name: Pixels.of(plate) for name, plate in (self._setup.plates if self._setup else {}).items()
            }
            entries = [{"camera": name, **pixels.fields} for name, pixels in plates.items()]
            reply(pack("done", [pixels.data for pixels in plates.values()], id=number, views=entries))
        elif command not in ("plate", "forget-plates", "volume", "strokes", "reset"):
            raise InputError(f"this node has no command {command!r}")
        elif rig is None:
            raise InputError("this node runs without a rig, so it only passes frames on")
        elif len(self.due) + len(self._sittings) >= MAX_WAITING:
            raise InputError(f"{MAX_WAITING} commands are waiting already")
        elif command == "plate":
            self._sittings.append(
                _Sitting(number, reply, now, {name: [] for name in self._sitters(message, rig)})
            )
        else:
            self.due.append(Order(*self._work_for(command, message, rig), reply, done))

    def see(self, moment: Moment) -> None:
        for sitting in self._sittings:
            for view in moment.views if moment.arrived_at >= sitting.began_at else ():
                if view.camera in sitting.frames and len(sitting.frames[view.camera]) < PLATE_FRAMES:
                    sitting.frames[view.camera].append(view)

    def tick(self, now: float) -> None:
        for sitting in list(self._sittings):
            is_full = all(len(views) == PLATE_FRAMES for views in sitting.frames.values())
            if is_full or now - sitting.began_at > PLATE_PATIENCE_S:
                self._sittings.remove(sitting)
                self.due.append(_plate_order(sitting))

    def _sitters(self, message: Message, rig: Rig) -> list[str]:
        fixed = [camera.name for camera in rig.cameras if not camera.poses]
        names = list(self._roster.named_in(message)) if "cameras" in message else fixed or list(rig.names)
        if moving := [name for name in names if name not in fixed]:
            raise InputError(f"camera {moving[0]} moves, so it can have no plate")
        return names

    def _work_for(
        self, command: str, message: Message, rig: Rig
    ) -> tuple[Callable[[Setup], list[Result]], str]:
        if command == "volume":
            box = read_box(message.items("box", float)) if "box" in message else None
            return lambda setup: setup.set_volume(box), f"set the volume to {box or 'that of the start'}"
        if command == "strokes":
            names = self._roster.named_in(message)
            parts = message.expect_parts(2 * len(names))
            runs = dict(zip(names, zip(parts[::2], parts[1::2], strict=True), strict=True))
            return lambda setup: _paint(setup, rig, runs), f"took strokes for {', '.join(names)}"
        if command == "reset":
            return Setup.reset, "reset the engine"
        return Setup.forget_plates, "went back to the plates of the start"


def _paint(setup: Setup, rig: Rig, runs: dict[str, tuple[Part, Part]]) -> list[Result]:
    return setup.add_strokes(
        {
            name: strokes_of(*(decode_runs(part, rig[name].size) for part in pair))
            for name, pair in runs.items()
        }
    )


def _plate_order(sitting: _Sitting) -> Order:
    frames = {name: views for name, views in sitting.frames.items() if views}

    def work(setup: Setup) -> list[Result]:
        if not frames:
            raise InputError(f"no frame of {', '.join(sitting.frames)} came within {PLATE_PATIENCE_S:g} s")
        return setup.take_plates(frames)

    answer = pack("done", id=sitting.id, cameras=list(frames))
    return Order(work, f"took plates for {', '.join(frames)}", sitting.reply, answer)
