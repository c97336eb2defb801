"""The last cut, on the pixels of the working image."""

from dataclasses import dataclass

import numpy as np

from mvos_stream.core.arrays import Array, Image, Mask
from mvos_stream.engine.band import WIDEST_PX, Band, at_offset, find_band, marked_pixels
from mvos_stream.engine.evidence.local_tones import add_local_odds
from mvos_stream.engine.features.cells import channels, gather_colours
from mvos_stream.engine.features.tone import tones
from mvos_stream.engine.graph.grid_cut import grid_cut
from mvos_stream.engine.kernel import kernel
from mvos_stream.engine.patch import NO_PATCH, Patch
from mvos_stream.engine.sheet import Sheet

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
    sure: float = np.inf  # log-odds for their labels from which a pixel and its neighbours keep them
    past: float = 0.0  # odds of keeping the label of the pixel that flow leads to
    reach: int = 3  # in cells, of the tones that are compared

    def __post_init__(self) -> None:
        if not 0 <= self.band_px <= WIDEST_PX:
            raise ValueError(f"band_px must be from 0 to {WIDEST_PX}, not {self.band_px}")


def refine(sheet: Sheet, subject: Array, how: Refinement) -> Patch:
    """Cut the pixels in a band along the outline of the subject's superpixels."""
    if not subject.any():
        return NO_PATCH
    regions, cells, image = sheet.regions, sheet.regions.cells, sheet.shot.image
    allowed = sheet.explained & (subject | ~sheet.subject)  # not the parts that were dropped
    band = Band(
        *find_band(
            regions.labels, sheet.evidence, cells.corner, cells.side, subject, allowed, sheet.bias,
            how.band_px, how.sure, how.dispute,
        )
    )  # fmt: skip
    top, left, mask, ys, xs, inside = band
    odds = _own_odds(
        ys, xs, top, left, inside, sheet.evidence, regions.labels, sheet.bias, how.bias, how.coarse
    )
    if sheet.earlier and how.past:
        _add_past_odds(ys, xs, top, left, image, regions.labels, *sheet.earlier, how.past, odds)
    if how.local:
        add_local_odds(band, sheet.toned, regions, subject, how.reach, how.local, odds)
    _cut(ys, xs, top, left, mask, sheet.toned, how.smooth, how.contrast, how.lightness, odds)
    return Patch(top, left, mask, image, sheet.behind)


def cut_whole_image(sheet: Sheet, odds: Array, smooth: float, contrast: float) -> Patch:
    """Cut every pixel of a sheet, by float32 log-odds per pixel, which are spent."""
    mask = np.ones(odds.shape, np.uint8)
    _cut(*marked_pixels(mask), 0, 0, mask, sheet.toned, smooth, contrast, 1.0, odds.ravel())
    return Patch(0, 0, mask, sheet.shot.image)


@kernel
def _own_odds(
    ys: Array, xs: Array, top: int, left: int, inside: Array, evidence: Array, labels: Array, bias: Array,
    bias_weight: float, coarse: float,
) -> Array:  # fmt: skip
    f, n, odds = np.float32, np.uint32, np.empty(len(ys), np.float32)
    for pixel in range(len(ys)):
        y, x = n(top + ys[pixel]), n(left + xs[pixel])
        odds[pixel] = evidence[y, x] + f(bias_weight) * bias[n(labels[y, x])] + f(coarse) * inside[pixel]
    return odds


