"""The `mvos` command: finds the subcommand, and turns errors into one message and an exit status."""

import logging
from typing import Any

import click

from mvos_stream.cli.lazy_group import LazyGroup
from mvos_stream.cli.process import spare_blas_threads, spare_last_collection
from mvos_stream.core.errors import InputError, described
from mvos_stream.studio.stopping import clean_exit, interruptible, reliable_ctrl_c

COMMANDS = {
    "demo": "Run the live pipeline on a built-in synthetic studio.",
    "segment": "Turn a recorded take into masks.",
    "batch": "Turn long or many takes into masks, on all cores or on a Dask cluster.",
    "check": "Find what is wrong with a rig or a take.",
    "sync": "Find the cameras' time offsets, and save them in the rig.",
    "calib": "Convert, make or refine a calibration.",
    "up": "Start, watch and restart the nodes of a studio file.",
    "console": "Watch and correct a node's or a take's masks in a browser.",
    "node": "Segment live camera streams and publish the masks.",
    "cameras": "List the cameras that are plugged in, and write a starter studio file.",
    "capture": "Send a device's, a stream's or a video file's frames to a node.",
    "replay": "Send a recorded take to a node, as if live.",
    "record": "Write a node's masks to a folder, or its whole run to a recording.",
    "status": "Show how a running node and its cameras are doing.",
    "control": "Take a plate, or set a running node's strokes, volume or ignore masks.",
    "keys": "Make the keys for a studio of several hosts.",
}


class _BadInput(click.ClickException):
    exit_code = 2


class _Main(LazyGroup):
    def __call__(self, *arguments: Any, **settings: Any) -> Any:
        with clean_exit():
            return super().__call__(*arguments, **settings)

    def invoke(self, ctx: click.Context) -> object:
        try:
            with interruptible() if ctx.params["supervised"] else reliable_ctrl_c():
                return super().invoke(ctx)
        except InputError as error:
            raise _BadInput(str(error)) from None
        except BrokenPipeError:
            raise  # click ends quietly when the reader of our output has gone
        except OSError as error:
            raise click.ClickException(described(error)) from None


@click.group(
    cls=_Main,
    summaries=COMMANDS,
    modules="mvos_stream.cli.",
    context_settings={"help_option_names": ["-h", "--help"], "show_default": True},
)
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
