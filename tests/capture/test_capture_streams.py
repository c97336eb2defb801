"""`mvos capture` of network cameras."""

import shutil
import signal
import struct
from itertools import islice, pairwise

import numpy as np
import pytest
from streaming_kit import SCENE, free_addresses, wait_until

from mvos_stream.media.live.feed import Feed
from mvos_stream.media.live.pictures import SIZE_LIMIT
from mvos_stream.media.live.source import SourceDown
from mvos_stream.media.live.stream import NetworkStream
from mvos_stream.media.live.urls import StreamUrl
from tests.capture.kit import Capture, Studio, relaying_node
from tests.capture.servers import MjpegCamera, RtspCamera, jpeg, number_in

needs_mediamtx = pytest.mark.skipif(not shutil.which("mediamtx"), reason="needs mediamtx")


def with_login(url, credentials):
    return url.replace("://", f"://{credentials}@")


def flows_again(frames, camera):
    newest = len(camera.exposed_ns)
    return any(frame.number > newest for frame in frames)


def stream(url, **options):
    return NetworkStream(StreamUrl.parse(url), 2, **options)


def test_jpeg_passes_untouched_through_every_outage_and_no_secret_is_printed(studio):
    camera = MjpegCamera("admin:QZ@Z:Q/%Z#Q")
    source = with_login(camera.url, camera.credentials) + "?password=QZ1&token=QZ2"
    capture = studio.capture("--delay", 1500, "--timeout", 0.5, env={"MVOS_SOURCE": source})
    capture.says("Connection refused; trying again")
    frames = studio.frames()
    with camera:
        capture.says("ready camera=cam size=160x120")
        for frame in islice(frames, 5):
            assert bytes(frame.pixels.data) == jpeg(frame.number)
            assert -1.51e9 < frame.capture_ns - camera.exposed_ns[frame.number] < -0.5e9
    with camera:
        assert flows_again(frames, camera)
        camera.is_mute, asked = True, len(camera.requests)
        wait_until(lambda: len(camera.requests) > asked)
        camera.is_mute = False
        assert flows_again(frames, camera)
        capture.stops()
    assert camera.requests[-1] == "/video?password=QZ1&token=QZ2"
    assert "QZ" not in capture.output and "admin" not in capture.output


@needs_mediamtx
@pytest.mark.parametrize(("codec", "encoding"), [("h264", "raw"), ("mjpeg", "jpeg")])
def test_rtsp_is_stamped_by_the_cameras_clock_and_survives_a_restart(studio, tmp_path, codec, encoding):
    camera, frames = RtspCamera(tmp_path, codec, "admin:QZ@Z#Q"), studio.frames()
    capture = studio.capture(with_login(camera.url, "admin:QZ@Z#Q"), "--timeout", 5)
    with camera:
        before = list(islice(frames, 10))[-1]
        camera.process.send_signal(signal.SIGSTOP)  # so that a second's frames come in one burst
        wait_until(lambda: len(camera.exposed_ns) > before.number + 30)
        camera.process.send_signal(signal.SIGCONT)
        seen = [before, *islice(frames, 10)]
    assert before.pixels.encoding == encoding
    assert np.ptp([frame.capture_ns - camera.exposed_ns[frame.number] for frame in seen]) < 0.3e9
    with camera:
        assert flows_again(frames, camera)
        capture.stops(signal.SIGINT)
    assert "QZ" not in capture.output


@pytest.mark.parametrize("kind", ["http", pytest.param("rtsp", marks=needs_mediamtx)])
def test_a_wrong_password_ends_the_command(tmp_path, kind):
    camera = MjpegCamera("admin:right") if kind == "http" else RtspCamera(tmp_path, "h264", "admin:right")
    with (
        camera,
        Capture(with_login(camera.url, "admin:QZ"), "--name=cam", "--to", free_addresses()[0]) as capture,
    ):
        capture.ends(2, f"{kind}://127.0.0.1:{camera.port}: the user name or password is wrong")
    assert "QZ" not in capture.output


@needs_mediamtx
def test_a_stream_over_the_limit_is_not_decoded(tmp_path, monkeypatch, caplog):
    monkeypatch.setitem(SIZE_LIMIT, "max_pixels", "10000")
    with RtspCamera(tmp_path, "h264") as camera, Feed(stream(camera.url)) as feed:
        wait_until(lambda: feed.newest(0.1) or "over the limit" in caplog.text)
    assert "over the limit" in caplog.text


@needs_mediamtx
def test_a_decoder_that_falls_behind_goes_on_at_a_fresh_frame(tmp_path):
    with RtspCamera(tmp_path, "h264") as camera, Feed(stream(camera.url)) as feed:
        wait_until(lambda: feed.newest(0.1))
        paused = len(camera.exposed_ns)
        wait_until(lambda: len(camera.exposed_ns) > paused + 30)
        frame, _ = next(filter(None, (feed.newest(0.1) for _ in range(300))))
    assert number_in(frame.to_ndarray(format="bgr24")) > paused + 10


