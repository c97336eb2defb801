"""Small random inputs for the engine's parts, and scores for its results."""

from dataclasses import replace
from functools import lru_cache

import cv2
import numpy as np

from mvos_stream import Camera, Pose, Segmenter
from mvos_stream.engine.features.cells import Cells
from mvos_stream.engine.features.superpixels import superpixels
from mvos_stream.engine.features.tone import tones
from mvos_stream.engine.lens import Lens
from mvos_stream.engine.links.adjacent import adjacent
from mvos_stream.engine.sheet import Sheet, Shot

SIZE = (45, 38)  # no multiple of the cell's side, so the last cells are cut short
BLUE, RED = (255, 0, 0), (0, 0, 255)


def picture(rng, size=SIZE, blur=1.5):
    smooth = cv2.GaussianBlur(rng.normal(size=(size[1], size[0], 3)), (0, 0), blur)
    return np.clip(120 + 45 * smooth / smooth.std(), 0, 255).astype(np.uint8)


def camera(name="a", size=SIZE, turn=0.0, **lens):
    matrix = np.array([[40.0, 0, size[0] / 2], [0, 40, size[1] / 2], [0, 0, 1]])
    return Camera(name, size, matrix, Pose(cv2.Rodrigues(np.array([0, turn, 0.0]))[0], [0, 0, 3]), **lens)


def random_sheet(rng, name="a", active=0.7, side=6, turn=0.0, image=None):
    lens = Lens(camera(name, turn=turn))
    image = picture(rng) if image is None else image
    cells = Cells.of(lens.raster, side, (rng.random(lens.raster.grid(side)) < active).astype(np.uint8))
    regions = superpixels(tones(image, cells.at), cells, 10.0, 2)
    evidence = rng.normal(size=lens.raster.shape).astype(np.float32)
    return Sheet(Shot(lens, lens.camera.pose, image), image, regions, adjacent(regions), evidence)


def whole(patch, shape=SIZE[::-1]):
    mask = np.zeros(shape, np.uint8)
    mask[patch.box] = patch.mask
    return mask


def iou(found, wanted):
    return np.count_nonzero(found & wanted) / np.count_nonzero(found | wanted)


def segment(scene, plates=None, instants=None, rig=None, **options):
    with Segmenter(rig or scene.rig, plates, **options) as segmenter:
        return list(segmenter.run(filmed(scene) if instants is None else instants))


@lru_cache(100)
def rendered(scene, index):
    return scene.render(index)


@lru_cache(12)
def as_it_is(scene, plates):
    """A scene's results with default options, which many tests compare theirs with."""
    return segment(scene, scene.plates if plates else None)


def filmed(scene, change=lambda index, name, image: image):
    """A scene's instants, with each image passed through `change`."""
    for index in range(len(scene)):
        instant = rendered(scene, index)[0]
        yield replace(instant, images={n: change(index, n, image) for n, image in instant.images.items()})


def pairs(scene, results, names=None):
    """Each mask with its truth."""
    for result in results:
        truth = rendered(scene, result.index)[1]
        yield from ((result.masks[name], truth[name]) for name in names or result.masks)


def mean_iou(scene, results, names=None):
    """Over the views that show the subject."""
    return np.mean([iou(mask, truth) for mask, truth in pairs(scene, results, names) if truth.any()])


def share_kept(scene, results, part, names=None):
    """How much the masks hold of the pixels that `part` picks, given the truth."""
    picked = [mask[part(truth)] for mask, truth in pairs(scene, results, names)]
    return np.concatenate(picked).mean() / 255


def is_empty(results):
    return not any(mask.any() for result in results for mask in result.masks.values())


def same_masks(first, second):
    pairs = list(zip(first, second, strict=True))
    return all(np.array_equal(mask, b.masks[name]) for a, b in pairs for name, mask in a.masks.items())


def stroke_down(mask, colour):
    """A thin stroke down the middle of a figure."""
    strokes, depth = np.zeros((*mask.shape, 3), np.uint8), cv2.distanceTransform(mask, cv2.DIST_L2, 3)
    for y in np.flatnonzero(depth.max(1) > 2.5):
        strokes[y, depth[y].argmax() - 1 : depth[y].argmax() + 2] = colour
    return strokes
