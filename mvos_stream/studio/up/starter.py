"""A first studio file, from the cameras that are plugged in."""

from collections.abc import Sequence
from pathlib import Path

import tomli_w

from mvos_stream.core.errors import InputError
from mvos_stream.media.live.modes import MJPEG, Device, best_mode, size_text

_HEAD = """\
# Start this studio with `mvos up` and this file's name.
version = 1

# The keys are the long options of `mvos node`. Without a rig, it only matches and relays frames.
[node]
# Add this once the cameras are calibrated:
# rig = "cameras.json"

# Shows the cameras at http://127.0.0.1:5580/
[console]

# A table for each camera: its source, and long options of `mvos capture`.
"""
_EXAMPLES = """\
# [[camera]]
# name = "cam01"
# source = "rtsp://user:password@camera.example/stream"
# delay = 200

# [[camera]]
# name = "cam02"
# source = "videos/cam02.mp4"
# loop = true
"""


def write_starter(path: Path, devices: Sequence[Device]) -> None:
    usable = [device for device in devices if device.modes]
    tables = [_table(f"cam{number:02}", device) for number, device in enumerate(usable, 1)]
    text = _HEAD + ("\n".join(tables) or _EXAMPLES)
    try:
        with path.open("x", encoding="utf-8") as file:
            file.write(text)
    except FileExistsError:
        raise InputError(f"{path}: it exists already, and is left as it is: name another file") from None
    except OSError as error:
        raise InputError(f"{path}: cannot write the file: {error.strerror}") from None


def _table(name: str, device: Device) -> str:
    values: dict[str, object] = {"name": name, "source": device.id}
    if mode := best_mode([mode for mode in device.modes if mode.format == MJPEG] or device.modes):
        values["size"] = size_text(mode.size)
        if fps := round(mode.fps, 2):
            values["fps"] = int(fps) if fps.is_integer() else fps
        if mode.format != MJPEG:
            values["any-format"] = True
    title = "".join(filter(str.isprintable, device.name))  # a line break would end the comment
    return f"[[camera]]  # {title}\n{tomli_w.dumps(values)}"
