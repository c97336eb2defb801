"""node, replay, record and demo, as processes."""

import itertools
import re
import shlex
import signal
import subprocess
import sys
from contextlib import ExitStack
from dataclasses import replace

import numpy as np
import pytest
from command_kit import mvos
from console_kit import answers
from streaming_kit import (
    ANY_PORT,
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

from mvos_stream import FramePublisher, MaskSubscriber
from mvos_stream.media.images import read_image
from mvos_stream.media.video_reader import VideoReader
from mvos_stream.studio.node.node import Node
from mvos_stream.studio.node.roster import Roster
from mvos_stream.wire.frames import read_frame
from mvos_stream.wire.link import StreamError
from mvos_stream.wire.messages import MAX_PART_BYTES, Message
from mvos_stream.wire.port import Port

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="Windows cannot send these signals")


def masks_in(folder):
    return {path.relative_to(folder): read_image(path).tobytes() for path in folder.glob("*/[0-9]*.png")}


@pytest.fixture(scope="module")
def offline_masks(streamed_take, tmp_path_factory):
    out = tmp_path_factory.mktemp("offline")
    mvos("segment", streamed_take, "--out", out, "--causal", status=0)
    assert len(masks_in(out)) == len(NAMES) * len(SCENE)
    return masks_in(out)


@pytest.mark.parametrize("recorder_first", [True, False])
def test_lossless_equals_segment_run_after_run(node, streamed_take, offline_masks, tmp_path, recorder_first):
    commands = [
        ("record", "--from", node.masks, "--out", tmp_path),
        ("replay", streamed_take, "--to", node.frames, "--lossless"),
    ]
    first, second = commands if recorder_first else commands[::-1]
    with MaskSubscriber(node.masks, lossless=False) as onlooker, started(*first) as early:
        wait_until(lambda: onlooker.status["subscribers"] == 2 if recorder_first else onlooker.status["run"])
        assert (finished(*second)[0], ending(early)[0]) == (0, 0)
    assert masks_in(tmp_path) == offline_masks


@posix_only
def test_lossless_equals_segment_with_moving_cameras_lookahead_and_the_node_last(tmp_path):
    take, addresses = replace(SCENE, moving=True, frames=6).write(tmp_path / "take"), free_addresses()
    mvos("segment", take, "--out", tmp_path / "a", "--causal", "--lookahead", 2, status=0)
    with (
        started("record", "--from", addresses[1], "--out", tmp_path / "b", fresh=True) as record,
        started("replay", take, "--to", addresses[0], "--lossless") as replay,
    ):
        assert "waiting for a node" in read_line(replay, replay.stderr)
        with running_node(take, "--lookahead", 2, addresses=addresses, fresh=True) as node:
            assert (ending(replay)[0], ending(record)[0]) == (0, 0)
            node.send_signal(signal.SIGTERM)
            assert ending(node)[0] == 0
    assert len(masks_in(tmp_path / "b")) == 18 and masks_in(tmp_path / "b") == masks_in(tmp_path / "a")


def test_a_loop_keeps_indices_rising_and_each_frame_with_its_pose(tmp_path):
    scene = replace(SCENE, moving=True, frames=3)
    port, seen = Port(ANY_PORT, MAX_PART_BYTES), []
    stand_in = Node(Roster(scene.rig), port.send, port.send)

    def listen():
        for route, packet in port.receive():
            stand_in.intake.receive(route, packet, 0)
            if (message := Message(packet)).kind == "frame":
                seen.append(read_frame(message)[0])
        return len(seen) >= 8

    with ExitStack() as stack:
        stack.callback(port.close)
        stack.enter_context(started("replay", scene.write(tmp_path), "--to", port.address, "--loop"))
        wait_until(listen)
    steps = np.diff([view.index for view in seen])  # a busy machine skips instants, or puts them off
    periods_ns = np.diff([view.time_ns for view in seen]) / steps
    assert steps.min() == 1 and periods_ns.min() == pytest.approx(1e9 / scene.fps, abs=2)
    assert all(np.array_equal(view.pose.t, scene.rig[view.camera].poses[view.index % 3].t) for view in seen)


