"""Reading a recording, finished or not."""

import json
import logging
import os
import struct
import threading
from bisect import bisect_left
from collections.abc import Callable, Generator, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from mcap.exceptions import McapError
from mcap.opcode import Opcode
from mcap.records import MESSAGE_FIELDS, Channel, Metadata
from mcap.writer import MCAP0_MAGIC

from mvos_stream.core.arrays import Image, Mask
from mvos_stream.core.camera import Camera
from mvos_stream.core.errors import InputError
from mvos_stream.core.image_headers import image_size
from mvos_stream.core.instant import Result
from mvos_stream.core.rig import Rig
from mvos_stream.media.recording.layout import (
    CONTENTS_FILE,
    FORMAT,
    INSTANTS_TOPIC,
    VERSION,
    Contents,
    StoredInstant,
    plate_file,
    read_image_message,
    read_instant,
)
from mvos_stream.media.recording.records import Records
from mvos_stream.media.take_parts import RIG_FILE

# What parsing raises, of bytes or of JSON that has the wrong shape.
_DAMAGE = (
    ValueError,
    LookupError,
    TypeError,
    AttributeError,
    OverflowError,
    RecursionError,
    struct.error,
    McapError,
)

MARK_SPACING = 8  # instants

log = logging.getLogger(__name__)


class _Mark(NamedTuple):
    """A place between two instants from which reading can go on."""

    at: int = len(MCAP0_MAGIC)
    passed: int = 0  # instants
    last_index: int = -1
    topics: Mapping[int, str] = {}


_START = _Mark()


class Recording:
    """A file that `mvos record` wrote. Whatever is wrong with it raises InputError."""

    _marking = threading.Lock()  # one for all, so that a recording can be pickled

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path)
        if not self.path.is_file():
            raise InputError(f"{self.path}: {'not a file' if self.path.exists() else 'no such file'}")
        with self._records() as records:
            _check_version(records)
            self.is_finished = records.is_finished
            self.contents = _stored_contents(records) or _gathered_contents(records)
        self._marks = [_START]
        self.coverage = coverage = self.contents.coverage
        if not self.is_finished:
            log.warning(
                "%s is unfinished: its recorder was cut off, or still runs. It holds %d whole instants",
                *(self.path, coverage.count),
            )
        if coverage.missing or coverage.missing_views():
            log.warning("%s has gaps: %s", self.path, coverage.describe())

    def rig(self) -> Rig | None:
        """The node's rig, if it had one."""
        if RIG_FILE not in self.contents.attachments:
            return None
        with self._records() as records:
            return Rig.from_dict(json.loads(records.attachment(self.contents.attachments[RIG_FILE]).data))

    def plate(self, name: str, camera: Camera) -> Image | None:
        """The first that was stored under this camera name."""
        if plate_file(name) not in self.contents.attachments:
            return None
        with self._records() as records:
            data = records.attachment(self.contents.attachments[plate_file(name)]).data
        return self.decode(data, camera.size, f"the plate of camera {name}")

    def instants(self, first: int = 0) -> Generator[StoredInstant]:
        """Those that the file held when it was opened, with nothing decoded.

        Of those before frame `first`, most are passed over if they have been read before.
        """
        mark = self._marks[max(bisect_left(self._marks, first, key=lambda one: one.last_index) - 1, 0)]
        with self._records() as records:
            count = mark.passed
            for instant in islice(_instants(records, None, mark, self._note), self.coverage.count - count):
                count += 1
                yield instant
            if count < self.coverage.count:
                raise ValueError(f"it ends after {count} of its {self.coverage.count} instants")

    def results(self) -> Generator[Result]:
        """What the node made of each instant, without the frames."""
        with closing(self.instants()) as instants:
            for instant in instants:
                masks: dict[str, Mask] = {}
                result = Result(instant.index, instant.time_ns, masks, {}, {})
                for name, view in instant.views.items():
                    result.capture_ns[name] = view.capture_ns
                    if view.mask:
                        what = f"mask {instant.index} of camera {name}"
                        masks[name] = self.decode(view.mask, view.size, what, cv2.IMREAD_GRAYSCALE)
                    if view.confidence is not None:
                        result.confidence[name] = view.confidence
                    if view.faults:
                        result.faults[name] = view.faults
                    if view.pose:
                        result.poses[name] = view.pose
                yield result

    def check_size(self, data: bytes, size: tuple[int, int], what: str) -> None:
        """By the image's header, so that nothing is allocated for a wrong one."""
        try:
            found = image_size(data)
        except InputError as error:
            raise InputError(f"{self.path}: {what}: {error}") from None
        if found != size:
            raise InputError(f"{self.path}: {what} has size {found[0]}x{found[1]}, not {size[0]}x{size[1]}")

    def decode(self, data: bytes, size: tuple[int, int], what: str, flags: int = cv2.IMREAD_COLOR) -> Image:
        """As a node does: the EXIF orientation is ignored."""
        self.check_size(data, size, what)
        image = cv2.imdecode(np.frombuffer(data, np.uint8), flags | cv2.IMREAD_IGNORE_ORIENTATION)
        if image is None:
            raise InputError(f"{self.path}: {what} is damaged")
        return np.asarray(image, np.uint8)

    def _note(self, mark: _Mark) -> None:
        with self._marking:
            if mark.passed >= self._marks[-1].passed + MARK_SPACING:
                self._marks.append(mark)

    @contextmanager
    def _records(self) -> Iterator[Records]:
        try:
            with self.path.open("rb") as file:
                records = Records(file)
                try:
                    yield records
                except InputError:
                    raise
                except _DAMAGE as error:
                    cause = error if type(error) is ValueError else "a record is malformed"
                    raise InputError(f"it is damaged at byte {records.at}: {cause}") from None
        except OSError as error:
            raise InputError(f"{self.path}: cannot read the recording: {error.strerror}") from None
        except InputError as error:
            raise InputError(f"{self.path}: {error}") from None


