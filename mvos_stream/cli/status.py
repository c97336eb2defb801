"""`mvos status`."""

import json
import time
from contextlib import suppress
from pathlib import Path

import click

from mvos_stream.cli.options import keys_option, node_option


@click.command("status")
@node_option
@keys_option
@click.option("--json", "as_json", is_flag=True, help="Print the whole status as one line of JSON.")
@click.option("--watch", is_flag=True, help="Print it anew every second, until Ctrl-C.")
def command(address: str, keys: Path | None, as_json: bool, watch: bool) -> None:
    """Show how a running node and each of its cameras are doing. Exits 1 if no node answers."""
    from mvos_stream.studio.report import report
    from mvos_stream.studio.stopping import interruptible
    from mvos_stream.wire.control import NodeControl

    def show() -> None:
        status = node.status()
        if watch and not as_json:
            click.clear()
        click.echo(json.dumps(status) if as_json else report(status))

    with suppress(KeyboardInterrupt), interruptible(), NodeControl(address, keys=keys) as node:
        show()
        while watch:
            time.sleep(1)
            try:
                show()
            except TimeoutError as error:
                click.echo(error, err=True)
