"""Which connected parts of a view's labels are subject: those that reach into the common volume."""

import numpy as np

from mvos_stream.core.arrays import Array
from mvos_stream.engine.features.cells import on_grid
from mvos_stream.engine.features.grids import components, count_near
from mvos_stream.engine.kernel import kernel
from mvos_stream.engine.sheet import Sheet
from mvos_stream.engine.tracking.standing import TRUSTED

ANCHORED = 0.1  # the share of a part that must; a chance overlap of two passers-by is less
ALIKE = 0.6  # how well the other views must show a part's tones, against the best part
BENEFIT = 8  # superpixels' worth of doubt that is decided for a part, which keeps small ones
SMALLER = 0.7  # only a part that is this much smaller than the best is judged so
LARGE = 1 / 3  # of the largest part
_SIZE, _HELD, _ALIKE, _JUDGED = range(4)


def anchored(sheet: Sheet, anchors: Array) -> Array:
    cells = sheet.regions.cells
    return _anchored(
        cells.place, cells.index.shape, sheet.subject, anchors, sheet.alike, sheet.explained,
        sheet.trust >= TRUSTED, ALIKE,
    )  # fmt: skip


@kernel
def _anchored(
    place: Array, grid: tuple[int, int], subject: Array, anchors: Array, alike: Array,
    explained: Array, is_trusted: bool, least_alike: float,
) -> Array:  # fmt: skip
    parts, count = components(count_near(on_grid(subject.view(np.uint8), place, grid), 1), True)
    part, sums = parts.ravel(), np.zeros((count, 4))
    for own in range(len(place)):
        if subject[own]:
            row = part[place[own]]
            sums[row, _SIZE] += 1
            sums[row, _HELD] += anchors[own]
            sums[row, _ALIKE] += alike[own]
            sums[row, _JUDGED] += explained[own]
    kept, best, likest, largest = np.empty(count, np.bool_), 0, 0.0, 0.0
    for one in range(count):
        kept[one] = sums[one, _HELD] > ANCHORED * sums[one, _SIZE]
        likeness = kept[one] * sums[one, _ALIKE] / (sums[one, _JUDGED] + BENEFIT)
        largest = max(largest, sums[one, _SIZE])
        if likeness > likest:
            best, likest = one, likeness
    for one in range(count):
        size, judged = sums[one, _SIZE], sums[one, _JUDGED]
        if is_trusted:
            # A passer-by's rays may cross the subject's in the other views, but do not find his tones there.
            unlike = sums[one, _ALIKE] + BENEFIT * likest < least_alike * likest * (judged + BENEFIT)
            # A larger part has fewer samples on each ray, and so fewer chances to match.
            kept[one] &= not (unlike and judged > size / 2 and size < SMALLER * sums[best, _SIZE])
        else:  # its rays may miss the subject, and passers-by look smaller
            kept[one] |= size > LARGE * largest
    out = np.empty(len(place), np.bool_)
    for own in range(len(place)):
        out[own] = subject[own] & kept[part[place[own]]]
    return out
