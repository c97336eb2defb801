"""What is asked of one take, as every task gets it. Paths are absolute: a worker has its own directory."""

import logging
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from mvos_stream.core.errors import InputError
from mvos_stream.core.listing import some_of
from mvos_stream.core.options import Options
from mvos_stream.media.files import folders_in, name_key
from mvos_stream.media.out_folder import stays_inside
from mvos_stream.media.take_parts import check_outside

WORK = ".mvos-batch"
BY_FRAME = ("strokes", "hints")  # options whose folders suit one take only
FOLDERS = (*BY_FRAME, "ignore")

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Wishes:
    """The options, as for `segment_take`."""

    reading: Mapping[str, Any]  # `Take`'s keyword arguments
    engine: Mapping[str, Any]  # and those of `segmenter_for`
    formats: Sequence[str]
    causal: bool = False
    chunk: int | None = None  # frames
    replace: bool = False


@dataclass(frozen=True, eq=False)
class Order:
    name: str
    take: Path
    root: Path  # --out
    wishes: Wishes

    @property
    def out(self) -> Path:
        return self.root / self.name

    @property
    def home(self) -> Path:
        """Of its record and its unfinished work."""
        return self.root / WORK / self.name


def orders_for(takes: Sequence[Path], out: Path, wishes: Wishes) -> list[Order]:
    """It refuses what would be wrong for all takes alike. A take itself is first read by a worker."""
    # As with `day1/* --out day1/masks`, the second time.
    named = _named([take for take in takes if take.resolve() != out.resolve()] or takes)
    for take in named.values():
        check_outside(take, out)
    reading, engine = dict(wishes.reading), dict(wishes.engine)
    Options(**{key: value for key, value in engine.items() if key not in (*FOLDERS, "plate")})
    for options in (reading, engine):
        options.update({key: _found(path, key) for key, path in options.items() if isinstance(path, Path)})
    if (model := Path(engine.get("prior_model", Options.prior_model))).is_dir():
        engine["prior_model"] = str(model.absolute())
    if pair := reading.get("pair"):
        reading["pair"] = {camera: _paired(camera, path, len(named)) for camera, path in pair.items()}
    own = {key: _by_take(engine[key], key, list(named)) for key in BY_FRAME if engine.get(key)}

    def wishes_of(name: str) -> Wishes:
        return replace(wishes, reading=reading, engine=engine | {key: own[key].get(name) for key in own})

    return [Order(name, take.absolute(), out.absolute(), wishes_of(name)) for name, take in named.items()]


def _named(takes: Sequence[Path]) -> dict[str, Path]:
    named: dict[str, tuple[str, Path]] = {}
    for take in takes:
        whole = Path(os.path.normpath(take.absolute()))
        name = whole.stem if whole.suffix.lower() == ".mcap" else whole.name
        if not stays_inside(name):
            raise InputError(
                f"{take}: its name cannot be that of a folder in --out: rename it, or link to it"
            )
        if (other := named.setdefault(name_key(name), (name, take))[1]).resolve() != take.resolve():
            raise InputError(
                f"{other} and {take} would both go to {name}/: give each a run with an --out of its own"
            )
    return dict(named.values())


def _found(path: Path, option: str) -> Path:
    if not path.exists():
        raise InputError(f"--{option} {path}: there is no such file or folder")
    return path.absolute()


def _paired(camera: str, path: Path, takes: int) -> Path:
    """One that is not here is looked for in each take."""
    if path.exists() and takes > 1:
        raise InputError(
            f"--pair {camera}={path} would give all takes the same footage: name a file within each take"
        )
    return path.absolute() if path.exists() else path


def _by_take(folder: Path, kind: str, names: Sequence[str]) -> dict[str, Path]:
    """A folder in it that holds folders is a take's, and one that holds images is a camera's."""
    inner = {name_key(path.name): path for path in folders_in(folder) if folders_in(path)}
    if own := {name: inner[name_key(name)] for name in names if name_key(name) in inner}:
        if strays := [path.name for path in inner.values() if path not in own.values()]:
            log.warning(
                "%s: no take of this run is named %s, so those %s are not used", folder, some_of(strays), kind
            )
        return own
    if len(names) > 1:
        raise InputError(
            f"{folder}: {kind} belong to one take, so with several they go in "
            f"{folder / '<take>' / '<camera>'}, and it has no such folder for any of them"
        )
    return {names[0]: folder}
