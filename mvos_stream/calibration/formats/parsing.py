"""Files to text, and text to tables and numbers. Every failure is an InputError."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from mvos_stream.calibration.views import Size
from mvos_stream.core.arrays import Array
from mvos_stream.core.camera import finite_array
from mvos_stream.core.errors import InputError

MAX_VIEWS = 100_000
MAX_MEGABYTES = 256  # of a file that is parsed whole
MAX_LINE_CHARACTERS = 64 << 20  # COLMAP puts all of an image's features on one line
NOT_UTF8 = "it is not UTF-8 text: save it as UTF-8"


def text_of(path: Path, megabytes: int = MAX_MEGABYTES) -> str:
    check_length(path, megabytes)
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeError:
        raise InputError(NOT_UTF8) from None


def check_length(path: Path, megabytes: int) -> None:
    if path.stat().st_size > megabytes << 20:
        raise InputError(f"a calibration in this format may hold up to {megabytes} MB")


def lines_of(path: Path) -> Iterator[tuple[int, str]]:
    """The numbered lines that are neither blank nor a # comment, without holding the whole file."""
    try:
        with path.open(encoding="utf-8-sig") as file:
            for number, line in enumerate(iter(lambda: file.readline(MAX_LINE_CHARACTERS), ""), 1):
                if len(line) == MAX_LINE_CHARACTERS:
                    raise InputError(f"line {number} is longer than {MAX_LINE_CHARACTERS >> 20} MB")
                if (text := line.strip()) and not text.startswith("#"):
                    yield number, text
    except UnicodeError:
        raise InputError(NOT_UTF8) from None


def json_of(path: Path) -> Table:
    check_length(path, MAX_MEGABYTES)
    try:
        data = json.loads(path.read_bytes())
    except (ValueError, RecursionError) as error:
        raise InputError(f"not valid JSON, or cut short: {error}") from None
    return Table(data)


class Table:
    """Named values. Keys are in lower case, however the file spells them; a null is no value."""

    def __init__(self, data: object) -> None:
        if not isinstance(data, dict):
            raise InputError("expected keys with values")
        self.values: dict[str, Any] = {
            str(key).strip().lower(): value for key, value in data.items() if value is not None
        }

    def __contains__(self, key: str) -> bool:
        return key.lower() in self.values

    def __getitem__(self, key: str) -> Any:
        if key not in self:
            raise InputError(f"{key} is missing")
        return self.values[key.lower()]

    def first(self, *keys: str) -> str | None:
        """The first of these keys that is there."""
        return next((key for key in keys if key in self), None)

    def array(self, key: str, shape: tuple[int, ...] | None = None) -> Array:
        return finite_array(self[key], key, shape)

    def number(self, key: str, default: float | None = None) -> float:
        return default if default is not None and key not in self else float(self.array(key, ()))

    def text(self, key: str, default: str | None = None) -> str:
        value = default if default is not None and key not in self else self[key]
        if not isinstance(value, str | int):
            raise InputError(f"{key} must be text")
        return str(value).strip()

    def flag(self, key: str) -> bool:
        word = self.text(key, "false").lower()
        if word not in ("true", "1", "false", "0"):
            raise InputError(f"{key} must be true or false")
        return word in ("true", "1")

    def items_of(self, key: str) -> list[Any]:
        if not isinstance(items := self[key], list):
            raise InputError(f"{key} must be a list")
        check_count(len(items))
        return items


def check_count(count: int) -> None:
    if count > MAX_VIEWS:
        raise InputError(f"it lists more than {MAX_VIEWS:,} views, which is the limit, or it is damaged")


def whole_number(text: str, what: str) -> int:
    if not re.fullmatch(r"[0-9]{1,18}", text):
        raise InputError(f"{what} must be a whole number, not {text[:20]!r}")
    return int(text)


def size_of(value: object, what: str = "the size") -> Size:
    width, height = sides = finite_array(value, what, (2,))
    if (sides % 1).any() or sides.min() < 1:
        raise InputError(f"{what} must be whole pixels, not {width:g}x{height:g}")
    return int(width), int(height)
