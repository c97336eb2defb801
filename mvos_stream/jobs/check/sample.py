"""A few short runs of a take, in memory at the engine's working size, to be segmented again and again."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from math import ceil

import cv2
import numpy as np

from mvos_stream.calibration.silhouettes.moves import moved_camera, moved_pose
from mvos_stream.calibration.silhouettes.outlines import Outlines
from mvos_stream.core.arrays import Array, Image, Mask
from mvos_stream.core.camera import Camera, Pose
from mvos_stream.core.rig import Rig
from mvos_stream.engine.features.raster import Raster
from mvos_stream.segmenter import Segmenter
from mvos_stream.take import Take

INSTANTS, RUN = 48, 12
FRAMES, FEWEST_INSTANTS = 400, 4  # a large rig gets fewer instants, so that they hold no more frames
RATE = 15.0  # instants a second in a run: enough for the engine to track
STRETCH = 2  # a take that fits into one run at this much less of that rate is sampled as one

Masks = list[dict[str, Mask]]  # per instant


@dataclass(frozen=True, eq=False)
class Sample:
    rig: Rig  # at the frames' own size
    indices: list[int]  # the take's numbers of the instants
    runs: list[int]
    stride: int  # frames from one instant of a run to the next
    fps: float
    images: list[dict[str, Image]]
    poses: list[dict[str, Pose]]  # of the cameras that move
    plates: dict[str, Image]
    is_still: bool  # whether the whole take is one instant

    @classmethod
    def of(cls, take: Take) -> Sample:
        rig = take.rig
        count = min(INSTANTS, max(FEWEST_INSTANTS, FRAMES // len(rig.cameras)))
        runs = _runs(take, count) if take.indices else [range(1)]
        indices = [index for run in runs for index in run]
        images: dict[int, dict[str, Image]] = {index: {} for index in indices}
        poses: dict[int, dict[str, Pose]] = {index: {} for index in indices}
        for instant in take.instants(indices) if take.indices else ():
            images[instant.index], poses[instant.index] = _shrunk(instant.images, rig), dict(instant.poses)
        numbers = [number for number, run in enumerate(runs) for _ in run]
        parts = list(images.values()), list(poses.values()), _shrunk(take.backgrounds, rig)
        return cls(rig, indices, numbers, runs[0].step, take.fps, *parts, len(take) == 1)

    @property
    def moving(self) -> set[str]:
        return {name for poses in self.poses for name in poses}

    def frames_of(self, name: str) -> list[Image]:
        return [images[name] for images in self.images if name in images]

    def at(self, place: int) -> Sample:
        """One instant of it."""
        one = slice(place, place + 1)
        return replace(
            self, indices=self.indices[one], runs=[0], images=self.images[one], poses=self.poses[one]
        )

    def moved(self, moves: Mapping[int, Array]) -> Sample:
        """With the cameras, by their place in the rig, after these moves."""
        named = {name: moves.get(view, np.zeros(6)) for view, name in enumerate(self.rig.names)}
        cameras = tuple(moved_camera(camera, named[camera.name]) for camera in self.rig.cameras)
        poses = [{name: moved_pose(pose, named[name]) for name, pose in row.items()} for row in self.poses]
        return replace(self, rig=replace(self.rig, cameras=cameras), poses=poses)

    def paired(self, sources: Mapping[str, str]) -> Sample:
        """With some cameras given the pictures and the plates of others."""

        def exchanged(images: dict[str, Image]) -> dict[str, Image]:
            given = {
                name: np.asarray(
                    cv2.resize(images[source], Raster.of(self.rig[name].size).shape[::-1]), np.uint8
                )
                for name, source in sources.items()
                if source in images
            }
            return _only(images, images.keys() - sources.keys()) | given

        return replace(self, images=list(map(exchanged, self.images)), plates=exchanged(self.plates))

    def outlines(self, masks: Masks) -> Outlines:
        return Outlines.of(self.rig.cameras, masks, self.poses, self.runs)

    def segment(self, names: Collection[str]) -> Masks:
        """By these cameras only. Raises InputError if they share no volume."""
        order = list(range(len(self.images)))
        if len(order) > 1 and set(names) - self.plates.keys() - self.moving:
            order += order[-2::-1]  # there, to learn the background, and back
        cameras = tuple(self._working(camera, order) for camera in self.rig.select(names).cameras)
        rig = replace(self.rig, cameras=cameras, fps=self.fps / self.stride)
        masks: Masks = [{} for _ in self.images]
        with Segmenter(rig, _only(self.plates, names), one_instant=self.is_still) as segmenter:
            for place in order:
                (result,) = segmenter.push(_only(self.images[place], names))
                masks[place] = dict(result.masks)
        return masks

    def _working(self, camera: Camera, order: Sequence[int]) -> Camera:
        raster = Raster.of(camera.size)
        edge = (1 / raster.step - 1) / 2
        to_working = np.array([[1 / raster.step, 0, edge], [0, 1 / raster.step, edge], [0, 0, 1]])
        poses = tuple(self.poses[place].get(camera.name, camera.pose) for place in order)
        return replace(
            camera,
            size=raster.shape[::-1],
            K=to_working @ camera.K,
            pose=poses[0],
            poses=poses if camera.name in self.moving else (),
        )


def fullest(masks: Masks) -> int:
    """The place of the instant that shows the subject in most views, and nearest the middle."""
    shown = [sum(mask.any() for mask in row.values()) for row in masks]
    return max(range(len(masks)), key=lambda place: (shown[place], -abs(2 * place - len(masks))))


def _runs(take: Take, count: int) -> list[range]:
    first, length = take.indices[0], len(take.indices)
    stride = max(1, round(take.fps / RATE))
    if length <= STRETCH * stride * count:
        stride, size, starts = ceil(length / count), count, [first]
    else:
        size = min(RUN, count)
        middles = (np.arange(count // size) + 0.5) * length / (count // size)
        starts = [first + round(middle - size * stride / 2) for middle in middles]
    # Where rates differ, a run keeps to the instants that have the most views.
    starts = [max(range(start, start + stride), key=lambda at: len(take.origins(at))) for start in starts]
    return [range(start, min(start + size * stride, first + length), stride) for start in starts]


def _shrunk(images: Mapping[str, Image], rig: Rig) -> dict[str, Image]:
    return {name: Raster.of(rig[name].size).shrink(image) for name, image in images.items()}


def _only(images: Mapping[str, Image], names: Collection[str]) -> dict[str, Image]:
    return {name: image for name, image in images.items() if name in names}
