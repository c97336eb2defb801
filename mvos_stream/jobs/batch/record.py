"""What a take was run with and, once it is done, what came of it: .mvos-batch/<take>/record.json."""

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
    is_writing: bool = False  # if so, what is in the take's folder is ours to replace
    results: dict[str, str] = field(default_factory=dict)  # once it is done: digests, by file or folder
    report: str = ""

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
