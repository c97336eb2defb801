"""The optional back end for superpixels."""

import subprocess
import sys
from importlib.util import find_spec

import numpy as np
import pytest
from click.testing import CliRunner
from engine_kit import mean_iou, picture, same_masks, segment

from mvos_stream import InputError, Segmenter
from mvos_stream.cli.segment import command
from mvos_stream.engine.features import fast_slic
from mvos_stream.engine.features.cells import Cells
from mvos_stream.engine.features.raster import Raster
from mvos_stream.media.synthetic import Scene

needs_it = pytest.mark.skipif(not find_spec("fast_slic"), reason="the extra fast-slic is not installed")


def test_an_unknown_back_end_is_refused(small_scene):
    with pytest.raises(InputError, match="builtin or fast-slic, not 'slic'"):
        Segmenter(small_scene.rig, superpixels="slic")


def test_without_it_the_error_says_how_to_install_it(monkeypatch, small_scene, pristine_take, tmp_path):
    monkeypatch.setitem(sys.modules, "fast_slic", None)
    with pytest.raises(InputError, match="pip install --no-build-isolation fast-slic"):
        Segmenter(small_scene.rig, superpixels="fast-slic")
    arguments = [str(pristine_take), "--out", str(tmp_path / "out"), "--superpixels", "fast-slic"]
    error = CliRunner().invoke(command, arguments).exception
    assert isinstance(error, InputError) and str(error).startswith("fast-slic")  # the rig is not blamed


@needs_it
@pytest.mark.parametrize("active", [0, 0.02, 0.5, 1])
@pytest.mark.parametrize(("size", "side"), [((45, 38), 6), ((97, 61), 4), ((64, 33), 16), ((7, 7), 6)])
def test_each_superpixel_stays_at_its_cell(rng, size, side, active):
    raster, image = Raster.of(size), picture(rng, size)
    cells = Cells.of(raster, side, (rng.random(raster.grid(side)) < active).astype(np.uint8))
    labels, (y, x) = fast_slic.labels_of(image, cells), np.indices(raster.shape)
    on = cells.index[y // side, x // side] >= 0
    assert labels.dtype == np.int16 and (labels[~on] == -1).all() and (labels[on] >= 0).all()
    corners = cells.corner[::-1].T[labels[on]]
    assert (np.abs(np.column_stack([y[on], x[on]]) - (corners + (side - 1) / 2)) < side).all()
    assert np.array_equal(labels, fast_slic.labels_of(image, cells))


@needs_it
def test_a_box_of_one_pixel():
    cells = Cells.of(Raster.of((7, 7)), 6, np.array([[0, 0], [0, 1]], np.uint8))
    assert np.argwhere(fast_slic.labels_of(np.zeros((7, 7, 3), np.uint8), cells) == 0).tolist() == [[6, 6]]


@needs_it
def test_superpixels_follow_an_edge_and_every_cell_has_one():
    image = np.full((64, 96, 3), 40, np.uint8)
    image[:, 43:] = 40, 90, 220
    cells = Cells.of(Raster.of((96, 64)), 8)
    labels = fast_slic.labels_of(image, cells)
    assert not np.intersect1d(labels[:, :43], labels[:, 43:]).size
    assert len(np.unique(labels)) == len(cells)


@needs_it
@pytest.mark.parametrize(
    ("scene", "plates", "method"),
    [
        (Scene(frames=6), True, "default"),
        (Scene(seed=5, frames=1, cameras=8), False, "default"),
        (Scene.for_paper(frames=1), False, "paper"),
    ],
    ids=["tracking", "search", "paper"],
)
def test_masks_are_about_as_good(scene, plates, method):
    ours, theirs = (
        segment(scene, scene.plates if plates else None, method=method, superpixels=name)
        for name in ("builtin", "fast-slic")
    )
    assert mean_iou(scene, theirs) > max(mean_iou(scene, ours) - 0.02, 0.85)
    assert not same_masks(ours, theirs)


@needs_it
def test_the_warm_up_reaches_its_kernels():
    program = """
from mvos_stream import Segmenter
from mvos_stream.engine.features.fast_slic import _tie
from mvos_stream.engine.features.superpixels import _describe
from mvos_stream.media.synthetic import Scene
scene = Scene(cameras=3, size=(256, 160), frames=2)
segmenter = Segmenter(scene.rig, superpixels="fast-slic")
segmenter.warm_up()
print(len(_describe.signatures), len(_tie.signatures))
list(segmenter.run(scene))
print(len(_describe.signatures), len(_tie.signatures))
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert done.stdout.split() == ["1"] * 4, done.stdout + done.stderr
