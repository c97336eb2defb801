"""Which connected parts of a view's labels are subject: those that reach into the common volume."""

import cv2
import numpy as np

from mvos_stream.core.arrays import Array
from mvos_stream.engine.features.raster import grow
from mvos_stream.engine.sheet import Sheet
from mvos_stream.engine.tracking.standing import TRUSTED

ALIKE, BENEFIT = 0.6, 8
ANCHORED = 0.1  # the share of a part that must be; a chance overlap of two passers-by is less


def anchored(sheet: Sheet, anchors: Array) -> Array:
    cells = sheet.regions.cells
    count, parts = cv2.connectedComponents(grow(cells.on_grid(sheet.subject), 1))
    part = np.asarray(parts, np.int32)[cells.index >= 0]
    held, size = (np.bincount(part, among, count) for among in (sheet.subject & anchors, sheet.subject))
    kept = held > ANCHORED * size
    if sheet.trust < TRUSTED:  # its rays tell nothing, and passers-by look smaller
        return np.asarray(sheet.subject & (size > size.max() / 3)[part])
    # A passer-by's rays cross the subject's in the other views, but do not find his colours there.
    alike, judged = (np.bincount(part, sheet.subject * say, count) for say in (sheet.alike, sheet.explained))
    best = (alike / (judged + BENEFIT) * kept).max()
    kept &= (alike + BENEFIT * best >= ALIKE * best * (judged + BENEFIT)) | (judged < size / 2) | (np.bincount(part, sheet.marks > 0, count) > 0)
    return np.asarray(sheet.subject & kept[part])
