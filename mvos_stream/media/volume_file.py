"""A box that an operator has set: {"version": 1, "volume": [x0, y0, z0, x1, y1, z1]}, or null for none."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from mvos_stream.core.box import read_box
from mvos_stream.core.errors import InputError
from mvos_stream.media.files import written_whole

VERSION = 1
VOLUME_FILE = "volume.json"


def read_volume(path: Path) -> tuple[float, ...] | None:
    if not path.exists():
        return None
    try:
        saved = json.loads(path.read_bytes())
        version, box = saved.get("version", VERSION), saved["volume"]
    except OSError, ValueError, RecursionError, AttributeError, KeyError:
        raise InputError('it must be JSON like {"version": 1, "volume": [x0, y0, z0, x1, y1, z1]}') from None
    if version not in (VERSION, str(VERSION)):
        raise InputError(f"it has format version {version!r}, and this release reads version {VERSION}")
    return None if box is None else read_box(box)


def write_volume(path: Path, box: tuple[float, ...] | None) -> None:
    with written_whole(path) as partial:
        partial.write_text(json.dumps({"version": VERSION, "volume": box}))


@contextmanager
def faulting(path: Path) -> Iterator[None]:
    """For reading the box and putting it to use."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{path}: {error}; mend or remove the file") from None
