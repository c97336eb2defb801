"""`mvos replay`."""

from pathlib import Path

import click

from mvos_stream.cli.options import keys_option, name_list
from mvos_stream.cli.process import reuse_freed_memory
from mvos_stream.wire.defaults import FRAMES_ADDRESS


@click.command("replay")
@click.argument("take", type=click.Path(path_type=Path))
@click.option("--to", "address", default=FRAMES_ADDRESS, metavar="ADDR", help="The node's frames address.")
@click.option("--rig", type=click.Path(path_type=Path), metavar="FILE", help="In place of the take's own.")
@click.option("--cameras", type=name_list, metavar="A,B", help="Send these cameras only.")
@click.option("--loop", is_flag=True, help="Start again at the end, until Ctrl-C. Frame numbers keep rising.")
@click.option("--lossless", is_flag=True, help="Go at the recorder's pace; drop and re-encode nothing.")
@keys_option
def command(
    take: Path,
    address: str,
    rig: Path | None,
    cameras: list[str] | None,
    loop: bool,
    lossless: bool,
    keys: Path | None,
) -> None:
    """Send a take folder, or a recording NAME.mcap, to a node at its own frame rate, as if live."""
    reuse_freed_memory()
    from mvos_stream.media.take import Take
    from mvos_stream.studio.sources.replay import Tally, replay
    from mvos_stream.studio.stopping import interruptible

    tally = Tally()
    try:
        with interruptible():
            replay(Take(take, cameras, rig=rig), address, tally, loop=loop, lossless=lossless, keys=keys)
    except KeyboardInterrupt:
        if lossless:
            raise click.ClickException("stopped before the lossless run's end") from None
    click.echo(tally)
