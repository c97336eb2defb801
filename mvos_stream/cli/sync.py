"""`mvos sync`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from mvos_stream.cli.process import spare_opencv_threads
from mvos_stream.cli.take_options import opens_take

if TYPE_CHECKING:
    from mvos_stream.take import Take


@click.command("sync")
@opens_take
@click.option(
    "--by",
    type=click.Choice(["sound", "motion"], case_sensitive=False),
    help="Use only the one or the other.",
)
@click.option(
    "--out", type=click.Path(path_type=Path), metavar="FILE", help="Save the rig here, not in the take."
)
@click.option("--replace", is_flag=True, help="Replace FILE if it exists.")
@click.option("--dry-run", is_flag=True, help="Print the offsets, and save nothing.")
def command(take: Take, by: str | None, out: Path | None, replace: bool, dry_run: bool) -> None:
    """Find when each camera started, up to a minute apart, and save that in the take's cameras.json.

    It listens to the videos' sound, and watches the motion where that does not settle a camera. A camera
    that it cannot place keeps the offset that it had, and the exit status is 1.
    """
    from mvos_stream.jobs.sync import find_offsets

    spare_opencv_threads(len(take.rig.cameras))
    offsets = find_offsets(take, by)
    click.echo(offsets)
    if offsets.found and not dry_run:
        click.echo(f"saved in {take.save_offsets(offsets.seconds, out, replace)}")
    if offsets.doubts:
        reasons = "".join(f"\n  {name}: {doubt}" for name, doubt in offsets.doubts.items())
        raise click.ClickException(
            f"cannot tell when these cameras started, and saved nothing for them:{reasons}"
        )
