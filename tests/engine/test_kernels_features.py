"""The kernels that measure an image, each against a plain slow version."""

from dataclasses import replace

import numpy as np
import pytest
from engine_kit import camera, picture

from mvos_stream.engine.features import pixels as lattice
from mvos_stream.engine.features import words
from mvos_stream.engine.features.cells import Cells
from mvos_stream.engine.features.raster import Raster
from mvos_stream.engine.features.superpixels import superpixels
from mvos_stream.engine.features.tone import pack_tones, tone_image, tones
from mvos_stream.engine.lens import IDLE, UNSEEN, Lens
from mvos_stream.engine.volume import _keep_above

# Image size, cell side and share of active cells: cells cut short, odd sides, no cells, tiny images.
LAYOUTS = [
    ((45, 38), 6, 0.7),
    ((31, 22), 5, 0.8),
    ((24, 16), 8, 1),
    ((45, 38), 6, 0),
    ((1, 1), 4, 1),
    ((1, 11), 3, 1),
]


@pytest.fixture(params=LAYOUTS, ids=str)
def cells(request, rng):
    size, side, share = request.param
    raster = Raster.of(size)
    return Cells.of(raster, side, rng.random(raster.grid(side)) < share)


@pytest.fixture
def image(rng, cells):
    return picture(rng)[: cells.shape[0], : cells.shape[1]].copy()


def active_pixels(cells):
    y, x = np.indices(cells.shape) // cells.side
    return cells.index[y, x] >= 0


def tiles(values, cells, halo=0):
    """Per active cell, its square of an image whose border goes on outwards."""
    span = np.arange(-halo, cells.side + halo)
    top, left = np.argwhere(cells.index >= 0).T[..., None, None] * cells.side
    return values[
        np.clip(top + span[:, None], 0, len(values) - 1), np.clip(left + span, 0, values.shape[1] - 1)
    ]


def packed(squares):
    return squares.reshape(len(squares), squares.shape[1] ** 2).T


def test_cells_are_numbered_in_raster_order(rng):
    active = (rng.random((7, 8)) < 0.6) * np.uint8(255)
    cells = Cells.of(Raster.of((45, 38)), 6, active)
    assert (
        cells.index[active > 0].tolist() == list(range(len(cells))) and (cells.index[active == 0] == -1).all()
    )
    assert len(Cells.of(Raster.of((45, 38)), 6)) == active.size


def test_cells_know_their_places_and_neighbours(cells):
    spots, wide = np.argwhere(cells.index >= 0), np.pad(cells.index, 1, constant_values=-1)
    assert np.array_equal(cells.place, np.flatnonzero(cells.index >= 0))
    assert np.array_equal(cells.corner, spots.T[::-1] * cells.side)
    for cell, (row, column) in enumerate(spots):
        near = wide[row : row + 3, column : column + 3].ravel()
        assert np.array_equal(cells.around[:, cell], np.where(near < 0, cell, near))
    assert np.array_equal(cells.on_grid(np.arange(1, len(cells) + 1, dtype=np.float32)), cells.index + 1)


def test_cells_list_exactly_the_active_pixels(rng, cells):
    values = rng.normal(size=cells.shape).astype(np.float32)
    found = cells.pack(values)
    assert np.array_equal(found, packed(tiles(values, cells)))
    y, x = np.indices((cells.side, cells.side)).reshape(2, -1, 1) + cells.corner[::-1, None]
    found[(y >= cells.shape[0]) | (x >= cells.shape[1])] = np.nan  # repeats must not be unpacked
    assert np.array_equal(cells.unpack(found), values * active_pixels(cells))


def test_tones(image, cells):
    blue, green, red = image.astype(float).transpose(2, 0, 1)
    root = np.sqrt((0.1 * blue + 0.62 * green + 0.28 * red + 25) / 150)
    chroma = 0.38 * (red - green) + 0.19 * (blue - green), 0.15 * (red - blue) + 0.4 * (green - blue)
    wanted = [72 * root, *(chroma / root)]
    assert np.allclose(tone_image(image), np.dstack(wanted), atol=1e-3)
    for found in (tones(image, cells.at), pack_tones(tone_image(image), cells.at)):
        assert np.allclose(found, [packed(tiles(part, cells)) for part in wanted], atol=1e-3)


