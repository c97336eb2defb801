"""The last cut, on the pixels of the working image."""

from __future__ import annotations

from dataclasses import dataclass

import cv2
import numpy as np

from mvos_stream.core.arrays import Array, Image, Mask
from mvos_stream.engine.features.raster import grow
from mvos_stream.engine.graph.energy import Energy, Links
from mvos_stream.engine.graph.solver import minimise
from mvos_stream.engine.kernel import kernel
from mvos_stream.engine.sheet import Behind, Sheet

Box = tuple[slice, slice]
PAST_LEVELS = 6.0  # the difference from the pixel that flow leads to which halves its say


@dataclass(frozen=True)
class Refinement:
    band_px: int  # how far the outline may move
    smooth: float  # the cost of a pixel of outline where the image is flat
    contrast: float  # the step in tone that halves that cost
    coarse: float  # odds of keeping the superpixels' label, at the band's rim
    bias: float  # the weight of the cues that only superpixels carry
    local: float  # the weight of the tones on either side of the outline
    lightness: float = 1.0  # its weight in a step in tone
    dispute: float = np.inf  # log-odds against its label from which a pixel is cut wherever it lies
    past: float = 0.0  # odds of keeping the label of the pixel that flow leads to
    reach: int = 3  # in cells, of the tones that are compared
    tolerance: float = 4.0  # how far a pixel's tone strays from its superpixel's


@dataclass(frozen=True, eq=False)
class Patch:
    """A mask of the working image, kept only in a box round the subject."""

    box: Box
    mask: Mask
    behind: Behind | None = None  # in the box

    def whole(self, shape: tuple[int, int]) -> Mask:
        mask = np.zeros(shape, np.uint8)
        mask[self.box] = self.mask
        return mask


NO_PATCH = Patch(np.s_[0:0, 0:0], np.zeros((0, 0), np.uint8))


def refine(sheet: Sheet, subject: Array, how: Refinement) -> Patch:
    """Cut the pixels in a band along the outline of the subject's superpixels."""
    regions = sheet.regions
    boxes = regions.cells.boxes[subject]
    if not len(boxes):
        return NO_PATCH
    room, (height, width) = regions.cells.side + how.band_px + 2, regions.labels.shape
    top, left = (max(int(edge) - room, 0) for edge in (boxes[0, 0], boxes[:, 2].min()))
    box = np.s_[top : min(int(boxes[-1, 1]) + room, height), left : min(int(boxes[:, 3].max()) + room, width)]
    mask = regions.paint(subject * np.uint8(255), box)
    nearby: Array = cv2.blur(mask, (2 * how.band_px + 1,) * 2)
    disputed = np.zeros_like(mask)
    if np.isfinite(how.dispute):
        allowed = sheet.explained & (subject | ~sheet.subject)  # not the parts that were dropped
        _dispute(top, left, mask, sheet.evidence, regions.labels, allowed, how.dispute, disputed)
        disputed = grow(disputed, 1)
    node, ys, xs = _band(nearby, disputed, regions.labels, top, left)
    odds = np.empty(len(ys), np.float32)
    _band_odds(
        ys, xs, top, left, nearby, sheet.evidence, regions.labels, sheet.bias, how.bias, how.coarse, odds
    )
    if sheet.earlier and how.past:
        _add_past_odds(
            ys, xs, top, left, sheet.shot.image, regions.labels, *sheet.earlier, how.past, PAST_LEVELS, odds
        )
    if how.local:
        _add_local_odds(
            ys, xs, top, left, sheet.tone, regions.cells.index, regions.cells.side, regions.tone,
            regions.centre, regions.area, subject, how.reach, how.tolerance, how.local, odds,
        )  # fmt: skip
    costs = how.smooth, how.contrast, how.lightness
    links = _band_links(ys, xs, top, left, node, mask, sheet.tone, regions.labels, *costs, odds)
    mask[ys, xs] = minimise(Energy(odds, Links(*links).as_edges())) * np.uint8(255)
    return Patch(box, mask, sheet.behind and sheet.behind.crop(box))