def _check_version(records: Records) -> None:
    """It comes before anything else but the header, unless the file is cut before it."""
    foreign = InputError("it is an MCAP file, but not one that mvos record wrote")
    for record in records.walk():
        if record.opcode == Opcode.METADATA:
            metadata = Metadata.read(records.fields(record))
            if metadata.name == FORMAT:
                if (version := metadata.metadata["version"]) != str(VERSION):
                    raise InputError(
                        f"it has format version {version[:20]!r}, and this release reads version {VERSION}"
                    )
                return
        elif record.opcode != Opcode.HEADER:
            raise foreign
    if records.is_finished:
        raise foreign


def _stored_contents(records: Records) -> Contents | None:
    """None also if the summary is damaged, or if another program has rewritten the file."""
    with suppress(*_DAMAGE):
        if records.is_finished and (at := records.last_attachment_at()):
            contents = Contents.read(records.attachment(at).data)
            return contents if contents.attachments[CONTENTS_FILE] == at else None
    return None


def _gathered_contents(records: Records) -> Contents:
    contents = Contents()
    for instant in _instants(records, contents.attachments):
        contents.add(instant)
    return contents


def _instants(
    records: Records,
    attachments: dict[str, int] | None,
    start: _Mark = _START,
    note: Callable[[_Mark], None] = lambda _: None,
) -> Iterator[StoredInstant]:
    """Given `attachments` to fill in, it only surveys the file: the images are passed over, and empty."""
    at, passed, last_index, topics = start
    images: dict[str, bytes] = {}
    for record in records.walk(verify=attachments is None, start=at):
        if record.opcode == Opcode.CHUNK and not images:
            note(_Mark(record.start, passed, last_index, topics))
        elif record.opcode == Opcode.MESSAGE:
            topic = topics[MESSAGE_FIELDS.unpack(records.body(record, MESSAGE_FIELDS.size))[0]]
            if topic == INSTANTS_TOPIC:
                instant, images = read_instant(records.body(record)[MESSAGE_FIELDS.size :], images), {}
                if instant.index <= last_index:
                    raise ValueError(f"frame {instant.index} follows frame {last_index}")
                last_index, passed = instant.index, passed + 1
                yield instant
            elif attachments is None:
                images[topic] = read_image_message(records.body(record)[MESSAGE_FIELDS.size :])
            else:
                images[topic] = b""
        elif record.opcode == Opcode.CHANNEL:
            channel = Channel.read(records.fields(record))
            topics = {**topics, channel.id: channel.topic}
        elif record.opcode == Opcode.ATTACHMENT and attachments is not None:
            attachments.setdefault(records.attachment(record.start).name, record.start)
