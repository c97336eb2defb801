"""How fast the masks come, beside MOG2's."""

import os
import platform
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import click

from bench import commands, in_memory, stream
from bench.table import print_table
from bench.takes import Benchmark, each_take, take_options
from mvos_stream.cli.options import engine_options
from mvos_stream.media.synthetic import Scene
from mvos_stream.media.take import Take

TITLES = {
    "python": "Segmenter, on decoded frames",
    "command": "mvos segment, from files to files",
    "stream": "mvos replay into mvos node, on one machine",
}


def growing_takes(frames: int) -> Iterable[Take]:
    """One synthetic take, then the same with ten times the frames, the cameras and the pixels."""
    base = Scene(frames=frames)
    scenes = {
        "base": base,
        "10x frames": replace(base, frames=10 * frames),
        "10x cameras": replace(base, cameras=10 * base.cameras),
        "10x pixels": replace(base, size=(2024, 1138)),
    }
    for name in list(scenes):
        with TemporaryDirectory() as scratch:
            yield Take(scenes.pop(name).write(Path(scratch, name), suffix=".jpg"))


def _measure(take: Take, through: str, frames: int, engine: dict[str, Any]) -> dict[str, object]:
    if through == "python":
        return in_memory.compare(take.rig, take.backgrounds, take, frames, **engine)
    return commands.compare(take, **engine) if through == "command" else stream.measure(take, **engine)


@click.command(cls=Benchmark, context_settings={"show_default": True})
@take_options
@click.option(
    "--through",
    type=click.Choice(list(TITLES)),
    multiple=True,
    default=list(TITLES),
    help="The interface to time; may be repeated.",
)
@click.option("--frames", type=click.IntRange(1), default=100, help="The most instants to hold in memory.")
@click.option("--growth", is_flag=True, help="Grow a synthetic take of --frames: frames, cameras, pixels.")
@engine_options
def main(
    folder: Path | None,
    names: list[str] | None,
    views: int | None,
    through: tuple[str, ...],
    frames: int,
    growth: bool,
    **engine: Any,
) -> None:
    """Time the takes in FOLDER; with no FOLDER, scenes of the synthetic studio."""
    if growth and (folder or names or views):
        raise click.UsageError("--growth makes its own takes, so it goes with no FOLDER, --takes or --views")
    for option in ("strokes", "ignore"):  # commands run in another folder
        engine[option] = engine[option] and engine[option].resolve()
    rows: dict[str, list[dict[str, object]]] = {each: [] for each in TITLES if each in through}
    for take in growing_takes(frames) if growth else each_take(folder, names, views):
        for each, table in rows.items():
            if each != "stream" or (len(take) > 1 and not growth):
                click.echo(f"{take.path.name}: {TITLES[each]}", err=True)
                table.append(
                    {"take": take.path.name} | _measure(take, each, 10 * frames if growth else frames, engine)
                )
    print(f"{platform.system()} on {platform.machine()}, {os.cpu_count()} cores")
    for each, table in rows.items():
        print_table(TITLES[each], table)


if __name__ == "__main__":
    main()
