"""`mvos cameras` and `mvos capture` through the real FFmpeg and ioctl calls, on fake_v4l2.c."""

import os
import shutil
import struct
import subprocess
import sys
import time
import tomllib
from itertools import islice
from pathlib import Path

import pytest
from streaming_kit import free_addresses

from tests.capture.kit import Capture
from tests.capture.servers import jpeg

pytestmark = pytest.mark.skipif(
    sys.platform != "linux" or not shutil.which("cc"), reason="needs Linux and a C compiler"
)

HAS_MJPEG, HAS_FOCUS, IS_METADATA, IS_FROZEN, IS_BUSY = 1, 2, 4, 8, 16
WEBCAM = HAS_MJPEG | HAS_FOCUS
AUTOMATIC = (1, 4600, 3, 156, 1, 35)  # white balance, exposure and focus: each a switch and a value
LOCKED = (0, 4600, 1, 156, 0, 35)
ID = "/dev/v4l/by-id/usb-one"


class Host:
    def __init__(self, folder, library):
        self._dev = folder
        self.env = {"LD_PRELOAD": str(library), "FAKE_DEV": str(folder)}
        for width in 160, 320:
            (folder / f"{width}.jpg").write_bytes(jpeg(width, (width, width * 3 // 4)))

    def plug(self, number, *links, flags=WEBCAM, model=1, controls=AUTOMATIC):
        (self._dev / f"video{number}").write_bytes(struct.pack("9i64x", 0x4D414346, model, flags, *controls))
        for link in (self._dev / "v4l" / link for link in links):
            link.parent.mkdir(parents=True, exist_ok=True)
            link.unlink(missing_ok=True)
            link.symlink_to(f"../../video{number}")

    def unplug(self, number):
        (self._dev / f"video{number}").unlink()

    def set_flags(self, number, flags):
        with (self._dev / f"video{number}").open("r+b") as file:
            os.pwrite(file.fileno(), struct.pack("i", flags), 8)

    def controls(self, number):
        return struct.unpack_from("6i", (self._dev / f"video{number}").read_bytes(), 12)


@pytest.fixture(scope="session")
def library(tmp_path_factory):
    built = tmp_path_factory.mktemp("v4l2") / "fake.so"
    source = Path(__file__).with_name("fake_v4l2.c")
    subprocess.run(["cc", "-shared", "-fPIC", "-o", built, source, "-ldl"], check=True)
    return built


@pytest.fixture
def host(tmp_path_factory, library):
    return Host(tmp_path_factory.mktemp("dev"), library)


def test_cameras_are_listed_by_stable_ids_and_make_a_starter_file(host, run_mvos, tmp_path):
    host.plug(0, "by-id/usb-one", "by-path/port-1")
    host.plug(1, "by-id/usb-one-metadata", flags=IS_METADATA)
    host.plug(2, "by-id/usb-twin", "by-path/port-2", model=2)
    host.plug(4, "by-id/usb-twin", "by-path/port-3", model=2)
    host.plug(10, flags=0, model=3)
    out = tmp_path / "studio.toml"
    done = run_mvos("cameras", "--out", out, env=os.environ | host.env)
    assert done.returncode == 0, done.stderr
    assert f'Webcam "1"\n  id: {ID}\n  mjpeg      320x240  30, 15 fps\n' in done.stdout
    mode = {"size": "320x240", "fps": 30}
    assert tomllib.loads(written := out.read_text()) == {
        "version": 1,
        "node": {},
        "console": {},
        "camera": [
            {"name": "cam01", "source": ID, **mode},
            {"name": "cam02", "source": "/dev/v4l/by-path/port-2", **mode},
            {"name": "cam03", "source": "/dev/v4l/by-path/port-3", **mode},
            {"name": "cam04", "source": "/dev/video10", **mode, "any-format": True},
        ],
    }
    again = run_mvos("cameras", "--out", out, env=os.environ | host.env)
    assert again.returncode == 2 and "exists already" in again.stderr and out.read_text() == written


def test_without_cameras_the_starter_file_holds_examples(host, run_mvos, tmp_path):
    done = run_mvos("cameras", "--out", tmp_path / "studio.toml", env=os.environ | host.env)
    text = (tmp_path / "studio.toml").read_text()
    assert done.returncode == 0 and "no camera" in done.stdout
    assert tomllib.loads(text) == {"version": 1, "node": {}, "console": {}}
    assert len(tomllib.loads(text[text.index("# [[camera]]") :].replace("# ", ""))["camera"]) == 2


def test_a_camera_is_locked_and_comes_back_as_it_was(host, studio):
    def flows_again():
        now_ns = time.time_ns()
        return any(frame.capture_ns > now_ns - 0.4e9 for frame in frames)

    capture = studio.capture(ID, "--size=160x120", "--fps=15", "--timeout=0.5", env=host.env)
    frames = studio.frames()
    capture.says("no such camera")
    host.plug(0, "by-id/usb-one")
    for frame in islice(frames, 3):
        assert bytes(frame.pixels.data) == jpeg(160)
        assert time.time_ns() - frame.capture_ns > 0.49e9  # the driver's stamps are that old
    assert host.controls(0) == LOCKED and "locked exposure at --exposure 15.6" in capture.output

    host.unplug(0)
    host.plug(6, "by-id/usb-one", controls=(1, 3000, 3, 900, 1, 200))  # the light has changed
    assert flows_again() and host.controls(6) == LOCKED
    capture.stops()


def test_a_frozen_camera_is_opened_again(host, studio):
    host.plug(0, flags=0)
    options = "--any-format", "--exposure=8", "--white-balance=auto", "--timeout=0.3"
    capture, frames = studio.capture("0", *options, env=host.env), studio.frames()
    assert next(frames).pixels.decode().shape == (240, 320, 3)
    assert host.controls(0)[:4] == (1, 4600, 1, 80)
    capture.says("could not lock focus: the camera has no such control")
    host.set_flags(0, IS_FROZEN)
    capture.says("sent no video for 0.3 s")
    host.set_flags(0, 0)
    capture.says("connected")
    capture.stops()


@pytest.mark.parametrize(
    ("flags", "option", "message"),
    [
        (WEBCAM, "--size=640x480", "the camera gave mjpeg 320x240 at 30 fps. Its modes"),
        (WEBCAM, "--fps=60", "asked for mjpeg 320x240 at 60 fps"),
        (HAS_FOCUS, "--fps=30", "need --any-format):\n  yuyv422    320x240  30, 15 fps"),
        (WEBCAM, "--focus=300", "--focus must be from 0 to 250"),
        (HAS_MJPEG, "--focus=30", "no control for --focus"),
        (IS_METADATA, "--fps=30", "gives no video"),
    ],
)
def test_what_a_camera_does_not_grant_is_an_error(host, flags, option, message):
    host.plug(0, flags=flags)
    with Capture("/dev/video0", option, "--name=cam", "--to", free_addresses()[0], env=host.env) as capture:
        capture.ends(2, message)


def test_a_camera_that_is_in_use_is_waited_for_and_left_alone(host):
    host.plug(0, flags=WEBCAM | IS_BUSY)
    with Capture("0", "--exposure=8", "--name=cam", "--to", free_addresses()[0], env=host.env) as capture:
        capture.says("another program is using the camera")
        assert host.controls(0) == AUTOMATIC
        host.set_flags(0, WEBCAM)
        capture.says("ready")
