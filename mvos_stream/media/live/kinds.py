"""What a source's name stands for."""

import os
import re
from typing import Literal

from mvos_stream.core.errors import InputError
from mvos_stream.media.live.desktop import PREFIX

_DEVICE = re.compile(f"/dev/(?!shm/)|{PREFIX}")
_LIKE_A_URL = re.compile(r"[@?=]|..:")  # the colon of a Windows drive comes second


def kind_of(source: str) -> Literal["device", "stream", "file"]:
    if "://" in source:
        return "stream"
    if source.isdecimal() or _DEVICE.match(source):
        return "device"
    if os.path.isfile(source):  # noqa: PTH113 (Path.is_file raises for a long name, and repeats it)
        return "file"
    name = "SOURCE" if _LIKE_A_URL.search(source) else source  # a mistyped URL may hold a password
    raise InputError(f"{name}: not a video file, an rtsp:// or http:// URL, or an id from `mvos cameras`")
