"""PNG files that say that this program wrote them, so that it never deletes anyone else's."""

import struct
import zlib
from pathlib import Path

from mvos_stream.core.arrays import Array
from mvos_stream.media.images import encode_image

_HEADER_BYTES = 33  # the PNG signature and the IHDR chunk
_TEXT = b"tEXtSoftware\0mvos-stream"
_SIGNATURE = struct.pack(">I", len(_TEXT) - 4) + _TEXT + struct.pack(">I", zlib.crc32(_TEXT))


def encode_signed(image: Array) -> bytes:
    content = encode_image(image, ".png")
    return content[:_HEADER_BYTES] + _SIGNATURE + content[_HEADER_BYTES:]


def is_signed(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(_HEADER_BYTES + len(_SIGNATURE))[_HEADER_BYTES:] == _SIGNATURE
