"""Previews on the wire, the box's lines, the plan, and strokes on a subject that moves."""

import re
from dataclasses import replace

import cv2
import numpy as np
import pytest

from bench.browser import spine
from mvos_stream import InputError, Pose, Result, Rig
from mvos_stream.console.history import History
from mvos_stream.console.layout import EDGE_POINTS, box_lines, plan_of
from mvos_stream.console.trail import Trail
from mvos_stream.media.synthetic import Scene
from mvos_stream.wire.messages import Message
from mvos_stream.wire.pixels import Pixels
from mvos_stream.wire.preview import pack_preview, preview_of, read_preview
from mvos_stream.wire.results import Parcel

SCENE = Scene(cameras=2, size=(384, 216), frames=30)
CAMERA = SCENE.rig.cameras[0]


@pytest.mark.parametrize("seed", range(20))
def test_a_preview_arrives_as_it_was_made_and_a_damaged_one_is_refused(seed):
    rng = np.random.default_rng(seed)
    frames = {name: rng.integers(0, 256, (*rng.integers(1, 60, 2), 3), np.uint8) for name in "abc"}
    masks, ignored = (
        {name: rng.choice(np.uint8(levels), frames[name].shape[:2]) for name in "abc" if rng.random() < 0.6}
        for levels in ([0, 90, 255], [0, 255])
    )
    result = Result(
        5, 0, masks, {}, {}, 3, frames, poses={"a": CAMERA.pose}, samples=rng.random((seed * 99, 3))
    )
    widths = {name: int(rng.integers(1, 80)) for name in "abz"}
    made = preview_of(Parcel(result), ignored, widths)
    packet = pack_preview(made, 1, None)
    got = read_preview(Message(packet))
    assert (got.run, got.index, list(got.tiles)) == (3, 5, ["a", "b"]) and np.array_equal(
        got.samples, made.samples
    )
    assert np.array_equal(got.tiles["a"].pose.t, CAMERA.pose.t) and got.tiles["b"].pose is None
    for name, tile in got.tiles.items():
        assert tile.size == frames[name].shape[1::-1] and tile.pixels.size[0] == min(
            widths[name], tile.size[0]
        )
        assert np.array_equal(tile.pixels.decode(), made.tiles[name].pixels.decode())
        assert np.array_equal(tile.mask, made.tiles[name].mask) and (tile.mask is None) == (name not in masks)
        assert (
            tile.ignored is None
            if name not in ignored
            else np.array_equal(tile.ignored > 0, made.tiles[name].ignored > 127)
        )
    assert read_preview(Message(pack_preview(made, 1, 90))).tiles["a"].pixels.encoding == "jpeg"
    cut = int(rng.integers(1, len(packet)))
    for damaged in (packet[:-1], [*packet[:cut], bytes(packet[cut]) + b"\0", *packet[cut + 1 :]]):
        with pytest.raises(InputError):
            read_preview(Message(damaged))


def test_a_jpeg_that_nobody_has_decoded_passes_as_it_came():
    pixels = Pixels.of(np.zeros((40, 60, 3), np.uint8), 80)
    assert (
        preview_of(Parcel(Result(0, 0, {}, {}, {}), {"a": pixels}), {}, {"a": 8}).tiles["a"].pixels is pixels
    )


def test_the_boxs_lines_lie_where_opencv_projects_its_edges_and_stop_behind_the_lens():
    camera, box = replace(CAMERA, dist=np.array([-0.2, 0.03, 0, 0, 0])), (-0.5, -0.4, 0, 0.5, 0.6, 1.8)
    lines = [
        np.array(re.findall(r"[-\d.]+", edge), float).reshape(-1, 2)
        for edge in box_lines(box, camera, None).split("M")[1:]
    ]
    assert [len(line) for line in lines] == [EDGE_POINTS] * 12
    upright = np.linspace((-0.5, -0.4, 0), (-0.5, -0.4, 1.8), EDGE_POINTS)
    wanted = cv2.projectPoints(
        upright, cv2.Rodrigues(camera.pose.R)[0], camera.pose.t, camera.K, camera.dist
    )[0][:, 0]
    assert min(np.abs(line - 0.5 - wanted).max() for line in lines) < 0.06
    turned_away = Pose(np.diag([-1, 1, -1]) @ camera.pose.R, camera.pose.t * [-1, 1, -1])
    assert box_lines(box, camera, turned_away) == ""


def test_the_plan_of_a_rig_without_up_looks_down_on_upright_cameras():
    z_from_minus_y = np.array([[1, 0, 0], [0, 0, 1], [0, -1, 0]])
    cameras = [replace(one, pose=Pose(one.pose.R @ z_from_minus_y, one.pose.t)) for one in SCENE.rig.cameras]
    assert plan_of(SCENE.rig, {})["up"] == [2, 1] and plan_of(Rig(tuple(cameras)), {})["up"] == [1, -1]


@pytest.mark.parametrize("name", SCENE.rig.names)
def test_a_stroke_follows_the_subject_while_it_is_drawn(name):
    trail, points, seen = Trail(), [], []
    for step, index in enumerate(range(0, 30, 2)):
        instant, truth = SCENE.render(index)
        preview = preview_of(Parcel(Result(index, 0, {}, {}, {}, 1, instant.images)), {}, {name: 384})
        if step < 12:
            trail.add(preview, name if step else None)
            points.append(np.multiply(spine(truth[name], 12)[step], SCENE.size))
            seen.append(index)
        elif step < 14:
            trail.add(preview, name)

    def share_on_subject(points):
        x, y = points.astype(int).T
        return truth[name][y, x].mean() / 255

    drawn = np.array(points, np.float32)
    assert share_on_subject(drawn) < 0.6 and share_on_subject(trail.carried(name, drawn, seen, preview)) > 0.9


def test_a_change_stays_while_its_node_is_away_and_goes_once_it_is_refused():
    history, errors, done = History(), [InputError("no such camera"), TimeoutError()], []

    def tell_node():
        raise errors.pop()

    history.add("the first", lambda: done.append(1))
    history.add("the second", tell_node, lambda: done.append(2))
    with pytest.raises(TimeoutError):
        history.undo()
    with pytest.raises(InputError, match="the second can no longer be undone: no such camera"):
        history.undo()
    assert history.undo() == "Undid the first." and done == [2, 1]
