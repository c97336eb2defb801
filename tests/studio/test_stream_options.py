"""The options that shape masks give the same masks through every interface."""

from concurrent.futures import ThreadPoolExecutor

import cv2
import msgpack
import numpy as np
import zmq
from command_kit import mvos
from engine_kit import segment
from folder_kit import content
from streaming_kit import NAMES, PATIENCE_S, SCENE, ending, finished, running_node, started, wait_until

from mvos_stream import MaskSubscriber
from mvos_stream.media.images import read_image, write_image
from mvos_stream.media.masks import mask_path


def first_version_subscriber(address):
    """As docs/protocol.md has it, knowing nothing of mattes."""
    with zmq.Context() as context, context.socket(zmq.DEALER) as socket:
        socket.linger, socket.rcvtimeo = 0, 1000 * PATIENCE_S
        socket.connect(address)
        socket.send(
            msgpack.packb({"type": "hello", "version": 1, "role": "subscriber", "seq": 0, "window": 99})
        )
        results = []
        for _ in range(1000):  # the status comes for ever
            packed, *parts = socket.recv_multipart()
            if (header := msgpack.unpackb(packed))["type"] == "end":
                break
            if header["type"] == "masks":
                results.append({})
                for view, part in zip(header["views"], parts, strict=True):
                    lengths = np.frombuffer(part, "<u4")
                    mask = np.repeat(np.arange(len(lengths)) % 2 * 255, lengths)
                    results[-1][view["camera"]] = mask.reshape(view["size"][::-1])
        return results


def subscriber(address, **settings):
    with MaskSubscriber(address, timeout=PATIENCE_S, **settings) as results:
        return [result.masks for result in results]


def test_python_segment_record_and_subscribers_agree(streamed_take, tmp_path):
    band = np.zeros(SCENE.size[::-1], np.uint8)
    band[55:65] = 255
    (tmp_path / "ignore").mkdir()
    write_image(tmp_path / "ignore/cam02.png", band)
    options = ["--soft", "--grow", 1, "--ignore", tmp_path / "ignore", "--volume", "-2, 2, 0, 2, -2, 2.2"]
    volume = (-2, -2, 0), (2, 2, 2.2)
    wanted = segment(SCENE, SCENE.plates, soft=True, grow=1, ignore={"cam02": band}, volume=volume)
    mvos("segment", streamed_take, "--out", tmp_path / "a", *options, status=0)
    with (
        ThreadPoolExecutor(3) as threads,
        running_node(streamed_take, *options) as node,
        started("record", "--from", node.masks, "--out", tmp_path / "b") as record,
        MaskSubscriber(node.masks, lossless=False) as onlooker,
    ):
        soft = threads.submit(subscriber, node.masks)
        hard = threads.submit(subscriber, node.masks, soft=False)
        old = threads.submit(first_version_subscriber, node.masks)
        wait_until(lambda: onlooker.status["subscribers"] == 5)
        assert finished("replay", streamed_take, "--to", node.frames, "--lossless")[0] == 0
        assert ending(record)[0] == 0
    for index, result in enumerate(wanted):
        assert not result.masks["cam02"][55:65].any()
        for name in NAMES:
            matte, (one, other) = result.masks[name], (mask_path(tmp_path / out, name, index) for out in "ab")
            assert len(np.unique(matte)) > 2 and content(one) == content(other)
            np.testing.assert_array_equal(read_image(one, cv2.IMREAD_UNCHANGED), matte)
            np.testing.assert_array_equal(soft.result()[index][name], matte)
            for plain in (hard, old):
                np.testing.assert_array_equal(plain.result()[index][name], (matte > 127) * 255)


def test_a_node_takes_hints_as_segment_does(streamed_take):
    with (
        running_node(streamed_take, "--hints", streamed_take / "truth") as node,
        ThreadPoolExecutor(1) as threads,
    ):
        streamed = threads.submit(subscriber, node.masks)
        assert finished("replay", streamed_take, "--to", node.frames, "--lossless")[0] == 0
        wanted = segment(SCENE, SCENE.plates, hints=streamed_take / "truth")
        for masks, result in zip(streamed.result(), wanted, strict=True):
            assert all(np.array_equal(masks[name], result.masks[name]) for name in NAMES)
