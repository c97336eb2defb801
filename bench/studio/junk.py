"""Messages that a node must refuse."""

import struct
from collections.abc import Iterator
from itertools import cycle, islice

import cv2
import numpy as np
import zmq

from mvos_stream.wire.messages import MAX_HEADER_BYTES, MAX_PART_BYTES, MAX_PARTS, VERSION, Packet, pack


def junk(camera: str, count: int) -> Iterator[Packet]:
    """From a publisher that holds `camera`."""
    rng = np.random.default_rng(0)
    small = cv2.imencode(".jpg", np.zeros((48, 64, 3), np.uint8))[1].tobytes()
    at = small.index(b"\xff\xc0") + 5
    vast = small[:at] + struct.pack(">HH", 16_000, 16_000) + small[at + 4 :]  # 768 MB, were it decoded

    def frame(part: bytes, encoding: str, size: tuple[int, int], name: str = camera) -> Packet:
        return pack(
            "frame", [part], seq=1, time_ns=1, views=[{"camera": name, "encoding": encoding, "size": size}]
        )

    kinds = [
        lambda: [rng.bytes(rng.integers(1, 200)) for _ in range(rng.integers(1, 4))],
        lambda: pack("frame", seq="one"),
        lambda: pack("frame", padding=bytes(MAX_HEADER_BYTES)),
        lambda: pack("frame", [b""] * (MAX_PARTS + 1) * (rng.random() < 0.05)),
        lambda: pack("hello", version=VERSION + 1, role="publisher", cameras=[camera], seq=0),
        lambda: frame(small, "jpeg", (64, 48), "nobody"),
        lambda: frame(small, "jpeg", (64, 48)),
        lambda: frame(vast, "jpeg", (64, 48)),
        lambda: frame(bytes(3 * 64 * 48), "raw", (64, 48)),
        lambda: frame(bytes(1000), "raw", (16_000, 16_000)),
    ]
    return (make() for make in islice(cycle(kinds), count))


def flood(address: str, camera: str, count: int, past_the_part_limit: int) -> None:
    """Returns when the node has answered `count` bad messages, and hung up on the largest."""
    with zmq.Context() as context:
        context.sndtimeo = context.rcvtimeo = 60_000
        context.linger = 0
        with context.socket(zmq.DEALER) as socket:
            socket.sndhwm = 16
            socket.connect(address)
            socket.send_multipart(pack("hello", version=VERSION, role="publisher", cameras=[camera], seq=0))
            for packet in junk(camera, count):
                socket.send_multipart(packet)
                while socket.poll(0):
                    socket.recv_multipart()
            socket.send_multipart(pack("end", count=0))
            while socket.recv_multipart() != pack("end"):
                pass
        for _ in range(past_the_part_limit):
            with (
                context.socket(zmq.DEALER) as socket,
                socket.get_monitor_socket(zmq.EVENT_DISCONNECTED) as hung_up,
            ):
                socket.connect(address)
                socket.send(bytes(MAX_PART_BYTES + 1), copy=False)
                hung_up.recv_multipart()
                socket.disable_monitor()
