"""The cameras that a node takes: those of its rig, those that it was told of, or else any that come."""

from collections.abc import Sequence

from mvos_stream.core.camera import check_camera_name
from mvos_stream.core.errors import InputError
from mvos_stream.core.rig import MAX_CAMERAS, Rig
from mvos_stream.media.files import name_key
from mvos_stream.wire.messages import Fields


class Roster:
    def __init__(self, rig: Rig | None, cameras: Sequence[str] | None = None) -> None:
        self.rig, self.is_fixed = rig, bool(rig or cameras)
        self.names: list[str] = list(rig.names) if rig else []
        if not rig:
            self.enrol(cameras or ())

    def named_in(self, message: Fields) -> tuple[str, ...]:
        """Its `cameras`, if the node can take them."""
        if not (names := message.items("cameras", str)):
            raise InputError("name at least one camera")
        for name in names:
            if self.rig:
                self.rig[name]
            check_camera_name(name)
            if self.is_fixed and name not in self.names:
                raise InputError(f"the node has no camera {name!r}; it has {', '.join(self.names)}")
        return tuple(dict.fromkeys(names))

    def enrol(self, names: Sequence[str]) -> None:
        spellings = {name_key(name): name for name in self.names}
        for name in names:
            check_camera_name(name)
            if (known := spellings.setdefault(name_key(name), name)) != name:
                raise InputError(f"the cameras {name!r} and {known!r} would share a folder: rename one")
        if len(spellings) > MAX_CAMERAS:
            raise InputError(f"a node takes up to {MAX_CAMERAS} cameras")
        self.names = list(spellings.values()) if self.is_fixed else sorted(spellings.values())
