"""Real `mvos capture` processes, and a node without a rig to see what they send."""

import os
import re
import signal
import subprocess
import sys
import threading
from contextlib import ExitStack, contextmanager
from typing import NamedTuple

from streaming_kit import ANY_PORT, PATIENCE_S, read_line, started, wait_until

from mvos_stream import MaskSubscriber
from mvos_stream.wire.pixels import Pixels
from tests.capture.servers import number_in


class Frame(NamedTuple):
    index: int
    capture_ns: int
    pixels: Pixels

    @property
    def number(self):
        return number_in(self.pixels.decode())


class Capture(subprocess.Popen):
    """`output` is all that it has printed so far."""

    def __init__(self, *arguments, env=None):
        command = [sys.executable, "-m", "mvos_stream", "capture", *map(str, arguments)]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        super().__init__(command, text=True, env=os.environ | (env or {}), **pipes)
        self.output = ""
        self._reader = threading.Thread(target=self._read)
        self._reader.start()

    def says(self, text):
        wait_until(lambda: text in self.output or not self._reader.is_alive())
        assert text in self.output, self.output

    def ends(self, status, text=""):
        self.wait(PATIENCE_S)
        self._reader.join()
        assert (
            self.returncode == status
            and text in self.output
            and not re.search("Traceback|Warning", self.output)
        ), self.output

    def stops(self, by=signal.SIGTERM):
        self.send_signal(by)
        self.ends(0)

    def __exit__(self, *failure):
        self.kill()
        self._reader.join()
        super().__exit__(*failure)

    def _read(self):
        for line in self.stdout:
            self.output += line


@contextmanager
def relaying_node(*options, frames=ANY_PORT):
    """Its addresses for frames and for results."""
    with started("node", "--frames", frames, "--masks", ANY_PORT, *options) as node:
        bound = dict(word.split("=") for word in read_line(node, node.stdout).split()[1:])
        yield bound["frames"], bound["masks"]


class Studio(ExitStack):
    def __init__(self, frames, results):
        super().__init__()
        self._frames, self._results = frames, results

    def capture(self, *arguments, name="cam", env=None):
        return self.enter_context(Capture(*arguments, "--name", name, "--to", self._frames, env=env))

    def instants(self):
        """From now on, each as {camera: Frame}."""
        subscriber = self.enter_context(
            MaskSubscriber(self._results, frames=True, timeout=PATIENCE_S, buffer=64)
        )
        subscriber.status  # noqa: B018 (it joins now, not at the first instant that is asked for)
        return (
            {
                name: Frame(each.result.index, each.result.capture_ns[name], pixels)
                for name, pixels in each.pixels.items()
            }
            for each in subscriber.parcels()
        )

    def frames(self):
        return (instant["cam"] for instant in self.instants())
