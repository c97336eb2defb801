"""Framing: a msgpack header, then payload parts. docs/protocol.md specifies the messages."""

from collections.abc import Mapping, Sequence
from typing import Any

import msgpack

from mvos_stream.core.camera import MAX_SIDE_PX
from mvos_stream.core.errors import InputError
from mvos_stream.core.rig import MAX_CAMERAS

VERSION = 1
MAX_HEADER_BYTES = 1 << 20
MAX_PART_BYTES = 128 << 20  # holds a raw 8K frame
MAX_PARTS = 2 * MAX_CAMERAS  # a mask and a frame for each
MAX_COUNT = 1 << 53  # frame numbers and counters stay exact in any language
MAX_TIME_NS = (1 << 63) - 1
MAX_WINDOW = 256
MAX_RATE = 1000  # frame messages a second, from one live publisher
MAX_DELAY_S = 2.0
STATUS_PERIOD_S = 0.5

type Part = bytes | memoryview
type Packet = list[Part]


class Malformed(InputError):
    """A message that breaks the protocol."""


def pack(kind: str, parts: Sequence[Part] = (), **fields: object) -> Packet:
    """Every part is built before any is sent, since a send that fails midway corrupts the next."""
    return [msgpack.packb({"type": kind, **fields}), *parts]


class Fields:
    """A map that came off the wire. Each read checks the type and range; nil counts as absent."""

    def __init__(self, data: object) -> None:
        if not isinstance(data, dict):
            raise Malformed(f"expected a map, not {type(data).__name__}")
        self.data: Mapping[str, Any] = data

    def __contains__(self, key: str) -> bool:
        return self.data.get(key) is not None

    def integer(self, key: str, low: int = 0, high: int = MAX_COUNT) -> int:
        value = self._typed(key, int)
        if not low <= value <= high:
            raise Malformed(f"{key} must be from {low} to {high}, not {value}")
        return value

    def time_ns(self, key: str) -> int:
        return self.integer(key, 0, MAX_TIME_NS)

    def fraction(self, key: str, low: float = 0) -> float:
        value = self._typed(key, float)
        if not low <= value <= 1:
            raise Malformed(f"{key} must be from {low} to 1, not {value}")
        return value

    def flag(self, key: str) -> bool:
        return key in self and self._typed(key, bool)

    def text(self, key: str, longest: int = 256) -> str:
        value = self._typed(key, str)
        if len(value) > longest:
            raise Malformed(f"{key} is longer than {longest} characters")
        return value

    def size(self, key: str) -> tuple[int, int]:
        sides = self.items(key, int)
        if len(sides) != 2 or not all(0 < side <= MAX_SIDE_PX for side in sides):
            raise Malformed(f"{key} must be a width and a height of up to {MAX_SIDE_PX} pixels")
        return sides[0], sides[1]

    def items[T](self, key: str, kind: type[T]) -> list[T]:
        values: list[T] = self._typed(key, list)
        if len(values) > MAX_CAMERAS or any(type(value) is not kind for value in values):
            raise Malformed(f"{key} must list up to {MAX_CAMERAS} values of type {kind.__name__}")
        return values

    def child(self, key: str) -> Fields:
        return Fields(self._typed(key, dict))

    def children(self, key: str) -> list[Fields]:
        return [Fields(entry) for entry in self.items(key, dict)]

    def _typed[T](self, key: str, kind: type[T]) -> T:
        value = self.data.get(key)
        if type(value) is not kind:  # isinstance would let True pass as an integer
            found = "missing" if value is None else type(value).__name__
            raise Malformed(f"{key} must be of type {kind.__name__}, and is {found}")
        return value


class Message(Fields):
    def __init__(self, packet: Sequence[Part]) -> None:
        if not 1 <= len(packet) <= 1 + MAX_PARTS:
            raise Malformed(f"a message is a header and up to {MAX_PARTS} parts")
        super().__init__(unpack(packet[0], MAX_HEADER_BYTES))
        self.kind = self.text("type")
        self.parts = packet[1:]

    def expect_parts(self, count: int) -> Sequence[Part]:
        if len(self.parts) != count:
            raise Malformed(f"this {self.kind} message needs {count} parts, and has {len(self.parts)}")
        return self.parts


def unpack(data: Part, most_bytes: int) -> object:
    if len(data) > most_bytes:
        raise Malformed(f"{len(data)} bytes of msgpack are over the limit of {most_bytes}")
    try:
        return msgpack.unpackb(data)
    except ValueError, OverflowError:
        raise Malformed("not valid msgpack") from None
