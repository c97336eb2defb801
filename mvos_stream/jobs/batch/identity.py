"""Digests of all that a take's masks depend on, by which a later run knows whether anything has changed."""

import json
import os
from collections.abc import Iterable, Iterator
from functools import cache
from hashlib import blake2b
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

import mvos_stream
from mvos_stream.jobs.batch.order import FOLDERS, Order
from mvos_stream.media.ledger import unfinished_by
from mvos_stream.take import Take


def digest(parts: Iterable[object]) -> str:
    """Of arrays and bytes, and of what `repr` spells out."""
    total = blake2b(digest_size=12)
    for part in parts:
        if isinstance(part, np.ndarray):
            total.update(np.ascontiguousarray(part).data)
        else:
            total.update(part if isinstance(part, bytes) else ascii(part).encode())
    return total.hexdigest()


@cache
def code_digest() -> str:
    """A stored engine suits only the code that stored it, which may change within a version."""
    sources = sorted(Path(mvos_stream.__file__).parent.rglob("*.py"), key=Path.as_posix)
    return digest(path.read_text(encoding="utf-8") for path in sources)


def options_of(order: Order) -> dict[str, Any]:
    """By their names on the command line. Of a file, only whether it is given: it is among the inputs."""
    wishes = order.wishes
    options = {**wishes.reading, **wishes.engine, "format": sorted(wishes.formats)}
    options |= {"no_plate": not options.pop("plate", True), "causal": wishes.causal, "chunk": wishes.chunk}
    options["pair"] = sorted(options.get("pair") or ())
    text = json.dumps(options, default=lambda value: isinstance(value, Path) or repr(value))
    return {f"--{name.replace('_', '-')}": value for name, value in json.loads(text).items()}


def mark_of(order: Order) -> str:
    """In the list of files of a take's folder, while they are unfinished."""
    return digest([options_of(order)])


def may_replace(order: Order) -> bool:
    """If the user says so, or if all that is there is what a run with these options has left half done."""
    return order.wishes.replace or unfinished_by(order.out) == mark_of(order)


def inputs_of(order: Order, take: Take) -> dict[str, str]:
    """The calibration and the plates go by their content. Other files are too large or too many for that."""
    engine, model = order.wishes.engine, Path(order.wishes.engine.get("prior_model", ""))
    folders = {f"files in --{kind}": engine.get(kind) for kind in FOLDERS}
    uses_plates = engine.get("plate", True) or "undistorted" in order.wishes.formats
    folders |= {"model": model.is_absolute() and model}
    return {
        "calibration": digest([take.rig.to_dict()]),
        "footage": digest(_footage(take)),
        "plates": digest(chain.from_iterable(take.backgrounds.items() if uses_plates else ())),
    } | {kind: digest(_stamps(folder, _files_at(folder))) for kind, folder in folders.items() if folder}


def results_in(folder: Path, names: Iterable[str]) -> dict[str, str]:
    """Of these files and folders in it. They go by size: a copy need not keep their times."""

    def sizes(path: Path) -> Iterator[tuple[str, int]]:
        return ((name, size) for name, size, _ in _stamps(folder, _files_at(path)))

    return {name: digest(sizes(folder / name)) for name in names}


def _footage(take: Take) -> Iterator[object]:
    if not take.clips:
        yield from _stamps(take.path.parent, [take.path])
    for clip in take.clips.values():
        yield clip.times
        yield from _stamps(clip.path.parent, map(clip.file, range(1 if clip.is_video else len(clip))))


def _files_at(path: Path) -> Iterator[Path]:
    """In one order, and holding only one folder's names at a time."""
    if path.is_dir():
        for name in sorted(name for name in os.listdir(path) if not name.startswith(".")):  # noqa: PTH208
            yield from _files_at(path / name)
    elif path.exists():
        yield path


def _stamps(root: Path, files: Iterable[Path]) -> Iterator[tuple[str, int, int]]:
    for path in files:
        status = path.stat()
        yield os.fspath(path).removeprefix(os.fspath(root)), status.st_size, status.st_mtime_ns
