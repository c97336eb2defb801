"""Which connected parts of a view's labels are subject: those that reach into the common volume."""

import cv2
import numpy as np

from mvos_stream.core.arrays import Array
from mvos_stream.engine.features.raster import grow
from mvos_stream.engine.sheet import Sheet
from mvos_stream.engine.tracking.standing import TRUSTED

ANCHORED = 0.1  # the share of a part that must; a chance overlap of two passers-by is less
ALIKE = 0.6  # how well the other views must show a part's tones, against the best part
BENEFIT = 8  # superpixels' worth of doubt that is decided for a part, which keeps small ones
SMALLER = 0.7  # only a part that is this much smaller than the best is judged so
LARGE = 1 / 3  # of the largest part


def anchored(sheet: Sheet, anchors: Array) -> Array:
    cells = sheet.regions.cells
    count, parts = cv2.connectedComponents(grow(cells.on_grid(sheet.subject), 1))
    part = np.asarray(parts, np.int32)[cells.index >= 0]
    size, held, marked, alike, judged = (
        np.bincount(part, sheet.subject * say, count)
        for say in (1, anchors, sheet.marks > 0, sheet.alike, sheet.explained)
    )
    kept = held > ANCHORED * size
    if sheet.trust < TRUSTED:  # its rays may miss the subject, and passers-by look smaller
        kept |= size > LARGE * size.max()
    else:
        # A passer-by's rays may cross the subject's in the other views, but do not find his tones there.
        likeness = alike / (judged + BENEFIT) * kept
        best = likeness.argmax()
        unlike = alike + BENEFIT * likeness[best] < ALIKE * likeness[best] * (judged + BENEFIT)
        # A larger part has fewer samples on each ray, and so fewer chances to match.
        kept &= ~(unlike & (judged > size / 2) & (size < SMALLER * size[best]))
    return np.asarray(sheet.subject & (kept | (marked > 0))[part])
