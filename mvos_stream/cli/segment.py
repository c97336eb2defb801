"""`mvos segment`."""

from pathlib import Path
from typing import Any

import click

from mvos_stream.cli.options import engine_options, name_list
from mvos_stream.cli.process import loading, reuse_freed_memory, spare_opencv_threads


@click.command("segment")
@click.argument("take", type=click.Path(path_type=Path))
@click.option(
    "--out", required=True, type=click.Path(path_type=Path), metavar="DIR", help="Where the masks go."
)
@click.option("--rig", type=click.Path(path_type=Path), metavar="FILE", help="In place of the take's own.")
@click.option("--cameras", type=name_list, metavar="A,B", help="Use these cameras only.")
@click.option(
    "--format",
    type=click.Choice(["png"], case_sensitive=False),
    default="png",
    expose_value=False,
    help="The layout of the output.",
)
@click.option("--causal", is_flag=True, help="Do not read the take first to learn its background.")
@click.option("--no-plate", is_flag=True, help="Ignore the take's plates.")
@click.option(
    "--replace", is_flag=True, help="Replace an earlier run's results in DIR, once this one is done."
)
@engine_options
def command(
    take: Path, out: Path, rig: Path | None, cameras: list[str] | None, no_plate: bool, **settings: Any
) -> None:
    """Turn a recorded take into masks: DIR/<camera>/<frame>.png, 255 on the subject.

    TAKE is a folder with cameras.json, and videos/<camera>.mp4 or images/<camera>/; or a recording,
    NAME.mcap.
    """
    reuse_freed_memory()
    with loading():
        from mvos_stream.media.take import Take  # not at the top, so that --help stays quick

    opened = Take(take, cameras, rig=rig)
    spare_opencv_threads(len(opened.rig.cameras))

    with loading():  # a bad take is refused before the engine loads
        from mvos_stream.jobs.segment import segment_take

    click.echo(segment_take(opened, out, plate=not no_plate, **settings))
