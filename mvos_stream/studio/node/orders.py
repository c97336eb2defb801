"""An operator's commands, from their arrival until the engine has done them."""

from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from mvos_stream.core.arrays import Image
from mvos_stream.core.box import read_box
from mvos_stream.core.errors import InputError
from mvos_stream.core.instant import Result
from mvos_stream.core.rig import Rig
from mvos_stream.core.strokes import strokes_of
from mvos_stream.studio.node.brushing import Brushing, Stroke
from mvos_stream.studio.node.desk import Reply
from mvos_stream.studio.node.queries import Queries
from mvos_stream.studio.node.roster import Roster
from mvos_stream.studio.node.setup import Setup
from mvos_stream.wire.frames import Moment, View
from mvos_stream.wire.messages import Message, Packet, Part, pack
from mvos_stream.wire.runs import decode_runs

MAX_WAITING = 16
PLATE_FRAMES = 5  # a plate is the mean of so many
PLATE_PATIENCE_S = 3.0
_COMMANDS = (
    "plate",
    "forget-plates",
    "volume",
    "strokes",
    "paint",
    "withdraw",
    "ignore",
    "forget-ignore",
    "reset",
)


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
        self.queries, self._brushing = Queries(setup), Brushing()
        self._sittings: list[_Sitting] = []
        self._run: int | None = None  # the one that the engine had last

    def take(self, message: Message, reply: Reply, now: float) -> None:
        command, number = message.text("command"), message.integer("id") if "id" in message else 0
        rig, done = self._roster.rig, pack("done", id=number)
        if answer := self.queries.answer(command, message, number):
            reply(answer)
        elif command not in _COMMANDS:
            raise InputError(f"this node has no command {command!r}")
        elif rig is None:
            raise InputError("this node runs without a rig, so it only passes frames on")
        elif len(self.due) + len(self._sittings) + len(self._brushing.waiting) >= MAX_WAITING:
            raise InputError(f"{MAX_WAITING} commands are waiting already")
        elif command == "plate":
            self._sittings.append(
                _Sitting(number, reply, now, {name: [] for name in self._sitters(message, rig)})
            )
        elif command == "paint":
            name = message.text("camera")
            image = _stroke_image(message.expect_parts(2), rig[name].size)
            self._brushing.waiting.append(Stroke(number, reply, name, image, now))
        elif command == "withdraw" and message.integer("run") != self._run:
            reply(done)  # the stroke ended with its run
        else:
            self.due.append(Order(*self._work_for(command, message, rig), reply, done))

    def see(self, run: int, moment: Moment) -> Stroke | None:
        """Call it with each instant that goes to the engine. Returns the stroke that is to go with it."""
        self._run = run
        for sitting in self._sittings:
            for view in moment.views if moment.arrived_at >= sitting.began_at else ():
                if view.camera in sitting.frames and len(sitting.frames[view.camera]) < PLATE_FRAMES:
                    sitting.frames[view.camera].append(view)
        return self._brushing.next_for(moment)

    def tick(self, now: float) -> None:
        self._brushing.tick(now)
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
        if command == "withdraw":
            index = message.integer("index")
            return lambda setup: setup.segmenter.withdraw_strokes(
                index
            ), f"withdrew the strokes of frame {index}"
        if command == "ignore":
            names = self._roster.named_in(message)
            pairs = zip(names, message.expect_parts(len(names)), strict=True)
            masks = {name: decode_runs(part, rig[name].size) for name, part in pairs}
            return lambda setup: setup.set_ignore(masks), f"took ignore masks for {', '.join(names)}"
        if command == "forget-ignore":
            return Setup.forget_ignore, "went back to the ignore masks of the start"
        if command == "reset":
            return Setup.reset, "reset the engine"
        return Setup.forget_plates, "went back to the plates of the start"


def _paint(setup: Setup, rig: Rig, runs: dict[str, tuple[Part, Part]]) -> list[Result]:
    return setup.add_strokes({name: _stroke_image(pair, rig[name].size) for name, pair in runs.items()})


def _stroke_image(runs: Sequence[Part], size: tuple[int, int]) -> Image:
    return strokes_of(*(decode_runs(part, size) for part in runs))


def _plate_order(sitting: _Sitting) -> Order:
    frames = {name: views for name, views in sitting.frames.items() if views}

    def work(setup: Setup) -> list[Result]:
        if not frames:
            raise InputError(f"no frame of {', '.join(sitting.frames)} came within {PLATE_PATIENCE_S:g} s")
        return setup.take_plates(frames)

    answer = pack("done", id=sitting.id, cameras=list(frames))
    return Order(work, f"took plates for {', '.join(frames)}", sitting.reply, answer)
