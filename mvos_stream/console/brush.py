"""A line that the operator has drawn on a view."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import cv2
import numpy as np

from mvos_stream.console.history import Step, way_back
from mvos_stream.core.arrays import Array, Image, Mask
from mvos_stream.core.camera import MAX_SIDE_PX, Camera
from mvos_stream.core.errors import InputError
from mvos_stream.core.rig import Rig
from mvos_stream.media.images import write_image
from mvos_stream.media.strokes import read_strokes
from mvos_stream.wire.messages import Fields

INKS = {"subject": (255, 0, 0), "background": (0, 0, 255), "ignore": (255,), "erase": (0,)}


@dataclass(frozen=True, eq=False)
class Line:
    camera: Camera
    tool: str
    points: Array  # (n, 2), in the frame's pixels
    width: int

    @classmethod
    def read(cls, request: Fields, rig: Rig | None, *tools: str) -> Self:
        if rig is None:
            raise InputError("there is no rig, so there are no masks to correct")
        if (tool := request.text("tool")) not in tools:
            raise InputError(f"the tool must be {' or '.join(tools)}")
        across, down = request.items("x", int), request.items("y", int)
        if not across or len(across) != len(down) or max(map(abs, across + down)) > 2 * MAX_SIDE_PX:
            raise InputError("a line needs points in or near the picture")
        points = np.column_stack([across, down]).astype(np.float32)
        return cls(rig[request.text("camera")], tool, points, request.integer("width", 1, MAX_SIDE_PX // 4))

    def __str__(self) -> str:
        deed = {"ignore": "the ignore mark", "erase": "the erasing"}.get(self.tool, f"the {self.tool} stroke")
        return f"{deed} in {self.camera.name}"

    def strokes(self, earlier: Image | None = None) -> Image:
        return self._on(np.zeros((*self.camera.size[::-1], 3), np.uint8) if earlier is None else earlier)

    def ignore_mask(self, earlier: Mask | None) -> Mask:
        return self._on(np.zeros(self.camera.size[::-1], np.uint8) if earlier is None else earlier.copy())

    def save_stroke(self, path: Path) -> Step:
        """Over what the file holds already. Returns the way back."""
        path.parent.mkdir(parents=True, exist_ok=True)
        restore = way_back(path)
        write_image(path, self.strokes(read_strokes(path) if path.exists() else None))
        return restore

    def _on(self, image: Array) -> Array:
        points = np.rint(np.vstack([self.points, self.points[-1]])).astype(np.int32)  # so a dot is a line too
        cv2.polylines(image, [points], False, INKS[self.tool], self.width)
        return image
