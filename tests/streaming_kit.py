"""What the streaming tests share: a small scene, real `mvos` processes, and waiting with a deadline."""

import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial

import numpy as np
from fork_kit import start_module
from waiting_kit import awaited

from mvos_stream.media.synthetic import Scene
from mvos_stream.wire.frames import View
from mvos_stream.wire.pixels import Pixels

SCENE = Scene(cameras=3, size=(160, 120), frames=12)
NAMES = SCENE.rig.names
PATIENCE_S = 30
COMPILE_S = 300
ANY_PORT = "tcp://127.0.0.1:*"
BLANK = Pixels.of(np.zeros((120, 160, 3), np.uint8))


def blank_view(camera, index=None, time_ms=0.0):
    time_ns = round(1e12 + time_ms * 1e6)
    return View(camera, BLANK, time_ns, time_ns, index)


def free_addresses():
    """For a node's frames and masks, when clients must know them before it starts."""
    with socket.create_server(("127.0.0.1", 0)) as one, socket.create_server(("127.0.0.1", 0)) as other:
        return [f"tcp://127.0.0.1:{each.getsockname()[1]}" for each in (one, other)]


@contextmanager
def started(*arguments, cwd=None, fresh=False):
    with start_module(["mvos_stream", *arguments], cwd=cwd, fresh=fresh) as process:
        try:
            yield process
        finally:
            process.kill()


def ending(process, timeout_s=PATIENCE_S):
    """The exit status, and all that the process printed."""
    output = "".join(process.communicate(timeout=timeout_s))
    assert "Traceback" not in output, output
    return process.returncode, output


def finished(*arguments, cwd=None):
    with started(*arguments, cwd=cwd) as process:
        return ending(process, COMPILE_S)


def read_line(process, pipe, timeout_s=PATIENCE_S):
    with ThreadPoolExecutor(1) as reader:
        try:
            return reader.submit(pipe.readline).result(timeout_s)
        except TimeoutError:
            process.kill()
            raise


@contextmanager
def running_node(take, *options, addresses=(ANY_PORT, ANY_PORT), fresh=False):
    """A ready node's process, with its addresses as `.frames` and `.masks`."""
    plates = ["--background", take / "background"] if (take / "background").is_dir() else []
    ports = ["--frames", addresses[0], "--masks", addresses[1]]
    with started("node", "--rig", take / "cameras.json", *plates, *ports, *options, fresh=fresh) as node:
        line = read_line(node, node.stdout, COMPILE_S)
        assert line.startswith("ready"), ending(node)
        vars(node).update(word.split("=") for word in line.split()[1:])
        yield node


wait_until = partial(awaited, patience_s=PATIENCE_S, every_s=0.02)
