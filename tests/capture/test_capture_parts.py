"""The parts of capturing that need no process."""

import logging
import random
import threading
from urllib.parse import quote, unquote, urlsplit

import av
import numpy as np
import pytest

from mvos_stream import InputError
from mvos_stream.media.live.clock import StreamClock
from mvos_stream.media.live.desktop import modes_in
from mvos_stream.media.live.feed import Feed, Outages
from mvos_stream.media.live.kinds import kind_of
from mvos_stream.media.live.modes import Mode, best_mode
from mvos_stream.media.live.pictures import Coded
from mvos_stream.media.live.urls import StreamUrl
from mvos_stream.studio.sources.playback import Timetable

MS = 1_000_000


@pytest.mark.parametrize("is_encoded", [False, True])
def test_any_password_reaches_the_camera_and_no_message(is_encoded):
    chance = random.Random(1)
    for _ in range(3000):
        password = "".join(chance.choices("QZ7@:/%?#&+ é[", k=chance.randint(1, 9)))
        if not is_encoded and unquote(password) != password:
            continue
        host = chance.choice(["cam", "10.0.0.2:554", "[::1]:81"])
        path = chance.choice(["", "/", "/a/b", "/live?token=QZ&user=QZ"])
        url = StreamUrl.parse(f"RTSP://admin:{quote(password, '') if is_encoded else password}@{host}{path}")
        parts = urlsplit(url.whole)
        assert (parts.username, unquote(parts.password)) == ("admin", password)
        assert url.whole.endswith(f"@{host}{path}")
        assert str(url) == f"rtsp://{host}" and "Q" not in repr(url)


@pytest.mark.parametrize(
    "text",
    ["http://cam/a@b", "http://10.0.0.2:81/a@b", "http://u:p@cam/v?mail=a@b.c", "http://cam?password=p"],
)
def test_a_sound_url_is_left_as_it_is(text):
    assert StreamUrl.parse(text).whole == text


def test_nothing_that_may_be_a_password_is_shown_whatever_is_typed():
    chance = random.Random(2)
    for _ in range(5000):
        secret = "".join(chance.choices(["QZ", *"@:/%?#=&.\n"], k=6))
        text = chance.choice(["rtsp://", "rtsp:/", "rtps://", "rtsp//", ""]) + f"admin:{secret}@cam/live"
        try:
            shown = repr(StreamUrl.parse(text)) if kind_of(text) == "stream" else text
        except InputError as error:
            shown = str(error)
        assert "QZ" not in shown, text


def errors_ms(stream_ms, delays_ms):
    """How far from its exposure each frame of a camera at 30 fps is stamped."""
    exposed_ms = np.arange(len(delays_ms)) * 1000 / 30
    arrivals_ms = np.maximum.accumulate(exposed_ms + delays_ms)
    clock = StreamClock()
    pairs = zip(stream_ms(exposed_ms), arrivals_ms, strict=True)
    stamps = np.array([clock.stamp(round(own * MS), round(came * MS)) for own, came in pairs]) / MS
    assert (stamps <= arrivals_ms + 1e-3).all()
    return np.abs(stamps - exposed_ms)


@pytest.mark.parametrize("drift", [0, 2e-4, -2e-4])
def test_jitter_bursts_and_drift_do_not_move_stamps(drift):
    delays_ms = np.random.default_rng(3).uniform(0, 50, 18_000)
    delays_ms[300::300] = 1500
    assert errors_ms(lambda ms: 7e6 + ms * (1 + drift), delays_ms)[60:].max() < 8


@pytest.mark.parametrize("jump_ms", [-3e6, -600, 600, 3e6])
def test_a_jump_of_the_cameras_clock_is_followed_at_once(jump_ms):
    assert errors_ms(lambda ms: ms + jump_ms * (ms > 5000), np.zeros(300)).max() < 1


@pytest.mark.parametrize("pace", [0, 0.5, 25 / 30, 30 / 25])
def test_made_up_timestamps_give_way_to_arrival(pace):
    assert errors_ms(lambda ms: ms * pace, np.full(300, 2.0))[75:].max() < 3


def test_a_flapping_source_takes_few_lines(caplog):
    caplog.set_level(logging.INFO, "mvos_stream")
    outages = Outages("cam")
    for tenth in range(600):
        outages.down(f"reason {tenth % 3}", tenth / 10)
        outages.up()
    assert len(caplog.records) == 2 * 12
    for tenth in range(600, 6000):
        outages.down("gone", tenth / 10)
    assert len(caplog.records) == 2 * 12 + 2


def test_modes_are_read_from_the_logs_of_windows_and_macos():
    windows = (
        "  vcodec=mjpeg  min s=1280x720 fps=5 max s=1280x720 fps=30 (pc, bt470bg/bt709/unknown, center)\n"
        "  pixel_format=yuyv422  min s=640x480 fps=30 max s=640x480 fps=30\n"
    )
    assert modes_in(windows) == [
        Mode("mjpeg", (1280, 720), 5),
        Mode("mjpeg", (1280, 720), 30),
        Mode("yuyv422", (640, 480), 30),
    ]
    mac = "Supported modes:\n  1280x720@[1.000000 30.000030]fps\n"
    assert modes_in(mac) == [Mode("uyvy422", (1280, 720), 30)]


def test_the_default_mode_is_smooth_mjpeg_of_at_most_1080p():
    sizes = [(640, 480), (1920, 1080), (3840, 2160)]
    modes = [
        Mode(name, size, fps) for name in ("yuyv422", "mjpeg") for size in sizes for fps in (5, 29.97, 60)
    ]
    assert best_mode(modes) == Mode("mjpeg", (1920, 1080), 29.97)
    assert best_mode(modes, (640, 480), 30) == Mode("mjpeg", (640, 480), 29.97)
    assert best_mode(modes, (640, 480), 25) is None


def test_a_file_follows_the_furthest_of_the_other_live_cameras():
    timetable = Timetable([0, 0.1, 0.4], 0.5)
    assert [timetable.index_at(timetable.time_of(index) + 0.01) for index in range(9)] == list(range(9))
    cameras = {
        "self": {"state": "live", "index": 90, "age_ms": 0},
        "dead": {"state": "silent", "index": 80, "age_ms": 9000},
        "free": {"state": "live", "index": None, "age_ms": 5},
        "slow": {"state": "live", "index": 3, "age_ms": 20},
        "lead": {"state": "live", "index": 4, "age_ms": 20},
    }
    assert timetable.furthest_s({"cameras": cameras}, "self") == pytest.approx(0.62)


@pytest.mark.parametrize(("period_ms", "sent"), [(33, [7, 8, 9]), (200, [9])])
def test_of_frames_that_come_together_the_newest_few_go_on_and_the_rest_are_counted(period_ms, sent):
    codec, all_read, over = av.CodecContext.create("mjpeg", "r"), threading.Event(), threading.Event()

    class Burst:
        label = "a burst"

        def packets(self):
            yield from (Coded(codec, bytes([n]), True, n * period_ms * MS) for n in range(10))
            all_read.set()
            over.wait()

    with Feed(Burst()) as feed:
        assert all_read.wait(30)
        pictures, left_out = feed.fresh(0)
        over.set()
    assert ([data[0] for data, _ in pictures], left_out) == (sent, 10 - len(sent))