@kernel
def _add_past_odds(
    ys: Array, xs: Array, top: int, left: int, image: Image, labels: Array, before: Image, mask: Mask,
    shift: Array, weight: float, odds: Array,
) -> None:  # fmt: skip
    """Equation 7 on pixels."""
    f, n = np.float32, np.uint32
    (height, width), count = labels.shape, len(ys)
    owners, was = labels.ravel(), mask.ravel()
    at, colours = np.empty((2, count), n), np.empty((2, count), n)  # now, and where the flow leads
    signs = np.empty(count, np.int8)
    for pixel in range(count):
        y, x = top + ys[pixel], left + xs[pixel]
        at[0, pixel] = here = n(y * width + x)
        v, u = y + shift[n(owners[here]), 1], x + shift[n(owners[here]), 0]
        signs[pixel] = inside = (v >= 0) & (v < height) & (u >= 0) & (u < width)
        at[1, pixel] = (v * width + u) * inside
    for pixel in range(count):  # short loops, so that many reads from memory are under way at once
        signs[pixel] *= 2 * (was[at[1, pixel]] > 0) - 1
    gather_colours(image.ravel(), at[0], colours[0])
    gather_colours(before.ravel(), at[1], colours[1])
    for pixel in range(count):
        (b, g, r), (old_b, old_g, old_r) = channels(colours[0, pixel]), channels(colours[1, pixel])
        squared = (b - old_b) ** 2 + (g - old_g) ** 2 + (r - old_r) ** 2
        odds[pixel] += f(weight) * f(signs[pixel]) / (f(1) + squared * f(1 / (3 * PAST_LEVELS**2)))


@kernel
def _link_weights(
    ys: Array, xs: Array, top: int, left: int, image: Image, smooth: float, contrast: float, lightness: float
) -> Array:
    """float32 (4, pixels), in the order of `grid_cut`."""
    f, (height, width) = np.float32, image.shape[:2]
    at, weights = np.empty((5, len(ys)), np.uint32), np.empty((4, len(ys)), f)
    for way, (down, right) in enumerate(((0, 1), (1, 0), (0, -1), (-1, 0), (0, 0))):
        beside = at_offset(ys, xs, top + down, left + right, (height, width), 0, 0, width)
        for pixel in range(len(ys)):
            at[np.uint32(way), pixel] = beside[pixel]
    tone = tones(image, at)
    for way in range(4):
        for pixel in range(len(ys)):
            step = (f(lightness) * (tone[0, way, pixel] - tone[0, 4, pixel])) ** 2
            redder = tone[1, way, pixel] - tone[1, 4, pixel]
            yellower = tone[2, way, pixel] - tone[2, 4, pixel]
            step += redder**2 + yellower**2
            weights[way, pixel] = f(smooth) * (f(0.1) + f(1) / (f(1) + step * f(1 / contrast**2)))
    return weights


@kernel
def _cut(
    ys: Array, xs: Array, top: int, left: int, mask: Mask, image: Image, smooth: float, contrast: float,
    lightness: float, odds: Array,
) -> None:  # fmt: skip
    """Relabel the band in a mask of ones, which become 255. A link to a pixel off the band joins the odds."""
    f, n, count, stride = np.float32, np.uint32, len(ys), mask.shape[1] + 2
    weights = _link_weights(ys, xs, top, left, image, smooth, contrast, lightness)
    # A pixel's node; or -1 for subject, -3 for background, and -2 outside the box, which pulls neither way.
    node = np.full((len(mask) + 2) * stride, -2, np.int32)
    for y in range(len(mask)):
        row = node[(y + 1) * stride + 1 :]
        for x in range(mask.shape[1]):
            row[x] = 2 * np.int32(mask[y, x]) - 3
    for pixel in range(count):
        node[n((ys[pixel] + 1) * stride + xs[pixel] + 1)] = pixel
    beside, room = np.empty(4 * count, n), np.empty(4 * count, f)
    for pixel in range(count):
        spot, pull = (ys[pixel] + 1) * stride + xs[pixel] + 1, f(0)
        for way in range(4):
            other, link = node[n(spot + (1 - (way & 2)) * (stride if way & 1 else 1))], weights[way, pixel]
            beside[4 * pixel + way] = pixel if other < 0 else other
            room[4 * pixel + way] = link * f(other >= 0)
            pull += link * f((other + 2) * (other < 0))
        odds[pixel] += pull
    labels, flat = grid_cut(odds, beside, room), mask.ravel()
    for pixel in range(count):
        mask[ys[pixel], xs[pixel]] = labels[pixel]
    for spot in range(len(flat)):
        flat[spot] *= 255
