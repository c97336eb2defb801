"""What each part of the default method adds: the mean IoU with that part switched off."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from statistics import mean
from typing import Any, NamedTuple
from unittest.mock import patch

import click
import cv2
import numpy as np

from bench.scoring import UNSURE
from bench.table import print_table
from bench.takes import Benchmark, each_take, take_options
from mvos_stream import Instant, Rig, Segmenter, Take
from mvos_stream.core.arrays import Array, Image
from mvos_stream.engine.search import outline
from mvos_stream.engine.tracking import fixed, moving
from mvos_stream.media.images import read_image
from mvos_stream.media.take import TRUTH

SCORED_FRAMES = 40  # of a take's references, at most


def _refinements(**changes: Any) -> dict[str, object]:
    modules = {"tracking.fixed": fixed, "tracking.moving": moving, "search.outline": outline}
    return {f"{name}.REFINEMENT": replace(module.REFINEMENT, **changes) for name, module in modules.items()}


def _nothing(*_: object) -> None:
    pass


def _no_dissent(sheet: Any, *_: object) -> None:
    sheet.explained[:], sheet.anchors = True, sheet.explained


# Per part, what to put in place of names under mvos_stream.engine.
SWITCHES: dict[str, dict[str, object]] = {
    "3D samples": {
        "tracking.tracker.hear": _no_dissent,
        "tracking.geometry.GAIN": 0.0,
        "tracking.parts.ALIKE": 0.0,
        "search.grow.WITNESS": 0.0,
    },
    "only their nodes in the cut": {"tracking.geometry.GAIN": 0.0, "search.grow.WITNESS": 0.0},
    "time links": {
        "tracking.fixed.TIME_WEIGHT": 0.0,
        "tracking.moving.TIME_WEIGHT": 0.0,
        "tracking.view.carry_standing": _nothing,
        **_refinements(past=0.0),
    },
    "similar-superpixel links": {"search.grow.SIMILAR": 0.0},
    "change": {"evidence.change.WEIGHT": 0.0},
    "texture": {"evidence.change.TEXTURE": 0.0},
    "shadow test": {"evidence.change.SHADOW": 99.0},
    "floor light": {f"evidence.shadows.{name}": 0.0 for name in ("LIT", "UNKNOWN", "UNLIT")},
    "clutter": {"evidence.colours.CLUTTER_ODDS": 99.0},
    "colours": {"evidence.colours.Colours.update": _nothing},
    "motion": {"evidence.motion.MOVING": 0.0, "evidence.motion.STILL": 0.0, "tracking.moving.UNMOVED": 0.0},
    "parallax": {"tracking.moving.MovingCues._keep": _nothing},
    "seed": {f"evidence.seed.Seed.{name}": _nothing for name in ("hold", "veto")},
    "pixel cut": _refinements(band_px=0, dispute=np.inf),
    "full-size rim": {"enlarge.LEAN": 0.0},
}
OPTIONS: dict[str, dict[str, int]] = {
    "window (1 instant)": {"window": 1},
    "nothing, with lookahead 3": {"lookahead": 3},
}


class _Loaded(NamedTuple):
    column: str
    rig: Rig
    plates: dict[str, Image]
    instants: list[Instant]
    references: dict[tuple[int, str], Array]


def _load(take: Take) -> _Loaded:
    references = {}
    for name in take.rig.names:
        paths = sorted((take.path / TRUTH / name).glob("[0-9]*.png"))
        for path in paths[:: len(paths) // SCORED_FRAMES + 1]:
            references[int(path.stem), name] = read_image(path, cv2.IMREAD_GRAYSCALE)
    column = take.path.name if len(take) > 1 else "still scenes"
    return _Loaded(column, take.rig, dict(take.backgrounds), list(take), references)


def _iou(take: _Loaded, options: dict[str, Any]) -> float:
    scores = []
    with Segmenter(take.rig, take.plates, **options) as segmenter:
        for result in segmenter.run(take.instants):
            for name, mask in result.masks.items():
                reference = take.references.get((result.index, name))
                if reference is not None and (subject := reference > UNSURE).any():
                    claimed = (mask > 0) & (reference != UNSURE)
                    scores.append(np.count_nonzero(claimed & subject) / np.count_nonzero(claimed | subject))
    return mean(scores)


def _rows(takes: Sequence[_Loaded]) -> Iterator[dict[str, object]]:
    for part in ("nothing", *SWITCHES, *OPTIONS):
        scores: dict[str, list[float]] = {}
        with ExitStack() as patches:
            for name, value in SWITCHES.get(part, {}).items():
                patches.enter_context(patch(f"mvos_stream.engine.{name}", value))
            for take in takes:
                scores.setdefault(take.column, []).append(_iou(take, OPTIONS.get(part, {})))
        yield {"switched off": part} | {column: f"{mean(each):.3f}" for column, each in scores.items()}


@click.command(cls=Benchmark)
@take_options
def main(folder: Path | None, names: list[str] | None, views: int | None) -> None:
    """Score the takes in FOLDER live, once for each part; with no FOLDER, scenes of the synthetic studio.

    All their frames are held in memory.
    """
    print_table("Ablation", _rows([_load(take) for take in each_take(folder, names, views)]))


if __name__ == "__main__":
    main()
