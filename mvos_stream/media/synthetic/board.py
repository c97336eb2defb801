"""A printed sheet that is carried before the cameras, and laid down."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from mvos_stream.core.arrays import Array, Image
from mvos_stream.core.camera import Camera, Pose
from mvos_stream.media.synthetic.rays import pixel_rays

_ROOM_GREY, _INK, _PAPER = 110, 25, 225


def held(middle: Array, facing: Array, spin: float = 0.0) -> Pose:
    """World from sheet, whose x is right, y down and z inwards. `facing` is where its print looks."""
    inwards = -facing / np.linalg.norm(facing)
    right = np.cross(inwards, [1e-6, 0, 1])
    right /= np.linalg.norm(right)
    turn = cv2.Rodrigues(np.array([0.0, 0, spin]))[0]
    return Pose(np.column_stack([right, np.cross(inwards, right), inwards]) @ turn, middle)


def carried(cameras: Sequence[Camera], share: float, seed: int = 0, reach: float = 0.6) -> Pose:
    """At a share of its tour, on which it faces each camera in turn, and sways by about `reach` metres."""
    rng = np.random.default_rng(seed)
    sway = np.sin(rng.uniform(1, 2.2, 7) * 3 * len(cameras) * share + rng.uniform(0, 2 * np.pi, 7))
    middle = np.array([0, 0, 1.15]) + reach * sway[:3] * [1, 1, 0.5]
    bearings = np.unwrap([np.arctan2(*camera.pose.centre[1::-1]) for camera in cameras])
    bearing = np.interp(share, np.linspace(0, 1, len(cameras)), bearings) + 0.45 * sway[3]
    return held(middle, np.array([np.cos(bearing), np.sin(bearing), 0.25 + 0.45 * sway[4]]), 0.5 * sway[5])


@dataclass(frozen=True, eq=False)
class SheetView:
    """One camera's pictures of a sheet in a plain room. The sheet's back is blank."""

    camera: Camera
    picture: Array  # grey
    width: float  # of the sheet, in metres
    noise: float = 2.0  # the sensor's standard deviation, in grey levels
    blur: float = 0.6  # the lens's, in pixels

    def render(self, poses: Sequence[Pose], rng: np.random.Generator) -> Image:
        """Several poses, as within one exposure, give motion blur."""
        sharp = sum(map(self._sharp, poses[1:]), self._sharp(poses[0])) / np.float32(len(poses))
        grey = cv2.GaussianBlur(sharp, (0, 0), self.blur)
        grey = grey + self.noise * rng.standard_normal(grey.shape, np.float32)
        return np.asarray(cv2.cvtColor(grey.round().clip(0, 255).astype(np.uint8), cv2.COLOR_GRAY2BGR))

    @cached_property
    def _rays(self) -> Array:
        return pixel_rays(self.camera)

    @cached_property
    def _print(self) -> Array:
        return np.asarray(_INK + self.picture * np.float32((_PAPER - _INK) / 255))

    def _sharp(self, pose: Pose) -> Array:
        image = np.full(self.camera.size[::-1], _ROOM_GREY, np.float32)
        eye = pose.R.T @ (self.camera.pose.centre - pose.t)
        size = np.array(self.picture.shape[::-1])
        density = size[0] / self.width
        grid = np.stack(np.meshgrid(*[np.linspace(-0.5, 0.5, 9)] * 2, [0]), -1).reshape(-1, 3)
        outline = self.camera.project((grid * [*size / density, 0]) @ pose.R.T + pose.t)
        if eye[2] >= 0 or np.isnan(outline).all():
            return image
        left, top = np.maximum(np.nanmin(outline, axis=0) - 3, 0).astype(int)
        right, bottom = np.maximum(np.nanmax(outline, axis=0) + 4, 0).astype(int)
        window = np.s_[top:bottom, left:right]
        if image[window].size:
            turned = cv2.transform(self._rays[window], (self.camera.pose.R @ pose.R).T)
            rays = cv2.resize(turned, None, fx=3, fy=3)  # nine to a pixel
            depth = np.float32(-eye[2] * density) / np.maximum(rays[..., 2], 1e-6)
            x, y = (rays[..., n] * depth + np.float32(eye[n] * density + (size[n] - 1) / 2) for n in (0, 1))
            fine = cv2.remap(self._print, x, y, cv2.INTER_LINEAR, borderValue=(_ROOM_GREY,))
            image[window] = cv2.resize(fine, turned.shape[1::-1], interpolation=cv2.INTER_AREA)
        return image
