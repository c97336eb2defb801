"""Small footage of a large board, and the command that solves it."""

from dataclasses import replace

import numpy as np
from command_kit import mvos

from mvos_stream.calibration.board.pattern import PAPERS
from mvos_stream.calibration.board.printing import picture_of
from mvos_stream.calibration.board.sheet import lay_out
from mvos_stream.core.camera import Pose
from mvos_stream.media.images import write_image
from mvos_stream.media.synthetic import Scene
from mvos_stream.media.synthetic.board import SheetView, carried, held

PAPER = PAPERS["a0"]
PICTURE = picture_of(lay_out(PAPER), 0.5)
LYING = held(np.array([0.1, 0, 0]), np.array([0, 0, 1]), 0.4)


def near_rig(cameras=3):
    """Neighbours on a ring, so near to the board that small frames show it."""
    rig = Scene(cameras=6, size=(400, 300)).rig
    poses = [Pose(each.pose.R, each.pose.t - [0, 0.2, 1.1]) for each in rig.cameras]
    return replace(rig, cameras=[replace(rig.cameras[n], pose=poses[n]) for n in range(cameras)])


def tour(rig, frames=24, reach=0.4):
    return [carried(rig.cameras, share, reach=reach) for share in np.linspace(0, 1, frames)]


def frames_of(camera, poses, enlarged=1.0):
    view, rng = SheetView(camera, PICTURE, PAPER.size_mm[0] / 1000 * enlarged), np.random.default_rng(0)
    return [view.render([pose], rng) for pose in poses]


def store(folder, name, images):
    (folder / name).mkdir(parents=True)
    for number, image in enumerate(images):
        write_image(folder / name / f"{number}.jpg", image)


def calib(*arguments):
    result = mvos("calib", *arguments)
    return result.exit_code, result.output
