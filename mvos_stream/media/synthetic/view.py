"""One camera's pictures of the room and the figures in it."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

import cv2
import numpy as np

from mvos_stream.core.arrays import Array, Image, Mask
from mvos_stream.core.camera import Camera, Pose
from mvos_stream.media.synthetic.dimming import dim_image, dimmed_capsules
from mvos_stream.media.synthetic.empty_room import EmptyRoom
from mvos_stream.media.synthetic.figure_kernel import draw_capsules
from mvos_stream.media.synthetic.rays import pixel_rays
from mvos_stream.media.synthetic.room_kernel import draw_boxes
from mvos_stream.media.synthetic.shadows import TO_LIGHT, Shadow

LENS_BLUR_PX = 0.6
_SPARE_NOISE = 1 << 18  # each frame reads the noise from another of this many offsets
_BOX_LATTICE = np.array(list(product((0, 0.5, 1), repeat=3)))


@dataclass(frozen=True, eq=False)
class Effects:
    """How the set looks at one instant, in every view."""

    light: float = 1.0  # the share of the full light
    film: Image | None = None  # what the screens show
    gloss: float = 0.0


_PLAIN = Effects()


class View:
    def __init__(self, camera: Camera, boxes: Array, rng: np.random.Generator, noise: float) -> None:
        self._camera, self._rays = camera, pixel_rays(camera)
        self._gain = rng.uniform(0.92, 1.08) * rng.uniform(0.97, 1.03, 3)  # exposure and white balance
        self._boxes = boxes.copy()
        self._boxes["colours"] *= self._gain
        grain = rng.standard_normal(self._rays.size + _SPARE_NOISE, np.float32)
        self._grain = np.rint(np.clip(noise * grain, -127, 127)).astype(np.int8)
        self._fixed_room = None if camera.poses else self._empty_room(camera.pose)

    def render(
        self, index: int, capsules: Array, shadows: Sequence[Shadow], effects: Effects = _PLAIN
    ) -> tuple[Image, Mask, Array]:
        """The picture at a frame, without noise, its mask and its coverage."""
        pose = self._camera.pose_at(index)
        room = self._fixed_room or self._empty_room(pose)
        image = room.image.copy()
        for shadow in shadows:
            span = self._spans(shadow.outline[None], pose)[0]
            shadow.cast(image, room.depth, self._rays, pose.R, pose.centre, span)
        if effects.gloss:
            self._reflect(image, room, capsules, effects.gloss)
        if effects.light != 1:
            dim_image(image, room.from_lamp, effects.light)
            capsules = dimmed_capsules(capsules, effects.light)
        if effects.film is not None:
            room.screens.show(image, cv2.multiply(effects.film, (*self._gain, 0)), LENS_BLUR_PX)
        return image, *self._draw(image, room.depth, capsules, pose.R, pose.t)

    def with_noise(self, image: Image, rng: np.random.Generator) -> Image:
        grain = self._grain[rng.integers(_SPARE_NOISE) :][: image.size].reshape(image.shape)
        return np.asarray(cv2.add(image, grain, dtype=cv2.CV_8U), np.uint8)

    def _draw(
        self, image: Image, depth: Array, capsules: Array, rotation: Array, shift: Array
    ) -> tuple[Mask, Array]:
        mask, coverage = np.zeros(depth.shape, np.uint8), np.zeros(depth.shape, np.uint8)
        in_cam = capsules.copy()
        in_cam["start"], in_cam["end"] = (capsules[end] @ rotation.T + shift for end in ("start", "end"))
        in_cam["left"] = capsules["left"] @ rotation.T
        light = tuple(rotation @ TO_LIGHT)
        draw_capsules(image, mask, coverage, depth, self._rays, in_cam, light, self._gain)
        return mask, coverage

    def _reflect(self, image: Image, room: EmptyRoom, capsules: Array, gloss: float) -> None:
        """Blend in the figures as they would be seen upside down, through the floor."""
        mirrored = image.copy()
        self._draw(mirrored, room.through_floor, capsules, room.pose.R * [1, 1, -1], room.pose.t)
        change = cv2.subtract(mirrored, image, dtype=cv2.CV_16S)
        change = cv2.blur(change, (3, 3))  # no floor is a perfect mirror
        cv2.copyTo(cv2.addWeighted(image, 1, change, gloss, 0, dtype=cv2.CV_8U), room.floor, image)

    def _empty_room(self, pose: Pose) -> EmptyRoom:
        return EmptyRoom(*self._room(pose), self._rays, pose, self._boxes)

    def _room(self, pose: Pose) -> tuple[Image, Array]:
        image, depth = np.empty(self._rays.shape, np.uint8), np.empty(self._rays.shape[:2], np.float32)
        low, high = self._boxes["low"][:, None], self._boxes["high"][:, None]
        spans = self._spans(low + (high - low) * _BOX_LATTICE, pose)
        draw_boxes(image, depth, self._rays, pose.R, pose.centre, self._boxes, spans)
        return np.asarray(cv2.GaussianBlur(image, (3, 3), LENS_BLUR_PX), np.uint8), depth

    def _spans(self, shapes: Array, pose: Pose) -> Array:
        """Pixel bounds (n, 4) that hold the convex shapes, each given by points (n, m, 3) all over it."""
        in_cam = shapes @ pose.R.T + pose.t
        pixels = self._camera.pixels_of(in_cam.reshape(-1, 3)).reshape(len(shapes), -1, 2)
        last = np.array(self._camera.size) - 1
        slack = 2 + 0.02 * last.max()  # the lens bends the edges between the points
        # Far off the axis the lens model means nothing, so such a shape may be anywhere in the picture.
        unsure = (in_cam[..., 2] < 0.5 * np.linalg.norm(in_cam, axis=-1)).any(axis=1)
        spans = np.hstack([pixels.min(axis=1) - slack, pixels.max(axis=1) + slack])
        spans[unsure] = [0, 0, *last]
        spans[(in_cam[..., 2] < 0).all(axis=1)] = 0
        return np.asarray(np.clip(spans, 0, [*last, *last]), np.int64)
