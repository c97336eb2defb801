"""FramePublisher and MaskSubscriber against a real node."""

import time
from contextlib import ExitStack, closing, contextmanager

import cv2
import numpy as np
import pytest
import zmq
from streaming_kit import (
    ANY_PORT,
    NAMES,
    PATIENCE_S,
    SCENE,
    blank_view,
    free_addresses,
    running_node,
    wait_until,
)

from mvos_stream import FramePublisher, InputError, MaskSubscriber, Segmenter
from mvos_stream.studio.node.node import Node
from mvos_stream.studio.node.roster import Roster
from mvos_stream.wire import link
from mvos_stream.wire.messages import MAX_PART_BYTES, Message
from mvos_stream.wire.port import Port
from mvos_stream.wire.sender import Sender

IMAGES = SCENE.instant(0).images
IMAGE = IMAGES[NAMES[0]]


@contextmanager
def publishers(address, **options):
    with ExitStack() as stack:
        yield [stack.enter_context(FramePublisher(address, camera=name, **options)) for name in NAMES]


def send_all(cameras, images=IMAGES, **fields):
    return [camera.send(images[camera.camera], **fields) for camera in cameras]


@pytest.fixture
def results(node):
    with MaskSubscriber(node.masks, timeout=PATIENCE_S) as subscriber:
        yield subscriber


def test_a_client_that_redials_while_the_node_warms_up_is_known_on_its_new_connection(monkeypatch):
    monkeypatch.setattr(link, "SILENCE_S", 0.05)
    monkeypatch.setattr(link, "LOST_S", 0.3)
    with (
        closing(Port(ANY_PORT, MAX_PART_BYTES)) as port,
        Sender(port.address, NAMES, lossless=True) as sender,
    ):
        assert sender.link.wait(port.count_hang_ups, PATIENCE_S, lambda: 0.01)
        sender.wait_for_node(0.08)  # fewer hellos wait on the new connection than on the old one
        monkeypatch.undo()
        node = Node(Roster(SCENE.rig), port.send, port.send)

        def has_a_frame():
            for route, packet in port.receive():
                node.intake.receive(route, packet, 0)
            if sender.wait_for_node(0.02):
                sender.send([blank_view(name, sender.sent) for name in NAMES])  # raises if the run is lost
            return node.intake.jobs

        wait_until(has_a_frame)


def test_numbered_frames_give_the_engines_own_masks_and_the_take_ends(node, results):
    instants = [SCENE.instant(index) for index in range(4)]
    with Segmenter(SCENE.rig, SCENE.plates) as segmenter:
        expected = list(segmenter.run(instants))
    with publishers(node.frames) as cameras:
        for instant, wanted in zip(instants, expected, strict=True):
            send_all(cameras[::-1], instant.images, index=np.int64(instant.index), time_ns=instant.time_ns)
            result = next(results)
            assert (result.index, result.time_ns, result.frames) == (instant.index, instant.time_ns, {})
            assert all(np.array_equal(result.masks[name], wanted.masks[name]) for name in NAMES)
        cameras[0].end_take()
    assert list(results) == [] and results.end.count == 4
    assert results.rig.to_dict() == SCENE.rig.to_dict()


@pytest.mark.parametrize("jpeg_quality", [None, 90])
def test_bare_sends_are_matched_by_time(node, results, jpeg_quality):
    got, began_ns = [], time.time_ns()
    with publishers(node.frames, jpeg_quality=jpeg_quality) as cameras:
        for _ in range(5):
            assert all(send_all(cameras))
            got.append(next(results))
            time.sleep(0.1)
    assert tuple(got[-1].masks) == NAMES and got[-1].masks[NAMES[0]].any()
    assert (np.diff([result.index for result in got]) > 0).all() and len({result.run for result in got}) == 1
    assert began_ns < got[-1].capture_ns[NAMES[1]] < time.time_ns()


def test_a_subscriber_chooses_cameras_and_gets_their_frames(node):
    chosen = MaskSubscriber(node.masks, cameras=NAMES[1:2], frames=True, timeout=PATIENCE_S)
    with chosen, publishers(node.frames) as cameras:
        send_all(cameras, index=0)
        result = next(chosen)
    assert list(result.masks) == list(result.frames) == [NAMES[1]]
    assert (
        np.array_equal(result.frames[NAMES[1]], IMAGES[NAMES[1]]) and result.frames[NAMES[1]].flags.writeable
    )
    with pytest.raises(InputError, match="no camera 'nobody'"):
        MaskSubscriber(node.masks, cameras=["nobody"])


def test_an_instant_goes_on_without_a_late_view(node, results):
    with publishers(node.frames) as cameras:
        send_all(cameras[:2], index=0)
        assert tuple(next(results).masks) == NAMES[:2]


