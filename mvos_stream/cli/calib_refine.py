"""`mvos calib refine`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from mvos_stream.cli.process import loading, spare_opencv_threads
from mvos_stream.cli.take_options import opens_take

if TYPE_CHECKING:
    from mvos_stream.take import Take


@click.command("refine")
@opens_take
@click.option(
    "--out", required=True, type=click.Path(path_type=Path), metavar="FILE", help="The cameras.json to write."
)
@click.option("--replace", is_flag=True, help="Replace FILE if it exists.")
def command(take: Take, out: Path, replace: bool) -> None:
    """Correct a rig from a take's own silhouettes.

    The cameras' poses change; their lenses and offsets, and the world's frame and units, stay. A rig that
    cannot be bettered is written as it is. The subject should move about, and be whole in every view.
    """
    spare_opencv_threads(len(take.rig.cameras))
    with loading():  # a bad take is refused before the engine loads
        from mvos_stream.jobs.refine import CannotRefine, refine_to_file

    try:
        click.echo(refine_to_file(take, out, replace))
    except CannotRefine as error:
        raise click.ClickException(f"{out} is not written. {error}") from None
