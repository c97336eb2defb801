"""The programs in nodes/, against real nodes."""

import runpy
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from footage_kit import write_video
from streaming_kit import (
    ANY_PORT,
    NAMES,
    PATIENCE_S,
    SCENE,
    ending,
    free_addresses,
    read_line,
    running_node,
    started,
    wait_until,
)

from mvos_stream import MaskSubscriber, NodeControl, Result
from mvos_stream.media.synthetic import Scene
from mvos_stream.wire.keys import make_keys

NODES = Path(__file__).parents[2] / "nodes"
Subscriber = runpy.run_path(NODES / "subscriber.py")["Subscriber"]
Carver = runpy.run_path(NODES / "visual_hull.py")["Carver"]
# Runs a script where nothing but its three libraries can be had of the project's.
BARE = (
    "import runpy, sys; sys.modules.update(dict.fromkeys(['mvos_stream', 'cv2', 'numba', 'av', 'click']));"
    "del sys.argv[0]; runpy.run_path(sys.argv[0], run_name='__main__')"
)


@contextmanager
def script(name, *arguments, bare=False):
    command = [sys.executable, *["-c", BARE] * bare, NODES / name, *map(str, arguments)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            yield process
        finally:
            process.kill()


@pytest.fixture(scope="module")
def take(tmp_path_factory):
    return SCENE.write(tmp_path_factory.mktemp("examples"))


def distance_to_figure(points, scene, index):
    """From each point to the end of each of its bones."""
    ends = np.concatenate(scene.bodies(index))["end"]
    return np.linalg.norm(points[:, None] - ends, axis=2)


def test_every_consumer_gets_the_masks_that_the_library_does(take, tmp_path):
    with (
        running_node(take, "--broadcast", ANY_PORT) as node,
        script("broadcast_listener.py", node.broadcast, NAMES[1], bare=True) as listener,
        script("subscriber.py", node.masks, bare=True) as printer,
        script("asyncio_consumer.py", node.masks) as consumer,
        script("visual_hull.py", node.masks, tmp_path / "hulls", "--voxel", 0.05) as carver,
        MaskSubscriber(node.masks, timeout=PATIENCE_S) as library,
        Subscriber(node.masks, NAMES[:2], window=1, timeout=PATIENCE_S) as copied,
        ThreadPoolExecutor(1) as pool,
    ):
        copying = pool.submit(list, copied)
        wait_until(lambda: library.status["subscribers"] == 5)
        with started("replay", take, "--to", node.frames, "--lossless") as replay:
            results = list(library)
            assert ending(replay)[0] == 0
        for result, (header, masks) in zip(results, copying.result(), strict=True):
            assert header["index"] == result.index and list(masks) == list(NAMES[:2])
            assert all(np.array_equal(mask, result.masks[name]) for name, mask in masks.items())
        assert copied.end["complete"] and copied.end["count"] == len(SCENE) == len(results)
        assert copied.rig == SCENE.rig.to_dict()

        areas = [{name: np.count_nonzero(mask) for name, mask in each.masks.items()} for each in results]
        lines = [" ".join([str(n), *(f"{k}={v}" for k, v in area.items())]) for n, area in enumerate(areas)]
        assert ending(printer) == (0, "\n".join(lines) + "\n")
        index, name, area = read_line(listener, listener.stdout).split()
        assert name == NAMES[1] and int(area) == areas[int(index)][name] > 0
        status, output = ending(consumer)
        assert status == 0 and f"\n11 {NAMES[0]}={areas[11][NAMES[0]] / (160 * 120):.1%} " in output
        assert ending(carver)[0] == 0
    hulls = sorted((tmp_path / "hulls").iterdir())
    header, content = hulls[-1].read_bytes().split(b"end_header\n")
    points = np.frombuffer(content, "<f4").reshape(-1, 3)
    assert len(hulls) == len(SCENE) and f"element vertex {len(points)}\n".encode() in header
    assert len(points) > 100 and np.median(distance_to_figure(points, SCENE, 11).min(axis=1)) < 0.25


def test_the_subscriber_uses_keys_skips_what_is_stale_and_outlives_its_node(take, tmp_path):
    make_keys(tmp_path, ["own"])
    addresses, keys = free_addresses(), tmp_path / "own"
    with (
        started("replay", take, "--to", addresses[0], "--loop", "--keys", keys),
        Subscriber(addresses[1], keys=keys, timeout=PATIENCE_S) as subscriber,
        NodeControl(addresses[1], keys=keys, timeout=PATIENCE_S) as control,
    ):
        results, runs = iter(subscriber), []
        for _ in range(2):
            with running_node(take, "--keys", tmp_path / "node", addresses=addresses):
                first = next(header for header, _ in results if header["run"] not in runs)
                runs.append(first["run"])
                enough, missed = control.status()["segmented"] + 20, subscriber.missed
                wait_until(lambda enough=enough: control.status()["segmented"] > enough)
                assert next(results)[0]["index"] > first["index"] + 15 and subscriber.missed > missed + 15
                with pytest.raises(TimeoutError), Subscriber(addresses[1], timeout=0.3) as keyless:
                    next(iter(keyless))


def test_the_subscriber_reports_a_refusal_and_a_lossless_run_that_lost_its_node(take):
    addresses = free_addresses()
    with (
        started("replay", take, "--to", addresses[0], "--lossless"),
        Subscriber(addresses[1], window=1, timeout=PATIENCE_S) as subscriber,
    ):
        with running_node(take, addresses=addresses):
            with pytest.raises(ValueError, match="nobody"), Subscriber(addresses[1], ["nobody"]) as wrong:
                next(iter(wrong))
            next(iter(subscriber))
        with running_node(take, addresses=addresses), pytest.raises(ConnectionError):
            list(subscriber)


@pytest.mark.parametrize("moving", [False, True])
def test_the_hull_holds_the_figure_and_little_else_with_a_view_missing(moving):
    scene = Scene(cameras=6, size=(320, 180), frames=40, moving=moving)
    instant, masks = scene.render(39)
    del masks[scene.rig.names[0]]
    voxels = np.mgrid[-1.5:1.5:0.035, -1.5:1.5:0.035, 0:2.2:0.035].reshape(3, -1).T
    # As for a live camera, only the result says where it is.
    rig = replace(scene.rig, cameras=tuple(replace(camera, poses=()) for camera in scene.rig.cameras))
    hull = Carver(rig, voxels).carve(Result(39, 0, masks, {}, {}, poses=dict(instant.poses)))
    distances = distance_to_figure(hull, scene, 39)
    assert distances.min(axis=0).max() < 0.05 and np.quantile(distances.min(axis=1), 0.99) < 0.35


def test_the_sdk_camera_sends_frames_with_their_poses(tmp_path):
    write_video(tmp_path / "camera.mp4", np.full((30, 120, 160, 3), 200, np.uint8))
    frames, masks = free_addresses()
    with started("node", "--frames", frames, "--masks", masks) as node:
        read_line(node, node.stdout)
        with (
            MaskSubscriber(masks, frames=True, timeout=PATIENCE_S) as results,
            script("sdk_camera.py", tmp_path / "camera.mp4", "hand", frames) as camera,
        ):
            result = next(results)
            assert ending(camera)[0] == 0
    assert abs(result.frames["hand"].mean() - 200) < 5 and result.poses["hand"].t.tolist() == [0, 0, 3]
