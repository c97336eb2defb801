"""The kernels that measure an image, each against a plain slow version."""

from dataclasses import replace

import numpy as np
import pytest
from engine_kit import camera, picture

from mvos_stream.engine.features import pixels as lattice
from mvos_stream.engine.features import words
from mvos_stream.engine.features.raster import Cells, Raster
from mvos_stream.engine.features.superpixels import superpixels
from mvos_stream.engine.lens import Lens
from mvos_stream.engine.sheet import IDLE, UNSEEN


def test_cells_list_exactly_the_active_pixels(rng):
    raster, active = Raster.of((45, 38)), (rng.random((7, 8)) < 0.6).astype(np.uint8)
    cells, wanted = Cells.of(raster, 6, active), np.kron(active, np.ones((6, 6)))[:38, :45]
    by_box, by_line = np.zeros((2, 38, 45))
    for top, bottom, left, right in cells.boxes:
        by_box[top:bottom, left:right] += 1
    for y, left, right in cells.lines:
        by_line[y, left:right] += 1
    assert np.array_equal(by_box, wanted) and np.array_equal(by_line, wanted)
    assert cells.index[active > 0].tolist() == list(range(active.sum()))
    values = rng.normal(size=(38, 45)).astype(np.float32)
    above = np.pad((values > 0.3) * wanted, ((0, 4), (0, 3))).reshape(7, 6, 8, 6).sum((1, 3))
    assert np.array_equal(cells.count_above(values, 0.3), above)


def test_tones(sheet):
    active = sheet.regions.labels >= 0
    blue, green, red = sheet.shot.image[active].astype(float).T
    root = np.sqrt((0.1 * blue + 0.62 * green + 0.28 * red + 25) / 150)
    chroma = 0.38 * (red - green) + 0.19 * (blue - green), 0.15 * (red - blue) + 0.4 * (green - blue)
    assert np.allclose(sheet.tone[active].T, [72 * root, *(chroma / root)], atol=1e-3)


