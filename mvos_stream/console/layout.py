"""The rig's geometry for the page: its plan, and a box as each camera sees it."""

from collections.abc import Mapping, Sequence
from itertools import combinations, product

import numpy as np

from mvos_stream.console.station import Json
from mvos_stream.core.camera import Camera, Pose
from mvos_stream.core.rig import Rig

EDGE_POINTS = 24  # a lens bends straight lines
_CORNERS = np.array(list(product((0, 1), repeat=3)))
_EDGES = np.array([pair for pair in combinations(_CORNERS, 2) if abs(pair[0] - pair[1]).sum() == 1])


def plan_of(rig: Rig, poses: Mapping[str, Pose]) -> Json:
    """It looks down the world's axis that is nearest to upright, so that a box is a rectangle in it."""
    placed = {camera.name: poses.get(camera.name, camera.pose) for camera in rig.cameras}
    # Where the rig does not say, cameras are taken to be upright: their y points down.
    up = rig.up if rig.up is not None else -np.mean([camera.pose.R[1] for camera in rig.cameras], axis=0)
    axis = int(np.argmax(np.abs(up)))
    return {
        "up": [axis, 1 if up[axis] > 0 else -1],
        "units": "" if rig.units == "unknown" else rig.units,
        "moves": bool(poses),
        "cameras": [
            {"name": name, "at": pose.centre.tolist(), "toward": pose.R[2].round(3).tolist()}
            for name, pose in placed.items()
        ],
    }


def box_lines(box: Sequence[float], camera: Camera, pose: Pose | None) -> str:
    """Its edges as an SVG path in the frame's pixels, broken where the lens cannot see them."""
    low, high = np.reshape(box, (2, 3))
    shares = np.linspace(_EDGES[:, 0], _EDGES[:, 1], EDGE_POINTS, axis=1)
    pixels = camera.project((low + shares * (high - low)).reshape(-1, 3), pose) + 0.5
    is_near = (np.abs(pixels) < 4 * max(camera.size)).all(axis=1)
    goes_on = np.roll(is_near, 1) & (np.arange(len(pixels)) % EDGE_POINTS > 0)
    points = zip(goes_on[is_near].tolist(), pixels[is_near].tolist(), strict=True)
    return "".join(f"{'L' if is_joined else 'M'}{x:.1f} {y:.1f}" for is_joined, (x, y) in points)
