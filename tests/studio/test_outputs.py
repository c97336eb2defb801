"""What a node gives besides masks on request: status, metrics, the broadcast, and frames without a rig."""

import asyncio
import json
from contextlib import ExitStack, contextmanager
from urllib.request import ProxyHandler, build_opener

import cv2
import numpy as np
import pytest
import zmq
from prometheus_client.parser import text_string_to_metric_families
from streaming_kit import (
    ANY_PORT,
    COMPILE_S,
    NAMES,
    PATIENCE_S,
    SCENE,
    finished,
    read_line,
    running_node,
    started,
    wait_until,
)

from mvos_stream import AsyncMaskSubscriber, FramePublisher, InputError, MaskSubscriber, NodeControl, Pose
from mvos_stream.wire.link import FrameRefused
from mvos_stream.wire.messages import VERSION, Message, pack
from mvos_stream.wire.results import read_masks

IMAGES = SCENE.instant(0).images
JPEGS = {name: cv2.imencode(".jpg", image)[1].tobytes() for name, image in IMAGES.items()}


@contextmanager
def cameras_at(address, names=NAMES):
    """send(index, images), for cameras that stay connected."""
    with ExitStack() as stack:
        cameras = [stack.enter_context(FramePublisher(address, name)) for name in names]
        assert all(camera.wait_for_node(PATIENCE_S) for camera in cameras)
        yield lambda index, images=IMAGES, **more: [
            camera.send(images[camera.camera], index=index, **more) for camera in cameras
        ]


@pytest.fixture(scope="module")
def outgoing(streamed_take):
    with running_node(streamed_take, "--broadcast", ANY_PORT, "--metrics", "0", "--deadline", 20) as node:
        yield node


def test_the_command_and_the_metrics_give_the_status_and_name_a_dead_camera(outgoing):
    def metrics():
        with build_opener(ProxyHandler({})).open(outgoing.metrics, timeout=PATIENCE_S) as page:
            families = list(text_string_to_metric_families(page.read().decode()))
        return {(one.name, *one.labels.values()): one.value for family in families for one in family.samples}

    with (
        MaskSubscriber(outgoing.masks, timeout=PATIENCE_S) as results,
        cameras_at(outgoing.frames, NAMES[:2]) as send,
    ):
        for index in range(5):
            send(index)
            next(results)
        status = json.loads(finished("status", "--from", outgoing.masks, "--json")[1])
        text = finished("status", "--from", outgoing.masks)[1]
        wait_until(lambda: metrics().get(("mvos_instants_total",)) == 5)  # they follow the periodic status
        values = metrics()
    first, dead = status["cameras"][NAMES[0]], status["cameras"][NAMES[2]]
    assert (first["frames"], first["index"], first["size"], first["clock_offset_ms"]) == (5, 4, [160, 120], 0)
    assert first["agreement"] > 0.8 and first["age_ms"] > 0 and first["skew_ms"] == 0
    assert (dead["state"], dead["missing"], dead["age_ms"]) == ("absent", 5, None)
    assert f"{NAMES[2]} is absent: no publisher sends it" in text and "engine " in text
    assert values["mvos_instants_total",] == values["mvos_camera_frames_total", NAMES[0]] == 5
    assert (
        values["mvos_camera_state", NAMES[2], "absent"] == 1 != values["mvos_camera_state", NAMES[2], "live"]
    )
    assert values["mvos_camera_agreement_ratio", NAMES[0]] == first["agreement"]
    assert values["mvos_stage_mean_seconds", "engine"] == pytest.approx(
        status["stages"]["engine"]["mean_ms"] / 1e3
    )


def test_the_broadcast_has_a_topic_per_camera_and_the_status(outgoing):
    with zmq.Context() as context, context.socket(zmq.SUB) as listener:
        listener.rcvtimeo = 1000 * PATIENCE_S
        listener.connect(outgoing.broadcast)
        for topic in (f"masks/{NAMES[1]}/", "status/"):
            listener.subscribe(topic)
        topic, *packet = listener.recv_multipart()  # the earlier subscription has arrived too
        assert topic == b"status/" and tuple(Message(packet).data["cameras"]) == NAMES
        listener.unsubscribe("status/")
        with (
            MaskSubscriber(outgoing.masks, timeout=PATIENCE_S) as results,
            cameras_at(outgoing.frames) as send,
        ):
            send(70)
            wanted = next(results)
        topic, *packet = listener.recv_multipart()
    got = read_masks(Message(packet), SCENE.rig).result
    assert (topic.decode(), got.index, list(got.masks)) == (f"masks/{NAMES[1]}/", 70, [NAMES[1]])
    assert np.array_equal(got.masks[NAMES[1]], wanted.masks[NAMES[1]])


@pytest.mark.parametrize("option", ["--broadcast", "--metrics"])
def test_an_address_in_use_is_named(outgoing, option):
    taken = outgoing.broadcast if option == "--broadcast" else outgoing.metrics.removesuffix("/metrics")
    status, output = finished("node", "--frames", ANY_PORT, "--masks", ANY_PORT, option, taken)
    assert status == 2 and "the address is in use" in output


