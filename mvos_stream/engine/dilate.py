"""Dilation by a disc, at a cost per pixel that does not depend on the radius."""

import numpy as np

from mvos_stream.core.arrays import Array, Mask
from mvos_stream.engine.kernel import kernel


def dilate(mask: Mask, radius_px: int) -> Mask:
    """255 on every pixel whose centre is within the radius of a marked pixel's."""
    rises = np.arange(radius_px + 2)
    # How many pixels of a row the disc covers from its middle outwards, so many rows off its centre.
    spans = np.where(rises > radius_px, 0, np.sqrt(np.abs(radius_px**2 - rises**2)) + 1).astype(np.int64)
    out = np.empty(mask.shape, np.uint8)
    _dilate(np.require(mask, requirements=["C", "W"]), spans, out)
    return out


@kernel
def _dilate(mask: Mask, spans: Array, out: Mask) -> None:
    (height, width), far = mask.shape, len(spans) - 1
    rise = np.full((height + 2, width), far, np.uint16)  # rows to the column's nearest marked pixel
    for y in range(height):
        above, row, marks = rise[y], rise[y + 1], mask[y]
        for x in range(width):
            row[x] = 0 if marks[x] else min(above[x] + 1, far)
    for y in range(height - 1, -1, -1):
        row, below, line = rise[y + 1], rise[y + 2], out[y]
        for x in range(width):
            row[x] = min(row[x], below[x] + 1)
        stop, start = 0, width
        for x in range(width):
            stop = max(stop, x + spans[row[x]])
            line[x] = 255 if stop > x else 0
        for x in range(width - 1, -1, -1):
            start = min(start, x - spans[row[x]])
            line[x] |= 255 if start < x else 0