def cut_whole_image(sheet: Sheet, odds: Array, smooth: float, contrast: float) -> Patch:
    """Cut every pixel of a sheet with no idle cell, by float32 log-odds per pixel."""
    labels, odds = sheet.regions.labels, odds.ravel()
    mask = np.ones(labels.shape, np.uint8)
    node, ys, xs = _band(mask, mask, labels, 0, 0)
    links = _band_links(ys, xs, 0, 0, node, mask, sheet.tone, labels, smooth, contrast, 1.0, odds)
    mask = minimise(Energy(odds, Links(*links).as_edges())).reshape(labels.shape) * np.uint8(255)
    return Patch(np.s_[0 : labels.shape[0], 0 : labels.shape[1]], mask)


@kernel
def _dispute(
    top: int,
    left: int,
    mask: Mask,
    evidence: Array,
    labels: Array,
    allowed: Array,
    level: float,
    disputed: Mask,
) -> None:
    """Gaps and limbs that are too thin for superpixels."""
    for y in range(mask.shape[0]):
        for x in range(mask.shape[1]):
            label = labels[top + y, left + x]
            if label >= 0:
                odds = evidence[top + y, left + x]
                disputed[y, x] = odds < -level if mask[y, x] else odds > level and allowed[label]


@kernel
def _band(nearby: Mask, disputed: Mask, labels: Array, top: int, left: int) -> tuple[Array, Array, Array]:
    """The band's pixels in the box, and each pixel's node or -1."""
    node = np.empty(nearby.shape, np.int32)
    ys, xs, count = np.empty(nearby.size, np.int32), np.empty(nearby.size, np.int32), 0
    for y in range(nearby.shape[0]):
        for x in range(nearby.shape[1]):
            node[y, x] = -1
            if (0 < nearby[y, x] < 255 or disputed[y, x]) and labels[top + y, left + x] >= 0:
                node[y, x], ys[count], xs[count] = count, y, x
                count += 1
    return node, ys[:count], xs[:count]


@kernel
def _band_odds(
    ys: Array, xs: Array, top: int, left: int, nearby: Mask, evidence: Array, labels: Array, bias: Array,
    bias_weight: float, coarse: float, odds: Array,
) -> None:  # fmt: skip
    for pixel in range(len(ys)):
        y, x = top + ys[pixel], left + xs[pixel]
        odds[pixel] = evidence[y, x] + bias_weight * bias[labels[y, x]]
        odds[pixel] += coarse * (nearby[ys[pixel], xs[pixel]] / 127.5 - 1)


@kernel
def _add_past_odds(
    ys: Array, xs: Array, top: int, left: int, image: Image, labels: Array, before: Image, mask: Mask,
    shift: Array, weight: float, levels: float, odds: Array,
) -> None:  # fmt: skip
    """Equation 7 on pixels."""
    f, n, per_level = np.float32, np.uint64, np.float32(1 / (3 * levels**2))
    for pixel in range(len(ys)):
        y, x = top + ys[pixel], left + xs[pixel]
        label = n(labels[n(y), n(x)])
        v, u = n(y + shift[label, 1]), n(x + shift[label, 0])  # what is negative becomes too large
        if v < mask.shape[0] and u < mask.shape[1]:
            squared = f(0)
            for channel in range(3):
                squared += (f(image[n(y), n(x), channel]) - f(before[v, u, channel])) ** 2
            odds[pixel] += f(weight) * (f(mask[v, u] > 0) * f(2) - f(1)) / (f(1) + squared * per_level)


