"""`mvos replay`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from mvos_stream.cli.options import keys_option
from mvos_stream.cli.take_options import opens_take
from mvos_stream.wire.defaults import FRAMES_ADDRESS

if TYPE_CHECKING:
    from mvos_stream.take import Take


@click.command("replay")
@opens_take
@click.option("--to", "address", default=FRAMES_ADDRESS, metavar="ADDR", help="The node's frames address.")
@click.option("--loop", is_flag=True, help="Start again at the end, until Ctrl-C. Frame numbers keep rising.")
@click.option("--lossless", is_flag=True, help="Go at the recorder's pace; drop and re-encode nothing.")
@keys_option
def command(take: Take, address: str, loop: bool, lossless: bool, keys: Path | None) -> None:
    """Send a take folder, or a recording NAME.mcap, to a node at its own frame rate, as if live."""
    from mvos_stream.studio.sources.replay import Tally, replay
    from mvos_stream.studio.stopping import interruptible

    tally = Tally()
    try:
        with interruptible():
            replay(take, address, tally, loop=loop, lossless=lossless, keys=keys)
    except KeyboardInterrupt:
        if lossless:
            raise click.ClickException("stopped before the lossless run's end") from None
    click.echo(tally)
