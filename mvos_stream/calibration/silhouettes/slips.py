"""Whether two pictures show the same set from the same place, and how far the second has slipped."""

from typing import NamedTuple

import cv2
import numpy as np

from mvos_stream.core.arrays import Array, Image

FEATURES, FEWEST_MATCHES = 1000, 30
MATCHED_PX = 2.0
LEAST_SLIP = 0.005  # of the diagonal
SPREAD = 0.2  # the share of the frame that matches must span, or they are on a subject
OUTVOTED = 4  # a slip needs so many matches for each that has stayed in its place


class Landmarks(NamedTuple):
    points: Array
    descriptors: Array
    size: tuple[int, int]


class Slip(NamedTuple):
    homography: Array  # from the first picture's pixels to the second's
    share: float  # how far the set has moved, as a share of the diagonal; 0 if it has not


def landmarks_of(image: Image) -> Landmarks:
    grey = cv2.equalizeHist(cv2.cvtColor(image, cv2.COLOR_BGR2GRAY))
    found, descriptors = cv2.ORB.create(FEATURES, nlevels=3).detectAndCompute(grey, None)
    return Landmarks(np.array([point.pt for point in found]), descriptors, (image.shape[1], image.shape[0]))


def slip_from(before: Landmarks, after: Landmarks) -> Slip | None:
    """None if the pictures have too little in common."""
    if min(len(before.points), len(after.points)) < FEWEST_MATCHES:
        return None
    matches = cv2.BFMatcher(cv2.NORM_HAMMING, crossCheck=True).match(before.descriptors, after.descriptors)
    if len(matches) < FEWEST_MATCHES:
        return None
    start = before.points[[match.queryIdx for match in matches]]
    end = after.points[[match.trainIdx for match in matches]]
    shares = np.linalg.norm(end - start, axis=1) / np.hypot(*after.size)
    stayed = np.count_nonzero(shares < LEAST_SLIP)
    homography, agreeing = cv2.findHomography(start, end, cv2.RANSAC, MATCHED_PX)
    if homography is not None:
        kept = agreeing.ravel() > 0
        is_set = np.ptp(end[kept], axis=0).prod() > SPREAD * np.prod(after.size)
        if is_set and kept.sum() >= max(FEWEST_MATCHES, OUTVOTED * float(stayed)):
            return Slip(homography, float(np.median(shares[kept])))
    return Slip(np.eye(3), 0.0) if stayed >= FEWEST_MATCHES else None
