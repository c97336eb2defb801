"""From the pixels that a view has read to the superpixels of its graph."""

import numpy as np

from mvos_stream.core.arrays import Array
from mvos_stream.engine.evidence.blend import Evidence
from mvos_stream.engine.features.cells import Cells
from mvos_stream.engine.features.superpixels import Superpixels
from mvos_stream.engine.kernel import kernel

HOPEFUL_PIXELS, STIRRED_PIXELS = 6, 12  # so many of a cell's must lean to subject, or be stirred


def hopeful_cells(read: Cells, evidence: Evidence, occupied: Array) -> Array:
    """The grid's cells that enter the graph, with a rim. Most of what changed is shadow, and needs none."""
    return _hopeful(read.place, read.around, evidence.odds, evidence.stirred, occupied)


def pool(read: Cells, evidence: Evidence, regions: Superpixels) -> tuple[Array, Array, Array]:
    """The odds as an image; and per superpixel, their mean and the stirred share.

    The superpixels' cells must be among those that were `read`. The image is undefined in all others.
    """
    cells, odds, stirred = regions.cells, evidence.odds, evidence.stirred
    return _pool(read.index, odds, stirred, cells.place, cells.at, regions.owner, regions.area, cells.shape)


@kernel
def _hopeful(place: Array, around: Array, odds: Array, stirred: Array, occupied: Array) -> Array:
    leaning, stirring = np.zeros(len(place), np.uint8), np.zeros(len(place), np.uint8)
    for pixel in range(len(odds)):
        for cell in range(len(place)):
            leaning[cell] += odds[pixel, cell] > 0
            stirring[cell] += stirred[pixel, cell]
    chosen, held = np.zeros(occupied.size, np.bool_), occupied.ravel()
    for cell in range(len(place)):
        if leaning[cell] >= HOPEFUL_PIXELS or stirring[cell] >= STIRRED_PIXELS or held[place[cell]]:
            for near in range(len(around)):
                chosen[place[around[near, cell]]] = True
    return chosen.reshape(occupied.shape)


@kernel
def _pool(
    index: Array, odds: Array, stirred: Array, place: Array, at: Array, owner: Array, area: Array,
    shape: tuple[int, int],
) -> tuple[Array, Array, Array]:  # fmt: skip
    f, count = np.float32, len(place)
    image, column = np.empty(shape, f), np.empty(count, np.uint32)
    flat, read = image.ravel(), index.ravel()
    means, shares = np.zeros(count + 1, f), np.zeros(count + 1, f)  # the last is for repeated pixels
    for cell in range(count):
        column[cell] = read[place[cell]]
    for pixel in range(len(at) - 1, -1, -1):  # a pixel comes after its repeats
        for cell in range(count):
            own, value = owner[pixel, cell], odds[pixel, column[cell]]
            flat[at[pixel, cell]] = value
            means[own] += value
            shares[own] += f(stirred[pixel, column[cell]])
    for cell in range(count):
        pixels = max(area[cell] * f(len(at)), f(1))
        means[cell], shares[cell] = means[cell] / pixels, shares[cell] / pixels
    return image, means[:count], shares[:count]
