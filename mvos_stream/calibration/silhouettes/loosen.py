"""Silhouettes that owe nothing to a view's own calibration.

Where nothing moves and there is no plate, the engine draws a view's mask where the other views say that the
subject is, even if it is not there. So each view is cut again alone, from the colours of the others' masks.
"""

from collections.abc import Mapping

import cv2
import numpy as np

from mvos_stream.core.arrays import Array, Image, Mask

DIAGONAL_PX = 320
LEVELS = 16  # per channel
SAME = 0.88  # from this overlap on, the engine's mask stands, since it is the finer
SHARP = 0.9  # as it does if its outline has this much of the other's contrast,
LIKELY = 1.0  # or if the other is elsewhere, and its own colours have these log-odds


def loosened(images: Mapping[str, Image], masks: Mapping[str, Mask]) -> dict[str, Mask]:
    """A mask for each image, of any scale. `masks` may lack views."""
    small = {name: _shrunk(image) for name, image in images.items()}
    words = {name: _words(image) for name, image in small.items()}
    inside = {name: _shrunk(mask) > 127 for name, mask in masks.items() if mask.any()}
    subject = {name: _shares(words[name][mask]) for name, mask in inside.items()}
    usual_share = float(np.median([float(mask.mean()) for mask in inside.values()] or [0.0]))
    found = {}
    for name, image in small.items():
        others = [shares for other, shares in subject.items() if other != name]
        if not others:
            continue
        # The median, so that a view whose mask is on the wrong thing teaches nothing.
        wanted = np.median(others, axis=0) + 0.1 * np.mean(others, axis=0)
        own = inside.get(name, np.zeros(image.shape[:2], bool))
        odds = np.log((wanted + 1e-5) / (_shares(words[name][~own]) + 1e-5))[words[name]]
        alone = _cut(image, odds.astype(np.float32), usual_share * odds.size)
        is_same = (alone & own).sum() > SAME * (alone | own).sum()
        is_lookalike = own.any() and not (alone & own).any() and odds[own].mean() > LIKELY
        stands = is_same or is_lookalike or _contrast(image, own) > SHARP * _contrast(image, alone)
        found[name] = masks[name] if stands else alone.astype(np.uint8) * np.uint8(255)
    return found


def _shrunk(image: Array) -> Array:
    scale = min(1, DIAGONAL_PX / np.hypot(*image.shape[:2]))
    return cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)


def _words(image: Image) -> Array:
    return np.asarray((image // (256 // LEVELS)) @ np.array([LEVELS**2, LEVELS, 1]))


def _shares(words: Array) -> Array:
    return np.bincount(words, minlength=LEVELS**3) / max(len(words), 1)


def _contrast(image: Image, inside: Array) -> float:
    """The typical step in colour along a mask's outline. It is low where the outline crosses the picture."""
    square = np.ones((3, 3), np.uint8)
    rim = cv2.morphologyEx(inside.view(np.uint8), cv2.MORPH_GRADIENT, square) > 0
    steps = cv2.morphologyEx(image, cv2.MORPH_GRADIENT, square)[rim].max(1, initial=0)
    return float(np.exp(np.log(steps + 2.0).mean())) if len(steps) else 0.0


def _cut(image: Image, odds: Array, usual_area: float) -> Array:
    """bool: GrabCut, started from the patch that is most like the subject in colour and in size."""
    smooth = cv2.GaussianBlur(np.clip(odds, -3, 3), (0, 0), 2)
    count, patches = cv2.connectedComponents((smooth > 0.5).view(np.uint8))
    if count < 2:
        return np.zeros(odds.shape, bool)
    labels = np.asarray(patches, np.int32).ravel()
    areas, sums = np.bincount(labels)[1:], np.bincount(labels, smooth.ravel())[1:]
    seed = patches == 1 + np.argmax(sums / np.maximum(areas, usual_area))
    if min(seed.sum(), (~seed).sum()) < 20:  # GrabCut needs pixels of both kinds for its mixtures
        return np.zeros(odds.shape, bool)
    labels = np.where(seed, cv2.GC_PR_FGD, cv2.GC_PR_BGD).astype(np.uint8)
    cv2.setRNGSeed(0)
    cv2.grabCut(image, labels, (0, 0, 0, 0), np.zeros((1, 65)), np.zeros((1, 65)), 1, cv2.GC_INIT_WITH_MASK)
    _, parts = cv2.connectedComponents((labels == cv2.GC_PR_FGD).view(np.uint8))
    return np.isin(parts, parts[seed & (parts > 0)])