def test_a_wrong_path_is_named_and_tried_again():
    with MjpegCamera() as camera, pytest.raises(SourceDown, match=r"no stream at this path \(404"):
        next(stream(camera.url + "s").packets())


def test_it_stops_while_its_source_blocks():
    with MjpegCamera() as camera:
        camera.is_mute = True
        with Capture(camera.url, "--name=cam", "--timeout=600", "--to", free_addresses()[0]) as capture:
            wait_until(lambda: camera.requests)
            capture.stops()
    assert capture.output == ""


def without_huffman_tables(data):
    while (at := data.find(b"\xff\xc4", 0, data.index(b"\xff\xda"))) > 0:
        data = data[:at] + data[at + 2 + struct.unpack_from(">H", data, at + 2)[0] :]
    return data


def test_damaged_frames_are_left_out_and_the_node_may_come_later(tmp_path):
    def frame(number):
        odd = {1: b"noise" * 99, 4: jpeg(number, (320, 240)), 7: jpeg(number)[:700]}
        return odd.get(number % 10) or without_huffman_tables(jpeg(number))

    address = free_addresses()[0]
    with MjpegCamera(frame=frame) as camera, Capture(camera.url, "--name=cam", "--to", address) as capture:
        capture.says("ready")
        waited = len(camera.exposed_ns)
        with relaying_node(frames=address) as node, Studio(*node) as studio:
            seen = list(islice((each for each in studio.frames() if len(each.pixels.data) != 700), 20))
        capture.stops()
    assert all(each.number >= waited - 1 and each.pixels.size == (160, 120) for each in seen)
    assert 1 <= capture.output.count("not a JPEG file") <= 6


def test_fps_thins_a_stream(studio):
    with MjpegCamera() as camera:
        studio.capture(camera.url, "--fps", 10)
        stamps = [frame.capture_ns for frame in islice(studio.frames(), 10)]
    assert stamps[-1] - stamps[0] > 0.79e9 and all(a < b for a, b in pairwise(stamps))


def test_what_the_node_refuses_ends_the_command():
    first, second = SCENE.rig.names[:2]
    with (
        relaying_node("--cameras", f"{first},{second}") as node,
        Studio(*node) as studio,
        MjpegCamera() as camera,
    ):
        studio.capture(camera.url, name=first)
        next(studio.instants())
        studio.capture(camera.url, name=first).ends(2, first)
        studio.capture(camera.url, name="stranger").ends(2, "stranger")
        studio.capture(camera.url, "--size=640X480", name=second).ends(2, "are 160x120, not 640x480")


def test_a_playlist_cannot_lead_to_a_local_file(tmp_path, film):
    local = film(tmp_path / "local.mp4", "cam01")
    playlist = f"#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n{local.as_uri()}\n#EXT-X-ENDLIST\n"
    with MjpegCamera() as camera:
        camera.pages = {"/video.m3u8": playlist.encode()}
        with pytest.raises(SourceDown):
            next(stream(camera.url + ".m3u8").packets())
        assert camera.requests == ["/video.m3u8"]


@pytest.mark.parametrize("kind", ["https", pytest.param("rtsps", marks=needs_mediamtx)])
def test_a_certificate_must_be_trusted(tmp_path, certificate, kind):
    tls = {"certificate": certificate}
    with MjpegCamera(**tls) if kind == "https" else RtspCamera(tmp_path, "mjpeg", **tls) as camera:
        for trust in {"ca_file": certificate[0]}, {"any_certificate": True}:
            with Feed(stream(camera.url, **trust)) as feed:
                wait_until(lambda feed=feed: feed.newest(0.1))
        with pytest.raises(SourceDown, match="--ca-file"):
            next(stream(camera.url).packets())


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["rtsp://admin:QZ", "QZ@127.0.0.1/"], "more than one SOURCE"),
        (["rtsp://admin:QZ@127.0.0.1:9/", "--loop"], "--loop is for a file, not a stream"),
        (["admin:QZ@127.0.0.1/live"], "SOURCE: not a video file"),
        (["0", "--fps=nan"], "must be a number"),
        (["0", "--size=720p"], "1280x720"),
        (["0", "--focus=near"], "lock, auto or a number"),
    ],
)
def test_bad_usage_is_refused(run_mvos, arguments, message):
    done = run_mvos("capture", *arguments, "--name=cam", "--to", free_addresses()[0])
    assert done.returncode == 2 and message in done.stderr and "QZ" not in done.stderr