def test_record_gives_each_run_a_folder_and_stops_at_a_live_takes_end(node, streamed_take, tmp_path):
    with (
        MaskSubscriber(node.masks, lossless=False) as onlooker,
        started("record", "--from", node.masks, "--out", tmp_path) as record,
    ):
        indices = itertools.count()
        with ExitStack() as stack:
            cameras = {name: stack.enter_context(FramePublisher(node.frames, name)) for name in NAMES}

            def is_recorded():
                index = next(indices)
                for name, camera in cameras.items():
                    camera.send(SCENE.plates[name], index=index)
                return (tmp_path / NAMES[-1]).is_dir()

            wait_until(is_recorded)
        wait_until(lambda: onlooker.status["run"] is None)
        status, output = finished("replay", streamed_take, "--to", node.frames)
        assert status == 0 and sum(map(int, re.findall(r"(?:sent|skipped) (\d+)", output))) == 12
        assert ending(record)[0] == 0
    assert not any(any(mask) for mask in masks_in(tmp_path).values())
    assert read_image(tmp_path / "run-002" / NAMES[0] / "000011.png").any()
    status, output = finished("record", "--from", node.masks, "--out", tmp_path)
    assert status == 2 and "already holds earlier results" in output


def test_record_fails_if_it_missed_the_start_of_a_lossless_run(node, streamed_take, tmp_path):
    with started("replay", streamed_take, "--to", node.frames, "--lossless"), ExitStack() as stack:
        with MaskSubscriber(node.masks, timeout=PATIENCE_S, buffer=1) as first:
            assert next(first).index == 0
        record = stack.enter_context(started("record", "--from", node.masks, "--out", tmp_path))
        status, output = ending(record)
    assert status == 1 and "had 12 instants" in output


def test_record_fails_if_the_lossless_replay_dies(node, streamed_take, tmp_path):
    with (
        started("record", "--from", node.masks, "--out", tmp_path) as record,
        started("replay", streamed_take, "--to", node.frames, "--lossless", "--loop") as replay,
    ):
        wait_until((tmp_path / NAMES[0]).is_dir)
        replay.kill()
        status, output = ending(record)
    assert status == 1 and "broke off" in output


@posix_only
def test_a_lossless_run_does_not_outlive_its_node(streamed_take):
    with (
        running_node(streamed_take) as node,
        MaskSubscriber(node.masks, timeout=PATIENCE_S) as results,
        started("replay", streamed_take, "--to", node.frames, "--lossless", "--loop") as replay,
    ):
        next(results)
        node.send_signal(signal.SIGINT)
        assert ending(node)[0] == 0
        with running_node(streamed_take, addresses=(node.frames, node.masks)):
            with pytest.raises(StreamError, match="lost the node"):
                list(results)
            status, output = ending(replay)
    assert status == 1 and "lost the node" in output


def test_an_address_in_use_exits_2(node, streamed_take):
    status, output = finished(
        "node", "--rig", streamed_take / "cameras.json", "--frames", ANY_PORT, "--masks", node.masks
    )
    assert status == 2 and f"{node.masks}: the address is in use" in output


def test_a_node_refuses_the_network_unless_it_is_trusted(streamed_take):
    status, output = finished(
        "node", "--rig", streamed_take / "cameras.json", "--frames", ANY_PORT, "--masks", "tcp://*:*"
    )
    assert status == 2 and "--trusted-network" in output


def test_the_demo_opens_the_console_and_plays_on_until_it_is_stopped(tmp_path, monkeypatch):
    note_address = "import pathlib, sys; pathlib.Path(sys.argv[1], 'opened').write_text(sys.argv[2])"
    monkeypatch.setenv("BROWSER", shlex.join([sys.executable, "-c", note_address, str(tmp_path), "%s"]))
    with started("demo", "--frames", 2, "--console", cwd=tmp_path) as demo:
        url = next(line for line in demo.stdout if "the console is at" in line).split()[-1]
        wait_until(lambda: (tmp_path / "opened").exists() and (tmp_path / "opened").read_text() == url)
        look = {"ask": "look", "mode": "outline", "views": []}
        wait_until(lambda: answers(url, [look])[0].get("picture", {"index": 0})["index"] > 2)
        demo.terminate()
        assert ending(demo)[0] == 0


def test_the_demo_leaves_a_picture_and_a_clip_in_place_of_earlier_ones(tmp_path):
    out = tmp_path / "mvos-demo"
    out.mkdir()
    for name in ("outlines.png", "outlines.mp4"):
        (out / name).write_text("from an earlier demo")
    (tmp_path / "mvos_stream.py").write_text("raise SystemExit('not the installed package')")
    command = [sys.executable, "-P", "-m", "mvos_stream", "demo", "--frames", "6"]  # -P: as the script runs
    output = subprocess.check_output(command, cwd=tmp_path, stderr=subprocess.STDOUT, text=True)
    assert float(re.search(r"exact masks: ([\d.]+)", output)[1]) > 0.9
    assert (
        read_image(out / "outlines.png").shape == (720, 1280, 3)
        and len(VideoReader(out / "outlines.mp4")) == 6
    )
