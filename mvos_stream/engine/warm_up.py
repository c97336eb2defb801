"""Run every kernel once on a toy stage, so that none is compiled or loaded in the middle of a stream."""

from contextlib import closing
from dataclasses import replace

import cv2
import numpy as np

from mvos_stream.core.arrays import Image
from mvos_stream.core.camera import Camera, Pose
from mvos_stream.core.instant import Instant
from mvos_stream.core.options import Options
from mvos_stream.core.rig import Rig
from mvos_stream.engine.evidence.slip import slip_between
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
    options = Options(method, superpixels=superpixels)
    Raster((4, 4), 2, (2, 2)).shrink(np.zeros((4, 4, 3), np.uint8))
    with closing(Engine(rig, {"0": _picture(0)}, options)) as engine:
        _without_plates(engine, rig)
    if method == "default":
        floored = replace(rig, up=np.array([0, -1.0, 0]), floor=-1.0)
        with closing(Engine(floored, dict.fromkeys(rig.names, _picture(0)), options)) as engine:
            _with_plates(engine, rig)
            _with_strokes(engine, rig)
        # OpenCV takes tens of ms to load these.
        slip_between(_picture(8), _picture(8), np.ones((1, 1), np.float32))
        cv2.SIFT.create().detectAndCompute(_picture(8), None)


def _without_plates(engine: Engine, rig: Rig) -> None:
    """A search, a stroke, and a camera that begins to move."""
    nudged = replace(rig["2"].pose, t=np.array([0.01, 0, 3]))
    for index in range(4):
        images = {name: _picture(8 + index) for name in rig.names}
        guides = {"0": stroke_odds(_picture(2), Raster.of((SIDE, SIDE)))} if index == 1 else {}
        engine.push(Instant(index, index * 10**8, images, {"2": nudged} if index >= 2 else {}), guides)


def _with_plates(engine: Engine, rig: Rig) -> None:
    """One view sees more than the others. Then the light changes, and something stays a while."""
    for index in range(2):
        images = {name: _picture(8 + index) for name in rig.names}
        images["1"][:10] = 0
        engine.push(Instant(index, index * 10**8, images), {})
    engine.flush()
    for index in range(LATER):
        image = np.asarray(cv2.convertScaleAbs(_picture(0), alpha=0.8), np.uint8)
        image[:6, :6] += np.uint8(100 * (index < LATER - 1))
        engine.push(Instant(index, index * 10**8, {"0": image, "1": _picture(0)}), {})


def _with_strokes(engine: Engine, rig: Rig) -> None:
    """The ball is removed, added again, and followed."""
    engine.flush()
    blue = stroke_odds(_picture(4), Raster.of((SIDE, SIDE)))
    for index, guides in enumerate([{"0": -blue}, {"0": blue}, {}]):
        engine.push(Instant(index, index * 10**8, dict.fromkeys(rig.names, _picture(10))), guides)


def _picture(radius: int) -> Image:
    """A blue ball before a grey wall."""
    wall = np.random.default_rng(0).integers(90, 110, (SIDE, SIDE, 3), np.uint8)
    return np.asarray(cv2.circle(wall, (SIDE // 2, SIDE // 2), radius, (255, 0, 0), -1) if radius else wall)
