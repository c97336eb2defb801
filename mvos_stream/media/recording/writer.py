"""Writing a recording."""

import json
import os
from collections.abc import Mapping
from pathlib import Path

from mcap.writer import CompressionType, Writer

from mvos_stream.core.rig import Rig
from mvos_stream.media.recording.layout import (
    CONTENTS_FILE,
    FORMAT,
    IMAGE_SCHEMA,
    INSTANT_SCHEMA,
    INSTANTS_TOPIC,
    VERSION,
    Contents,
    StoredInstant,
    pack_image,
    pack_instant,
    plate_file,
    topic,
)
from mvos_stream.media.take_parts import RIG_FILE

CHUNK_BYTES = 16 << 20  # a chunk ends here or at a flush; the index of each stays in memory until the end


class RecordingWriter:
    """Use it from one thread; only `sync` may be called from another."""

    def __init__(self, path: Path, rig: Rig | None) -> None:
        """Raises FileExistsError rather than overwrite."""
        self.path, self._rig = path, rig
        self._file = path.open("xb")
        self._contents = Contents()
        self._channels: dict[str, int] = {}
        self._holds_an_instant = False
        # Not compressed: the images are, and a chunk that is cut short can be read up to the cut.
        self._mcap = Writer(self._file, CHUNK_BYTES, CompressionType.NONE)

    def write(self, instant: StoredInstant) -> None:
        """Indices must rise. The instant's own message goes last, and so vouches for its images."""
        if not self._channels:
            self._start(instant.time_ns)
        sequence = instant.index % 2**32
        for name, view in instant.views.items():
            for kind, image in {"frame": view.frame, "mask": view.mask}.items():
                if image:
                    message = pack_image(name, view.capture_ns, image)
                    channel = self._image_channel(topic(name, kind))
                    self._mcap.add_message(channel, instant.time_ns, message, instant.time_ns, sequence)
        channel = self._channels[INSTANTS_TOPIC]
        self._mcap.add_message(channel, instant.time_ns, pack_instant(instant), instant.time_ns, sequence)
        self._contents.add(instant)
        if not self._holds_an_instant:
            self.flush()
            self._holds_an_instant = True

    def write_plates(self, plates: Mapping[str, bytes]) -> None:
        """PNG files by camera, after the first instant."""
        for name, plate in plates.items():
            self._attach(plate_file(name), "image/png", plate, self._contents.last_ns)

    def flush(self) -> None:
        """What is written so far survives the process."""
        self._mcap.flush()  # type: ignore[no-untyped-call]

    def sync(self) -> None:
        """What is flushed so far survives the machine."""
        os.fsync(self._file.fileno())

    def finish(self) -> None:
        """Add the indexes."""
        if self._holds_an_instant:
            self.flush()
            self._contents.attachments[CONTENTS_FILE] = self._file.tell()
            self._attach(CONTENTS_FILE, "application/json", self._contents.pack(), self._contents.last_ns)
            self._mcap.finish()  # type: ignore[no-untyped-call]
            self._file.flush()
            self.sync()

    def close(self) -> None:
        """A file that holds no instant is removed."""
        try:
            self._file.close()
        finally:
            if not self._holds_an_instant:
                self.path.unlink()

    def _start(self, time_ns: int) -> None:
        self._mcap.start()
        self._mcap.add_metadata(FORMAT, {"version": str(VERSION)})
        if self._rig is not None:
            self._attach(RIG_FILE, "application/json", json.dumps(self._rig.to_dict()).encode(), time_ns)
        self._image_schema = self._mcap.register_schema(*IMAGE_SCHEMA)
        schema = self._mcap.register_schema(*INSTANT_SCHEMA)
        self._channels[INSTANTS_TOPIC] = self._mcap.register_channel(INSTANTS_TOPIC, "json", schema)

    def _image_channel(self, name: str) -> int:
        if name not in self._channels:
            self._channels[name] = self._mcap.register_channel(name, "cdr", self._image_schema)
        return self._channels[name]

    def _attach(self, name: str, media_type: str, data: bytes, time_ns: int) -> None:
        self._contents.attachments.setdefault(name, self._file.tell())
        self._mcap.add_attachment(time_ns, time_ns, name, media_type, data)
