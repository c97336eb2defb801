"""Whether strokes on one early frame still hold half a minute later, in the synthetic studio."""

from dataclasses import replace

import click
import numpy as np

from bench.brush import iou, strokes_for
from bench.mistakes import MISTAKES, Mistake
from bench.table import print_table
from bench.takes import Benchmark, chosen
from mvos_stream import Segmenter
from mvos_stream.cli.options import name_list
from mvos_stream.media.synthetic import Timeline

STROKED_FRAME = 3
CASES = ["second-figure-in-plate", "camouflage", "unwanted-still-figure", "unwanted-walker", "unwanted-ball"]


def lengthened(scene: Mistake, seconds: float, fps: float, size: tuple[int, int], seed: int) -> Mistake:
    frames = round(seconds * fps)
    timelines = (Timeline(still=(0, frames)),) * len(scene.timelines)
    return replace(scene, frames=frames, fps=fps, size=size, seed=scene.seed + seed, timelines=timelines)


def scores(scene: Mistake) -> np.ndarray:
    """The views' mean IoU without and with the strokes, at each frame from theirs on."""
    plates, rows = scene.given_plates(), []
    with Segmenter(scene.rig, plates) as plain, Segmenter(scene.rig, plates) as corrected:
        for index in range(len(scene)):
            instant, truth = scene.render(index)
            (before,) = plain.push(instant)
            strokes = dict([strokes_for(before.masks, truth, "careful")]) if index == STROKED_FRAME else None
            (after,) = corrected.push(instant, strokes)
            rows.append([np.nanmean([iou(one.masks[n], truth[n]) for n in truth]) for one in (before, after)])
    return np.array(rows[STROKED_FRAME:])


def _row(name: str, seed: int) -> dict[str, object]:
    thirds = np.array_split(scores(lengthened(MISTAKES[name][0], 30, 15, (480, 270), seed)), 3)
    cells = ("{:.2f} → {:.2f}".format(*np.nanmean(third, axis=0)) for third in thirds)
    return {"mistake": name, **dict(zip(("to 10 s", "to 20 s", "to 30 s"), cells, strict=True))}


@click.command(cls=Benchmark, help=__doc__)
@click.option("--takes", "names", type=name_list, metavar="A,B", help="Run these mistakes only.")
@click.option("--seed", default=500, help="Added to the scenes' own, on which the strokes were tuned.")
def main(names: list[str] | None, seed: int) -> None:
    print_table("Mean IoU without → with strokes", (_row(name, seed) for name in chosen(CASES, names)))


if __name__ == "__main__":
    main()
