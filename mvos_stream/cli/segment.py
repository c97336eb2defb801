"""`mvos segment`."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from mvos_stream.cli.export_options import format_option
from mvos_stream.cli.options import engine_options, learning_options
from mvos_stream.cli.process import loading, spare_opencv_threads
from mvos_stream.cli.take_options import opens_take

if TYPE_CHECKING:
    from mvos_stream.take import Take


@click.command("segment")
@opens_take
@click.option(
    "--out", required=True, type=click.Path(path_type=Path), metavar="DIR", help="Where the masks go."
)
@format_option
@learning_options
@click.option(
    "--replace", is_flag=True, help="Replace an earlier run's results in DIR, once this one is done."
)
@engine_options
def command(take: Take, out: Path, no_plate: bool, **settings: Any) -> None:
    """Turn a recorded take into masks: DIR/<camera>/<frame>.png, 255 on the subject.

    TAKE is a folder with cameras.json, and videos/<camera>.mp4 or images/<camera>/; or a recording,
    NAME.mcap.
    """
    spare_opencv_threads(len(take.rig.cameras))
    with loading():  # a bad take is refused before the engine loads
        from mvos_stream.jobs.segment import segment_take

    click.echo(segment_take(take, out, plate=not no_plate, **settings))
