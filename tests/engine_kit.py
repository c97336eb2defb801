"""Small random inputs for the engine's parts, and scores for its results."""

import cv2
import numpy as np

from mvos_stream import Camera, Pose, Segmenter
from mvos_stream.engine.features.raster import Cells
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
    tone = tones(image, cells)
    regions = superpixels(tone, cells, 10.0, 2)
    evidence = rng.normal(size=lens.raster.shape).astype(np.float32)
    return Sheet(Shot(lens, lens.camera.pose, image), tone, regions, adjacent(regions), evidence)


def iou(found, wanted):
    return np.count_nonzero(found & wanted) / np.count_nonzero(found | wanted)


def segment(scene, plates=None, instants=None, **options):
    with Segmenter(scene.rig, plates, **options) as segmenter:
        return list(segmenter.run(scene if instants is None else instants))


def mean_iou(scene, results):
    truths = [scene.truth(result.index) for result in results]
    pairs = zip(results, truths, strict=True)
    return np.mean([iou(mask, truth[name]) for result, truth in pairs for name, mask in result.masks.items()])


def same_masks(first, second):
    pairs = list(zip(first, second, strict=True))
    return all(np.array_equal(mask, b.masks[name]) for a, b in pairs for name, mask in a.masks.items())


def stroke_down(mask, colour):
    """A thin stroke down the middle of a figure."""
    strokes, depth = np.zeros((*mask.shape, 3), np.uint8), cv2.distanceTransform(mask, cv2.DIST_L2, 3)
    for y in np.flatnonzero(depth.max(1) > 2.5):
        strokes[y, depth[y].argmax() - 1 : depth[y].argmax() + 2] = colour
    return strokes
