"""How close masks are to a take's reference masks, truth/<camera>/<frame>.png.

iou       mean intersection over union, over the views and frames that show a subject
worst     5th percentile of those
edge      F-measure of the outlines, which may be 0.25% of the image's diagonal apart
accuracy  share of pixels with the right label, the paper's measure
flicker   pixels that change label from one frame to the next while the reference does not, per subject pixel
stray     share of pixels called subject, in the views that show none
missing   share of the references that got no mask; they are scored as empty

A reference's pixels of value 128 are unsure, and count for nothing.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from pathlib import Path

import cv2
import numpy as np

from mvos_stream.core.arrays import Array, Mask
from mvos_stream.core.errors import InputError
from mvos_stream.media.images import read_image
from mvos_stream.media.take_parts import TRUTH

FIGURES = ("iou", "worst", "edge", "accuracy", "flicker", "stray", "missing")
UNSURE = 128
EDGE_SLACK = 0.0025


class Scorer:
    """Takes masks in the order of their frames, and keeps only the last of each camera."""

    def __init__(self, take: Path, cameras: Iterable[str], outlines: bool = True) -> None:
        """Without `outlines` the edge figure, which is slow, is left out."""
        self._outlines = outlines
        self._waiting = {
            (int(path.stem), name): path
            for name in cameras
            for path in (take / TRUTH / name).glob("[0-9]*.png")
        }
        if not self._waiting:
            raise InputError(f"{take / TRUTH}: there are no reference masks to score against")
        self._values: dict[str, list[float]] = defaultdict(list)
        self._previous: dict[str, tuple[int, Array, Mask]] = {}

    def add(self, index: int, masks: Mapping[str, Mask]) -> None:
        for name, mask in masks.items():
            if (index, name) in self._waiting:
                self._score(index, name, mask)

    def figures(self, given_only: bool = False) -> dict[str, float]:
        """Those of FIGURES that the references allow. A missing mask is empty, unless `given_only`."""
        for index, name in () if given_only else sorted(self._waiting):
            self._score(index, name, None)
        figures = {figure: float(np.mean(values)) for figure, values in self._values.items()}
        if "iou" in figures:
            figures["worst"] = float(np.percentile(self._values["iou"], 5))
        return figures

    def _score(self, index: int, name: str, mask: Mask | None) -> None:
        reference = read_image(self._waiting.pop((index, name)), cv2.IMREAD_GRAYSCALE)
        sure, subject = reference != UNSURE, reference > UNSURE
        claimed = np.zeros_like(sure) if mask is None else sure & (mask > 127)
        area, errors = np.count_nonzero(subject), np.count_nonzero(claimed ^ subject)
        values = {"missing": float(mask is None), "accuracy": 1 - errors / np.count_nonzero(sure)}
        if area:
            shared = np.count_nonzero(claimed & subject)
            values["iou"] = shared / (shared + errors)
            if self._outlines:
                values["edge"] = _outline_f_measure(claimed, subject, sure)
            then, claimed_then, reference_then = self._previous.get(name, (None, claimed, reference))
            if then == index - 1:
                values["flicker"] = (
                    np.count_nonzero((claimed ^ claimed_then)[reference == reference_then]) / area
                )
            self._previous[name] = index, claimed, reference
        else:
            values["stray"] = errors / reference.size
        for figure, value in values.items():
            self._values[figure].append(float(value))


def iou(mask: Mask, reference: Mask) -> float:
    claimed, subject = (mask > 127) & (reference != UNSURE), reference > UNSURE
    return np.count_nonzero(claimed & subject) / np.count_nonzero(claimed | subject)


def _outline_f_measure(claimed: Array, subject: Array, sure: Array) -> float:
    reach = 2 * max(1, round(EDGE_SLACK * float(np.hypot(*sure.shape)))) + 1
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (reach, reach))
    trusted = _interior(sure, cv2.MORPH_CROSS)
    outlines = [region & ~_interior(region) & trusted for region in (claimed, subject)]
    if not all(outline.any() for outline in outlines):
        return 0.0
    precision, recall = (
        cv2.dilate(other.view(np.uint8), disc)[one].mean() for one, other in (outlines, outlines[::-1])
    )
    return float(2 * precision * recall / (precision + recall)) if precision + recall else 0.0


def _interior(region: Array, neighbours: int = cv2.MORPH_RECT) -> Array:
    return np.asarray(cv2.erode(region.view(np.uint8), cv2.getStructuringElement(neighbours, (3, 3))), bool)
