"""Whether masks in several views show one thing in 3D, judged along a few hundred rays of each."""

from collections.abc import Iterable, Sequence

import cv2
import numpy as np

from mvos_stream.core.arrays import Array, Mask
from mvos_stream.engine.features.grids import grow
from mvos_stream.engine.sheet import Shot
from mvos_stream.engine.volume import FEWEST_POINTS, Volume

RAYS, FEWEST_RAYS = 1000, 60  # about, of all views together and of each
DEPTHS = 64  # along a ray: one bit each
ROOM = 0.35  # before and behind the masks' hull, against its size
SLACK = 0.025  # by which a calibration may be off, against the subject's size in the view
SPARE_VIEWS = 3  # so many need not see a depth; of many views, half
LOCATING_POINTS = 20_000
PADDING = 0.02  # of the cameras' reach, so that even one point spans a box


class Rays:
    """What a mask allows is a uint64 per ray, with a bit for each depth."""

    def __init__(self, shots: Sequence[Shot], regions: Sequence[Mask], body: Array) -> None:
        """Rays pass through a lattice in each view's region, and reach round the 3D points `body`."""
        count, size = max(RAYS // len(shots), FEWEST_RAYS), float(np.ptp(body, axis=0).max())
        self._shots = shots
        self._steps_px = [max(round((np.count_nonzero(region) / count) ** 0.5), 1) for region in regions]
        self._through, self._slacks_px, points = [], [], []
        for shot, region, step in zip(shots, regions, self._steps_px, strict=True):
            through = np.argwhere(region[step // 2 :: step, step // 2 :: step]) * step + step // 2
            away = np.linalg.norm(body - shot.pose.centre, axis=1)
            depths = np.linspace(
                max(away.min() - ROOM * size, away.min() / 10), away.max() + ROOM * size, DEPTHS
            )
            directions = shot.lens.rays(through[:, ::-1], shot.pose) if len(through) else np.zeros((0, 3))
            points.append(shot.pose.centre + directions[:, None] * depths[:, None])
            size_px = size * shot.lens.camera.K[0, 0] / shot.lens.raster.step / away.mean()
            self._slacks_px.append(int(SLACK * min(size_px, max(region.shape))) + 1)
            self._through.append(through)
        self.view = np.repeat(np.arange(len(shots)), list(map(len, self._through)))  # per ray
        self._points = np.concatenate(points)  # (rays, DEPTHS, 3)
        self._lands = [shot.lens.heed(self._points.reshape(-1, 3), shot.pose) for shot in shots]
        # Or any ray would pass a tightly framed subject by, at a depth that hardly a view sees.
        seeing = np.sum([lands >= 0 for lands in self._lands], axis=0)
        self._seen = seeing >= min(len(shots) - SPARE_VIEWS, len(shots) // 2 + 1)

    def within(self, view: int, mask: Mask) -> Array:
        """Which of a view's own rays pass through a mask."""
        return np.asarray(mask[*self._through[view].T] > 0)

    def allowed(self, view: int, mask: Mask) -> Array:
        """A view allows what it does not see, and all along its own rays."""
        lands = self._lands[view]
        depths = ((lands < 0) | (grow(mask, self._slacks_px[view]).take(lands) > 0)).reshape(-1, DEPTHS)
        depths[self.view == view] = True
        depths &= self._seen.reshape(-1, DEPTHS)
        return np.packbits(depths, axis=1).view(np.uint64).ravel()

    def unexplained(self, allowed: Iterable[Array], within: Sequence[Array]) -> Array:
        """Per view, the share of its mask's rays on which the others leave no depth."""
        inside, views = np.concatenate(within), len(self._shots)
        empty = np.bincount(self.view, inside & (by_all(allowed) == 0), views)
        return np.asarray(empty / np.maximum(np.bincount(self.view, inside, views), 1))

    def region(self, view: int, marked: Array) -> Mask:
        """The pixels round those of the `marked` rays that are the view's own."""
        mask = np.zeros(self._shots[view].lens.raster.shape, np.uint8)
        mask[*self._through[view][marked[self.view == view]].T] = 1
        return grow(mask, (self._steps_px[view] + 1) // 2)

    def leeway_px(self, view: int) -> int:
        """How far an `outline` may be off."""
        return 2 * self._slacks_px[view] + max(self._steps_px) // 2

    def outline(self, view: int, depths: Array) -> Mask:
        """Where these depths of the rays fall in a view, with the gaps between them closed."""
        pixels = self._lands[view][np.unpackbits(depths.view(np.uint8)) > 0]
        mask = np.zeros(self._shots[view].lens.raster.shape, np.uint8)
        mask.flat[pixels[pixels >= 0]] = 1
        gap = np.ones((2 * max(self._steps_px) + 1,) * 2, np.uint8)
        return np.asarray(cv2.morphologyEx(mask, cv2.MORPH_CLOSE, gap), np.uint8)


def by_all(allowed: Iterable[Array]) -> Array:
    return np.asarray(np.bitwise_and.reduce(list(allowed)))


def locate(
    shots: Sequence[Shot], masks: Sequence[Mask], volume: Volume, rng: np.random.Generator
) -> Array | None:
    """3D points that nearly all of the masks hold, or else as many as any point has, from two."""
    wide = [grow(mask, max(mask.shape) // 100) for mask in masks]

    def held(points: Array) -> Array:
        votes = np.zeros(len(points), np.int16)
        for shot, mask in zip(shots, wide, strict=True):
            pixels = shot.lens.heed(points, shot.pose)
            votes += (pixels >= 0) & (mask.take(pixels) > 0)
        return points.compress(
            votes >= max(min(len(shots) - 1 - len(shots) // 8, int(votes.max(initial=0))), 2), axis=0
        )

    points = held(volume.outskirts)
    if 0 < len(points) < 10 * FEWEST_POINTS:  # the volume's own points are too thin for a small animal
        padded = np.vstack([points, points + PADDING * volume.reach * volume.axes.sum(0)])
        points = held(volume.around(padded, 1.0, LOCATING_POINTS, rng))
    return points if len(points) >= FEWEST_POINTS else None
