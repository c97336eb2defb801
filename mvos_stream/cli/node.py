"""`mvos node`."""

from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

import click

from mvos_stream.cli.options import engine_options, given_among, keys_option, name_list, size_option
from mvos_stream.cli.process import loading, reuse_freed_memory, spare_opencv_threads
from mvos_stream.wire.defaults import DEADLINE_S, FRAMES_ADDRESS, MASKS_ADDRESS


@click.command("node")
@click.option(
    "--rig",
    type=click.Path(path_type=Path),
    metavar="PATH",
    help="The calibration. Without it, frames are only matched and passed on, for watching and recording.",
)
@size_option
@click.option("--frames", default=FRAMES_ADDRESS, metavar="ADDR", help="Where publishers send frames.")
@click.option("--masks", default=MASKS_ADDRESS, metavar="ADDR", help="Where subscribers get masks.")
@click.option("--broadcast", metavar="ADDR", help="Also send the masks on a PUB socket, a topic per camera.")
@click.option("--metrics", metavar="[HOST:]PORT", help="Serve the status as Prometheus metrics.")
@click.option(
    "--background", type=click.Path(path_type=Path), metavar="DIR", help="Plates: DIR/<camera>.png or .mp4."
)
@click.option(
    "--state",
    type=click.Path(path_type=Path),
    metavar="DIR",
    help="Keep the plates, volume and ignore masks that an operator sets here, and start with them.",
)
@click.option("--cameras", type=name_list, metavar="A,B", help="Use these cameras only.")
@click.option(
    "--deadline",
    type=click.IntRange(1, 10_000),
    default=round(DEADLINE_S * 1000),
    metavar="MS",
    help="How long a live instant waits for a late view.",
)
@keys_option
@click.option(
    "--trusted-network",
    is_flag=True,
    help="Allow addresses other than loopback without keys. Whoever reaches them has the run of the node.",
)
@engine_options
def command(deadline: int, cameras: list[str] | None, **settings: Any) -> None:
    """Segment live camera streams and publish the masks, until Ctrl-C.

    The node binds its addresses, and prints a line that starts with `ready` once it can take frames.
    """
    from mvos_stream.studio.stopping import interruptible

    with suppress(KeyboardInterrupt), interruptible(), ExitStack() as stack:
        reuse_freed_memory()
        with loading():
            from dataclasses import fields

            from mvos_stream.studio.node.doors import Network

            network = Network(**{field.name: settings.pop(field.name) for field in fields(Network)})
            from mvos_stream.studio.node.serve import open_setup, serve

        setup = None
        if settings["rig"] is None:
            # A studio file may name its state before there is a rig.
            if given := given_among(settings.keys() - {"state"}):
                raise click.UsageError(f"{given[0]} needs --rig: a node without one makes no masks")
        else:
            setup = open_setup(cameras=cameras, **settings)
            spare_opencv_threads(len(stack.enter_context(setup.segmenter).rig.cameras))
        serve(setup, network, deadline / 1000, _say_ready, cameras)


def _say_ready(addresses: dict[str, str]) -> None:
    click.echo(" ".join(["ready", *(f"{name}={address}" for name, address in addresses.items())]))
