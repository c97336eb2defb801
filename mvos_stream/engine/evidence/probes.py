"""Four pixels of each cell, by which the whole frame is watched for change.

Probes are uint32 (2, 2, rows, columns) of colours as from `gather_colours`. A backdrop's also hold its
slope, in the top byte. A probe that would lie outside the image is the nearest pixel inside it.
"""

import numpy as np

from mvos_stream.core.arrays import Array, Image
from mvos_stream.engine.features.cells import channels
from mvos_stream.engine.features.pixels import slope_at
from mvos_stream.engine.kernel import kernel


@kernel
def _offset(half: int, side: int) -> int:
    return side // 4 + half * (side // 2)


@kernel
def read_probes(image: Image, side: int) -> Array:
    (height, width), flat = image.shape[:2], image.ravel()
    probes = np.empty((2, 2, -(-height // side), -(-width // side)), np.uint32)
    across = np.empty((2, probes.shape[3]), np.uint32)
    for right, column in np.ndindex(across.shape):
        across[right, column] = 3 * min(column * side + _offset(right, side), width - 1)
    for row in range(probes.shape[2]):
        for down in range(2):
            line = flat[3 * width * min(row * side + _offset(down, side), height - 1) :]
            for column in range(probes.shape[3]):
                for right in range(2):
                    at = across[right, column]
                    probes[down, right, row, column] = line[at] | line[at + 1] << 8 | line[at + 2] << 16
    return probes


@kernel
def note_probes(back: Image, corner: Array, side: int, probes: Array) -> None:
    """Read a backdrop's probes anew, after a change in the cells with these corners. `side` is at least 5."""
    height, width = back.shape[:2]
    for cell in range(corner.shape[1]):
        left, top = corner[0, cell], corner[1, cell]
        # The slopes in a last cell of one row or column reach into this one.
        for row in range(top // side, top // side + 1 + (top + side == height - 1)):
            for column in range(left // side, left // side + 1 + (left + side == width - 1)):
                for down in range(2):
                    for right in range(2):
                        y = min(row * side + _offset(down, side), height - 1)
                        x = min(column * side + _offset(right, side), width - 1)
                        colour = np.int64(back[y, x, 0] | back[y, x, 1] << 8 | back[y, x, 2] << 16)
                        probes[down, right, row, column] = colour | slope_at(back, y, x) << 24


@kernel
def changed_cells(seen: Array, known: Array, gain: Array, uneven: Array, noise: float, edge: float) -> Array:
    """The cells in which two probes differ, by three deviations in each of three channels."""
    f, scales = np.float32, uneven.ravel()
    blue, green, red = gain
    counts = np.zeros(len(scales), np.uint8)
    for down, right in np.ndindex(2, 2):
        now, before = seen[down, right].ravel(), known[down, right].ravel()
        for cell in range(len(scales)):
            (b, g, r), (back_b, back_g, back_r) = channels(now[cell]), channels(before[cell])
            squared = (min(b * scales[cell] * blue, f(255)) - back_b) ** 2
            squared += (min(g * scales[cell] * green, f(255)) - back_g) ** 2
            squared += (min(r * scales[cell] * red, f(255)) - back_r) ** 2
            counts[cell] += squared > f(27) * (f(noise) + f(edge) * f(np.int32(before[cell] >> 24))) ** 2
    return counts.reshape(uneven.shape) >= 2
