"""`mvos replay`."""

from pathlib import Path

import click

from mvos_stream.cli.options import name_list
from mvos_stream.cli.process import reuse_freed_memory
from mvos_stream.wire.defaults import FRAMES_ADDRESS


@click.command("replay")
@click.argument("take", type=click.Path(path_type=Path))
@click.option("--to", "address", default=FRAMES_ADDRESS, metavar="ADDR", help="The node's frames address.")
@click.option("--cameras", type=name_list, metavar="A,B", help="Send these cameras only.")
@click.option("--loop", is_flag=True, help="Start again at the end, until Ctrl-C. Frame numbers keep rising.")
@click.option("--lossless", is_flag=True, help="Go at the recorder's pace; drop and re-encode nothing.")
def command(take: Path, address: str, cameras: list[str] | None, loop: bool, lossless: bool) -> None:
    """Send a recorded take to a node at its own frame rate, as if live."""
    reuse_freed_memory()
    from mvos_stream.media.take import Take
    from mvos_stream.studio.replay import Tally, replay
    from mvos_stream.studio.stopping import interruptible

    tally = Tally()
    try:
        with interruptible():
            replay(Take(take, cameras), address, tally, loop=loop, lossless=lossless)
    except KeyboardInterrupt:
        if lossless:
            raise click.ClickException("stopped before the lossless run's end") from None
    click.echo(tally)
