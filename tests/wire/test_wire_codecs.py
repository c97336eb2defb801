import itertools
import subprocess
import sys

import cv2
import msgpack
import numpy as np
import pytest
from streaming_kit import NAMES, SCENE

from mvos_stream import Fault, InputError, Pose, Result
from mvos_stream.wire.addresses import is_local
from mvos_stream.wire.clock import Offset
from mvos_stream.wire.frames import View, pack_frame, read_frame
from mvos_stream.wire.messages import MAX_HEADER_BYTES, MAX_PARTS, Malformed, Message, pack
from mvos_stream.wire.pixels import Pixels, jpeg_size
from mvos_stream.wire.results import Parcel, pack_masks, read_masks
from mvos_stream.wire.runs import decode_runs, encode_as_it_is, encode_runs


def test_runs_round_trip_and_equal_a_plain_count():
    rng = np.random.default_rng(0)
    for _ in range(500):
        height, width = map(int, rng.integers(1, 12, 2))
        mask = (rng.random((height, width)) < rng.choice([0, 0.05, 0.5, 0.95, 1])).astype(np.uint8) * 255
        mask = np.pad(mask, rng.choice([0, 0, 1, 2, 5], (2, 2)))
        height, width = mask.shape
        data = encode_runs(mask)
        plain = [0] * bool(mask[0, 0]) + [len(list(run)) for _, run in itertools.groupby(mask.ravel())]
        plain += [0] * bool(mask[-1, -1])
        assert np.frombuffer(data, "<u4").tolist() == plain
        assert np.array_equal(decode_runs(data, (width, height)), mask)


def test_a_matte_round_trips_or_goes_hard():
    rng = np.random.default_rng(0)
    for _ in range(500):
        height, width = map(int, rng.integers(1, 9, 2))
        matte = rng.choice(np.uint8([0, 0, 0, 1, 127, 128, 255, 255]), (height, width))
        data, soft = encode_as_it_is(matte)
        assert np.array_equal(decode_runs(memoryview(data), (width, height), soft), matte)
        hard = (matte > 127) * np.uint8(255)
        assert encode_as_it_is(hard) == (encode_runs(matte), False)
        assert np.array_equal(decode_runs(encode_runs(matte), (width, height)), hard)


def test_runs_may_end_on_the_subject():
    assert decode_runs(np.array([1, 3], "<u4").tobytes(), (2, 2)).tolist() == [[0, 255], [255, 255]]


@pytest.mark.parametrize("data", [b"", b"abc", np.array([3], "<u4").tobytes(), b"\xff" * 4 + b"\5\0\0\0"])
@pytest.mark.parametrize("soft", [False, True])
def test_runs_that_do_not_cover_the_mask_are_refused(data, soft):
    with pytest.raises(Malformed):
        decode_runs(data, (2, 2), soft)


def test_a_frame_keeps_its_pixels_pose_and_times_in_any_memory_order():
    rng = np.random.default_rng(1)
    image = rng.integers(0, 256, (40, 50, 3), np.uint8)
    pose = Pose(cv2.Rodrigues(rng.normal(size=3))[0], rng.normal(size=3))
    for given in (image, np.asfortranarray(image), image[::2, ::-1], image[..., ::-1]):
        sent = View("a", Pixels.of(given), 2**62 + 1, 2**62 + 3, 0, pose)
        (view,) = read_frame(Message(pack_frame([sent], seq=1)))
        assert np.array_equal(view.pixels.decode(), given)
        assert (view.camera, view.time_ns, view.capture_ns, view.index) == ("a", 2**62 + 1, 2**62 + 3, 0)
        assert np.array_equal(view.pose.R, pose.R) and np.array_equal(view.pose.t, pose.t)


@pytest.mark.parametrize("progressive", [0, 1])
def test_a_jpeg_gives_its_size_undecoded(progressive):
    image = np.zeros((33, 70, 3), np.uint8)
    assert jpeg_size(
        cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_PROGRESSIVE, progressive])[1].tobytes()
    ) == (70, 33)
    with pytest.raises(Malformed, match="not a JPEG"):
        jpeg_size(cv2.imencode(".png", image)[1].tobytes())


def test_a_jpeg_cannot_pass_for_another_size():
    pixels = Pixels.of(np.zeros((240, 320, 3), np.uint8), jpeg_quality=90)
    claimed = View(NAMES[0], Pixels("jpeg", SCENE.size, pixels.data), 0, 0)
    (view,) = read_frame(Message(pack_frame([claimed], seq=1)))
    with pytest.raises(InputError, match="320x240"):
        view.check(SCENE.rig)


