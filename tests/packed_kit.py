"""Layouts of cells on which kernels over packed pixels are tested."""

import numpy as np

from mvos_stream.engine.features.cells import Cells
from mvos_stream.engine.features.raster import Raster

SIDE = 6
# Width, height and the share of active cells. All are cut short by the border, two to a single row.
LAYOUTS = {"some": (45, 38, 0.7), "slivers": (13, 19, 1), "idle": (45, 38, 0), "one pixel": (1, 1, 1)}


def cells_of(rng, layout):
    width, height, active = LAYOUTS[layout]
    raster = Raster.of((width, height))
    return Cells.of(raster, SIDE, rng.random(raster.grid(SIDE)) < active)


def everywhere(shape):
    return Cells.of(Raster.of((shape[1], shape[0])), SIDE)


def noise_image(rng, shape):
    return rng.integers(256, size=(*shape, 3), dtype=np.uint8)


def per_pixel(grid, shape):
    return grid.repeat(SIDE, 0).repeat(SIDE, 1)[: shape[0], : shape[1]]


def active_pixels(cells):
    return per_pixel(cells.index >= 0, cells.shape)


def packed(cells, image):
    """As `Cells.pack`, in plain numpy and for any number of channels."""
    return image.reshape(-1, *image.shape[2:])[cells.at]


def differences(image, reach=1):
    """Of green, across and down. The border's pixels go on outwards."""
    green = np.pad(image[..., 1].astype(float), reach, mode="edge")
    inner, span = np.s_[reach:-reach], 2 * reach
    return np.array([green[inner, span:] - green[inner, :-span], green[span:, inner] - green[:-span, inner]])


def slope_of(image):
    return np.minimum(abs(differences(image)).sum(0), 255)
