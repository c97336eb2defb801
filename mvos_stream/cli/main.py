"""The `mvos` command: finds the subcommand, and turns errors into one message and an exit status."""

import logging
from importlib import import_module

import click

from mvos_stream.cli.process import spare_blas_threads, spare_last_collection
from mvos_stream.core.errors import InputError

# Each is `command` in the module of its name. Help reads this table, so it imports none of them.
COMMANDS = {
    "demo": "Run the live pipeline on a built-in synthetic studio.",
    "segment": "Turn a recorded take into masks.",
    "up": "Start, watch and restart the nodes of a studio file.",
    "console": "Watch a node's cameras and masks in a browser.",
    "node": "Segment live camera streams and publish the masks.",
    "cameras": "List the cameras that are plugged in, and write a starter studio file.",
    "capture": "Send a device's, a stream's or a video file's frames to a node.",
    "replay": "Send a recorded take to a node, as if live.",
    "record": "Write a node's masks to a folder, or its whole run to a recording.",
    "status": "Show how a running node and its cameras are doing.",
    "control": "Take a plate, send strokes, set the volume or reset a running node.",
    "keys": "Make the keys for a studio of several hosts.",
}


class _BadInput(click.ClickException):
    exit_code = 2


class _LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return import_module(f"mvos_stream.cli.{cmd_name}").command if cmd_name in COMMANDS else None

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(COMMANDS.items()))

    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except InputError as error:
            raise _BadInput(str(error)) from None
        except BrokenPipeError:
            raise  # click ends quietly when the reader of our output has gone
        except OSError as error:
            place = f"{error.filename}: " if error.filename else ""
            raise click.ClickException(f"{place}{error.strerror or error}") from None


@click.group(cls=_LazyGroup, context_settings={"help_option_names": ["-h", "--help"], "show_default": True})
@click.version_option(package_name="mvos-stream")
@click.option("--supervised", is_flag=True, hidden=True, help="Stop when standard input closes.")
@click.pass_context
def main(ctx: click.Context, supervised: bool) -> None:
    """Masks of the subject from synchronised, calibrated cameras."""
    if supervised:
        from mvos_stream.studio.up.children import hold_lifeline

        hold_lifeline()
    spare_blas_threads()
    ctx.call_on_close(spare_last_collection)
    log, handler = logging.getLogger("mvos_stream"), logging.StreamHandler()
    log.setLevel(logging.INFO)
    log.addHandler(handler)
    ctx.call_on_close(lambda: log.removeHandler(handler))