def _result():
    instant, truth = SCENE.render(0)
    return Result(
        7, 8, truth, dict.fromkeys(NAMES, np.float32(0.5)), dict.fromkeys(NAMES, 9), 3, instant.images
    )


def _with_frames(result):
    return Parcel(result, {name: Pixels.of(image) for name, image in result.frames.items()})


def test_a_result_round_trips_for_the_chosen_cameras():
    sent = _result()
    got = read_masks(Message(pack_masks(_with_frames(sent), NAMES[1:])), SCENE.rig).opened()
    assert (got.index, got.time_ns, got.run) == (7, 8, 3)
    assert got.confidence == dict.fromkeys(NAMES[1:], 0.5) and got.capture_ns == dict.fromkeys(NAMES[1:], 9)
    for name in NAMES[1:]:
        assert np.array_equal(got.masks[name], sent.masks[name])
        assert np.array_equal(got.frames[name], sent.frames[name])


def test_faults_round_trip_and_an_unknown_one_is_passed_over():
    sent = _result()
    sent.faults.update({NAMES[0]: (Fault.STALE_PLATE, "on-fire", Fault.LOST), NAMES[1]: ("on-fire",)})
    got = read_masks(Message(pack_masks(Parcel(sent), NAMES)), SCENE.rig).result
    assert got.faults == {NAMES[0]: (Fault.STALE_PLATE, Fault.LOST)} and got.faults[NAMES[0]][1] is Fault.LOST


def _places(value):
    """Every (container, key) in a nested header."""
    for key in list(value) if isinstance(value, dict) else range(len(value)):
        yield value, key
        if isinstance(value[key], dict | list):
            yield from _places(value[key])


@pytest.mark.parametrize("kind", ["frame", "masks"])
def test_a_damaged_message_is_read_or_refused_and_nothing_else(kind):
    def read(packet):
        if kind == "masks":
            return read_masks(Message(packet), SCENE.rig).opened()
        for view in read_frame(Message(packet)):
            view.check(SCENE.rig)
            view.pixels.decode()

    image, pose = SCENE.instant(0).images[NAMES[0]], SCENE.rig.cameras[0].pose
    views = [View(NAMES[0], Pixels.of(image, 80), 1, 1, 1, pose), View(NAMES[1], Pixels.of(image), 1, 1, 1)]
    good = (
        pack_frame(views, 1, 2, Offset(3, 4))
        if kind == "frame"
        else pack_masks(_with_frames(_result()), NAMES)
    )
    junk = [
        None,
        True,
        -1,
        2**64 - 1,
        float("nan"),
        1e308,
        "",
        "x" * 999,
        b"x",
        [],
        [[]],
        {},
        msgpack.ExtType(1, b""),
    ]
    rng, refused = np.random.default_rng(2), 0
    for trial in range(3000):
        packet = list(good)
        if trial % 2:
            header = msgpack.unpackb(packet[0])
            places = list(_places(header))
            container, key = places[rng.integers(len(places))]
            container[key] = junk[rng.integers(len(junk))]
            packet[0] = msgpack.packb(header)
        else:
            at = rng.integers(len(packet))
            data = bytearray(packet[at])
            data[rng.integers(min(len(data), 300))] = rng.integers(256)
            packet[at] = bytes(data[: rng.choice([len(data), rng.integers(len(data))])])
        try:
            read(packet)
        except InputError:
            refused += 1
    assert refused > 1500


def test_unknown_fields_are_ignored_and_limits_hold():
    assert Message(pack("ping", later={"x": 1})).kind == "ping"
    for packet in ([], pack("ping", [b""] * (MAX_PARTS + 1)), pack("ping", pad=bytes(MAX_HEADER_BYTES))):
        with pytest.raises(Malformed):
            Message(packet)


def test_only_loopback_is_local():
    assert all(map(is_local, ["tcp://127.0.0.2:1", "tcp://localhost:*", "tcp://[::1]:1", "ipc://name"]))
    assert not any(
        map(is_local, ["tcp://*:1", "tcp://0.0.0.0:1", "tcp://eth0:1", "tcp://127.0.0.1.example:1"])
    )
    for address in ("127.0.0.1:5570", "tcp://127.0.0.1", "tcp://127.0.0.1:70000", "udp://127.0.0.1:1"):
        with pytest.raises(InputError, match="not an address"):
            is_local(address)


def test_clients_load_neither_numba_nor_maxflow():
    code = "import sys; from mvos_stream import FramePublisher, MaskSubscriber; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", code], text=True, timeout=60).split())
    assert "zmq" in loaded and not loaded & {"numba", "maxflow", "av"}
