"""The superpixels on and near the subject."""

import cv2
import numpy as np

from mvos_stream.core.arrays import Array
from mvos_stream.engine.search.scene import Scene

REACH = 0.2  # against the square root of the subject's area in the view
SPECK = 0.03  # against the largest piece of the subject; a smaller one does not count


def beside_subject(scene: Scene, subject: Array) -> Array:
    near = []
    for sheet, part in zip(scene.sheets, scene.layer.split(subject), strict=True):
        cells = sheet.regions.cells
        pieces = cv2.connectedComponents(cells.on_grid(part.view(np.uint8)))[1].astype(np.int64)
        sizes = np.bincount(pieces[pieces > 0], minlength=1)
        away = cv2.distanceTransform((sizes <= SPECK * sizes.max()).view(np.uint8)[pieces], cv2.DIST_L2, 3)
        near.append(away[cells.index >= 0] < REACH * max(part.sum(), 9) ** 0.5)
    return np.concatenate(near)
