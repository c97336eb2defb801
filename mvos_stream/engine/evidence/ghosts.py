"""A ghost is a part of the mask whose outline is in the backdrop: the subject was learned there."""

import numpy as np

from mvos_stream.core.arrays import Array, Mask
from mvos_stream.engine.features.cells import Cells
from mvos_stream.engine.features.grids import components, count_near
from mvos_stream.engine.features.pixels import Pixels
from mvos_stream.engine.kernel import kernel
from mvos_stream.engine.patch import Patch

BIAS, LEVEL = 1.1, 300.0  # an outline must show this much more in the backdrop than in the frame
RIM_PX = 2


def distrust_ghosts(
    cells: Cells, frame: Pixels, back: Pixels, patch: Patch, differs: Array, rests: Array, masked: Array,
    trust: Array,
) -> None:  # fmt: skip
    """Zero the image `trust` on ghosts. Their pixels differ from the backdrop, rest and are masked.

    Those three arrays are packed, and `masked` is the patch's mask.
    """
    _distrust(
        cells.corner, cells.side, frame.slope, back.slope, differs, rests, masked, patch.mask, patch.top,
        patch.left, trust,
    )  # fmt: skip


@kernel
def _distrust(
    corner: Array, side: int, slope: Array, back_slope: Array, differs: Array, rests: Array, masked: Array,
    mask: Mask, top: int, left: int, trust: Array,
) -> None:  # fmt: skip
    marked = np.zeros(mask.shape, np.uint8)
    # Per marked pixel: where it is in the flattened patch, and how much steeper the backdrop is there.
    spots, lean, count = np.empty(slope.size, np.uint32), np.empty(slope.size, np.float32), 0
    found = np.empty(slope.shape[1] + 1, np.uint32)
    for pixel in range(len(slope)):
        cells = 0
        for cell in range(slope.shape[1]):
            found[np.uint32(cells)] = cell
            cells += differs[pixel, cell] & rests[pixel, cell] & (masked[pixel, cell] > 0)
        for cell in found[:cells]:
            y, x = corner[1, cell] + pixel // side - top, corner[0, cell] + pixel % side - left
            if 0 <= y < mask.shape[0] and 0 <= x < mask.shape[1]:  # the border's repeats fall outside
                marked[y, x], spots[count] = 1, y * mask.shape[1] + x
                lean[count] = back_slope[pixel, cell] - BIAS * slope[pixel, cell]
                count += 1
    inside = count_near(mask & np.uint8(1), RIM_PX).ravel()
    grid, parts = components(marked, False)
    part, sums = grid.ravel(), np.zeros(parts, np.float32)
    for one in range(count):
        sums[part[spots[one]]] += lean[one] * (inside[spots[one]] < (2 * RIM_PX + 1) ** 2)
    for spot in spots[:count]:
        if sums[part[spot]] > LEVEL:
            trust[top + spot // mask.shape[1], left + spot % mask.shape[1]] = 0
