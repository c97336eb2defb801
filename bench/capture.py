"""`mvos capture` beside a loop round OpenCV's VideoCapture, on the same streams. Linux only.

    python -m bench.capture [--size 1280x720] [--frames 300]

Each feeds a node without a rig. Delay runs from the exposure until a subscriber holds the decoded image, so
it includes decoding the JPEG that capture passes on; CPU time does not. RTSP needs mediamtx on the PATH.
"""

import os
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from functools import partial
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import click
import cv2
import numpy as np

from bench.commands import MVOS
from bench.stream import PATIENCE_S, running_node
from bench.table import print_table
from mvos_stream import MaskSubscriber
from tests.capture.servers import MjpegCamera, RtspCamera, number_in, picture

_WARM_UP_FRAMES = 45
_OPENCV_LOOP = """
import sys, cv2
from mvos_stream import FramePublisher
video = cv2.VideoCapture(sys.argv[1], cv2.CAP_FFMPEG)
with FramePublisher(sys.argv[2], "cam") as publisher:
    while (image := video.read()[1]) is not None:
        publisher.send(image)
"""


@click.command()
@click.option("--size", default="1280x720", metavar="WxH")
@click.option("--frames", default=300, type=click.IntRange(2))
def main(size: str, frames: int) -> None:
    width, height = map(int, size.split("x"))
    print_table(f"{size} at 30 fps, {frames} frames", _rows((width, height), frames))


def _rows(size: tuple[int, int], frames: int) -> Iterator[dict[str, object]]:
    coarse = np.random.default_rng(0).integers(0, 256, (size[1] // 16, size[0] // 16, 3), np.uint8)
    texture = cv2.resize(coarse, size, interpolation=cv2.INTER_CUBIC)

    def draw(number: int) -> Any:
        return picture(number, size, np.roll(texture, 3 * number, axis=1))

    def compress(number: int) -> bytes:
        return cv2.imencode(".jpg", draw(number), [cv2.IMWRITE_JPEG_QUALITY, 80])[1].tobytes()

    with TemporaryDirectory() as folder:
        cameras = {"HTTP MJPEG": partial(MjpegCamera, frame=compress)}
        for codec in ("mjpeg", "h264") if shutil.which("mediamtx") else ():
            cameras[f"RTSP {codec.upper()}"] = partial(RtspCamera, Path(folder), codec, draw=draw)
        for name, make in cameras.items():
            for reader in ("mvos capture", "OpenCV loop"):
                with running_node() as (address, results), make() as camera:
                    command = [*MVOS, "capture", camera.url, "--name=cam", f"--to={address}"]
                    if reader == "OpenCV loop":
                        command = [sys.executable, "-c", _OPENCV_LOOP, camera.url, address]
                    yield {"stream": name, "reader": reader} | _measure(command, camera, results, frames)


def _measure(command: list[str], camera: Any, address: str, frames: int) -> dict[str, object]:
    numbers, delays_ms, stamps_ms = [], [], []
    with (
        MaskSubscriber(address, frames=True, timeout=PATIENCE_S) as results,
        subprocess.Popen(command, stdout=subprocess.DEVNULL) as process,
    ):
        try:
            parcels = results.parcels()
            next(islice(parcels, _WARM_UP_FRAMES, None))
            before_s = _cpu_s(process.pid)
            for parcel in islice(parcels, frames):
                numbers.append(number_in(parcel.pixels["cam"].decode()))
                exposed_ns = camera.exposed_ns[numbers[-1]]
                delays_ms.append((time.time_ns() - exposed_ns) / 1e6)
                stamps_ms.append((parcel.result.capture_ns["cam"] - exposed_ns) / 1e6)
            cpu_s = _cpu_s(process.pid) - before_s
        finally:
            process.terminate()
    return {
        "delivered": f"{frames / (numbers[-1] - numbers[0] + 1):.0%}",
        "CPU ms a frame": f"{1000 * cpu_s / frames:.1f}",
        "median delay ms": f"{np.median(delays_ms):.0f}",
        "99th percentile ms": f"{np.percentile(delays_ms, 99):.0f}",
        "stamp after exposure ms": f"{np.median(stamps_ms):.1f}",
        "its deviation ms": f"{np.std(stamps_ms):.1f}",
    }


def _cpu_s(pid: int) -> float:
    user, system = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


if __name__ == "__main__":
    main()
