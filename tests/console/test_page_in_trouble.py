"""Bare cameras, faults, odd names and other sites, in Chromium, on real nodes without a rig."""

import re
import signal
import subprocess
import sys
import threading
from contextlib import ExitStack, contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest
from console_kit import TABLET, Cameras, press, running_console, shown
from playwright.sync_api import expect
from streaming_kit import free_addresses, read_line, started, wait_until

from bench.browser import view_of
from mvos_stream import FramePublisher, InputError, NodeControl

TAG = "<img src=x onerror=alert(1)>"
CAMERA = """
import sys, time, numpy, mvos_stream
with mvos_stream.FramePublisher(sys.argv[1], sys.argv[2]) as camera:
    while True:
        camera.send(numpy.full((90, 160, 3), 200, numpy.uint8))
        time.sleep(0.1)
"""
# No released node admits a name with < in it, so this one has lost that check.
CARELESS_NODE = """
import re, mvos_stream.core.camera, mvos_stream.cli.main
mvos_stream.core.camera._NOT_A_FILE_NAME = re.compile("/")
mvos_stream.cli.main.main()
"""


def plain(colour):
    return np.full((90, 160, 3), colour, np.uint8)


def wait_for_colour(page, camera, colour):
    wait_until(lambda: np.abs(shown(page, camera, (1, 1)).astype(int) - colour).max() < 8)


@contextmanager
def python(program, *arguments):
    with subprocess.Popen(
        [sys.executable, "-c", program, *arguments], stdout=subprocess.PIPE, text=True
    ) as process:
        try:
            yield process
        finally:
            process.kill()


@contextmanager
def bare_node(frames, masks):
    with started("node", "--frames", frames, "--masks", masks) as node:
        assert read_line(node, node.stdout).startswith("ready")
        yield node


@pytest.fixture(scope="module")
def studio(tmp_path_factory):
    """A console whose node is for each test to start."""
    frames, masks = free_addresses()
    folder = tmp_path_factory.mktemp("bare")
    with running_console("--from", masks, cwd=folder) as console:
        vars(console).update(frames=frames, masks=masks, folder=folder)
        yield console


def test_bare_cameras_are_shown_and_recorded_and_a_killed_one_is_flagged(studio, visit):
    page = visit(studio.url)
    with (
        bare_node(studio.frames, studio.masks),
        python(CAMERA, studio.frames, "doomed") as doomed,
        Cameras(studio.frames, {"sound": plain((0, 0, 250))}) as cameras,
    ):
        wait_for_colour(page, "doomed", 200), wait_for_colour(page, "sound", (0, 0, 250))
        expect(page.locator("#notice")).to_have_text(
            "The node has no rig yet, so these are the bare cameras."
        )
        expect(page.get_by_role("button", name="Subject")).to_be_hidden()
        press(page, "Record")
        wait_until(lambda: list(studio.folder.glob("mvos-console/*/images/doomed/*")))
        expect(page.locator("#record")).to_have_text(re.compile("Stop"))
        page.locator("#record").click()
        expect(page.locator("#toast")).to_contain_text("The recording is in")

        doomed.kill()
        expect(page.locator("#notice")).to_have_text(re.compile("^doomed is absent: .* plugged in"))
        expect(view_of(page, "doomed")).to_contain_text("no signal")
        expect(page.locator("#health tr.dead")).to_have_text(re.compile("^doomed"))
        cameras.images = {"sound": plain((250, 0, 0))}
        wait_for_colour(page, "sound", (250, 0, 0))


def test_a_lost_node_and_a_lost_console_are_shown_and_heal(tmp_path, visit):
    (frames, masks), port = free_addresses(), free_addresses()[0].rpartition(":")[2]
    with Cameras(frames, {"one": plain(50)}) as cameras, ExitStack() as stack:
        console = stack.enter_context(running_console("--from", masks, cwd=tmp_path, port=port))
        page = visit(console.url)
        with bare_node(frames, masks) as node:
            wait_for_colour(page, "one", 50)
            node.send_signal(signal.SIGSTOP)
            expect(page.locator("#bar.lost")).to_be_visible()
            assert "grayscale" in page.locator(".view canvas").evaluate("one => getComputedStyle(one).filter")
        expect(page.locator("#bar.lost")).to_contain_text("The node cannot be reached")
        cameras.images = {"one": plain(120)}
        stack.enter_context(bare_node(frames, masks))
        wait_for_colour(page, "one", 120)
        expect(page.locator("#bar.lost")).to_have_count(0)

        console.kill(), console.wait()
        expect(page.locator("#bar.lost")).to_contain_text("The connection to the console is lost")
        cameras.images = {"one": plain(190)}
        stack.enter_context(running_console("--from", masks, cwd=tmp_path, port=port))
        wait_for_colour(page, "one", 190)
        expect(page.locator("#bar.lost")).to_have_count(0)


