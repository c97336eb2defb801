"""How far along its rays a stroked region lies: where the other views show its tones."""

import cv2
import numpy as np

from mvos_stream.core.arrays import Array
from mvos_stream.engine.corrections.canvas import Canvas
from mvos_stream.engine.corrections.palette import ACROSS_VIEWS, colour_odds, counted, smoothed
from mvos_stream.engine.corrections.stroke import GROWN, Region
from mvos_stream.engine.links.samples import padded, summed
from mvos_stream.engine.volume import Volume

RAYS, DEPTHS = 50, 160
NEAREST, FARTHEST = 0.15, 2.4  # against the camera's distance from the middle of the volume
UNLIKE, ALIKE = -1.0, 2.0  # the bounds of a view's log-odds
ON_SUBJECT, OFF_SUBJECT, BLIND = 0.4, -1.5, -0.4  # log-odds; off the subject there is nothing to remove
THICKNESS, THINNEST = 2.0, 0.02  # half a region's depth: against its spread across, and the cameras' reach
FOUND = -0.1  # the least mean log-odds of a depth that is believed


def depths_of(
    canvas: Canvas, view: int, region: Region, adds: bool, volume: Volume
) -> tuple[float, float] | None:
    """The nearest and the farthest. None if no depth fits."""
    nodes = np.flatnonzero(region.member)
    shot, chosen = (
        canvas.shots[view],
        np.concatenate([some[:: len(some) // RAYS + 1] for some in (nodes, np.flatnonzero(region.seeds))]),
    )
    rays, eye = shot.lens.rays(canvas.centre[chosen], shot.pose), shot.pose.centre
    depths = np.linspace(NEAREST, FARTHEST, DEPTHS) * np.linalg.norm(volume.centre - eye)
    points = (eye + rays[:, None] * depths[:, None]).reshape(-1, 3)
    odds = summed(canvas.layer.land(points), _matches(canvas, region, adds)).reshape(len(rays), DEPTHS)
    odds /= len(canvas.shots) - 1
    odds[~volume.above_floor(points).reshape(odds.shape)] = UNLIKE
    spread = np.linalg.svd(rays - rays.mean(0), compute_uv=False)[min(1, len(rays) - 1)] / len(rays) ** 0.5
    half = np.maximum(THICKNESS * spread * depths, THINNEST * volume.reach)
    leeway = round(half[DEPTHS // 2] / (depths[1] - depths[0]) / 2)
    fit = (cv2.dilate(odds, np.ones((1, 2 * leeway + 1), np.uint8)) + odds).mean(0) / 2
    best = int(fit.argmax())
    return (depths[best] - half[best], depths[best] + half[best]) if fit[best] > FOUND else None


def _matches(canvas: Canvas, region: Region, adds: bool) -> Array:
    """Padded log-odds per superpixel. A tone of the region counts as far as it is rare in that view."""
    area, cameras = canvas.layer.area, len(canvas.atlas.starts)
    own = counted(0 * canvas.camera, canvas.shade, area * (region.seeds + GROWN * region.member), 1)
    usual = counted(canvas.camera, canvas.shade, area, cameras)
    own, usual = (smoothed(one, ACROSS_VIEWS) / (one.sum(1, keepdims=True) + 1) for one in (own, usual))
    odds = np.clip(
        colour_odds(np.broadcast_to(own, usual.shape), usual, canvas.camera, canvas.shade), UNLIKE, ALIKE
    )
    is_held = canvas.held > 0.3
    odds = np.where(is_held, np.maximum(odds, ON_SUBJECT), odds if adds else OFF_SUBJECT)
    return padded(odds * (canvas.camera != canvas.camera[region.seeds][0]), BLIND, BLIND)