@pytest.mark.parametrize("rounds", [1, 3])
def test_superpixels_equal_plain_slic(image, cells, rounds):
    tone, side, active = tone_image(image), cells.side, active_pixels(cells)
    points, seeds = np.dstack([tone, *np.indices(cells.shape)[::-1]]), np.empty((len(cells), 5))
    for cell, (left, top) in enumerate(cells.corner.T):
        bottom, right = np.minimum([top + side, left + side], cells.shape)
        seeds[cell, :3] = tone[(top + bottom) // 2, (left + right) // 2]
        seeds[cell, 3:] = (left + right - 1) / 2, (top + bottom - 1) / 2
    weights, labels = np.array([4, 1, 1, *[(10 / side) ** 2] * 2]), np.full(cells.shape, -1)
    for _ in range(rounds):
        for y, x in np.argwhere(active):
            rows, columns = (
                [at // side, min(max(at // side + (1 if at % side >= side // 2 else -1), 0), count - 1)]
                for at, count in zip((y, x), cells.index.shape, strict=True)
            )
            near = [seed for column in columns for row in rows if (seed := cells.index[row, column]) >= 0]
            labels[y, x] = near[((seeds[near] - points[y, x]) ** 2 @ weights).argmin()]
        for seed in np.unique(labels[active]):
            seeds[seed] = points[labels == seed].mean(0)
    found = superpixels(pack_tones(tone, cells.at), cells, 10.0, rounds, lightness=2.0)
    pixels = np.bincount(labels[active], minlength=len(cells))
    assert np.array_equal(found.labels, labels)
    assert np.allclose(np.hstack([found.tone, found.centre])[pixels > 0], seeds[pixels > 0], atol=1e-2)
    assert np.allclose(found.area * side**2, pixels)
    owned = found.owner < len(cells)
    assert owned.sum() == active.sum() and np.array_equal(found.owner[owned], labels.take(cells.at[owned]))


def test_superpixels_need_a_round(sheet):
    cells = sheet.regions.cells
    with pytest.raises(ValueError, match="at least one round"):
        superpixels(tones(sheet.toned, cells.at), cells, 10.0, 0)


def test_means_over_superpixels(rng, image, cells):
    regions = superpixels(tones(image, cells.at), cells, 10.0, 2)
    members = [regions.labels == cell for cell in range(len(cells))]
    for values in (rng.normal(size=cells.shape).astype(np.float32), image[..., 0].copy()):
        plain = [values[own].sum() / max(own.sum(), 1) for own in members]
        assert np.allclose(regions.mean_of(values), plain, atol=1e-4)


def plain_slopes_and_words(wide):
    """Of images with a halo of one pixel."""
    green = wide[..., 1].astype(float)
    slope = abs(green[..., 1:-1, 2:] - green[..., 1:-1, :-2]) + abs(
        green[..., 2:, 1:-1] - green[..., :-2, 1:-1]
    )
    blue, green, red = np.moveaxis(wide[..., 1:-1, 1:-1, :].astype(float), -1, 0)
    grey = (blue + 2 * green + red) / 4
    u, v = (np.clip((part - grey) * 30 / (grey + 40) + 12.5, 0, 23).astype(int) for part in (blue, red))
    level = (np.sqrt(grey) * 1.25).astype(int) + 20 * (slope > lattice.ROUGH)
    return np.minimum(slope, 255), (level * 24 + u) * 24 + v


def assert_same_words(found, wanted):
    assert found.shape == wanted.shape and (found < lattice.LATTICE_WORDS).all()
    assert np.count_nonzero(found != wanted) <= 0.01 * found.size  # those lie on a word's very edge


@pytest.mark.parametrize(("halo", "lit"), [(1, False), (3, True)])
def test_slopes_and_lattice_words(rng, image, cells, halo, lit):
    gains = rng.integers(4, 20, (3, len(cells))).astype(np.float32) / 8 if lit else None
    found, wide = lattice.Pixels.read(image, cells, gains, halo), tiles(image, cells, halo).astype(int)
    if lit:
        wide = np.minimum(wide * gains.T[:, None, None] + 0.5, 255).astype(int)
    own, rimmed = slice(halo, -halo), slice(halo - 1, halo + cells.side + 1)
    assert np.array_equal(found.colour, packed(wide[:, own, own] @ [1, 1 << 8, 1 << 16]))
    green = wide[..., 1].transpose(1, 2, 0)
    assert np.array_equal(found.green[own], green[own]) and np.array_equal(found.green[:, own], green[:, own])
    slopes, wanted = plain_slopes_and_words(wide[:, rimmed, rimmed])
    assert np.array_equal(found.slope, packed(slopes))
    assert_same_words(found.words, packed(wanted))


@pytest.mark.parametrize("stride", [1, 2, 4])
def test_words_of_a_whole_image(rng, stride):
    image = picture(rng)
    image[:2, :3] = [[(0, 0, 0), (255, 255, 255), (255, 0, 0)], [(0, 255, 0), (0, 0, 255), (255, 0, 255)]]
    for part in (image, image[:1, :1].copy()):
        slopes, wanted = plain_slopes_and_words(np.pad(part, ((1, 1), (1, 1), (0, 0)), "edge"))
        assert [lattice.slope_at(part, y, x) for y, x in np.ndindex(slopes.shape)] == slopes.ravel().tolist()
        assert_same_words(lattice.words_of(part, stride), wanted[::stride, ::stride])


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


@pytest.mark.parametrize("ignoring", [False, True])
@pytest.mark.parametrize("count", [0, 500])
def test_landing(rng, sheet, ignoring, count):
    points, hits = rng.normal(size=(count, 3)), np.full((count, 2), 7, np.int32)
    ignored = (rng.random((38, 45)) < 0.3) * np.uint8(255) if ignoring else None
    sheet.shot = replace(sheet.shot, lens=Lens(camera(), ignored))
    sheet.land(points, 100, hits, 1)
    pixels = sheet.shot.lens.heed(points, sheet.shot.pose)
    labels = sheet.regions.labels.ravel()[pixels]
    assert np.array_equal(hits[:, 1], np.select([pixels < 0, labels < 0], [UNSEEN, IDLE], labels + 100))
    assert (hits[:, 0] == 7).all()


def test_points_that_have_no_direction_are_unseen():
    one = camera()
    points = np.array([[0, 0, -3], [0, 0, -9], [np.nan, 0, 0], [0, np.inf, 0], [1e300, 0, 0]])
    assert (Lens(one).project(points, one.pose) == -1).all()


@pytest.mark.parametrize("count", [0, 1, 200])
def test_keeping_the_points_above_a_plane(rng, count):
    points, plane = rng.normal(size=(count, 3)), rng.normal(size=4)
    assert np.array_equal(_keep_above(points.copy(), plane), points[points @ plane[:3] > plane[3]])