def test_a_camera_named_like_an_html_tag_is_harmless(studio, visit):
    names = ["&lt;img src=x onerror=alert(1)&gt; '#%41 é", "__proto__"]
    page = visit(studio.url)
    with bare_node(studio.frames, studio.masks), Cameras(studio.frames, dict.fromkeys(names, plain(99))):
        with (
            pytest.raises(InputError, match="cannot be a folder's"),
            FramePublisher(studio.frames, TAG) as camera,
        ):
            camera.send(plain(0))
        for name in names:
            wait_for_colour(page, name, 99)
        expect(page.locator("#health td:first-child")).to_have_text(sorted(names))
    with python(
        CARELESS_NODE, "node", "--frames", studio.frames, "--masks", studio.masks, "--cameras", f"{TAG},b"
    ):
        expect(page.locator(".view .name")).to_have_text([TAG, "b"])
        with Cameras(studio.frames, {"b": plain(9)}):
            expect(page.locator("#notice")).to_contain_text(f"{TAG} is absent")
        address = page.locator("#outputs a").first.evaluate("link => link.href")
        expect(visit(address).locator("img")).to_have_count(0)
        expect(page.context.pages[0].locator("img")).to_have_count(0)


def test_another_site_can_neither_see_nor_command(studio, browser, tmp_path):
    (tmp_path / "index.html").write_text("<!doctype html><title>another site</title><body>")
    attempts = """async (url) => {
      const opens = (node, good) => new Promise((tell) => {
        node.addEventListener(good, () => tell(true));
        node.addEventListener("error", () => tell(false));
      });
      const socket = new WebSocket(url.replace("http", "ws") + "socket");
      socket.onopen = () => socket.send('{"ask": "record"}');
      const frame = Object.assign(document.createElement("iframe"), { src: url + "cutout/a" });
      return Promise.all([
        opens(socket, "open"),
        fetch(url).then(() => true, () => false),
        opens(Object.assign(new Image(), { src: url + "static/icon.svg" }), "load"),
        opens(document.body.appendChild(frame), "load"),
      ]);
    }"""
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as site:
        threading.Thread(target=site.serve_forever, daemon=True).start()
        for host in (
            "127.0.0.1",
            "localhost",
        ):  # to a browser, the same site on another port, and another site
            with browser.new_page() as page:
                page.goto(f"http://{host}:{site.server_port}/")
                assert page.evaluate(attempts, studio.url)[:3] == [False] * 3
                assert not page.frames[1].locator("canvas").count()
        site.shutdown()


@pytest.mark.parametrize("screen", [(1024, 768), (768, 1024)], ids=["wide", "upright"])
def test_sixteen_cameras_fit_a_tablet(studio, visit, screen):
    images = {f"cam{number:02d}": plain(15 * number) for number in range(16)}
    page = visit(studio.url, **TABLET | {"viewport": {"width": screen[0], "height": screen[1]}})
    with (
        bare_node(studio.frames, studio.masks),
        Cameras(studio.frames, images),
        NodeControl(studio.masks) as node,
    ):
        wait_until(lambda: node.status()["segmented"])
        expect(page.locator(".view[data-frame]")).to_have_count(16)
        wait_for_colour(page, "cam15", 225)
        for least_width in (150, 80):
            boxes = page.locator(".view").evaluate_all(
                "views => views.map(view => view.getBoundingClientRect().toJSON())"
            )
            covered = np.zeros(screen[::-1], int)
            for box in boxes:
                covered[int(box["top"]) : int(box["bottom"]), int(box["left"]) : int(box["right"])] += 1
            assert covered.max() == 1 and covered.sum() >= 0.99 * sum(
                box["width"] * box["height"] for box in boxes
            )
            assert min(box["width"] for box in boxes) > least_width
            view_of(page, "cam03").tap()
        assert page.evaluate("[document.body.scrollWidth, document.body.scrollHeight]") == list(screen)
        assert page.locator("#record").bounding_box()["height"] >= 44
