"""A backdrop for a camera that moves, made from its recent frames.

The set stands still, so each piece of it is found in an earlier frame on the line that the two poses
allow, at some depth behind the subject or on the floor. Where the best such match was not under the
mask, it serves as the backdrop.
"""

from typing import NamedTuple

import numpy as np

from mvos_stream.core.arrays import Array, Image, Mask
from mvos_stream.core.camera import Pose
from mvos_stream.engine.features.superpixels import Superpixels
from mvos_stream.engine.kernel import kernel
from mvos_stream.engine.links.flow import pick_probes
from mvos_stream.engine.sheet import Shot

NEAREST = 1.3  # of the subject's distance: no part of the set but the floor is looked for nearer
MOST_DEPTHS = 24
MATCH = 5.0  # mean difference in grey levels up to which a match is beyond doubt
HIDDEN = 0.25  # the share of a superpixel's probes under an old mask from which it counts as hidden


class Keyframes(NamedTuple):
    """Oldest first."""

    images: Array  # uint8 (n, h, w, 3)
    subjects: Array  # uint8 (n, h, w)
    poses: tuple[Pose, ...]

    @classmethod
    def of(cls, shot: Shot, subject: Mask) -> Keyframes:
        return cls(shot.image[None], subject[None], (shot.pose,))

    def followed_by(self, newer: Keyframes, most: int) -> Keyframes:
        kept = slice(len(newer.poses) - most, None)
        images = np.concatenate([self.images[kept], newer.images])
        return Keyframes(
            images, np.concatenate([self.subjects[kept], newer.subjects]), self.poses[kept] + newer.poses
        )


class Recall(NamedTuple):
    image: Image  # the backdrop, in the active cells
    trust: Array  # float32 per pixel: 0 where the set was hidden
    difference: Array  # float32 per superpixel: of its best match in the open, in grey levels
    unmoved: Array  # float32 per superpixel, 0 to 1: it matches the oldest frame, under the mask or not


def recall(
    shot: Shot, regions: Superpixels, keyframes: Keyframes, distance: float, floor: Array | None
) -> Recall:
    """`distance` is the subject's, and `floor` a plane as in `Volume`."""
    lens, eye, (images, masks, poses) = shot.lens, shot.pose.centre, keyframes
    cells = regions.cells
    rays = lens.cell_directions(cells.side).take(cells.place, axis=0) @ shot.pose.R
    far = np.full(len(rays), 1e3 * distance)
    if floor is not None:
        far = np.minimum(far, abs(floor[3] - eye @ floor[:3]) / np.maximum(-rays @ floor[:3], 1e-30))
    ends = (eye + np.array([far, np.minimum(far, NEAREST * distance)])[..., None] * rays).reshape(-1, 3)
    seen = np.array([lens.camera.project(ends, pose) for pose in poses])
    middles = cells.corner.T + cells.side / 2
    shifts = ((seen + 0.5) / lens.raster.step).reshape(len(poses), 2, -1, 2) - middles
    shifts = np.nan_to_num(shifts, nan=-1e4).astype(np.float32)
    best = np.empty((len(regions), 6), np.float32)
    _sweep(*pick_probes(regions, shot.image), images, masks, shifts, MOST_DEPTHS, HIDDEN, best)
    difference, open_share, in_oldest = best[:, 3:].T
    sure = np.maximum(_matching(difference), open_share**4)
    image, trust = shot.image.copy(), np.zeros(lens.raster.shape, np.float32)
    _warp(regions.owner, cells.corner, cells.side, best, sure, images, masks, image, trust)
    return Recall(image, trust, difference, _matching(in_oldest))


def _matching(difference: Array) -> Array:
    return np.asarray(np.clip(2 - difference / np.float32(MATCH), 0, 1))


