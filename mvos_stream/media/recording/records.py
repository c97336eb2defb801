"""The records of an MCAP file that may be cut short or damaged.

The mcap library's readers lose the chunk that a cut falls in, allocate whatever a length claims, and load
the index of every chunk.
"""

import os
import struct
import zlib
from collections.abc import Iterator
from io import BytesIO
from typing import BinaryIO, NamedTuple

from mcap.data_stream import ReadDataStream
from mcap.opcode import Opcode
from mcap.records import Attachment, AttachmentIndex, Footer, SummaryOffset
from mcap.writer import MCAP0_MAGIC

from mvos_stream.core.errors import InputError

MAX_RECORD_BYTES = 256 << 20
_PREFIX = struct.Struct("<BQ")  # opcode, length
_CHUNK = struct.Struct("<16xQIIQ")  # size, CRC, length of the compression's name; if that is 0, size again
_FOOTER_BYTES = _PREFIX.size + 20 + len(MCAP0_MAGIC)
_OPCODES = frozenset(map(int, Opcode)) | frozenset(range(0x80, 0x100))  # those from 0x80 are anybody's
_IN_CHUNKS = frozenset(map(int, (Opcode.SCHEMA, Opcode.CHANNEL, Opcode.MESSAGE)))
_BLOCK_BYTES = 1 << 20


class Record(NamedTuple):
    opcode: int
    start: int
    end: int


class Records:
    """Damage raises ValueError, or whatever parsing a record raises."""

    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self.at = 0  # the start of the record last looked at
        self._size = file.seek(0, os.SEEK_END)
        if not MCAP0_MAGIC.startswith(self._read(0, len(MCAP0_MAGIC))):
            raise InputError("it is not an MCAP file")
        footer = self._read(max(0, self._size - _FOOTER_BYTES), _FOOTER_BYTES)
        self.is_finished = footer.startswith(_PREFIX.pack(Opcode.FOOTER, 20)) and footer.endswith(MCAP0_MAGIC)
        self._end = self._size if self.is_finished else self._without_zeros()

    def walk(self, *, verify: bool = False, start: int = len(MCAP0_MAGIC)) -> Iterator[Record]:
        """The whole records before the summary. A chunk, even a cut one, is followed by those it holds."""
        at, chunk_end = start, 0
        while at + _PREFIX.size <= self._end:
            record = self.record_at(at)
            if at < chunk_end and (record.end > chunk_end or record.opcode not in _IN_CHUNKS):
                raise ValueError("a record does not fit its chunk")
            if record.opcode == Opcode.DATA_END and record.end - at == _PREFIX.size + 4:
                return
            if record.opcode == Opcode.CHUNK:
                yield record
                at, chunk_end = at + _PREFIX.size + _CHUNK.size, record.end
                if at <= self._end:
                    self._check_chunk(record, verify)
                continue
            self._check_length(record)
            if record.end > self._end:
                break
            yield record
            at = record.end
        if self.is_finished:
            raise ValueError("a record goes past the end of the file")

    def record_at(self, at: int) -> Record:
        self.at = at
        opcode, length = _PREFIX.unpack(self._read(at, _PREFIX.size))
        if opcode not in _OPCODES:
            raise ValueError("no record starts there")
        return Record(opcode, at, at + _PREFIX.size + length)

    def body(self, record: Record, first_bytes: int | None = None) -> bytes:
        self._check_length(record)
        length = record.end - record.start - _PREFIX.size
        return self._read(record.start + _PREFIX.size, min(length, first_bytes or length))

    def fields(self, record: Record) -> ReadDataStream:
        """For the `read` of the library's records."""
        return ReadDataStream(BytesIO(self.body(record)))

    def attachment(self, at: int) -> Attachment:
        record = self.record_at(at)
        body = self.body(record) if record.opcode == Opcode.ATTACHMENT else b""
        if struct.unpack("<I", body[-4:]) not in ((0,), (zlib.crc32(body[:-4]),)):  # 0: it has none
            raise ValueError("an attachment fails its checksum")
        attachment: Attachment = Attachment.read(ReadDataStream(BytesIO(body)))
        return attachment

    def last_attachment_at(self) -> int | None:
        """By the summary of a finished file, without a look at its chunks."""
        footer = self.record_at(self._size - _FOOTER_BYTES)
        groups = self._between(Footer.read(self.fields(footer)).summary_offset_start, footer.start)
        for record in groups:
            group = SummaryOffset.read(self.fields(record))
            if group.group_opcode == Opcode.ATTACHMENT_INDEX:
                entries = self._between(group.group_start, group.group_start + group.group_length)
                return max((AttachmentIndex.read(self.fields(each)).offset for each in entries), default=None)
        return None

    def _between(self, at: int, end: int) -> Iterator[Record]:
        while at < end:
            yield (record := self.record_at(at))
            at = record.end

    def _check_length(self, record: Record) -> None:
        length = record.end - record.start - _PREFIX.size
        if length > MAX_RECORD_BYTES:
            raise ValueError(f"a record claims {length} bytes, and may have {MAX_RECORD_BYTES >> 20} MiB")
        # One of these follows every chunk, and a wrong length in it would pass for a cut.
        if record.opcode == Opcode.MESSAGE_INDEX and record.start + _PREFIX.size + 6 <= self._end:
            (listed,) = struct.unpack("<2xI", self._read(record.start + _PREFIX.size, 6))
            if listed + 6 != length:
                raise ValueError("an index has the wrong length")

    def _check_chunk(self, record: Record, verify: bool) -> None:
        start = record.start + _PREFIX.size + _CHUNK.size
        size, crc, name_length, size_again = _CHUNK.unpack(self._read(start - _CHUNK.size, _CHUNK.size))
        if name_length and self._read(start - 8, 3) in (b"zst", b"lz4"):
            raise InputError("another program has compressed it: undo that with `mcap decompress`")
        if name_length or not size == size_again == record.end - start:
            raise ValueError("a chunk has the wrong length")
        if verify and crc and record.end <= self._end:
            found = 0
            for at in range(start, record.end, _BLOCK_BYTES):
                found = zlib.crc32(self._read(at, min(_BLOCK_BYTES, record.end - at)), found)
            if found != crc:
                raise ValueError("a chunk fails its checksum")

    def _without_zeros(self) -> int:
        """After a power cut, some file systems leave zeros where the last writes were to go."""
        end = self._size
        while end > max(0, self._size - MAX_RECORD_BYTES):
            start = max(0, end - _BLOCK_BYTES)
            end = start + len(self._read(start, end - start).rstrip(b"\0"))
            if end > start:
                break
        return end

    def _read(self, at: int, length: int) -> bytes:
        if at > self._size:
            raise ValueError("it points past the end of the file")
        self._file.seek(at)
        return self._file.read(min(length, self._size - at))
