"""What two strokes in one view mend: there and in the other views, at once and later."""

import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import takewhile
from pathlib import Path

import click
import cv2
import numpy as np

from bench.brush import HANDS, iou, strokes_for
from bench.mistakes import MISTAKES
from bench.table import print_table
from bench.takes import Benchmark, chosen, each_take, take_options
from mvos_stream import Instant, Rig, Segmenter
from mvos_stream.core.arrays import Image, Mask
from mvos_stream.core.errors import InputError
from mvos_stream.core.rig import DEFAULT_FPS
from mvos_stream.media.images import read_image
from mvos_stream.media.take_parts import TRUTH
from mvos_stream.take import Take

SETTLED_S = 0.15  # the strokes come no sooner, if later references allow
LATER_S = {"at once": 0.0, "0.5 s": 0.5, "2 s": 2.0}
Masks = Mapping[str, Mask]


@dataclass
class Case:
    name: str
    rig: Rig
    plates: Mapping[str, Image] | None
    instants: list[Instant]
    scored: list[int]  # the frames of LATER_S. The first is stroked
    references: dict[int, Masks]


def _scored(known: list[int], rig: Rig) -> list[int]:
    """The first frames with references at or after those times, or else the last."""
    fps = rig.fps or DEFAULT_FPS
    first = next((index for index in known[:-1] if index >= SETTLED_S * fps), known[0])
    return [next((n for n in known if n >= first + seconds * fps), known[-1]) for seconds in LATER_S.values()]


def _of_take(take: Take) -> Case:
    paths: dict[int, dict[str, Path]] = {}
    for name in take.rig.names:
        for path in (take.path / TRUTH / name).glob("[0-9]*.png"):
            paths.setdefault(int(path.stem), {})[name] = path
    if not paths:
        raise InputError(f"{take.path / TRUTH}: there are no reference masks to draw strokes from")
    scored = _scored(sorted(paths), take.rig)
    references: dict[int, Masks] = {
        index: {name: read_image(path, cv2.IMREAD_GRAYSCALE) for name, path in paths[index].items()}
        for index in scored
    }
    instants = list(takewhile(lambda instant: instant.index <= scored[-1], take))
    return Case(take.path.name, take.rig, take.backgrounds, instants, scored, references)


def each_case(folder: Path | None, names: list[str] | None, views: int | None) -> Iterator[Case]:
    if folder is not None:
        yield from map(_of_take, each_take(folder, names, views))
        return
    for name in chosen(list(MISTAKES), names):
        scene, has_plates = MISTAKES[name]
        scene = replace(scene, cameras=views or scene.cameras)
        scored = _scored(list(range(len(scene))), scene.rig)
        instants = [scene.instant(index) for index in range(scored[-1] + 1)]
        plates = scene.given_plates() if has_plates else None
        yield Case(name, scene.rig, plates, instants, scored, {index: scene.truth(index) for index in scored})


def _run(case: Case, strokes: Mapping[str, Image]) -> tuple[dict[int, Masks], list[float]]:
    """The scored masks, and the CPU seconds of each instant from the stroked one on."""
    masks, seconds = dict[int, Masks](), []
    with Segmenter(case.rig, case.plates, one_instant=len(case.instants) == 1) as segmenter:
        for instant in case.instants:
            start = time.process_time()
            (result,) = segmenter.push(instant, strokes if instant.index == case.scored[0] else None)
            if instant.index >= case.scored[0]:
                seconds.append(time.process_time() - start)
            if instant.index in case.scored:
                masks[instant.index] = result.masks
    return masks, seconds


def _mean_iou(masks: Masks, references: Masks, names: set[str]) -> str:
    scores = np.array([iou(masks[name], references[name]) for name in names & references.keys()])
    return f"{np.nanmean(scores):.2f}" if np.isfinite(scores).any() else "-"


def _rows(cases: Iterator[Case], hands: list[str]) -> Iterator[dict[str, object]]:
    for number, case in enumerate(cases):
        if not number:
            with Segmenter(case.rig) as segmenter:
                segmenter.warm_up()
        before, usual = _run(case, {})
        for hand in hands:
            view, strokes = strokes_for(before[case.scored[0]], case.references[case.scored[0]], hand)
            after, seconds = _run(case, {view: strokes})
            row: dict[str, object] = {"take": case.name, "hand": hand}
            for where, names in (("stroked", {view}), ("others", set(case.rig.names) - {view})):
                for when, index in zip(LATER_S, case.scored, strict=True):
                    scores = (_mean_iou(run[index], case.references[index], names) for run in (before, after))
                    row[f"{where}, {when}"] = " → ".join(scores)
            for what, part in (("stroked", slice(1)), ("later", slice(1, None))):
                if seconds[part]:
                    times = (f"{1000 * np.median(run[part]):.0f}" for run in (usual, seconds))
                    row[f"CPU ms, {what}"] = " → ".join(times)
                else:
                    row[f"CPU ms, {what}"] = "-"
            yield row


@click.command(cls=Benchmark)
@take_options
@click.option("--hand", "hands", type=click.Choice(HANDS), multiple=True, help="Only these; it may repeat.")
def main(folder: Path | None, names: list[str] | None, views: int | None, hands: tuple[str, ...]) -> None:
    """Mend the takes in FOLDER by their truth/; with no FOLDER, mistakes in the synthetic studio."""
    print_table("IoU without → with strokes", _rows(each_case(folder, names, views), list(hands or HANDS)))


if __name__ == "__main__":
    main()
