"""The commands that only read, and are answered at once."""

import numpy as np

from mvos_stream.core.errors import InputError
from mvos_stream.studio.node.setup import Setup
from mvos_stream.wire.messages import Message, Packet, pack
from mvos_stream.wire.pixels import Pixels
from mvos_stream.wire.preview import pack_preview, preview_of, read_widths
from mvos_stream.wire.results import Parcel
from mvos_stream.wire.runs import encode_runs

PREVIEW_QUALITY = 90


class Queries:
    def __init__(self, setup: Setup | None) -> None:
        self.newest: Parcel | None = None
        self._setup = setup

    def answer(self, command: str, message: Message, number: int) -> Packet | None:
        """None if the command is not one of these."""
        ways = {"plates": self._plates, "ignored": self._ignored, "preview": self._preview}
        return ways[command](message, number) if command in ways else None

    def _plates(self, _: Message, number: int) -> Packet:
        plates = {
            name: Pixels.of(plate) for name, plate in (self._setup.plates if self._setup else {}).items()
        }
        entries = [{"camera": name, **pixels.fields} for name, pixels in plates.items()]
        return pack("done", [pixels.data for pixels in plates.values()], id=number, views=entries)

    def _ignored(self, message: Message, number: int) -> Packet:
        if self._setup is None:
            raise InputError("this node runs without a rig, so it has no ignore masks")
        camera = self._setup.segmenter.rig[message.text("camera")]
        mask = self._setup.ignored.get(camera.name, np.zeros(camera.size[::-1], np.uint8))
        return pack("done", [encode_runs(mask)], id=number)

    def _preview(self, message: Message, number: int) -> Packet:
        widths, unless = read_widths(message), message.items("unless", int) if "unless" in message else None
        if self.newest is None or unless == [self.newest.result.run, self.newest.result.index]:
            return pack("done", id=number)
        preview = preview_of(self.newest, self._setup.ignored if self._setup else {}, widths)
        return pack_preview(preview, number, PREVIEW_QUALITY if message.flag("jpeg") else None)
