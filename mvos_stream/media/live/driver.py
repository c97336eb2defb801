"""What capturing needs of a system's camera interface."""

from collections.abc import Mapping
from typing import Literal, Protocol

from mvos_stream.media.live.modes import Device, Mode
from mvos_stream.media.live.source import Opening

Setting = float | Literal["lock", "auto"]
Settings = Mapping[str, Setting]  # by the name of the option: exposure, focus, white-balance


class Driver(Protocol):
    """A `source` is a device's id or number. OSError says that it is not there, or cannot be used now."""

    def devices(self) -> list[Device]: ...

    def modes(self, source: str) -> list[Mode]: ...

    def opening(self, source: str, mode: Mode) -> Opening: ...

    def age_ns(self, pts: int) -> int | None:
        """How long ago the driver stamped a packet, if its clock is known."""

    def prepare(self, source: str, settings: Settings) -> bool:
        """Set values and automatic settings. True if one that is to be locked needs time to settle."""

    def lock(self, source: str, settings: Settings) -> Settings:
        """Hold what is to be locked, and tell how it went. Returns the settings that would restore it."""