@pytest.mark.parametrize("rounds", [1, 3])
def test_superpixels_equal_plain_slic(sheet, rounds):
    cells, active = sheet.regions.cells, sheet.regions.labels >= 0
    tone = np.where(active[..., None], sheet.tone, np.float32(0)).astype(float)
    seeds = np.array([
        [*tone[(top + bottom) // 2, (left + right) // 2], (left + right - 1) / 2, (top + bottom - 1) / 2]
        for top, bottom, left, right in cells.boxes.tolist()
    ])  # fmt: skip
    weights, labels = np.array([4, 1, 1, *[(10 / 6) ** 2] * 2]), np.full(tone.shape[:2], -1)
    points = np.dstack([tone, *np.indices(labels.shape)[::-1]])
    for _ in range(rounds):
        for y, x in np.argwhere(sheet.regions.labels >= 0):
            rows = y // 6, np.clip((y + 3) // 6 * 2 - y // 6 - 1, 0, 6)
            columns = x // 6, np.clip((x + 3) // 6 * 2 - x // 6 - 1, 0, 7)
            near = [seed for column in columns for row in rows if (seed := cells.index[row, column]) >= 0]
            labels[y, x] = near[((seeds[near] - points[y, x]) ** 2 @ weights).argmin()]
        for seed in np.unique(labels[labels >= 0]):
            seeds[seed] = points[labels == seed].mean(0)
    found = superpixels(sheet.tone, cells, 10.0, rounds, lightness=2.0)
    assert np.array_equal(found.labels, labels)
    assert np.allclose(np.hstack([found.tone, found.centre]), seeds, atol=1e-2)
    assert np.allclose(found.area * 36, np.bincount(labels[labels >= 0], minlength=len(cells)))


def test_means_over_superpixels(sheet):
    labels = sheet.regions.labels
    plain = [
        sheet.evidence[labels == n].sum() / max((labels == n).sum(), 1) for n in range(len(sheet.regions))
    ]
    assert np.allclose(sheet.regions.mean_of(sheet.evidence), plain, atol=1e-4)


def test_slopes_and_lattice_words(rng):
    image = picture(rng)
    image[:2, :3] = [[(0, 0, 0), (255, 255, 255), (255, 0, 0)], [(0, 255, 0), (0, 0, 255), (255, 0, 255)]]
    found, (blue, green, red) = lattice.Pixels.read(image), image.astype(float).transpose(2, 0, 1)
    wide = np.pad(green, 1, mode="edge")
    slope = np.minimum(abs(wide[1:-1, 2:] - wide[1:-1, :-2]) + abs(wide[2:, 1:-1] - wide[:-2, 1:-1]), 255)
    slope[:, [0, -1]] = 0
    grey = (blue + 2 * green + red) / 4
    u, v = (np.clip((part - grey) * 30 / (grey + 40) + 12.5, 0, 23).astype(int) for part in (blue, red))
    level = (np.sqrt(grey) * 1.25).astype(int) + 20 * (slope > lattice.ROUGH)
    assert np.array_equal(found.slope, slope)
    assert np.mean(found.words == (level * 24 + u) * 24 + v) > 0.99  # the rest lie on a word's very edge
    assert found.words.max() < lattice.LATTICE_WORDS


def test_nearest_word(rng):
    rows, centres = (rng.normal(size=(count, 6)).astype(np.float32) for count in (700, 20))
    assert np.array_equal(words.nearest(rows, centres), ((rows[:, None] - centres) ** 2).sum(2).argmin(1))


def test_k_means_finds_clusters_and_survives_a_flat_image(rng):
    truth = np.float32([[0, 0], [10, 0], [0, 10]])
    rows = (truth[rng.integers(3, size=900)] + rng.normal(0, 0.1, (900, 2))).astype(np.float32)
    centres = words.k_means(rows, 3, rng)
    assert np.abs(centres[words.nearest(truth, centres)] - truth).max() < 0.05
    assert np.array_equal(words.k_means(np.ones((50, 2), np.float32), 4, rng), np.ones((4, 2)))


@pytest.mark.parametrize(
    "lens", [{}, {"dist": [-0.3, 0.1, 0.002, -0.001, 0]}, {"model": "fisheye", "dist": [0.02, -0.01, 0, 0]}]
)
def test_the_lens_table_equals_the_camera(rng, lens):
    one, points = camera(turn=0.4, **lens), rng.normal(0, 2, (5000, 3))
    exact = one.project(points) + 0.5
    clear = ~(np.abs(exact - np.rint(exact)) < 0.05).any(1)  # of the borders between pixels
    inside = ((exact >= 0) & (exact < one.size)).all(1)
    wanted = np.where(inside, np.floor(exact) @ [1, one.size[0]], -1)
    assert inside.sum() > 500
    assert np.array_equal(Lens(one).project(points, one.pose)[clear], wanted[clear])


@pytest.mark.parametrize("size", [(45, 38), (1283, 721)])
def test_ignored_pixels_are_not_heeded(rng, size):
    one, ignored = camera(size=size), np.zeros(size[::-1], np.uint8)
    ignored[size[1] // 4 * 2 :] = 255
    lens, points = Lens(one, ignored), rng.normal(0, 2, (2000, 3))
    pixels = lens.project(points, one.pose)
    below = pixels // lens.raster.shape[1] * lens.raster.step >= size[1] // 4 * 2
    assert 0 < below.sum() < (pixels >= 0).sum() < len(points)
    assert np.array_equal(lens.heed(points, one.pose), np.where(below, -1, pixels))
    assert np.array_equal(Lens(one).heed(points, one.pose), pixels)
    assert not len(lens.heed(np.zeros((0, 3)), one.pose))


def test_landing(rng, sheet):
    points, hits = rng.normal(size=(500, 3)), np.empty((500, 2), np.int32)
    sheet.shot = replace(sheet.shot, lens=Lens(camera(), (rng.random((38, 45)) < 0.3) * np.uint8(255)))
    sheet.land(points, 100, hits, 1)
    pixels = sheet.shot.lens.heed(points, sheet.shot.pose)
    labels = sheet.regions.labels.ravel()[pixels]
    assert np.array_equal(hits[:, 1], np.select([pixels < 0, labels < 0], [UNSEEN, IDLE], labels + 100))
