"""SLIC superpixels (Achanta et al., 2012), one seed per active cell.

A pixel chooses among the seeds of the four nearest cells, which is SLIC's search window. Connectivity
is not enforced, so superpixel i always belongs to cell i; it may end up with no pixels.
"""

from dataclasses import dataclass

import numpy as np

from mvos_stream.core.arrays import Array
from mvos_stream.engine.features.cells import Cells, scatter
from mvos_stream.engine.kernel import kernel


@dataclass(frozen=True, eq=False)
class Superpixels:
    cells: Cells
    labels: Array  # int16 per working pixel, -1 in idle cells
    owner: Array  # uint16: the same, packed, with n for a pixel that only repeats another
    tone: Array  # float32 (n, 3), the mean
    centre: Array  # float32 (n, 2): x, y
    area: Array  # float32, in cells

    def __len__(self) -> int:
        return len(self.area)

    def mean_of(self, values: Array) -> Array:
        """The mean over each superpixel of a float32 or uint8 image."""
        return _means(values, self.cells.at, self.owner, self.area)

    def paint(self, values: Array) -> Array:
        """An image of one value per superpixel, zero in idle cells."""
        return np.append(values, values.dtype.type(0)).take(self.labels)

    def on_border(self) -> Array:
        """Whether each superpixel touches the image's border."""
        touching = np.zeros(len(self) + 1, bool)
        touching[self.labels[[0, -1]]] = touching[self.labels[:, [0, -1]]] = True
        return touching[:-1]


def superpixels(
    tone: Array, cells: Cells, compactness: float, rounds: int, lightness: float = 1.0
) -> Superpixels:
    """From packed tones. `compactness` is the step in tone that counts as much as one cell of distance."""
    if rounds < 1:  # no pixel would have an owner
        raise ValueError(f"superpixels need at least one round, not {rounds}")
    weights = lightness**2, (compactness / cells.side) ** 2
    fields = _slic(tone, cells.corner, cells.around, cells.at, cells.side, cells.shape, *weights, rounds)
    return Superpixels(cells, *fields)


def from_owners(owner: Array, tone: Array, cells: Cells) -> Superpixels:
    """From packed uint16 labels that were found in another way. It keeps `owner`, and changes it."""
    seeds = _first_seeds(tone, cells.corner, cells.side, cells.shape)
    return Superpixels(cells, *_describe(owner, tone, cells.corner, cells.at, cells.side, cells.shape, seeds))


@kernel
def _slic(
    tone: Array, corner: Array, around: Array, at: Array, side: int, shape: tuple[int, int], per_light: float,
    stiffness: float, rounds: int,
) -> tuple[Array, Array, Array, Array, Array]:  # fmt: skip
    owner, seeds = np.empty(at.shape, np.uint16), _first_seeds(tone, corner, side, shape)
    for turn in range(rounds):
        if turn:
            _move_seeds(owner, tone, corner, side, shape, seeds)
        _assign(tone, corner, around, side, seeds, np.float32(per_light), np.float32(stiffness), owner)
    return _describe(owner, tone, corner, at, side, shape, seeds)