def test_a_stalled_subscriber_resumes_on_the_newest_masks(node, results):
    with MaskSubscriber(node.masks, timeout=PATIENCE_S) as stalled, publishers(node.frames) as cameras:
        for index in range(12):
            send_all(cameras, index=index)
            assert next(results).index == index
        assert (next(stalled).index, stalled.missed, results.missed) == (11, 11, 0)


@pytest.mark.parametrize(
    ("camera", "image", "fields", "cause"),
    [
        ("nobody", IMAGE, {}, "no camera 'nobody'"),
        (NAMES[0], IMAGE[:100], {}, "160x100, but the calibration is for 160x120"),
        (NAMES[0], np.rot90(IMAGE), {}, "orientation"),
        (NAMES[0], IMAGE / 255, {}, "uint8"),
        (NAMES[0], b"text", {}, "not a JPEG"),
        (NAMES[0], IMAGE, {"time_ns": 1.5}, "time_ns must be an integer"),
        (NAMES[0], IMAGE, {"index": -1}, "index must be an integer"),
        (NAMES[0], IMAGE, {"pose": np.eye(4)}, "must be a Pose"),
    ],
)
def test_a_wrong_frame_comes_back_with_its_cause_each_time(node, camera, image, fields, cause):
    with FramePublisher(node.frames, camera=camera) as publisher:
        for _ in range(2):
            with pytest.raises(InputError, match=cause):
                publisher.send(image, **fields)


def test_a_cut_jpeg_costs_its_own_view_only(node, results):
    jpeg = cv2.imencode(".jpg", IMAGE)[1].tobytes()
    with publishers(node.frames) as cameras:
        send_all(cameras, IMAGES | {NAMES[0]: jpeg[: len(jpeg) // 2]}, index=0)
        assert tuple(next(results).masks) == NAMES[1:]
        with pytest.raises(InputError, match="damaged or cut short"):
            cameras[0].close()


def test_a_name_in_use_is_refused_until_it_is_freed(node):
    with FramePublisher(node.frames, NAMES[0]) as first, FramePublisher(node.frames, NAMES[0]) as second:
        first.send(IMAGE)
        with pytest.raises(InputError, match="already sent by another publisher"):
            second.send(IMAGE)
        first.close()
        assert second.send(IMAGE)


def test_mixed_up_addresses_are_explained(node):
    with pytest.raises(InputError, match="address for publishers"):
        MaskSubscriber(node.frames)


def test_junk_on_both_ports_is_counted_and_masks_go_on(node, results):
    rng, before = np.random.default_rng(0), results.status["refused"]
    with zmq.Context() as context:
        for address in (node.frames, node.masks):
            with context.socket(zmq.DEALER) as socket:
                socket.linger = socket.sndtimeo = socket.rcvtimeo = PATIENCE_S * 1000
                socket.connect(address)
                for _ in range(200):
                    socket.send_multipart([rng.bytes(rng.integers(40)) for _ in range(rng.integers(1, 4))])
                    socket.recv()
    wait_until(lambda: results.status["refused"] == before + 400)
    with publishers(node.frames) as cameras:
        send_all(cameras, index=77)
        wait_until(lambda: next(results).index == 77)


def test_clients_may_start_first_and_outlive_a_node(streamed_take):
    def next_result():
        for index in range(10 * PATIENCE_S):
            send_all(cameras, index=index)
            try:
                return next(results)
            except TimeoutError:
                pass
        raise AssertionError("no masks came")

    addresses, runs = free_addresses(), set()
    with MaskSubscriber(addresses[1], timeout=0.1) as results, publishers(addresses[0]) as cameras:
        assert not cameras[0].send(IMAGE) and cameras[0].dropped == 1
        with pytest.raises(TimeoutError, match="no node answers"):
            next(results)
        for count in (1, 2):
            with running_node(streamed_take, addresses=addresses):
                wait_until(lambda count=count: runs.add(next_result().run) or len(runs) == count)


def test_no_frame_follows_a_hello_that_a_silent_node_has_yet_to_answer():
    port, kinds = Port(ANY_PORT, MAX_PART_BYTES), []
    stand_in = Node(Roster(SCENE.rig), port.send, port.send)
    with closing(port), FramePublisher(port.address, NAMES[0], sync_clock=False) as camera:

        def is_welcome():
            for route, packet in port.receive():
                stand_in.intake.receive(route, packet, 0)
            return camera.wait_for_node(0.01) and camera.status

        def has_greeted_again():
            camera.wait_for_node(0)
            kinds.extend(Message(packet).kind for _, packet in port.receive())
            return "hello" in kinds

        wait_until(is_welcome)
        wait_until(has_greeted_again)
        assert not camera.send(IMAGE) and camera.dropped == 1
