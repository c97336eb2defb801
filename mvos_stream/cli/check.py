"""`mvos check`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from mvos_stream.cli.process import loading, spare_opencv_threads
from mvos_stream.cli.take_options import opens_take

if TYPE_CHECKING:
    from mvos_stream.take import Take


@click.command("check")
@opens_take
@click.option(
    "--out",
    type=click.Path(path_type=Path),
    metavar="DIR",
    help="Where the pictures go; by default a new temporary folder.",
)
@click.option("--replace", is_flag=True, help="Replace an earlier run's pictures in DIR.")
def command(take: Take, out: Path | None, replace: bool) -> None:
    """Find what is wrong with a rig or a take.

    Shows what was paired, the common volume, and how far each view is from agreeing with the rest. Names a
    camera that is moved, swapped, rotated, coincident or out of step, and then exits with status 1.
    """
    spare_opencv_threads(len(take.rig.cameras))
    with loading():  # a bad take is refused before the engine loads
        from mvos_stream.jobs.check.job import check_out, check_take, write_pictures

    if out:
        check_out(take, out, replace)
    report = check_take(take)
    click.echo(report)
    click.echo("\nPictures: {} and {}".format(*write_pictures(report, out)))
    if report.findings:
        raise click.exceptions.Exit(1)
