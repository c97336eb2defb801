"""The common volume, from the cameras alone or from a user's box."""

from dataclasses import replace

import numpy as np
import pytest
from engine_kit import camera

from mvos_stream import InputError, Pose, Rig
from mvos_stream.engine.sheet import Shot
from mvos_stream.engine.stage import Stage
from mvos_stream.engine.volume import BOX_REACH
from mvos_stream.media.synthetic import Scene

HALF_TURN = np.diag([-1.0, 1, -1])


def stage_of(rig, box=None):
    return Stage(rig, box, {})


def changed(rig, number, **changes):
    return replace(
        rig, cameras=[replace(c, **changes) if n == number else c for n, c in enumerate(rig.cameras)]
    )


def turned_away(one):
    return Pose(HALF_TURN @ one.pose.R, HALF_TURN @ one.pose.t)


def test_the_stage_is_seen_by_every_camera_and_lies_above_the_floor():
    rig = Scene().rig
    stage = stage_of(rig).volume.stage
    assert stage[:, 2].min() > 0 and np.ptp(stage[:, 0]) > 3
    for one in rig.cameras:
        assert (np.abs(one.project(stage) - np.array(one.size) / 2) < np.array(one.size) / 2 + 1).all()


def test_a_close_up_does_not_shrink_the_stage():
    rig = Scene(cameras=6).rig
    zoomed = changed(rig, 2, K=rig.cameras[2].K * [[5, 1, 1], [1, 5, 1], [1, 1, 1]])
    assert len(stage_of(zoomed).volume.stage) >= len(stage_of(rig).volume.stage)


@pytest.mark.parametrize(
    "poses",
    [[(0, [-0.2, 0, 0]), (0, [0.2, 0, 0])], [(0, [0, 0, 3]), (np.pi, [0, 0, 3])]],
    ids=["parallel", "facing"],
)
def test_cameras_whose_axes_do_not_cross_still_share_a_volume(poses):
    cameras = [camera(str(n), turn=turn) for n, (turn, _) in enumerate(poses)]
    cameras = [replace(one, pose=Pose(one.pose.R, t)) for one, (_, t) in zip(cameras, poses, strict=True)]
    assert len(stage_of(Rig(cameras)).volume.stage) > 1000


def test_cameras_that_share_nothing_are_named():
    rig = Scene().rig
    with pytest.raises(InputError, match="camera cam03 shares no volume"):
        stage_of(changed(rig, 2, pose=turned_away(rig.cameras[2])))
    with pytest.raises(InputError, match="cam01, cam02, cam03, cam04 share no volume"):
        stage_of(replace(rig, cameras=[replace(one, pose=turned_away(one)) for one in rig.cameras]))
    with pytest.raises(InputError, match="all stand at one point"):
        stage_of(Rig([camera("a"), camera("b")]))
    with pytest.raises(InputError, match="above the floor"):
        stage_of(replace(rig, floor=50.0))


def test_a_box_is_filled_above_the_floor_and_bounds_the_stage():
    rig = Scene().rig
    stage = stage_of(rig, (-0.5, 0, -1, 0.5, 1, 1.5))
    volume = stage.volume
    assert np.allclose([volume.stage.min(0), volume.stage.max(0)], [[-0.5, 0, 0], [0.5, 1, 1.5]], atol=0.02)
    assert volume.in_box(volume.outskirts).all() and volume.above_floor(volume.outskirts).all()

    shots = [Shot(stage.lenses[one.name], one.pose, None) for one in rig.cameras]
    points = np.array([[0, 0.5, 1], [0, 0.5, 1], [0, -0.5, 1]])
    seen = np.array([[1, 1, 0, 0], [1, 0, 0, 0], [1, 1, 1, 1]], bool)
    assert stage.holds(points, seen, shots).tolist() == [True, False, False]
    assert np.array_equal(stage.volume_for(shots[:3]).corners, volume.corners)


def test_a_vast_box_is_sampled_near_the_cameras_where_two_see_it():
    volume = stage_of(Scene().rig, (-1e6,) * 3 + (1e6,) * 3).volume
    assert abs(volume.stage - volume.centre).max() <= BOX_REACH * volume.reach
    assert volume.seen(volume.stage).sum(1).min() == 2


@pytest.mark.parametrize(
    ("box", "cause"),
    [
        ((500, 500, 500, 501, 501, 501), "no two cameras see"),
        ((-0.1, -0.1, 9, 0.1, 0.1, 10), "no two cameras see"),
        ((-0.5, -0.5, -0.3, 0.5, 0.5, -0.1), "the floor lies above"),
    ],
)
def test_a_box_that_can_hold_no_subject_is_refused(box, cause):
    with pytest.raises(InputError, match=f"{cause} the volume's box"):
        stage_of(Scene().rig, box)


def test_a_floor_that_was_found_lasts_until_the_reset():
    stage = stage_of(replace(Scene().rig, up=None, floor=None))
    stage.lay_floor(np.array([0, 0, 1, 50.0]))
    assert stage.volume.floor is None
    stage.lay_floor(np.array([0, 0, 1, 0.0]))
    assert stage.volume.stage[:, 2].min() > 0
    stage.reset()
    assert stage.volume.floor is None and stage.volume.stage[:, 2].min() < 0
