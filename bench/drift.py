"""Whether masks wear out over a long run. A short walk is played forth and back."""

from collections.abc import Iterator
from itertools import islice

import click
import numpy as np

from bench.table import print_table
from bench.takes import forth_and_back
from mvos_stream.media.synthetic import Scene
from mvos_stream.segmenter import Segmenter

LAP_S = 10 / 3
JUDGED_LAPS = 5


def first_and_last_iou(laps: int, fps: float, plates: bool) -> tuple[float, float]:
    """The mean over the first laps, and over the last."""
    steps = round(LAP_S * fps / 2)
    scene = Scene(49, cameras=3, size=(256, 144), frames=steps + 1, fps=fps)
    rendered, scores = [scene.render(index) for index in range(len(scene))], []
    with Segmenter(scene.rig, scene.plates if plates else None) as segmenter:
        for place in islice(forth_and_back(len(scene)), 2 * steps * laps):
            instant, truth = rendered[place]
            (result,) = segmenter.push(instant.images)
            pairs = [(mask, truth[name]) for name, mask in result.masks.items()]
            scores.append([np.count_nonzero(a & b) / np.count_nonzero(a | b) for a, b in pairs])
    judged = 2 * steps * JUDGED_LAPS
    return float(np.mean(scores[:judged])), float(np.mean(scores[-judged:]))


def _rows(laps: int, fps: float) -> Iterator[dict[str, object]]:
    for plates in (True, False):
        first, last = first_and_last_iou(laps, fps, plates)
        yield {"plates": "yes" if plates else "no", "first": f"{first:.4f}", "last": f"{last:.4f}"}


@click.command(context_settings={"show_default": True})
@click.option("--laps", type=click.IntRange(JUDGED_LAPS), default=100, help=f"Each takes {LAP_S:.1f} s.")
@click.option("--fps", type=click.FloatRange(1), default=30.0, help="The cameras' frame rate.")
def main(laps: int, fps: float) -> None:
    """Score the start and the end of a long run on the synthetic studio: 10,000 instants by default."""
    print_table(f"IoU over {JUDGED_LAPS} laps", _rows(laps, fps))


if __name__ == "__main__":
    main()
