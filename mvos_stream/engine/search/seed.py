"""The first guess at the subject: 3D samples that stand out from the background in every view."""

from collections.abc import Iterator

import cv2
import numpy as np

from mvos_stream.core.arrays import Array
from mvos_stream.engine.kernel import kernel
from mvos_stream.engine.links.adjacent import geodesic
from mvos_stream.engine.links.samples import padded, summed
from mvos_stream.engine.search.scene import Scene

SOFTNESS = 0.1  # how far one view may doubt a sample without ruling it out
TONE_SPREAD = 31.0  # how far the views may differ on a sample's tone
FOOTPRINT_BINS = 64
FOOTPRINT = 0.5  # of its peak: where a footprint ends
WIDER = 0.4  # the room round a footprint, against its size
LOWEST_STACK = 0.2  # against the highest


def standing_out(scene: Scene, hits: Array, background: Array) -> Array:
    """Per sample, about 0 to 1: fenced off from known background by edges in all views, and alike in them."""
    if not len(hits):
        return np.zeros(0, np.float32)
    distance = geodesic(scene.climbs, np.where(background, 0, np.inf))
    distance[np.isinf(distance)] = 0  # superpixels with no pixels
    for part, known in zip(scene.layer.split(distance), scene.layer.split(background), strict=True):
        part /= np.percentile(np.append(part[~known], 0), 95) + 1e-6
    logs = np.log(np.minimum(distance, 1) + SOFTNESS)
    seeing = summed(hits, padded(np.ones(scene.count), 0, 0))
    score = np.maximum(np.exp(summed(hits, padded(logs, 0, 0)) / seeing) - SOFTNESS, 0)
    spread = np.empty(len(hits), np.float32)
    _tone_spread(hits, scene.tone, spread)
    score *= np.exp(-spread / TONE_SPREAD)
    return np.asarray(score / max(np.percentile(score, 99.8), 1e-9))


def columns(points: Array, score: Array, blur: float, up: Array, axes: Array) -> Iterator[Array]:
    """The samples over each footprint on which score is stacked, from the highest stack down."""
    across = np.cross(up, axes[np.abs(axes @ up).argmin()])
    plan = np.array([np.einsum("pi,i", points, axis) for axis in (across, np.cross(up, across))])
    x, y = (
        (plan - plan.min(1)[:, None]) / (np.ptp(plan, axis=1).max() + 1e-30) * (FOOTPRINT_BINS - 1)
    ).astype(int)
    stacked: Array = np.bincount(x * FOOTPRINT_BINS + y, score, FOOTPRINT_BINS**2)
    stacked = cv2.GaussianBlur(stacked.reshape(FOOTPRINT_BINS, -1), (0, 0), blur)
    lowest = LOWEST_STACK * stacked.max()
    while stacked.max() > lowest:
        high = (stacked > FOOTPRINT * stacked.max()).astype(np.uint8)
        parts = cv2.connectedComponents(high, connectivity=4)[1]
        footprint = parts == parts.flat[stacked.argmax()]
        away = cv2.distanceTransform((~footprint).astype(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
        column = away <= WIDER * np.sqrt(footprint.sum())
        yield column[x, y]
        stacked[column] = 0


@kernel
def _tone_spread(hits: Array, tone: Array, spread: Array) -> None:
    """The mean distance of a sample's tones from their mean."""
    for sample in range(len(hits)):
        light = red = yellow = seeing = total = np.float32(0)
        for view in range(hits.shape[1]):
            hit = hits[sample, view]
            if hit >= 0:
                light, red, yellow = light + tone[hit, 0], red + tone[hit, 1], yellow + tone[hit, 2]
                seeing += np.float32(1)
        light, red, yellow = light / seeing, red / seeing, yellow / seeing
        for view in range(hits.shape[1]):
            hit = hits[sample, view]
            if hit >= 0:
                total += np.sqrt(
                    (tone[hit, 0] - light) ** 2 + (tone[hit, 1] - red) ** 2 + (tone[hit, 2] - yellow) ** 2
                )
        spread[sample] = total / seeing
