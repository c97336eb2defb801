"""`mvos segment --causal --no-plate --prior sam` from start to end, beside the same model on every frame.

The model alone gets whole frames at its own size and each reference's box, and is scored by the best of its
three readings. It is timed on one instant, with a view for each core, and charged that for every instant.
"""

import subprocess
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import mean
from tempfile import TemporaryDirectory

import click
import cv2
import numpy as np

from bench.commands import MVOS
from bench.references import first_with_truth
from bench.scoring import UNSURE, Scorer, iou
from bench.table import print_table
from bench.takes import Benchmark, each_take, take_options
from mvos_stream.core.arrays import Image, Mask
from mvos_stream.core.cores import usable_cores
from mvos_stream.core.options import Options
from mvos_stream.media.images import read_image
from mvos_stream.media.masks import mask_path
from mvos_stream.prior.model import Model, Prompt
from mvos_stream.take import Take

TRAINED_SIDE = 1024


def _ours(take: Take, *options: str) -> tuple[float, float]:
    """The command's seconds, and its IoU."""
    with TemporaryDirectory() as out:
        started = time.perf_counter()
        where = [take.path, "--out", out, "--cameras", ",".join(take.rig.names)]
        subprocess.run(
            [*MVOS, "segment", *where, "--causal", "--no-plate", *options], check=True, capture_output=True
        )
        seconds, scorer = time.perf_counter() - started, Scorer(take.path, take.rig.names, outlines=False)
        for index in sorted(int(path.stem) for path in Path(out, take.rig.names[0]).iterdir()):
            paths = {name: mask_path(Path(out), name, index) for name in take.rig.names}
            scorer.add(index, {name: read_image(path, cv2.IMREAD_GRAYSCALE) for name, path in paths.items()})
    return seconds, scorer.figures()["iou"]


def _alone(model: Model, image: Image, reference: Mask) -> float:
    left, top, width, height = cv2.boundingRect((reference > UNSURE).view(np.uint8))
    box = np.array([left, top, left + width, top + height]) / np.tile(image.shape[1::-1], 2)
    readings = model.draw(model.look(image), Prompt(box, np.zeros((0, 2)))).odds
    return max(iou(255 * (cv2.resize(one, image.shape[1::-1]) > 0), reference) for one in readings)


def _rows(takes: Iterator[Take], model: Model | None) -> Iterator[dict[str, object]]:
    for take in takes:
        (_, plain), (seconds, ours) = _ours(take), _ours(take, "--prior", "sam")
        row = {"take": take.path.name, "IoU": f"{ours:.4f}", "without": f"{plain:.4f}", "s": f"{seconds:.0f}"}
        if model:
            instant, references = first_with_truth(take)
            with ThreadPoolExecutor(usable_cores()) as threads:
                started = time.perf_counter()
                images = [instant.images[name] for name in references]
                ious = list(threads.map(_alone, [model] * len(images), images, references.values()))
                each_s = (time.perf_counter() - started) / len(ious)
            row |= {
                "model alone, IoU": f"{mean(ious):.4f}",
                "its s an image": f"{each_s:.1f}",
                "speed against it": f"{each_s * len(take) * len(take.rig.names) / seconds:.1f}x",
            }
        yield row


@click.command(cls=Benchmark)
@take_options
@click.option("--no-peer", is_flag=True, help="Leave out the model alone.")
def main(folder: Path | None, names: list[str] | None, views: int | None, no_peer: bool) -> None:
    """Run the takes in FOLDER; with no FOLDER, scenes of the synthetic studio. It needs the extra `sam`."""
    from mvos_stream.prior.sam import Sam

    Sam.use_threads(1)
    model = None if no_peer else Sam(Options.prior_model, TRAINED_SIDE)
    names = names or (None if folder else ["no-plate", "props-no-plate", "camouflage", "still"])
    print_table("The prior", _rows(each_take(folder, names, views), model))


if __name__ == "__main__":
    main()
