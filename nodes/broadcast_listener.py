"""Masks from the PUB socket of `mvos node --broadcast ADDR`: python broadcast_listener.py ADDR [CAMERA]

It needs only pyzmq, msgpack and numpy. A listener that is slow gets stale masks and then gaps; subscriber.py
gets the newest. For a node with keys, set the three CURVE options as subscriber.py does.
"""

import sys

import msgpack
import numpy as np
import zmq


def listen(address, camera=None):
    """(frame number, camera, mask), for ever."""
    with zmq.Context() as context, context.socket(zmq.SUB) as socket:
        socket.linger, socket.rcvhwm = 0, 16
        socket.subscribe(f"masks/{camera}/" if camera else "masks/")  # the last slash keeps cam10 from cam1
        socket.connect(address)
        while True:
            _topic, packed, runs = socket.recv_multipart()
            header = msgpack.unpackb(packed)
            (view,) = header["views"]
            lengths = np.frombuffer(runs, "<u4")
            levels = (np.arange(len(lengths)) % 2 * 255).astype(np.uint8)
            yield header["index"], view["camera"], np.repeat(levels, lengths).reshape(view["size"][::-1])


if __name__ == "__main__":
    for index, camera, mask in listen(*sys.argv[1:]):
        print(index, camera, np.count_nonzero(mask), flush=True)
