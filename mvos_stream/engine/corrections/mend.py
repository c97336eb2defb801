"""The pixels that corrections change in one view."""

import numpy as np

from mvos_stream.core.arrays import Array, Mask
from mvos_stream.engine.features.grids import grow
from mvos_stream.engine.patch import Mend, around
from mvos_stream.engine.refine import Refinement, refine
from mvos_stream.engine.sheet import Sheet

REFINEMENT = Refinement(
    band_px=3, smooth=3.0, contrast=5.0, coarse=0.6, bias=0.0, local=0.5, reach=2, sure=5.0
)
NEAR_PX = 4  # round a superpixel that has changed sides, pixels may too
SETTLED = 20.0  # log-odds of any other pixel


def mend_of(sheet: Sheet, mask: Mask, before: Array, after: Array) -> Mend | None:
    """`mask` is the tracker's. The others are each superpixel's share of subject, before and after."""
    gains, losses = (after > before) & (before < 0.5), after < before
    if not (gains | losses).any():
        return None
    regions = sheet.regions
    corners, side = regions.cells.corner[:, gains | losses], regions.cells.side
    (left, top), (width, height) = corners.min(1), np.ptp(corners, axis=1) + side
    box = around(top, height, side + NEAR_PX), around(left, width, side + NEAR_PX)
    labels, held = regions.labels[box], mask[box] > 0
    change = np.append(gains.astype(np.int8) - losses, np.int8(0)).take(labels)
    may_add, may_remove = (grow(change == sign, NEAR_PX) > 0 for sign in (1, -1))
    sheet.evidence[box] = SETTLED * ((held & ~may_remove).astype(np.float32) - (~held & ~may_add))
    near = np.zeros(len(regions) + 1, bool)
    near[labels[grow(change != 0, 2 * side) > 0]] = True
    patch, cut = refine(sheet, (after > 0.5) & near[:-1], REFINEMENT), np.zeros(mask.shape, np.uint8)
    cut[patch.box] = patch.mask
    is_subject = cut[box] > 0
    added = may_add & is_subject
    if sheet.shot.lens.ignored is not None:
        added &= ~sheet.shot.lens.ignored[box]
    return Mend(box, added, may_remove & ~is_subject)
