"""A camera that films a take back and forth for ever. Each frame ends with the time of its exposure.

All cameras read that time off the machine's monotonic clock, whatever their own clocks say.
SIGUSR2 makes the picture freeze, or move again.
"""

import json
import math
import signal
import struct
import sys
import time
from pathlib import Path

from mvos_stream import FramePublisher

EXPOSURE = struct.Struct("<d")
TAKE_FPS = 30


def frame_at(exposed_at: float, frames: int) -> int:
    step = round(exposed_at * TAKE_FPS) % (2 * frames - 2)
    return min(step, 2 * frames - 2 - step)


def film(
    take: str,
    name: str,
    to: str,
    fps: float = TAKE_FPS,
    phase: float = 0.0,
    delay: float = 0.0,
    numbered: bool = False,
    keys: str | None = None,
) -> None:
    jpegs = [path.read_bytes() for path in sorted(Path(take, "images", name).iterdir())]
    frozen: list[bytes] = []
    signal.signal(signal.SIGUSR2, lambda *_: frozen.pop() if frozen else frozen.append(jpeg))
    with FramePublisher(to, name, delay=delay, keys=keys) as publisher:
        print("ready", flush=True)
        while True:
            number = math.floor((time.monotonic() - delay) * fps - phase) + 1
            exposed_at = (number + phase) / fps
            time.sleep(max(exposed_at + delay - time.monotonic(), 0))
            # As a driver does, it stamps the frame when that comes in, however late this process wakes.
            time_ns = time.time_ns() - round(1e9 * (time.monotonic() - exposed_at - delay))
            jpeg = frozen[0] if frozen else jpegs[frame_at(exposed_at, len(jpegs))]
            publisher.send(jpeg + EXPOSURE.pack(exposed_at), time_ns, number if numbered else None)


if __name__ == "__main__":
    film(**json.loads(sys.argv[1]))
