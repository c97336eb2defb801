"""Orders to a running node, from the command line and from Python."""

import json
import threading
from contextlib import ExitStack, contextmanager
from dataclasses import replace

import cv2
import numpy as np
import pytest
from engine_kit import RED, iou, stroke_down
from streaming_kit import (
    NAMES,
    PATIENCE_S,
    SCENE,
    finished,
    free_addresses,
    running_node,
    started,
    wait_until,
)

from mvos_stream import FramePublisher, InputError, MaskSubscriber, NodeControl

FIGURE, TRUTH = SCENE.render(0)
EMPTY = replace(SCENE, figures=0).instant(0)


class Stage:
    """Cameras that film `instant` on a thread, each next frame once the last has given masks."""

    def __init__(self, node, names):
        self.instant, self.results, self._node, self._names = FIGURE, [], node, names
        self.over, self._news = threading.Event(), threading.Condition()
        self._index = 0

    def film(self):
        with MaskSubscriber(self._node.masks, timeout=0.05, buffer=64) as results, ExitStack() as stack:
            cameras = [stack.enter_context(FramePublisher(self._node.frames, name)) for name in self._names]
            for index in range(10**6):
                self._index = index
                images = self.instant.images  # once, or the cameras could film different scenes
                for camera in cameras:
                    camera.send(images[camera.camera], index * 33_000_000, index)
                while results.wait(0.03):
                    with self._news:
                        self.results.append(next(results))
                        self._news.notify_all()
                if self.over.is_set():
                    return

    def show(self, instant):
        """The least IoU with the figure, some frames later."""
        self.instant = instant
        before = self._index  # a slow node still has earlier frames to answer
        with self._news:
            assert self._news.wait_for(
                lambda: sum(one.index > before for one in self.results) >= 8, PATIENCE_S
            )
        return min(iou(mask, TRUTH[name]) for name, mask in self.results[-1].masks.items())


@contextmanager
def filming(node, names=NAMES):
    stage = Stage(node, names)
    thread = threading.Thread(target=stage.film)
    thread.start()
    try:
        yield stage
    finally:
        stage.over.set()
        thread.join()


@pytest.fixture(scope="module")
def wrong_take(tmp_path_factory):
    """Its plates hold the figure, so a node finds nobody."""
    take = replace(SCENE, frames=1).write(tmp_path_factory.mktemp("wrong"))
    for name, image in FIGURE.images.items():
        cv2.imwrite(str(take / "background" / f"{name}.png"), image)
    return take


def control(node, *arguments):
    return finished("control", *arguments, "--to", node.masks)


def test_a_plate_and_a_volume_act_at_once_and_survive_a_kill(wrong_take, tmp_path):
    with running_node(wrong_take, "--state", tmp_path, "--lookahead", 2) as node, filming(node) as stage:
        assert stage.show(FIGURE) == 0
        stage.show(EMPTY)
        assert control(node, "plate") == (0, f"Took the plates of {', '.join(NAMES)}. It is saved.\n")
        assert stage.show(FIGURE) > 0.8
        assert control(node, "volume", "-1.5,-1.5,0,-1,-1,0.5")[0] == 0 and stage.show(FIGURE) == 0
        assert len({result.run for result in stage.results}) == 1
        assert (np.diff([result.index for result in stage.results]) > 0).all()
    assert json.loads((tmp_path / "volume.json").read_text()) == {
        "version": 1,
        "volume": [-1.5, -1.5, 0, -1, -1, 0.5],
    }
    with (
        running_node(wrong_take, "--state", tmp_path) as node,
        filming(node) as stage,
        NodeControl(node.masks) as orders,
    ):
        assert orders.status()["volume"] == [-1.5, -1.5, 0, -1, -1, 0.5] and stage.show(FIGURE) == 0
        assert all(np.array_equal(orders.plates()[name], EMPTY.images[name]) for name in NAMES)
        orders.set_volume(None)
        assert stage.show(FIGURE) > 0.8
        orders.forget_plates()
        assert stage.show(FIGURE) == 0
    assert not list((tmp_path / "plates").iterdir())


def test_strokes_reach_the_other_views_and_a_reset_forgets_them(node, tmp_path):
    cv2.imwrite(str(tmp_path / "red.png"), stroke_down(TRUTH[NAMES[0]], RED))
    with filming(node) as stage:
        assert stage.show(FIGURE) > 0.8
        assert control(node, "strokes", NAMES[0], tmp_path / "red.png")[0] == 0
        stage.show(FIGURE)
        assert all(iou(mask, TRUTH[name]) < 0.6 for name, mask in stage.results[-1].masks.items())
        assert control(node, "reset")[0] == 0 and stage.show(FIGURE) > 0.8


def test_a_painted_stroke_names_its_frame_and_is_withdrawn(node):
    with NodeControl(node.masks) as orders:
        with filming(node) as stage:
            assert stage.show(FIGURE) > 0.8
            painted = orders.paint(NAMES[0], stroke_down(TRUTH[NAMES[0]], RED))
            orders.withdraw(painted._replace(run=painted.run - 1))
            assert stage.show(FIGURE) < 0.6
            orders.withdraw(painted)
            assert stage.show(FIGURE) > 0.8
            preview = orders.preview({NAMES[1]: 999, "nobody": 9})
            stage.show(FIGURE)
        scores = {result.index: iou(result.masks[NAMES[0]], TRUTH[NAMES[0]]) for result in stage.results}
        assert min(index for index in scores if scores[index] < 0.7) == painted.frame == painted.take_frame
        (result,) = (result for result in stage.results if result.index == preview.index)
        assert (
            np.array_equal(preview.tiles[NAMES[1]].mask, result.masks[NAMES[1]]) and len(preview.tiles) == 1
        )
        x, y = SCENE.rig[NAMES[1]].project(preview.samples).round().astype(int).T
        assert len(x) > 100 and cv2.dilate(TRUTH[NAMES[1]], np.ones((9, 9)))[y, x].mean() > 0.9 * 255
        with pytest.raises(InputError, match="not applied: no frame of cam01"):
            orders.paint(NAMES[0], stroke_down(TRUTH[NAMES[0]], RED))