@kernel
def _colour_at(
    images: Array, key: int, x: np.float32, y: np.float32
) -> tuple[np.float32, np.float32, np.float32]:
    """Bilinear; the point must lie inside the image, short of its last row and column."""
    f, one = np.float32, np.uint32(1)
    column, row = np.uint32(x), np.uint32(y)
    right, down = x - f(column), y - f(row)
    blue = green = red = f(0)
    for v, u, share in (
        (row, column, (f(1) - right) * (f(1) - down)),
        (row, np.uint32(column + one), right * (f(1) - down)),
        (np.uint32(row + one), column, (f(1) - right) * down),
        (np.uint32(row + one), np.uint32(column + one), right * down),
    ):
        blue += share * f(images[key, v, u, 0])
        green += share * f(images[key, v, u, 1])
        red += share * f(images[key, v, u, 2])
    return blue, green, red


@kernel
def _is_open(masks: Array, key: int, x: np.float32, y: np.float32) -> bool:
    inside = 0 <= x < masks.shape[2] - 1 and 0 <= y < masks.shape[1] - 1
    return not masks[key, np.uint32(y + 0.5), np.uint32(x + 0.5)] if inside else False


@kernel
def _sweep(
    probes: Array,
    filled: Array,
    images: Array,
    masks: Array,
    shifts: Array,
    most: int,
    hidden: float,
    best: Array,
) -> None:
    """Fill a row of `best` per superpixel.

    It holds the keyframe, shift in x and y, and difference of the best match in the open; the share of
    depths that were in the open; and the least difference in the oldest keyframe.
    """
    f, height, width = np.float32, images.shape[1], images.shape[2]
    for own in range(len(filled)):
        count, least, least_in_oldest, open_share = filled[own], f(255), f(255), f(0)
        best[own, 0], best[own, 1], best[own, 2] = -1, 0, 0
        for key in range(len(images)):
            x0, y0 = shifts[key, 0, own, 0], shifts[key, 0, own, 1]
            across, down = shifts[key, 1, own, 0] - x0, shifts[key, 1, own, 1] - y0
            depths, in_the_open = min(int(max(abs(across), abs(down)) + 1.7), most), 0
            for depth in range(depths if count else 0):
                along = f(depth) / f(max(depths - 1, 1))
                dx, dy, covered = x0 + along * across, y0 + along * down, 0
                for probe in range(count):
                    covered += not _is_open(
                        masks, key, f(probes[own, probe, 0]) + dx, f(probes[own, probe, 1]) + dy
                    )
                is_open = covered <= hidden * count
                in_the_open += is_open
                limit = f(3 * count) * max(least if is_open else f(0), f(0) if key else least_in_oldest)
                total = f(0)
                for probe in range(count):
                    if total >= limit:
                        break
                    x = min(max(f(probes[own, probe, 0]) + dx, f(0)), f(width - 1.01))
                    y = min(max(f(probes[own, probe, 1]) + dy, f(0)), f(height - 1.01))
                    blue, green, red = _colour_at(images, key, x, y)
                    total += abs(blue - f(probes[own, probe, 2])) + abs(green - f(probes[own, probe, 3]))
                    total += abs(red - f(probes[own, probe, 4]))
                if total < limit:
                    difference = total / f(3 * count)
                    least_in_oldest = least_in_oldest if key else min(least_in_oldest, difference)
                    if is_open and difference < least:
                        least, best[own, 0], best[own, 1], best[own, 2] = difference, key, dx, dy
            open_share = max(open_share, f(in_the_open) / f(depths))
        best[own, 3], best[own, 4], best[own, 5] = least, open_share, least_in_oldest


@kernel
def _warp(
    owner: Array, corner: Array, side: int, best: Array, sure: Array, images: Array, masks: Array,
    back: Image, trust: Array,
) -> None:  # fmt: skip
    for cell in range(len(best)):
        for pixel in range(len(owner)):
            own = owner[pixel, cell]
            if own == len(best):  # a repeat
                continue
            down = np.uint32(pixel) // np.uint32(side)
            y, x = np.uint32(corner[1, cell] + down), np.uint32(corner[0, cell] + pixel - down * side)
            key, u, v = int(best[own, 0]), np.float32(x) + best[own, 1], np.float32(y) + best[own, 2]
            if key >= 0 and _is_open(masks, key, u, v):
                blue, green, red = _colour_at(images, key, u, v)
                back[y, x, 0], back[y, x, 1], back[y, x, 2] = blue + 0.5, green + 0.5, red + 0.5
                trust[y, x] = sure[own]
