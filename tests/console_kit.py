"""What the console's tests share: its process, cameras on a thread, and reading the page."""

import asyncio
import base64
import json
import signal
import threading
from contextlib import contextmanager

import aiohttp
import cv2
import numpy as np
from streaming_kit import COMPILE_S, PATIENCE_S, ending, read_line, started

from bench.browser import view_of
from mvos_stream import FramePublisher

TABLET = {"viewport": {"width": 1024, "height": 768}, "has_touch": True, "is_mobile": True}


@contextmanager
def running_console(*arguments, cwd, port=0):
    """Its process, with `.url`. Unless the test has killed it, it must stop cleanly."""
    with started("console", "--port", port, *arguments, cwd=cwd) as process:
        line = read_line(process, process.stdout, COMPILE_S)
        assert line.startswith("the console is at "), ending(process)
        process.url = line.split()[-1]
        yield process
        if process.poll() is None:
            process.send_signal(signal.SIGTERM)
            assert ending(process)[0] == 0


def answers(url, requests):
    """The header of each one's answer, or None once the console has hung up."""

    async def ask():
        async with aiohttp.ClientSession() as session, session.ws_connect(url + "socket") as line:
            for request in requests:
                await line.send_str(request if isinstance(request, str) else json.dumps(request))
                data = (await line.receive(PATIENCE_S)).data
                is_answer = isinstance(data, bytes)
                yield json.loads(data[4 : 4 + int.from_bytes(data[:4], "little")]) if is_answer else None

    async def all_of_them():
        return [answer async for answer in ask()]

    return asyncio.run(all_of_them())


class Cameras:
    """They send `images`, which a test may change, ten times a second."""

    def __init__(self, address, images):
        self.images, self._address, self._over = images, address, threading.Event()
        self._thread = threading.Thread(target=self._film)

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._over.set()
        self._thread.join()

    def _film(self):
        publishers, index = {name: FramePublisher(self._address, name) for name in self.images}, 0
        while not self._over.wait(0.1):
            for name, image in self.images.items():
                publishers[name].send(image, index=index)
            index += 1
        for publisher in publishers.values():
            publisher.close()


def pixels_of(canvas, size=None):
    """BGRA. A canvas that holds nothing yet gives one transparent pixel."""
    content = base64.b64decode(canvas.evaluate("canvas => canvas.toDataURL()").partition(",")[2])
    image = np.zeros((1, 1, 4), np.uint8)
    if content:
        image = cv2.imdecode(np.frombuffer(content, np.uint8), cv2.IMREAD_UNCHANGED)
    return image if size is None else cv2.resize(image, size)


def shown(page, camera, size):
    return pixels_of(view_of(page, camera).locator("canvas"), size)[..., :3]


def shown_iou(page, camera, truth):
    """With mattes on show."""
    found, wanted = shown(page, camera, truth.shape[::-1]).min(axis=2) > 127, truth > 127
    return (found & wanted).sum() / max((found | wanted).sum(), 1)


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()
