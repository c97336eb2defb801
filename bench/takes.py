"""The takes that a benchmark runs on: a folder of the user's, or the synthetic studio."""

from collections.abc import Callable, Iterator
from itertools import cycle
from pathlib import Path
from tempfile import TemporaryDirectory

import click

from mvos_stream.cli.options import name_list
from mvos_stream.core.errors import InputError
from mvos_stream.core.rig import Rig
from mvos_stream.media.files import folders_in
from mvos_stream.media.synthetic import Scene, Timeline
from mvos_stream.media.take_parts import RIG_FILE
from mvos_stream.take import Take

# The scene, and whether the take has its plates.
SYNTHETIC = {
    "plate": (Scene(bystander=True), True),
    "no-plate": (Scene(seed=1), False),
    **{
        f"{name}{suffix}": (scene, not suffix)
        for name, scene in {
            "props": Scene(seed=61, figures=3, props=True),
            "screen": Scene(seed=62, figures=2, screen=True),
            "dimming": Scene(seed=63, figures=2, dimming=(15, 45, 0.35)),
            "all-at-once": Scene(
                seed=64, figures=3, props=True, screen=True, dimming=(15, 45, 0.5), bystander=True
            ),
        }.items()
        for suffix in ("", "-no-plate")
    },
    "pillar": (Scene(frames=45, pillar=True), True),
    "camouflage": (Scene(seed=65, frames=30, camouflage=True), True),
    "enter-and-stop": (Scene(seed=3, frames=100, timelines=(Timeline(enter=10, still=(65, 100)),)), True),
    "hand-held": (Scene(seed=4, frames=30, moving=True), False),
    "still": (Scene(seed=5, frames=1, cameras=8), False),
    "paper": (Scene.for_paper(), False),
}


class Benchmark(click.Command):
    """Reports bad input as `mvos` does."""

    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except InputError as error:
            raise click.UsageError(str(error)) from None


def take_options[Command: Callable[..., object]](command: Command) -> Command:
    """The arguments of `each_take`."""
    click.option("--views", type=click.IntRange(2), metavar="N", help="Use the first N cameras.")(command)
    click.option("--takes", "names", type=name_list, metavar="A,B", help="Run these takes only.")(command)
    return click.argument("folder", required=False, type=click.Path(path_type=Path))(command)


def each_take(folder: Path | None, names: list[str] | None, views: int | None) -> Iterator[Take]:
    """A synthetic take lasts until the next is asked for."""
    if folder is None:
        for name in chosen(list(SYNTHETIC), names):
            scene, plates = SYNTHETIC[name]
            with TemporaryDirectory() as scratch:
                yield _first_views(scene.write(Path(scratch, name), plates=plates, suffix=".jpg"), views)
        return
    found = {path.name: path for path in (folder, *folders_in(folder)) if (path / RIG_FILE).is_file()}
    if not found:
        raise InputError(f"{folder}: neither it nor a folder in it holds a {RIG_FILE}")
    for name in chosen(list(found), names):
        yield _first_views(found[name], views)


def chosen(known: list[str], names: list[str] | None) -> list[str]:
    if unknown := [name for name in names or () if name not in known]:
        raise InputError(f"there is no take {unknown[0]!r}; there are {', '.join(known)}")
    return names or known


def _first_views(path: Path, views: int | None) -> Take:
    return Take(path, Rig.load(path / RIG_FILE).names[:views])


def lap_of(length: int) -> list[int]:
    return [*range(length), *range(length - 2, 0, -1)]


def forth_and_back(length: int) -> Iterator[int]:
    return cycle(lap_of(length))
