"""The operator's changes, newest last, each with the way to take it back."""

from collections import deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from mvos_stream.core.errors import InputError
from mvos_stream.media.files import written_whole

MAX_CHANGES = 500

type Step = Callable[[], object]


@dataclass(frozen=True)
class Change:
    what: str
    steps: list[Step] = field(default_factory=list)  # they undo it, and may be repeated


class History:
    def __init__(self) -> None:
        self._changes: deque[Change] = deque(maxlen=MAX_CHANGES)

    @property
    def newest(self) -> str | None:
        """Any thread may ask."""
        with suppress(IndexError):
            return self._changes[-1].what
        return None

    def add(self, what: str, *steps: Step) -> Change:
        self._changes.append(change := Change(what, list(steps)))
        return change

    def undo(self) -> str:
        """A change stays if the node or the disk fails. If it is refused, it never can be undone."""
        if not self._changes:
            raise InputError("there is nothing to undo")
        refusal = None
        for step in self._changes[-1].steps:
            try:
                step()
            except InputError as error:
                refusal = refusal or error
        what = self._changes.pop().what
        if refusal:
            raise InputError(f"{what} can no longer be undone: {refusal}")
        return f"Undid {what}."


def way_back(path: Path) -> Step:
    """Call it before changing a file. The step puts back the bytes that it has now, or its absence."""
    content = path.read_bytes() if path.exists() else None

    def restore() -> None:
        if content is None:
            path.unlink(missing_ok=True)
        else:
            with written_whole(path) as partial:
                partial.write_bytes(content)

    return restore
