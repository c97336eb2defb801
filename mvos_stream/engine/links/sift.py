"""Equation 7's interest-point links, which bridge more motion than flow does."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from mvos_stream.core.arrays import Array, Image
from mvos_stream.engine.features.superpixels import Superpixels
from mvos_stream.engine.graph.energy import NO_LINKS, Links

MOST_POINTS = 500
RATIO = 0.75  # Lowe's test: the best match against the second best
CLOSE = 100.0  # a descriptor distance up to which a match has full weight; SIFT's descriptors are 512 long


class Keypoints(NamedTuple):
    owners: Array  # int32: the superpixel under each point
    descriptors: Array

    @classmethod
    def find(cls, image: Image, regions: Superpixels, most_pixels: float = math.inf) -> Keypoints:
        """The points that lie on superpixels. Their box is shrunk to `most_pixels`, which bounds the time."""
        left, top, width, height = cv2.boundingRect((regions.labels >= 0).view(np.uint8))
        scale = min(math.sqrt(most_pixels / max(width * height, 1)), 1)
        if min(width, height) * scale >= 16:
            box = np.s_[top : top + height, left : left + width]
            size = round(width * scale), round(height * scale)
            labels = cv2.resize(regions.labels[box], size, interpolation=cv2.INTER_NEAREST_EXACT)
            points, descriptors = cv2.SIFT.create(MOST_POINTS).detectAndCompute(
                cv2.resize(image[box], size, interpolation=cv2.INTER_AREA), (labels >= 0).view(np.uint8)
            )
            if points:
                x, y = np.minimum(np.rint([point.pt for point in points]).astype(int), np.subtract(size, 1)).T
                owners = labels[y, x].astype(np.int32)
                return cls(owners[owners >= 0], descriptors[owners >= 0])
        return cls(np.zeros(0, np.int32), np.zeros((0, 128), np.float32))


def sift_links(now: Keypoints, before: Keypoints) -> Links:
    """Links between the superpixels of matched points, weaker as their descriptors differ."""
    if not len(now.owners) or len(before.owners) < 2:
        return NO_LINKS
    pairs = cv2.BFMatcher(cv2.NORM_L2).knnMatch(now.descriptors, before.descriptors, k=2)
    matches = [best for best, second in pairs if best.distance < RATIO * second.distance]
    weight = np.array([CLOSE / max(match.distance, CLOSE) for match in matches], np.float32)
    return Links(
        now.owners[[m.queryIdx for m in matches]], before.owners[[m.trainIdx for m in matches]], weight
    )
