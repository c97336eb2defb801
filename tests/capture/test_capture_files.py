"""`mvos capture` of video files."""

from contextlib import closing
from fractions import Fraction
from itertools import islice

import numpy as np
import pytest
from av.video.reformatter import VideoReformatter
from footage_kit import write_video

from mvos_stream import InputError
from mvos_stream.media.live.file import VideoFile
from mvos_stream.media.live.pictures import SIZE_LIMIT
from mvos_stream.media.video import as_bgr
from mvos_stream.media.video_reader import VideoReader
from mvos_stream.wire.pixels import Pixels
from tests.capture.servers import number_in, picture


def numbered_video(path, times_ms, codec="h264", rotation=0, tick_ms=1):
    images, ticks = [picture(n) for n in range(len(times_ms))], [ms // tick_ms for ms in times_ms]
    options = {} if codec == "mjpeg" else {"g": "10", "bf": "2"}
    return write_video(path, images, ticks, 25, codec, rotation, Fraction(tick_ms, 1000), **options)


def image_of(each):
    return Pixels.of(each).decode() if isinstance(each, bytes) else as_bgr(each, VideoReformatter())


@pytest.mark.parametrize(
    "name", ["h264.mp4", "h264.mkv", "h264.avi", "h264.ts", "hevc.mp4", "mpeg4.avi", "mpeg4.mp4", "mjpeg.avi"]
)
def test_frames_keep_their_numbers_after_a_seek(tmp_path, name):
    video = VideoFile(numbered_video(tmp_path / name, range(0, 1800, 40), name.split(".")[0], tick_ms=40))
    assert video.times_s == pytest.approx(np.arange(45) * 0.04) and video.length_s == pytest.approx(1.8)
    for wanted in (0, 13, 27):
        with closing(video.pictures(video.key_frame_for(wanted))) as pictures:
            found = [(number, number_in(image_of(each))) for number, each in pictures]
        assert found == [(number, number) for number in range(found[0][0], 45)]
        assert wanted - 12 <= found[0][0] <= wanted + 12 * name.endswith(".ts")


@pytest.mark.parametrize("codec", ["h264", "mjpeg"])
def test_a_turned_video_is_upright_as_in_a_take(tmp_path, codec):
    path = numbered_video(tmp_path / "turned.mov", [0, 40], codec, rotation=90)
    images = [image_of(each) for _, each in VideoFile(path).pictures(0)]
    assert images[0].shape == (160, 120, 3) and np.array_equal(images, list(VideoReader(path)))


def test_a_file_that_is_no_video_is_refused(tmp_path):
    whole = numbered_video(tmp_path / "whole.mp4", range(0, 400, 40)).read_bytes()
    for data in b"", b"text", whole[: len(whole) // 2]:
        (tmp_path / "bad.mp4").write_bytes(data)
        with pytest.raises(InputError, match=r"bad\.mp4: "):
            VideoFile(tmp_path / "bad.mp4")


def test_a_frame_over_the_limit_is_not_decoded(tmp_path, monkeypatch):
    path = numbered_video(tmp_path / "large.mp4", [0, 40])
    monkeypatch.setitem(SIZE_LIMIT, "max_pixels", "10000")
    with pytest.raises(InputError, match="too large"):
        VideoFile(path)


def test_a_file_plays_at_its_own_timestamps_and_ends_the_take(studio, tmp_path):
    times_ms = [0, 40, 80, 300, 320, 340, 600, 640, 680, 720]
    frames = studio.frames()
    capture = studio.capture(numbered_video(tmp_path / "vari able.mkv", times_ms))
    seen = list(frames)
    capture.ends(0, "ready")
    assert len(seen) > 2 and all(frame.index == frame.number for frame in seen)
    assert np.ptp([frame.capture_ns / 1e6 - times_ms[frame.index] for frame in seen]) < 10


def test_files_that_start_together_later_or_again_keep_in_step(studio, tmp_path):
    path, instants = numbered_video(tmp_path / "take.mp4", range(0, 1000, 40)), studio.instants()

    def check_in_step(names):
        for instant in islice((each for each in instants if set(each) == set(names)), 10):
            assert all(frame.number == frame.index % 25 for frame in instant.values())
        assert np.ptp([frame.capture_ns for frame in instant.values()]) < 0.2e9
        return instant[names[0]].index

    first, _ = (studio.capture(path, "--loop", name=name) for name in "ab")
    check_in_step("ab")
    studio.capture(path, "--loop", name="c")
    check_in_step("abc")
    first.stops()
    check_in_step("bc")
    studio.capture(path, "--loop", name="a")
    assert check_in_step("abc") > 25
    studio.capture(path, name="d").ends(0, "past its 25 frames")
