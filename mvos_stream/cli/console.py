"""`mvos console`."""

from contextlib import suppress
from pathlib import Path

import click

from mvos_stream.cli.options import keys_option
from mvos_stream.wire.defaults import MASKS_ADDRESS


@click.command("console")
@click.option("--from", "address", default=MASKS_ADDRESS, metavar="ADDR", help="The node's masks address.")
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=5580,
    metavar="N",
    help="The page's port on this machine; 0 picks a free one.",
)
@keys_option
def command(address: str, port: int, keys: Path | None) -> None:
    """Serve a page with every camera's picture, outline and state, to this machine only, until Ctrl-C."""
    from mvos_stream.studio.stopping import interruptible

    with suppress(KeyboardInterrupt), interruptible():
        from mvos_stream.console.server import serve

        serve(address, port, keys, lambda url: click.echo(f"the console is at {url}"))
