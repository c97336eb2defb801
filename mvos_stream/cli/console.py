"""`mvos console`."""

from contextlib import ExitStack, closing, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from mvos_stream.cli.options import engine_options, given_among, keys_option, learning_options
from mvos_stream.cli.process import loading, reuse_freed_memory, spare_opencv_threads
from mvos_stream.cli.take_options import opened, take_options
from mvos_stream.wire.defaults import MASKS_ADDRESS

if TYPE_CHECKING:
    from mvos_stream.console.station import Station

OUT = Path("mvos-console")
_PATH = click.Path(path_type=Path)
_FOR_A_NODE = ("address", "keys", "host", "port", "token_file", "out", "strokes")


@click.command("console")
@click.argument("take", type=_PATH, required=False)
@click.option("--from", "address", default=MASKS_ADDRESS, metavar="ADDR", help="The node's masks address.")
@keys_option
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=5580,
    metavar="N",
    help="The page's port; 0 picks a free one.",
)
@click.option(
    "--host",
    default="127.0.0.1",
    metavar="HOST",
    help="The address to listen on. On any but loopback, such as 0.0.0.0, the page needs a token.",
)
@click.option(
    "--token-file",
    type=_PATH,
    metavar="FILE",
    help=f"Ask for the token in this file, which is made if missing. Off loopback, {OUT / 'token'} serves.",
)
@click.option(
    "--out",
    type=_PATH,
    metavar="DIR",
    help=f"Where strokes, recordings and exports go. By default {OUT}, or for a take a folder in it.",
)
@take_options
@learning_options
@engine_options
def command(host: str, port: int, token_file: Path | None, **settings: Any) -> None:
    """Serve the operator's page until Ctrl-C: every view with its mask, a brush, and the studio's health.

    It attaches to the node at --from, or reviews TAKE with the options of `mvos segment`. Strokes that
    are drawn are saved in --strokes DIR, or else under --out.
    """
    from mvos_stream.studio.stopping import interruptible

    with suppress(KeyboardInterrupt), interruptible(), ExitStack() as stack:
        _refuse_misplaced(settings)
        reuse_freed_memory()
        with loading():
            from mvos_stream.console.server import open_door, serve

        door = stack.enter_context(closing(open_door(host, port, token_file, OUT / "token")))
        station = stack.enter_context(closing(_station(**settings)))
        serve(station, door, lambda url: click.echo(f"the console is at {url}"))


# What a studio file's [console] may hold.
live_command = click.Command("console", params=[each for each in command.params if each.name in _FOR_A_NODE])


def _refuse_misplaced(settings: dict[str, Any]) -> None:
    if settings["take"] is None and (given := given_among(settings.keys() - _FOR_A_NODE)):
        raise click.UsageError(f"{given[0]} is for reviewing a TAKE: a node has its own options")
    if settings["take"] is not None and (given := given_among(["address", "keys"])):
        raise click.UsageError(f"give either a TAKE or {given[0]}, which is for a running node")
    for name in ("out", "strokes", "ignore"):
        folder = settings[name]
        if folder and (file := next((one for one in (folder, *folder.parents) if one.is_file()), None)):
            raise click.UsageError(f"--{name} must name a folder, and {file} is a file")


def _station(
    take: Path | None, address: str, keys: Path | None, out: Path | None, **settings: Any
) -> Station:
    if take is None:
        from mvos_stream.console.live import Live

        spare_opencv_threads()  # they would spin on the node's cores
        return Live(address, keys, out or OUT, settings["strokes"])
    footage = opened(take, settings)
    spare_opencv_threads(len(footage.rig.cameras))
    with loading():
        from mvos_stream.console.reviewing import Reviewing, own_folder

    return Reviewing(footage, out or own_folder(footage, OUT), plate=not settings.pop("no_plate"), **settings)
