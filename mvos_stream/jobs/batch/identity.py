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


def inputs_of(order: Order, take: Take) -> dict[str, str]:
    """The calibration and the plates go by their content. Other files are too large or too many for that."""
    engine, model = order.wishes.engine, Path(order.wishes.engine.get("prior_model", ""))
    folders = {kind: engine.get(kind) for kind in FOLDERS} | {"model": model.is_absolute() and model}
    return {
        "calibration": digest([take.rig.to_dict()]),
        "footage": footage_digest(take),
        "plates": digest(chain.from_iterable(take.backgrounds.items())),
    } | {kind: digest(_stamps(folder, _files_below(folder))) for kind, folder in folders.items() if folder}


def footage_digest(take: Take) -> str:
    def parts() -> Iterator[object]:
        for clip in take.clips.values():
            yield clip.times
            yield from _stamps(clip.path.parent, map(clip.file, range(1 if clip.is_video else len(clip))))

    return digest(parts() if take.clips else _stamps(take.path.parent, [take.path]))


def results_digest(folder: Path, names: Iterable[str]) -> str:
    """Without their times, which a copy need not keep."""
    return digest((name, (folder / name).stat().st_size) for name in sorted(names))


def _files_below(folder: Path) -> list[Path]:
    return sorted(path for path in folder.rglob("[!.]*", recurse_symlinks=True) if path.is_file())


def _stamps(root: Path, files: Iterable[Path]) -> Iterator[tuple[str, int, int]]:
    for path in files:
        status = path.stat()
        yield os.fspath(path).removeprefix(os.fspath(root)), status.st_size, status.st_mtime_ns
