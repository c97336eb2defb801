"""The common volume, from the cameras alone."""

from dataclasses import replace

import numpy as np
import pytest
from engine_kit import camera

from mvos_stream import InputError, Pose, Rig
from mvos_stream.engine.stage import Stage
from mvos_stream.media.synthetic import Scene

HALF_TURN = np.diag([-1.0, 1, -1])


def changed(rig, number, **changes):
    return replace(
        rig, cameras=[replace(c, **changes) if n == number else c for n, c in enumerate(rig.cameras)]
    )


def turned_away(one):
    return Pose(HALF_TURN @ one.pose.R, HALF_TURN @ one.pose.t)


def test_the_stage_is_seen_by_every_camera_and_lies_above_the_floor():
    rig = Scene().rig
    stage = Stage(rig).volume.stage
    assert stage[:, 2].min() > 0 and np.ptp(stage[:, 0]) > 3
    for one in rig.cameras:
        assert (np.abs(one.project(stage) - np.array(one.size) / 2) < np.array(one.size) / 2 + 1).all()


def test_a_close_up_does_not_shrink_the_stage():
    rig = Scene(cameras=6).rig
    zoomed = changed(rig, 2, K=rig.cameras[2].K * [[5, 1, 1], [1, 5, 1], [1, 1, 1]])
    assert len(Stage(zoomed).volume.stage) >= len(Stage(rig).volume.stage)


@pytest.mark.parametrize(
    "poses",
    [[(0, [-0.2, 0, 0]), (0, [0.2, 0, 0])], [(0, [0, 0, 3]), (np.pi, [0, 0, 3])]],
    ids=["parallel", "facing"],
)
def test_cameras_whose_axes_do_not_cross_still_share_a_volume(poses):
    cameras = [camera(str(n), turn=turn) for n, (turn, _) in enumerate(poses)]
    cameras = [replace(one, pose=Pose(one.pose.R, t)) for one, (_, t) in zip(cameras, poses, strict=True)]
    assert len(Stage(Rig(cameras)).volume.stage) > 1000


def test_cameras_that_share_nothing_are_named():
    rig = Scene().rig
    with pytest.raises(InputError, match="camera cam03 shares no volume"):
        Stage(changed(rig, 2, pose=turned_away(rig.cameras[2])))
    with pytest.raises(InputError, match="cam01, cam02, cam03, cam04 share no volume"):
        Stage(replace(rig, cameras=[replace(one, pose=turned_away(one)) for one in rig.cameras]))
    with pytest.raises(InputError, match="all stand at one point"):
        Stage(Rig([camera("a"), camera("b")]))
    with pytest.raises(InputError, match="above the floor"):
        Stage(replace(rig, floor=50.0))