@kernel
def _add_local_odds(
    ys: Array, xs: Array, top: int, left: int, tone: Array, index: Array, side: int, tones: Array,
    centres: Array, area: Array, subject: Array, reach: int, tolerance: float, weight: float, odds: Array,
) -> None:  # fmt: skip
    """The superpixels round a pixel are a mixture model of each side's tones there."""
    f, slots = np.float32, ((2 * reach + 1) ** 2 + 7) // 8 * 8
    per_tone, per_place = f(1 / tolerance**2), f(1 / (1.5 * side) ** 2)
    # Per cell of the row in hand, its neighbours' tone, place and area by label, laid out to vectorise.
    near, laid_for = np.empty((index.shape[1], 7, slots), np.float32), np.full(index.shape[1], -1)
    for pixel in range(len(ys)):
        y, x = np.uint32(top + ys[pixel]), np.uint32(left + xs[pixel])
        row, column = int(y // np.uint32(side)), int(x // np.uint32(side))
        if laid_for[column] != row:
            laid_for[column], slot = row, 0
            near[column].fill(0)
            for v in range(max(row - reach, 0), min(row + reach + 1, index.shape[0])):
                for u in range(max(column - reach, 0), min(column + reach + 1, index.shape[1])):
                    other = index[v, u]
                    if other >= 0:
                        for channel in range(3):
                            near[column, channel, slot] = tones[other, channel]
                        near[column, 3, slot], near[column, 4, slot] = centres[other, 0], centres[other, 1]
                        near[column, 6 - np.int64(subject[other]), slot] = area[other]
                        slot += 1
        front = back = f(0)
        front_all = back_all = f(0.3)
        light, red, yellow, at = tone[y, x, 0], tone[y, x, 1], tone[y, x, 2], np.uint64(column)
        for one in range(np.uint64(slots)):
            apart = (near[at, 3, one] - f(x)) ** 2 + (near[at, 4, one] - f(y)) ** 2
            unlike = (near[at, 0, one] - light) ** 2 + (near[at, 1, one] - red) ** 2
            unlike = f(1) + (unlike + (near[at, 2, one] - yellow) ** 2) * per_tone
            like = f(1) / ((f(1) + apart * per_place) * unlike * unlike)
            say = like * unlike * unlike
            front, front_all = front + near[at, 5, one] * like, front_all + near[at, 5, one] * say
            back, back_all = back + near[at, 6, one] * like, back_all + near[at, 6, one] * say
        ratio = (front / front_all + f(1e-3)) / (back / back_all + f(1e-3))
        odds[pixel] += f(weight) * min(max(np.log(ratio), f(-3)), f(3))


@kernel
def _band_links(
    ys: Array, xs: Array, top: int, left: int, node: Array, mask: Mask, tone: Array, labels: Array,
    smooth: float, contrast: float, lightness: float, odds: Array,
) -> tuple[Array, Array, Array]:  # fmt: skip
    """Links between the band's pixels. A link to a pixel outside the band joins the odds."""
    f, count = np.float32, 0
    first, second = np.empty(2 * len(ys), np.int32), np.empty(2 * len(ys), np.int32)
    weight, per_tone = np.empty(2 * len(ys), np.float32), f(1 / contrast**2)
    for pixel in range(len(ys)):
        y, x = np.int64(ys[pixel]), np.int64(xs[pixel])
        for v, u in ((y, x + 1), (y + 1, x), (y, x - 1), (y - 1, x)):
            if not (0 <= v < node.shape[0] and 0 <= u < node.shape[1]) or 0 <= node[v, u] < pixel:
                continue
            step = f(0)
            if labels[top + v, left + u] >= 0:  # an idle cell has no tones
                for channel in range(3):
                    gap = tone[top + y, left + x, channel] - tone[top + v, left + u, channel]
                    step += (gap if channel else gap * f(lightness)) ** 2
            link = f(smooth) * (f(0.1) + f(1) / (f(1) + step * per_tone))
            if node[v, u] < 0:
                odds[pixel] += link if mask[v, u] else -link
            else:
                first[count], second[count], weight[count] = pixel, node[v, u], link
                count += 1
    return first[:count], second[:count], weight[:count]
