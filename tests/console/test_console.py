"""`mvos console`, over plain HTTP."""

import json
import re
import signal
import socket
from contextlib import closing, contextmanager
from http.client import HTTPConnection

import cv2
import numpy as np
import pytest
from streaming_kit import (
    NAMES,
    PATIENCE_S,
    SCENE,
    ending,
    finished,
    free_addresses,
    read_line,
    running_node,
    started,
    wait_until,
)

from mvos_stream import FramePublisher, NodeControl


@contextmanager
def console(address):
    """get(path, headers): the response, with its body as `.content`."""
    with started("console", "--from", address, "--port", 0) as process:
        port = int(re.search(r"http://127\.0\.0\.1:(\d+)/", read_line(process, process.stdout))[1])

        def get(path, headers=None):
            with closing(HTTPConnection("127.0.0.1", port, timeout=PATIENCE_S)) as connection:
                connection.request("GET", path, headers=headers or {})
                response = connection.getresponse()
                response.content = response.read()
                return response

        yield get
        process.send_signal(signal.SIGTERM)
        assert ending(process)[0] == 0


def picture(get):
    """Nothing is black."""
    content = get("/picture.jpg").content
    found = cv2.imdecode(np.frombuffer(content, np.uint8), cv2.IMREAD_COLOR) if content else None
    return np.zeros((720, 1280, 3), int) if found is None else found.astype(int)


def test_it_outlines_the_subject_and_subscribes_only_while_watched(tmp_path):
    def outlined_tiles():
        blue, green, red = picture(get).transpose(2, 0, 1)
        lit = (green > 170) & (green - np.maximum(blue, red) > 40)
        return (lit.reshape(2, 360, 2, 640).sum(axis=(1, 3)) > 100).ravel().tolist()

    take = SCENE.write(tmp_path)
    with (
        running_node(take) as node,
        started("replay", take, "--to", node.frames, "--loop", "--cameras", f"{NAMES[0]},{NAMES[2]}"),
        console(node.masks) as get,
        NodeControl(node.masks, timeout=PATIENCE_S) as control,
    ):
        assert control.status()["subscribers"] == 0
        wait_until(lambda: outlined_tiles() == [True, False, True, False])
        cameras = json.loads(get("/cameras.json").content)
        assert cameras[NAMES[1]]["state"] == "absent" and cameras[NAMES[0]]["rate"] > 0
        assert control.status()["subscribers"] == 1
        wait_until(lambda: control.status()["subscribers"] == 0)


def test_it_shows_bare_frames_from_a_node_that_starts_later_and_no_stale_ones():
    frames, masks = free_addresses()
    name, red = "a&b 'é'", np.full((90, 160, 3), (0, 0, 250), np.uint8)
    with console(masks) as get:
        assert get("/cameras.json").content == b"null" and get("/picture.jpg").status == 204
        with started("node", "--frames", frames, "--masks", masks), FramePublisher(frames, name) as camera:
            wait_until(lambda: camera.send(red) and picture(get)[180, 320, 2] > 240)
            assert list(json.loads(get("/cameras.json").content)) == [name]
        wait_until(lambda: get("/cameras.json").content == b"null" and get("/picture.jpg").status == 204)


def test_other_hosts_and_sites_get_nothing():
    with console(free_addresses()[0]) as get:
        page = get("/", {"Host": "localhost:9000"})
        assert page.status == 200 and "frame-ancestors 'none'" in page.getheader("Content-Security-Policy")
        assert get("/page.js").status == 200 and get("/server.py").status == 404
        assert get("/picture.jpg").getheader("Cross-Origin-Resource-Policy") == "same-origin"
        for path in ("/", "/picture.jpg", "/cameras.json"):
            assert get(path, {"Host": "localhost.example.org"}).status == 403
        for site in ("cross-site", "same-site"):
            assert get("/picture.jpg", {"Sec-Fetch-Site": site}).status == 403


@pytest.mark.parametrize(
    ("address", "message"), [(None, "cannot listen on port"), ("5571", "not an address")]
)
def test_a_port_in_use_and_a_bad_address_are_refused(address, message):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        status, output = finished("console", "--port", port, "--from", address or free_addresses()[0])
    assert status == 2 and message in output
