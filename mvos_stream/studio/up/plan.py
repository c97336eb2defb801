"""What a host runs."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from itertools import chain, count
from pathlib import Path

SOURCE_VARIABLE = "MVOS_SOURCE"


@dataclass(frozen=True)
class Recordings:
    folder: Path
    suffix: str

    def unused_path(self, now: datetime) -> Path:
        endings = chain([""], (f"_{number}" for number in count(2)))
        paths = (self.folder / f"{now:%Y-%m-%d_%H-%M-%S}{ending}{self.suffix}" for ending in endings)
        return next(path for path in paths if not path.exists())


@dataclass(frozen=True)
class Program:
    name: str  # the prefix of its output
    command: str
    arguments: Sequence[str] = ()
    source: str | None = field(default=None, repr=False)  # a camera's; it may hold a password
    shown_source: str = ""  # without that password
    ends: bool = False  # it is done once it exits with 0
    recordings: Recordings | None = None

    @property
    def environment(self) -> dict[str, str]:
        return {} if self.source is None else {SOURCE_VARIABLE: self.source}

    def command_line(self) -> list[str]:
        """For one start: a recorder gets a new name each time."""
        out = [f"--out={self.recordings.unused_path(datetime.now())}"] if self.recordings else []
        return [self.command, *out, *self.arguments]

    def __str__(self) -> str:
        remark = f"  # {self.shown_source}" if self.shown_source else ""
        return f"[{self.name}] mvos {shlex.join(self.command_line())}{remark}"


@dataclass(frozen=True)
class Plan:
    folder: Path  # where the programs run
    programs: Sequence[Program]
    masks_address: str | None  # with `keys`, how a client on this host reaches the node
    keys: Path | None
