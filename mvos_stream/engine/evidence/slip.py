"""A fixed camera that has been nudged since its backdrop was taken."""

import cv2
import numpy as np

from mvos_stream.core.arrays import Array, Image

SUSPICIOUS = 0.03  # the share of the set that must have changed, or newly changed, for a check
CHECK_S = 1.0
CORNERS, FEWEST_CORNERS = 120, 12
AGREEING = 0.5  # the share of the corners that must have moved as one
LEAST_PX = 0.3


class SlipWatch:
    def __init__(self) -> None:
        self._changed, self._unchecked_s = 0.0, 0.0

    def is_due(self, changed: float, elapsed_s: float) -> bool:
        """`changed` is the share of the set that differs. A screen keeps it high, so checks are rationed."""
        self._unchecked_s += elapsed_s
        before, self._changed = self._changed, changed
        if changed < SUSPICIOUS or (changed - before < SUSPICIOUS and self._unchecked_s < CHECK_S):
            return False
        self._unchecked_s = 0.0
        return True


def slip_between(back: Image, image: Image, gains: Array) -> Array | None:
    """The 2 x 3 matrix that takes the backdrop to the image, if it has slipped.

    `gains` is a float32 grid that brings the image's green into the backdrop's light.
    """
    before = cv2.extractChannel(back, 1)
    found = cv2.goodFeaturesToTrack(cv2.pyrDown(before), CORNERS, 0.01, max(before.shape) / 60)
    if found is None or len(found) < FEWEST_CORNERS:
        return None
    corners = 2 * found
    after = cv2.multiply(cv2.extractChannel(image, 1), cv2.resize(gains, before.shape[::-1]), dtype=cv2.CV_8U)
    moved = cv2.calcOpticalFlowPyrLK(before, after, corners, corners.copy(), winSize=(15, 15), maxLevel=2)[0]
    matrix, agreeing = cv2.estimateAffine2D(corners, moved, ransacReprojThreshold=0.7)
    if matrix is None or agreeing.mean() < AGREEING:
        return None
    shifts = cv2.transform(corners, matrix) - corners
    return np.asarray(matrix) if np.linalg.norm(shifts, axis=2).mean() > LEAST_PX else None


def slipped(image: Array, matrix: Array, interpolation: int = cv2.INTER_CUBIC) -> Array:
    return cv2.warpAffine(
        image, matrix, image.shape[1::-1], flags=interpolation, borderMode=cv2.BORDER_REPLICATE
    )
