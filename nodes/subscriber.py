"""A node's masks, with only pyzmq, msgpack and numpy. Copy this file into your program.

    with Subscriber("tcp://127.0.0.1:5571") as subscriber:
        for header, masks in subscriber:
            print(header["index"], masks["cam01"].shape)

It follows docs/protocol.md, version 1. To try it: python subscriber.py ADDR [KEYS]
"""

import math
import sys
import time
from collections import deque
from pathlib import Path

import msgpack
import numpy as np
import zmq
import zmq.auth

HELLO_AFTER_S = 1.5  # of silence
RECONNECT_AFTER_S = 10.0  # a connection to a host that lost power looks open for many minutes


class Subscriber:
    """Iterate for (header, masks by camera) until a take ends, and again for the next. Use one thread.

    `keys` is a client's folder from `mvos keys`. With `lossless`, a lossless run waits for this reader.
    After `timeout` seconds without masks, TimeoutError is raised.
    """

    def __init__(self, address, cameras=None, *, keys=None, lossless=True, window=4, timeout=math.inf):
        self.rig = None  # as in cameras.json
        self.status = {}
        self.end = None  # the `end` message of the last take
        self.missed = 0  # results that were skipped because this reader was slow
        self._address, self._keys, self._timeout = address, keys, timeout
        self._terms = {"cameras": cameras, "lossless": lossless, "window": window}
        self._unread = deque()
        self._received = self._credited = 0
        self._session = None
        self._is_in_lossless_run = False
        self._connect()

    def __iter__(self):
        while True:
            header, parts = self._next_message()
            if header["type"] == "end":
                self.end = header
                return
            views = zip(header["views"], parts, strict=True)
            yield header, {view["camera"]: decode_mask(part, *view["size"]) for view, part in views}

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._send("end")
        self._socket.close(linger=200)

    def _connect(self):
        self._socket = socket = zmq.Context.instance().socket(zmq.DEALER)
        socket.immediate, socket.linger, socket.ipv6 = 1, 0, "[" in self._address
        if self._keys:
            own = zmq.auth.load_certificate(Path(self._keys, "client.key_secret"))
            socket.curve_publickey, socket.curve_secretkey = own
            socket.curve_serverkey = zmq.auth.load_certificate(Path(self._keys, "node.key"))[0]
        socket.connect(self._address)
        self._heard_at, self._hello_at = time.monotonic(), 0.0

    def _send(self, kind, **fields):
        try:
            self._socket.send(msgpack.packb({"type": kind, **fields}), zmq.NOBLOCK)
        except zmq.Again:  # no node is connected
            return False
        return True

    def _next_message(self):
        """The next `masks` or `end`. The last one counts as dealt with now that the next is asked for."""
        deadline = time.monotonic() + self._timeout
        while True:
            while self._socket.poll(0):  # all of them, since a `behind` makes those before it stale
                header, *parts = self._socket.recv_multipart()
                self._take(msgpack.unpackb(header), parts)
            waiting = (header["seq"] for header, _ in self._unread if header["type"] == "masks")
            done = next(waiting, self._received + 1) - 1
            if done > self._credited and self._send("credit", seq=done):
                self._credited = done
            if self._unread:
                return self._unread.popleft()
            if time.monotonic() > deadline:
                raise TimeoutError(f"no masks from {self._address}")
            self._keep_in_touch(time.monotonic())
            self._socket.poll(50)

    def _keep_in_touch(self, now):
        if now - self._heard_at > RECONNECT_AFTER_S:
            self._socket.close()
            self._connect()
            self._enter_session(None)
        hello = {"version": 1, "role": "subscriber", "seq": self._received, **self._terms}
        if now >= self._hello_at and self._send("hello", **hello):
            self._hello_at = now + HELLO_AFTER_S

    def _take(self, header, parts):
        self._heard_at, kind = time.monotonic(), header["type"]
        self._hello_at = self._heard_at + HELLO_AFTER_S
        if kind == "hello":
            self.rig, self._credited = msgpack.unpackb(parts[0]) if parts else None, header["seq"]
            self._enter_session(header["session"])
        elif kind == "status":
            self.status = header
        elif kind == "masks":
            self._received, self._is_in_lossless_run = header["seq"], header.get("lossless")
            self.missed += header["missed"]
            self._unread.append((header, parts))
        elif kind == "end":
            self._is_in_lossless_run = False
            self._unread.append((header, parts))
        elif kind == "behind":
            kept = deque(each for each in self._unread if each[0]["type"] == "end" or each[0].get("lossless"))
            self.missed += len(self._unread) - len(kept)
            self._unread = kept
        elif kind == "error" and header["code"] == "stranger":  # the node has restarted
            self._hello_at = 0.0
        elif kind == "error":
            raise ValueError(header["text"])

    def _enter_session(self, session):
        if session != self._session and self._is_in_lossless_run:
            self._session, self._is_in_lossless_run = session, False
            raise ConnectionError("lost the node in the middle of a lossless run")
        self._session = session


def decode_mask(part, width, height):
    """255 for subject and 0 for background, from run lengths."""
    lengths = np.frombuffer(part, "<u4")
    levels = (np.arange(len(lengths)) % 2 * 255).astype(np.uint8)
    return np.repeat(levels, lengths).reshape(height, width)


if __name__ == "__main__":
    with Subscriber(sys.argv[1], keys=sys.argv[2] if sys.argv[2:] else None) as subscriber:
        for header, masks in subscriber:
            print(header["index"], *(f"{name}={np.count_nonzero(mask)}" for name, mask in masks.items()))
