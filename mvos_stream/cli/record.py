"""`mvos record`."""

from contextlib import suppress
from pathlib import Path

import click

from mvos_stream.cli.options import name_list
from mvos_stream.wire.defaults import MASKS_ADDRESS


@click.command("record")
@click.option("--from", "address", default=MASKS_ADDRESS, metavar="ADDR", help="The node's masks address.")
@click.option(
    "--out", required=True, type=click.Path(path_type=Path), metavar="DIR", help="The masks' folder."
)
@click.option("--cameras", type=name_list, metavar="A,B", help="Write these cameras only.")
@click.option("--replace", is_flag=True, help="Replace earlier results in DIR when the first masks come.")
@click.option(
    "--timeout",
    type=click.FloatRange(0, min_open=True),
    metavar="S",
    help="Fail after so long without masks.",
)
def command(address: str, out: Path, cameras: list[str] | None, replace: bool, timeout: float | None) -> None:
    """Write a node's masks to DIR/<camera>/<frame>.png, until a replayed take ends or Ctrl-C.

    If the source or the node starts anew, the later runs go to DIR/run-002, DIR/run-003 and so on.
    """
    from mvos_stream.studio.record import record
    from mvos_stream.studio.stopping import interruptible

    with suppress(KeyboardInterrupt), interruptible():
        record(address, out, cameras=cameras, replace=replace, timeout_s=timeout)
