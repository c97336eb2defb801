"""An operator who is simulated from reference masks."""

from collections.abc import Mapping

import cv2
import numpy as np

from bench.scoring import UNSURE
from mvos_stream.core.arrays import Array, Image, Mask
from mvos_stream.core.strokes import strokes_of

HANDS = ("careful", "sloppy", "needless")
THINNEST_PX, WIDEST_PX = 6, 30  # of the brush
OVERSHOOT_PX = 3  # of a sloppy stroke, past the outline
SLIVER = 0.003  # of the image's diagonal: nobody mends a part that is thinner on either side of its middle
STEPS = 12  # of a polyline


def iou(mask: Mask, reference: Mask) -> float:
    """NaN if neither shows anything."""
    claimed, subject = (mask > 127) & (reference != UNSURE), reference > UNSURE
    either = np.count_nonzero(claimed | subject)
    return np.count_nonzero(claimed & subject) / either if either else np.nan


def strokes_for(masks: Mapping[str, Mask], references: Mapping[str, Mask], hand: str) -> tuple[str, Image]:
    """The worst view, with a blue stroke along its largest missed part and a red one along the false one.

    A needless hand marks the subject that is found already, and the background beside it.
    """

    def fault(name: str) -> tuple[float, int]:
        return -np.nan_to_num(iou(masks[name], references[name]), nan=1), np.count_nonzero(references[name])

    name = max(references, key=fault)
    claimed, subject, background = masks[name] > 127, references[name] > UNSURE, references[name] < UNSURE
    parts = subject & ~claimed, background & claimed
    if hand == "needless":
        away = cv2.distanceTransform((background & ~claimed).view(np.uint8), cv2.DIST_L2, 3)
        parts = subject & claimed, (away > 0) & (away < 2 * WIDEST_PX)
    blue, red = (_along(part, hand == "sloppy") for part in parts)
    return name, strokes_of(blue, red & ~blue)


def _along(wrong: Array, is_sloppy: bool) -> Mask:
    """A polyline through the middle of the largest part, along its longer axis."""
    depth = cv2.distanceTransform(np.pad(wrong, 1).view(np.uint8), cv2.DIST_L2, 3)[1:-1, 1:-1]
    stroke = np.zeros(wrong.shape, np.uint8)
    thick = depth > max(SLIVER * np.hypot(*wrong.shape), 2)
    count, parts, stats, _ = cv2.connectedComponentsWithStats(thick.view(np.uint8))
    if count < 2:
        return stroke
    y, x = np.nonzero(parts == 1 + stats[1:, cv2.CC_STAT_AREA].argmax())
    points, depths = np.column_stack([x, y]), depth[y, x]
    centred = points - points.mean(0)
    along = centred @ np.linalg.eigh(centred.T @ centred)[1][:, -1]
    step = np.rint((along - along.min()) / (np.ptp(along) + 1e-9) * STEPS)
    line: list[int] = []
    for number in np.unique(step):
        own = np.flatnonzero(step == number)
        aside = np.linalg.norm(points[own] - points[line[-1]], axis=1) if line else 0
        line.append(own[np.argmax(depths[own] - 0.2 * aside)])
    half = np.median(depths[line])
    width = np.clip(2 * (half + OVERSHOOT_PX) if is_sloppy else half, THINNEST_PX, WIDEST_PX)
    cv2.polylines(stroke, [points[[line[0], *line]].astype(np.int32)], False, 255, int(width))
    return stroke if is_sloppy else stroke * wrong
