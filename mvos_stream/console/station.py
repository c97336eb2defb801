"""What the console is attached to: a running node, or a recorded take."""

import shlex
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from mvos_stream.console.history import History
from mvos_stream.core.arrays import Image
from mvos_stream.core.errors import InputError
from mvos_stream.core.rig import Rig
from mvos_stream.wire.messages import Fields
from mvos_stream.wire.preview import Preview

type Json = dict[str, Any]


@dataclass(frozen=True, eq=False)
class Sight:
    """An instant to be shown."""

    key: list[int]  # the page sends it back as `have`, and gets no picture until there is another
    preview: Preview
    facts: Json = field(default_factory=dict)
    strokes: Mapping[str, Image] = field(default_factory=dict)  # that are stored for this frame


class Watcher(ABC):
    """One page's look at a station. Its methods are called from one thread."""

    rig: Rig | None = None

    @abstractmethod
    def look(self, request: Fields) -> Sight | None:
        """None if the page has the newest."""

    @abstractmethod
    def state(self) -> Json:
        """What the page shows beside the pictures, as of the last look."""

    @abstractmethod
    def pause_s(self, request: Fields) -> float:
        """From the start of this look to the next."""

    def output(self, request: Fields) -> tuple[Json, list[bytes]]:
        raise InputError("a take has no live outputs")

    def close(self) -> None:
        return


type Order = Callable[[Fields, Watcher], str]  # it returns what was done, in words


class Station(ABC):
    """Orders are carried out one at a time, on one thread."""

    has_outputs = False

    def __init__(self, orders: Mapping[str, Order]) -> None:
        self.history = History()
        self.orders: dict[str, Order] = {"undo": lambda *_: self.history.undo(), **orders}

    @abstractmethod
    def watcher(self) -> Watcher: ...

    @abstractmethod
    def close(self) -> None: ...


def sentence(message: str) -> str:
    """Its first word may be a camera's name or a path, so the letter case stays."""
    return message.removesuffix(".") + "."


def segment_options(strokes: Path | None, ignore: Path | None, box: Sequence[float] | None) -> list[str]:
    """The corrections as they are typed after `mvos segment`."""
    given = {"--strokes": strokes, "--ignore": ignore, "--volume": box and ",".join(map(str, box))}
    return [f"{option} {shlex.quote(str(value))}" for option, value in given.items() if value]