@kernel
def _first_seeds(tone: Array, corner: Array, side: int, shape: tuple[int, int]) -> Array:
    """As in `_move_seeds`, in the middle of each cell."""
    seeds = np.empty((corner.shape[1], 6), np.float32)
    for cell in range(len(seeds)):
        width, height = min(side, shape[1] - corner[0, cell]), min(side, shape[0] - corner[1, cell])
        for channel in range(3):
            seeds[cell, channel] = tone[channel, height // 2 * side + width // 2, cell]
        seeds[cell, 3], seeds[cell, 4] = corner[0, cell] + (width - 1) / 2, corner[1, cell] + (height - 1) / 2
    return seeds


@kernel
def _assign(
    tone: Array, corner: Array, around: Array, side: int, seeds: Array, per_light: np.float32,
    stiffness: np.float32, owner: Array,
) -> None:  # fmt: skip
    f, count = np.float32, len(seeds)
    near = np.empty((9, 5, count), f)  # the seeds round each cell, placed from its corner
    for neighbour in range(9):
        for cell in range(count):
            seed = around[neighbour, cell]
            for channel in range(3):
                near[neighbour, channel, cell] = seeds[seed, channel]
            for axis in range(2):
                near[neighbour, 3 + axis, cell] = seeds[seed, 3 + axis] - f(corner[axis, cell])
    for y in range(side):
        for x in range(side):
            pixel = y * side + x
            down = 3 if y >= side // 2 else -3  # steps in `around`, whose middle is 4
            right = 1 if x >= side // 2 else -1
            rivals = np.uint8(4), np.uint8(4 + down), np.uint8(4 + right), np.uint8(4 + down + right)
            for cell in range(count):
                least, best = f(np.inf), np.uint32(0)
                for turn in range(4):
                    rival = rivals[turn]
                    distance = per_light * (tone[0, pixel, cell] - near[rival, 0, cell]) ** 2
                    distance += (tone[1, pixel, cell] - near[rival, 1, cell]) ** 2
                    distance += (tone[2, pixel, cell] - near[rival, 2, cell]) ** 2
                    distance += stiffness * (
                        (f(x) - near[rival, 3, cell]) ** 2 + (f(y) - near[rival, 4, cell]) ** 2
                    )
                    seed = around[rival, cell]
                    best = seed if distance < least else best
                    least = min(distance, least)
                owner[pixel, cell] = best


@kernel
def _move_seeds(
    owner: Array, tone: Array, corner: Array, side: int, shape: tuple[int, int], seeds: Array
) -> None:
    """Rows of `seeds` become mean tone, x, y and pixel count. Repeated pixels lose their owner."""
    f, count = np.float32, len(seeds)
    sums = np.zeros((count + 1) * 8, f)
    for y in range(side):
        for x in range(side):
            pixel, last_x, last_y = y * side + x, np.int32(shape[1] - x), np.int32(shape[0] - y)
            for cell in range(count):
                inside, seed = (corner[0, cell] < last_x) & (corner[1, cell] < last_y), owner[pixel, cell]
                owner[pixel, cell] = seed if inside else np.uint16(count)
            for cell in range(count):
                row = 8 * owner[pixel, cell]
                for channel in range(3):
                    sums[row + channel] += tone[channel, pixel, cell]
                sums[row + 3] += f(corner[0, cell] + x)
                sums[row + 4] += f(corner[1, cell] + y)
                sums[row + 5] += f(1)
    for cell in range(count):
        seeds[cell, 5] = pixels = sums[8 * cell + 5]
        for part in range(5 if pixels else 0):
            seeds[cell, part] = sums[8 * cell + part] / pixels


@kernel
def _describe(
    owner: Array, tone: Array, corner: Array, at: Array, side: int, shape: tuple[int, int], seeds: Array
) -> tuple[Array, Array, Array, Array, Array]:
    """The fields of `Superpixels`. One with no pixels keeps the tone and place of its seed."""
    count, labels = corner.shape[1], np.full(shape, -1, np.int16)
    scatter(owner, at, labels)
    _move_seeds(owner, tone, corner, side, shape, seeds)
    mean, centre = np.empty((count, 3), np.float32), np.empty((count, 2), np.float32)
    area = np.empty(count, np.float32)
    for cell in range(count):
        mean[cell, 0], mean[cell, 1], mean[cell, 2] = seeds[cell, 0], seeds[cell, 1], seeds[cell, 2]
        centre[cell, 0], centre[cell, 1] = seeds[cell, 3], seeds[cell, 4]
        area[cell] = seeds[cell, 5] / side**2
    return labels, owner, mean, centre, area


@kernel
def _means(values: Array, at: Array, owner: Array, area: Array) -> Array:
    flat, sums = values.ravel(), np.zeros(len(area) + 1, np.float32)
    for pixel in range(len(at)):
        for cell in range(len(area)):
            sums[owner[pixel, cell]] += flat[at[pixel, cell]]
    for cell in range(len(area)):
        sums[cell] /= max(area[cell] * np.float32(len(at)), np.float32(1))
    return sums[:-1]
