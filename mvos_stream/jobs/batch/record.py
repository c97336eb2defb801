"""What a take is run with and, once it is done, what came of it.

A finished take's is in its home. That of a run under way is beside its chunks, so a failure forgets nothing.
"""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Self

from mvos_stream.core.errors import InputError
from mvos_stream.media.files import written_whole

FILE, VERSION = "record.json", 1


@dataclass(frozen=True)
class Record:
    options: dict[str, Any]
    inputs: dict[str, str]
    results: dict[str, str] = field(default_factory=dict)  # once it is done: digests, by file or folder
    report: str = ""
    run: str = ""  # the name of the folder that its chunks were in

    @classmethod
    def load(cls, home: Path) -> Self | None:
        """None also if it is damaged: earlier results are then like any others."""
        try:
            fields = json.loads((home / FILE).read_bytes())
            version = fields.pop("version")
            if version == VERSION:
                return cls(**fields)
        except FileNotFoundError, ValueError, KeyError, TypeError, AttributeError:
            return None
        raise InputError(f"{home}: a later release of mvos wrote it: choose another --out")

    def save(self, home: Path) -> None:
        home.mkdir(parents=True, exist_ok=True)
        with written_whole(home / FILE) as partial:
            partial.write_text(json.dumps({"version": VERSION} | asdict(self), indent=1), encoding="ascii")


def differing(first: dict[str, Any], second: dict[str, Any]) -> list[str]:
    """An option that only one of two releases knows is no change."""
    return sorted(name for name in first if name in second and first[name] != second[name])
