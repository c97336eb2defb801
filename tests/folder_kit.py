"""What is in the folders that runs write, in a form that two runs can be compared by."""

import zlib
from pathlib import Path

import cv2
import numpy as np


def content(path):
    """A PNG counts by its pixels: about once in 10,000 times, ISA-L packs the same ones into other bytes."""
    data = path.read_bytes()
    if not data.startswith(b"\x89PNG"):
        return data
    pixels = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_UNCHANGED)
    return data[: data.index(b"IDAT") - 4] + zlib.compress(pixels, 1)


def contents(folder, read=content):
    files = (path for path in folder.rglob("*") if path.is_file() and not path.name.startswith(".mvos-"))
    return {path.relative_to(folder).as_posix(): read(path) for path in files}


def exact_contents(folder):
    """For files that must stay untouched."""
    return contents(folder, Path.read_bytes)
