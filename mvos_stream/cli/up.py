"""`mvos up`."""

from importlib import import_module
from pathlib import Path

import click

from mvos_stream.cli.capture import refuse_options_not_for
from mvos_stream.cli.console import live_command
from mvos_stream.studio.up.plan import Plan


@click.command("up")
@click.argument("studio", type=click.Path(path_type=Path), metavar="STUDIO.toml")
@click.option("--check", is_flag=True, help="Only check the file, and list what would run.")
def command(studio: Path, check: bool) -> None:
    """Start, watch and restart the nodes of a studio file, until Ctrl-C.

    It prints a line that starts with `ready` once this host's segmentation node can take frames.
    """
    from mvos_stream.studio.up.supervisor import Supervisor

    plan = read_plan(studio)
    if check:
        click.echo("\n".join(map(str, plan.programs)))
    else:
        Supervisor(plan, click.echo).run()


def read_plan(studio: Path) -> Plan:
    from mvos_stream.studio.up.studio_file import COMMAND_OF_TABLE, read_studio_file

    commands = {
        table: import_module(f"mvos_stream.cli.{name}").command for table, name in COMMAND_OF_TABLE.items()
    }
    return read_studio_file(studio, commands | {"console": live_command}, refuse_options_not_for)
