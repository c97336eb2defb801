"""Cameras on a ring round the stage."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mvos_stream.core.arrays import Array
from mvos_stream.core.camera import Camera, Pose

RING_RADIUS = 3.6
FIRST_BEARING = np.pi / 4
WIDE_HALF_VIEW, TIGHT_HALF_VIEW = 0.43, 0.32  # tangent of half the view, across the image's shorter side


@dataclass(frozen=True)
class Framing:
    """Where a camera stands and what it takes in."""

    half_view: float = WIDE_HALF_VIEW
    off_centre: float = 0.0  # moves the stage to the left of the picture, by this share of half its width
    heights: tuple[float, float] = (1.3, 2.0)  # the lowest and the highest
    aim: tuple[float, float, float] = (0, 0, 0.88)
    scale: float = 1.0  # of the ring, and of how far the camera strays


def bearing_step(count: int) -> float:
    """The angle between neighbours. Two cameras stand at a corner: face to face they could not see depth."""
    return float(np.radians(100) if count == 2 else 2 * np.pi / count)


def ring_of_cameras(
    rng: np.random.Generator,
    sizes: Sequence[tuple[int, int]],
    framings: Sequence[Framing],
    moving_times: Array | None,
) -> tuple[Camera, ...]:
    """One camera per size. With `moving_times` (seconds) they are hand-held, and have a pose for each."""
    cameras = []
    for number, ((width, height), framing) in enumerate(zip(sizes, framings, strict=True)):
        bearing = FIRST_BEARING + bearing_step(len(sizes)) * (number + rng.uniform(-0.05, 0.05))
        # Bearing, radius and height of the camera, then the point that it aims at.
        place = [bearing, RING_RADIUS * framing.scale, rng.uniform(*framing.heights)]
        stand = np.array([*place, *rng.normal(framing.aim, 0.02 * framing.scale)])
        phases = rng.uniform(0, 2 * np.pi, (2, 6))
        times = () if moving_times is None else moving_times
        poses = tuple(aimed_pose(stand + _sway(t, phases) * [1, *[framing.scale] * 5]) for t in times)
        focal = min(width, height) / 2 / framing.half_view * rng.uniform(0.97, 1.03)
        centre = (np.array([width, height]) - 1) / 2 * (rng.uniform(0.98, 1.02, 2) - [framing.off_centre, 0])
        cameras.append(
            Camera(
                name=f"cam{number + 1:02d}",
                size=(width, height),
                K=np.array([[focal, 0, centre[0]], [0, focal, centre[1]], [0, 0, 1]]),
                dist=np.array([rng.uniform(-0.1, -0.03), 0.02, *rng.normal(0, 5e-4, 2), 0]),
                pose=poses[0] if poses else aimed_pose(stand),
                poses=poses,
            )
        )
    return tuple(cameras)


def views_of(points: Array, cameras: Sequence[Camera], index: int) -> Array:
    """How many cameras have each world point (n, 3) in their picture at a frame."""
    seen = np.zeros(len(points), int)
    for camera in cameras:
        pixels = camera.project(points, camera.pose_at(index))
        seen += ((pixels >= 0) & (pixels <= np.array(camera.size) - 1)).all(axis=1)
    return seen


def _sway(seconds: float, phases: Array) -> Array:
    """A slow drift round the stage, and the tremor of a hand."""
    drift = np.array([0.22, 0.15, 0.12, 0.1, 0.1, 0.05]) * np.sin(0.8 * seconds + phases[0])
    tremor = np.array([0.002, 0.005, 0.008, 0.012, 0.012, 0.012]) * np.sin(7.0 * seconds + phases[1])
    return np.asarray(drift + tremor)


def aimed_pose(stand: Array) -> Pose:
    """From the camera's bearing, radius and height, then the point that it aims at."""
    bearing, radius, height = stand[:3]
    centre = np.array([radius * np.cos(bearing), radius * np.sin(bearing), height])
    forward = (stand[3:] - centre) / np.linalg.norm(stand[3:] - centre)
    right = np.array([forward[1], -forward[0], 0]) / np.hypot(forward[0], forward[1])
    rotation = np.array([right, np.cross(forward, right), forward])
    return Pose(rotation, -rotation @ centre)
