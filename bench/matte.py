"""How near soft edges come to the synthetic studio's coverage, beside the hard mask and a blur of it."""

import time
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace

import click
import cv2
import numpy as np

from bench.table import print_table
from mvos_stream.core.arrays import Array
from mvos_stream.core.options import Options
from mvos_stream.engine.finish import Finisher
from mvos_stream.media.synthetic import Scene
from mvos_stream.segmenter import Segmenter

BAND_PX = 3  # to each side of the true outline
BLURS_PX = (0.3, 0.4, 0.5, 0.7, 1.0, 1.25, 1.5, 2.0)  # the plain blur gets whichever suits a take best


@dataclass(frozen=True)
class Case:
    scene: Scene
    lens_px: float = 0.0  # a Gaussian blur of the frames, and so of the coverage
    jpeg_quality: int | None = None

    def blurred(self, images: dict[str, Array]) -> dict[str, Array]:
        return {name: _blur(image, self.lens_px) for name, image in images.items()}

    def filmed(self, images: dict[str, Array]) -> dict[str, Array]:
        images = self.blurred(images)
        if self.jpeg_quality is None:
            return images
        quality = [cv2.IMWRITE_JPEG_QUALITY, self.jpeg_quality]
        return {
            name: cv2.imdecode(cv2.imencode(".jpg", image, quality)[1], cv2.IMREAD_COLOR)
            for name, image in images.items()
        }


CASES = {
    "360p": Case(Scene(seed=20)),
    "720p": Case(Scene(seed=21, size=(1280, 720))),
    "1080p": Case(Scene(seed=22, size=(1920, 1080))),
    "720p, JPEG 85": Case(Scene(seed=23, size=(1280, 720)), jpeg_quality=85),
    "720p, lens blur 1 px": Case(Scene(seed=24, size=(1280, 720)), lens_px=1.0),
    "360p, noise 6": Case(Scene(seed=25, noise=6)),
    "360p, hand-held": Case(Scene(seed=26, moving=True)),
}


def measure(case: Case, exact: bool = False) -> dict[str, float]:
    """Mean absolute errors in the band, from 0 to 1. With `exact`, the true masks stand for the engine's."""
    scene, errors, seconds = case.scene, defaultdict(float), 0.0
    pixels = views = shared = either = 0
    finisher = Finisher(Options(soft=True), {}, views=1)
    finisher.warm_up()
    with Segmenter(scene.rig, case.filmed(scene.plates)) as segmenter:
        for instant, truth in map(scene.render, range(len(scene))):
            (hard,) = segmenter.push(replace(instant, images=case.filmed(instant.images)))
            hard = replace(hard, masks=truth) if exact else hard
            started = time.thread_time()
            soft = finisher.finish(hard)
            seconds += time.thread_time() - started
            for name, coverage in case.blurred(scene.coverage(instant.index)).items():
                mask, matte = hard.masks[name], soft.masks[name]
                band = cv2.morphologyEx(truth[name], cv2.MORPH_GRADIENT, np.ones((2 * BAND_PX + 1,) * 2)) > 0
                rivals = {"hard": mask, "matte": matte} | {px: _blur(mask, px) for px in BLURS_PX}
                for rival, alpha in rivals.items():
                    errors[rival] += cv2.absdiff(alpha, coverage)[band].sum() / 255
                pixels, views = pixels + band.sum(), views + 1
                shared += np.count_nonzero((matte > 127) & (mask > 0))
                either += np.count_nonzero((matte > 127) | (mask > 0))
    return {
        "hard": errors["hard"] / pixels,
        "best blur": min(errors[px] for px in BLURS_PX) / pixels,
        "matte": errors["matte"] / pixels,
        "IoU of matte > 127 with hard": shared / either,
        "ms a view": 1e3 * seconds / views,
    }


def _blur(image: Array, sigma_px: float) -> Array:
    return cv2.GaussianBlur(image, (0, 0), sigma_px) if sigma_px else image


def _rows(frames: int, exact: bool) -> Iterator[dict[str, object]]:
    for name, case in CASES.items():
        figures = measure(replace(case, scene=replace(case.scene, frames=frames)), exact)
        cells = {key: f"{value:.{1 if key.startswith('ms') else 4}f}" for key, value in figures.items()}
        yield {"take": name, **cells}


@click.command()
@click.option("--frames", type=click.IntRange(1), default=10, metavar="N", help="The takes' length.")
@click.option("--exact", is_flag=True, help="Start from the true masks, to leave the engine's errors out.")
def main(frames: int, exact: bool) -> None:
    """Mean absolute error of alpha, within three pixels of the true outline."""
    print_table("Soft edges", _rows(frames, exact))


if __name__ == "__main__":
    main()
