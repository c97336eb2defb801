"""`mvos keys`."""

from pathlib import Path

import click


@click.command("keys")
@click.argument("folder", metavar="DIR", type=click.Path(path_type=Path, file_okay=False))
@click.argument("clients", metavar="CLIENT...", nargs=-1, required=True)
def command(folder: Path, clients: tuple[str, ...]) -> None:
    """Make CURVE keys: DIR/node for the node, and DIR/<client> for each host or program that it admits.

    Copy each folder to its host, and pass it as --keys. Run it again to admit more clients.
    """
    from mvos_stream.wire.keys import ADMITTED, NODE, make_keys

    for made in make_keys(folder, clients):
        click.echo(f"made {made}")
    click.echo(f"The node admits the clients in {folder / NODE / ADMITTED}.")
