"""Tying foreign superpixels to cells, against plain slow versions. These need no fast-slic."""

import numpy as np
from engine_kit import picture

from mvos_stream.engine.features import fast_slic
from mvos_stream.engine.features.superpixels import from_owners
from mvos_stream.engine.features.tone import tones


def four_cells(index, side, y, x):
    """The active ones of the four nearest cells, the pixel's own first."""
    rows, columns = (
        [at // side, np.clip(at // side + (1 if at % side >= side // 2 else -1), 0, count - 1)]
        for at, count in zip((y, x), index.shape, strict=True)
    )
    return [index[row, column] for column in columns for row in rows if index[row, column] >= 0]


def test_a_pixel_keeps_its_piece_or_joins_the_likest_of_its_four_cells(rng, sheet):
    image, index, side = picture(rng), sheet.regions.cells.index, sheet.regions.cells.side
    y, x = np.indices(image.shape[:2])
    pieces = (np.maximum(y - 2, 0) // side * index.shape[1] + np.maximum(x - 4, 0) // side).astype(np.uint16)
    cell_of = np.where(rng.random(index.size) < 0.8, index.ravel(), rng.permutation(index.ravel()))
    labels = np.empty(pieces.shape, np.int16)
    fast_slic._tie(image, pieces, cell_of, index, side, labels)

    active, kept = index[y // side, x // side] >= 0, np.full(pieces.shape, -1)
    for at in map(tuple, np.argwhere(active)):
        if cell_of[pieces[at]] in four_cells(index, side, *at):
            kept[at] = cell_of[pieces[at]]
    wanted, means = kept.copy(), {cell: image[kept == cell].mean(0) for cell in np.unique(kept[kept >= 0])}
    for at in map(tuple, np.argwhere(active & (kept < 0))):
        cells = four_cells(index, side, *at)
        gaps = [((means[cell] - image[at]) ** 2).sum() if cell in means else np.inf for cell in cells]
        wanted[at] = cells[np.argmin(gaps)]
    assert np.array_equal(labels, wanted) and (wanted != kept).any()


def from_labels(labels, sheet):
    cells = sheet.regions.cells
    return from_owners(cells.pack(labels.view(np.uint16)), tones(sheet.toned, cells.at), cells)


def test_superpixels_are_rebuilt_from_their_labels(sheet):
    regions = sheet.regions
    rebuilt, filled = from_labels(regions.labels, sheet), regions.area > 0
    assert np.array_equal(rebuilt.labels, regions.labels) and np.array_equal(rebuilt.owner, regions.owner)
    for part in ("tone", "centre", "area"):
        found, wanted = getattr(rebuilt, part), getattr(regions, part)
        assert found.dtype == np.float32 and np.allclose(found[filled], wanted[filled], atol=1e-3)


def test_a_superpixel_with_no_pixels_stays_in_its_cell(sheet):
    cells = sheet.regions.cells
    rebuilt = from_labels(np.minimum(sheet.regions.labels, 0), sheet)
    assert not rebuilt.area[1:].any() and np.isfinite(rebuilt.tone).all()
    assert np.array_equal(rebuilt.centre[1:] // cells.side, cells.corner.T[1:] // cells.side)
