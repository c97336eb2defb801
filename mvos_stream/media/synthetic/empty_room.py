"""The set as seen from one pose. What the effects need of it is worked out when first asked for."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mvos_stream.core.arrays import Array, Image, Mask
from mvos_stream.core.camera import Pose
from mvos_stream.media.synthetic.dimming import lamp_share
from mvos_stream.media.synthetic.room_kernel import SCREEN
from mvos_stream.media.synthetic.screens import ScreenPixels


@dataclass(frozen=True, eq=False)
class EmptyRoom:
    image: Image
    depth: Array  # along each ray
    rays: Array
    pose: Pose
    boxes: Array

    @cached_property
    def floor(self) -> Mask:
        return np.asarray(self._points[..., 2] < 1e-3, np.uint8)

    @cached_property
    def through_floor(self) -> Array:
        """A depth map that hides everything, but for what lies under the visible floor."""
        return np.where(self.floor, np.float32(np.inf), np.float32(0))

    @cached_property
    def from_lamp(self) -> Array:
        return lamp_share(self._points)

    @cached_property
    def screens(self) -> ScreenPixels:
        return ScreenPixels.find(self._points, self.boxes[self.boxes["texture"] == SCREEN])

    @cached_property
    def _points(self) -> Array:
        directions = self.rays @ self.pose.R.astype(np.float32)
        return np.asarray(directions * self.depth[..., None] + self.pose.centre.astype(np.float32))
