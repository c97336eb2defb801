"""Run every kernel once on a toy stage, so that none is compiled or loaded in the middle of a stream."""

from dataclasses import replace

import cv2
import numpy as np

from mvos_stream.core.arrays import Image
from mvos_stream.core.camera import Camera, Pose
from mvos_stream.core.instant import Instant
from mvos_stream.core.options import Options
from mvos_stream.core.rig import Rig
from mvos_stream.engine.evidence.strokes import stroke_odds
from mvos_stream.engine.features.raster import Raster
from mvos_stream.engine.segmenter import Engine

SIDE = 48
LATER = 25


def warm_up(method: str, superpixels: str) -> None:
    lens = np.array([[SIDE, 0, SIDE / 2], [0, SIDE, SIDE / 2], [0, 0, 1]])
    turns = [cv2.Rodrigues(np.array([0, angle, 0]))[0] for angle in (0.0, 2.0, 4.0)]
    rig = Rig(
        tuple(Camera(str(n), (SIDE, SIDE), lens, Pose(R, np.array([0, 0, 3]))) for n, R in enumerate(turns))
    )
    engine = Engine(rig, {"0": _picture(0)}, Options(method, superpixels=superpixels))
    nudged = replace(rig["2"].pose, t=np.array([0.01, 0, 3]))
    for index in range(4):
        images = {name: _picture(8 + index) for name in rig.names}
        guides = {"0": stroke_odds(_picture(2), Raster.of((SIDE, SIDE)))} if index == 1 else {}
        engine.push(Instant(index, index * 10**8, images, {"2": nudged} if index >= 2 else {}), guides)
    for index in range(
        4, 4 + LATER if method == "default" else 0
    ):  # the light changes, and something comes to stay and goes again
        image = np.asarray(cv2.convertScaleAbs(_picture(0), alpha=0.8), np.uint8)
        image[:12, :12] += np.uint8(100 * (index < 3 + LATER))
        engine.push(Instant(index, index * 10**8, {"0": image}), {})
    engine.close()


def _picture(radius: int) -> Image:
    """A blue ball before a grey wall."""
    wall = np.random.default_rng(0).integers(90, 110, (SIDE, SIDE, 3), np.uint8)
    return np.asarray(cv2.circle(wall, (SIDE // 2, SIDE // 2), radius, (255, 0, 0), -1) if radius else wall)