def test_a_stroke_on_a_looping_replay_gets_the_takes_own_frame_number(node, streamed_take):
    with started("replay", streamed_take, "--to", node.frames, "--loop"), NodeControl(node.masks) as orders:
        wait_until(lambda: (status := orders.status())["run"] and status["cameras"][NAMES[0]]["index"] > 30)
        painted = orders.paint(NAMES[0], stroke_down(TRUTH[NAMES[0]], RED))
    assert painted.frame > len(SCENE) and painted.take_frame == painted.frame % len(SCENE)


def test_ignore_masks_act_at_once_survive_a_kill_and_are_forgotten(streamed_take, tmp_path):
    (masks := tmp_path / "painted").mkdir()
    cv2.imwrite(str(masks / f"{NAMES[0]}.png"), TRUTH[NAMES[0]])
    with running_node(streamed_take, "--state", tmp_path) as node:
        assert control(node, "ignore", masks) == (
            0,
            f"The ignore masks of {NAMES[0]} are set. It is saved.\n",
        )
    with (
        running_node(streamed_take, "--state", tmp_path) as node,
        filming(node) as stage,
        NodeControl(node.masks) as orders,
    ):
        assert stage.show(FIGURE) == 0 and iou(stage.results[-1].masks[NAMES[1]], TRUTH[NAMES[1]]) > 0.7
        assert orders.status()["ignored"] == [NAMES[0]] and not orders.ignored(NAMES[1]).any()
        assert np.array_equal(orders.ignored(NAMES[0]), TRUTH[NAMES[0]])
        orders.set_ignore(None)
        assert stage.show(FIGURE) > 0.8
    assert not list((tmp_path / "ignore").iterdir())


def test_a_camera_that_sends_nothing_keeps_its_plate_and_is_named(wrong_take):
    with running_node(wrong_take) as node, filming(node, NAMES[:2]) as stage:
        stage.show(EMPTY)
        status, output = control(node, "plate")
        assert status == 1 and f"no frame came from {NAMES[2]}" in output and "--state" in output
        with NodeControl(node.masks) as orders:
            plates = orders.plates()
    assert np.array_equal(plates[NAMES[2]], FIGURE.images[NAMES[2]])
    assert np.array_equal(plates[NAMES[0]], EMPTY.images[NAMES[0]])


@pytest.mark.parametrize(
    ("order", "cause"),
    [
        (lambda node: node.take_plate(["nobody"]), "no camera 'nobody'"),
        (lambda node: node.take_plate(NAMES[0]), "no frame of cam01 came"),
        (lambda node: node.set_ignore({NAMES[0]: np.zeros((9, 9), np.uint8)}), "has size 9x9"),
        (lambda node: node.set_ignore({NAMES[0]: np.zeros((120, 160))}), "must be a uint8 array"),
        (lambda node: node.ignored("nobody"), "no camera 'nobody'"),
        (lambda node: node.preview({NAMES[0]: 0}), "width must be from 1"),
        (lambda node: node.set_volume([0, 0, 0, 1, 1]), "two opposite corners"),
        (lambda node: node.set_volume([0, 0, 90, 1, 1, 91]), "camera"),
        (lambda node: node.send_strokes({NAMES[0]: np.zeros((9, 9, 3), np.uint8)}), "has size 9x9"),
        (
            lambda node: node.send_strokes({NAMES[0]: np.zeros((120, 160, 3), np.uint8)}),
            "neither blue nor red",
        ),
    ],
)
def test_a_bad_order_is_refused_with_its_cause_and_changes_nothing(node, order, cause):
    with NodeControl(node.masks) as orders:
        before = orders.status()
        with pytest.raises(InputError, match=cause):
            order(orders)
        assert all(orders.status()[key] == before[key] for key in ("revision", "volume", "plates"))


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("volume.json", b'{"version": 2, "volume": null}', "format version 2"),
        ("volume.json", b"[1, 2", "must be JSON like"),
        ("plates/cam01.png", cv2.imencode(".png", np.zeros((9, 9, 3), np.uint8))[1].tobytes(), "size 9x9"),
    ],
    ids=["later", "cut", "size"],
)
def test_state_that_does_not_fit_is_named_and_left_alone(streamed_take, tmp_path, name, content, cause):
    (tmp_path / "plates").mkdir()
    (tmp_path / name).write_bytes(content)
    status, output = finished("node", "--rig", streamed_take / "cameras.json", "--state", tmp_path)
    assert status == 2 and cause in output and name in output and (tmp_path / name).read_bytes() == content


def test_without_a_node_an_order_times_out():
    with (
        NodeControl(free_addresses()[0], timeout=0.2) as orders,
        pytest.raises(TimeoutError, match="no node"),
    ):
        orders.reset()