def test_frames_come_as_they_were_sent_and_raw_to_a_subscriber_that_reads_no_jpeg(node):
    pose = SCENE.rig.cameras[0].pose
    with (
        zmq.Context() as context,
        context.socket(zmq.DEALER) as plain,
        MaskSubscriber(node.masks, frames=True, timeout=PATIENCE_S) as results,
        cameras_at(node.frames) as send,
    ):
        plain.rcvtimeo, plain.linger = 1000 * PATIENCE_S, 0
        plain.connect(node.masks)
        plain.send_multipart(pack("hello", version=VERSION, role="subscriber", seq=0, window=1, frames=True))
        plain.recv_multipart()
        send(0, JPEGS, pose=Pose(pose.R, pose.t))
        parcel = next(results.parcels())
        while (message := Message(plain.recv_multipart())).kind != "masks":
            pass
    assert {name: bytes(pixels.data) for name, pixels in parcel.pixels.items()} == JPEGS
    assert np.array_equal(parcel.result.poses[NAMES[0]].t, pose.t)
    raw = read_masks(message, SCENE.rig).pixels[NAMES[0]]
    assert raw.encoding == "raw" and np.array_equal(raw.decode(), parcel.opened().frames[NAMES[0]])


def test_a_damaged_frame_is_refused_as_one_frame(node):
    with MaskSubscriber(node.masks, timeout=PATIENCE_S) as results, cameras_at(node.frames) as send:
        send(0, JPEGS | {NAMES[0]: JPEGS[NAMES[0]][:900]})
        next(results)
        with pytest.raises(FrameRefused):
            wait_until(lambda: not send(1))


def test_asyncio_gets_the_same_results_and_loses_none_to_a_cancellation(node):
    async def read():
        got = []
        async with AsyncMaskSubscriber(node.masks, NAMES[:1], timeout=PATIENCE_S, buffer=16) as results:
            assert (await results.rig()).names == NAMES and (await results.status())["rig"]
            with FramePublisher(node.frames, NAMES[0]) as last, cameras_at(node.frames, NAMES[1:]) as send:
                for index in range(6):
                    send(index), last.send(IMAGES[NAMES[0]], index=index)
                    while len(got) <= index:
                        try:
                            got.append(await asyncio.wait_for(anext(results), 0.001))
                        except TimeoutError:
                            continue
                last.end_take()
            return got + [result async for result in results], results.end

    got, end = asyncio.run(read())
    assert [result.index for result in got] == list(range(6)) and end.count == 6
    assert list(got[-1].masks) == [NAMES[0]] and got[-1].masks[NAMES[0]].any()


def test_asyncio_raises_what_the_blocking_form_raises(node):
    async def read(**options):
        async with AsyncMaskSubscriber(node.masks, **options) as results:
            await anext(results)

    with pytest.raises(InputError, match="no camera 'nobody'"):
        asyncio.run(read(cameras=["nobody"]))
    with pytest.raises(TimeoutError, match="are frames reaching it"):
        asyncio.run(read(timeout=0.1))


def test_a_node_without_a_rig_matches_and_passes_on_any_cameras():
    with started("node", "--frames", ANY_PORT, "--masks", ANY_PORT) as node:
        frames, masks = (word.split("=")[1] for word in read_line(node, node.stdout, COMPILE_S).split()[1:])
        with MaskSubscriber(masks, frames=True, timeout=PATIENCE_S) as results, cameras_at(frames) as send:
            send(3, IMAGES | {NAMES[0]: IMAGES[NAMES[0]][:50]})
            result = next(results)
            with pytest.raises(InputError, match="runs without a rig"):
                assert results.rig
            with (
                FramePublisher(frames, NAMES[0].upper()) as twin,
                pytest.raises(InputError, match="rename one"),
            ):
                twin.wait_for_node(PATIENCE_S)
        assert (result.index, result.masks, tuple(result.capture_ns)) == (3, {}, NAMES)
        assert np.array_equal(result.frames[NAMES[0]], IMAGES[NAMES[0]][:50])
        with pytest.raises(InputError, match="ask for frames"):
            MaskSubscriber(masks)
        with NodeControl(masks) as orders, pytest.raises(InputError, match="without a rig"):
            assert (orders.rig(), orders.plates()) == (None, {})
            orders.take_plate()


def test_an_engine_option_without_a_rig_is_a_mistake():
    status, output = finished("node", "--background", "plates")
    assert status == 2 and "--background needs --rig" in output


def test_clients_that_leave_in_good_order_are_not_counted_as_broken(node):
    with NodeControl(node.masks) as orders:
        before = orders.status()["broken"]
        with NodeControl(node.masks), MaskSubscriber(node.masks) as results, cameras_at(node.frames) as send:
            send(0)
            next(results)
        with zmq.Context() as context, context.socket(zmq.DEALER) as abrupt:
            abrupt.connect(node.frames)
            abrupt.send_multipart(pack("ping", sent_ns=0))
            assert abrupt.poll(1000 * PATIENCE_S)
        wait_until(lambda: orders.status()["broken"] > before)
        assert orders.status()["broken"] == before + 1
