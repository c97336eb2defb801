"""What a user's hints give, and how far the other views repair one view's bad ones.

The hints are a take's reference masks, made coarse as a person segmenter's are. Plates are withheld.
"""

from collections.abc import Callable, Iterator
from pathlib import Path
from statistics import mean

import click
import cv2
import numpy as np

from bench.scoring import UNSURE, iou
from bench.table import print_table
from bench.takes import Benchmark, each_take, take_options
from mvos_stream import Segmenter, Take
from mvos_stream.core.arrays import Mask
from mvos_stream.media.masks import mask_path
from mvos_stream.media.take_parts import TRUTH

MODEL_PX = 256  # the longer side at which such a segmenter works


def coarse(mask: Mask) -> Mask:
    scale = MODEL_PX / max(mask.shape)
    return 255 * (cv2.resize(mask, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA) > 127).view(
        np.uint8
    )


def _shifted(mask: Mask) -> Mask:
    return np.roll(mask, cv2.boundingRect(mask)[2] * 2 // 3, axis=1)


def _without_top(mask: Mask) -> Mask:
    _, top, _, height = cv2.boundingRect(mask)
    return mask * (np.arange(len(mask)) >= top + height // 4)[:, None]


def _with_stranger(mask: Mask) -> Mask:
    return mask | np.roll(mask, mask.shape[1] // 3, axis=1)


# What becomes of the first view's hints.
DAMAGE: dict[str, Callable[[Mask], Mask | None]] = {
    "sound": lambda mask: mask,
    "missing": lambda mask: None,
    "empty": np.zeros_like,
    "shifted": _shifted,
    "no top": _without_top,
    "stranger": _with_stranger,
    "all white": lambda mask: np.full_like(mask, 255),
}


def _rows(take: Take, frames: int) -> Iterator[dict[str, object]]:
    first, *others = take.rig.names
    truths = {}
    for index in take.indices:
        paths = {name: mask_path(take.path / TRUTH, name, index) for name in take.rig.names}
        if len(truths) < frames and all(path.exists() for path in paths.values()):
            masks = {name: cv2.imread(str(path), cv2.IMREAD_GRAYSCALE) for name, path in paths.items()}
            truths |= {index: masks} if all((mask > UNSURE).any() for mask in masks.values()) else {}
    instants = [instant for instant in take if min(truths) <= instant.index <= max(truths)]

    def scores(masks: dict[int, dict[str, Mask]], names: list[str]) -> str:
        ious = [
            iou(cv2.resize(masks[i][n], take.rig[n].size), truths[i][n])
            for i in truths
            for n in names
            if n in masks[i]
        ]
        return f"{mean(ious):.3f}" if ious else "-"

    for case, damage in {"no hints": None, **DAMAGE}.items():
        hints = {i: {n: coarse(mask) for n, mask in masks.items() if damage} for i, masks in truths.items()}
        for given in hints.values() if damage else ():
            if (damaged := damage(given.pop(first))) is not None:
                given[first] = damaged
        with Segmenter(take.rig, hints=hints) as segmenter:
            found = {one.index: one.masks for one in segmenter.run(instants) if one.index in truths}
        yield {
            "take": take.path.name,
            "first view's hints": case,
            "their IoU": scores(hints, [first]),
            "its mask": scores(found, [first]),
            "other hints": scores(hints, others),
            "other masks": scores(found, others),
        }


@click.command(cls=Benchmark)
@take_options
@click.option("--frames", type=click.IntRange(1), default=20, help="So many frames with reference masks.")
def main(folder: Path | None, names: list[str] | None, views: int | None, frames: int) -> None:
    """Give the takes in FOLDER hints; with no FOLDER, scenes of the synthetic studio."""
    names = names or (None if folder else ["no-plate", "camouflage", "hand-held", "still"])
    print_table("Hints", (row for take in each_take(folder, names, views) for row in _rows(take, frames)))


if __name__ == "__main__":
    main()
