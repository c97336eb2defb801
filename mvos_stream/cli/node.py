"""`mvos node`."""

from contextlib import suppress
from pathlib import Path
from typing import Any

import click

from mvos_stream.cli.options import engine_options, name_list
from mvos_stream.cli.process import loading, reuse_freed_memory, spare_opencv_threads
from mvos_stream.wire.defaults import DEADLINE_S, FRAMES_ADDRESS, MASKS_ADDRESS


@click.command("node")
@click.option(
    "--rig", required=True, type=click.Path(path_type=Path), metavar="FILE", help="The cameras.json."
)
@click.option("--frames", default=FRAMES_ADDRESS, metavar="ADDR", help="Where publishers send frames.")
@click.option("--masks", default=MASKS_ADDRESS, metavar="ADDR", help="Where subscribers get masks.")
@click.option(
    "--background", type=click.Path(path_type=Path), metavar="DIR", help="Plates: DIR/<camera>.png or .jpg."
)
@click.option("--cameras", type=name_list, metavar="A,B", help="Use these cameras of the rig only.")
@click.option(
    "--deadline",
    type=click.IntRange(1, 10_000),
    default=round(DEADLINE_S * 1000),
    metavar="MS",
    help="How long a live instant waits for a late view.",
)
@click.option(
    "--trusted-network",
    is_flag=True,
    help="Allow addresses other than loopback. Whoever reaches them can see and send frames.",
)
@engine_options
def command(frames: str, masks: str, deadline: int, trusted_network: bool, **settings: Any) -> None:
    """Segment live camera streams and publish the masks, until Ctrl-C.

    The node binds both addresses, and prints a line that starts with `ready` once it can take frames.
    """
    from mvos_stream.studio.stopping import interruptible

    with suppress(KeyboardInterrupt), interruptible():
        reuse_freed_memory()
        with loading():
            from mvos_stream.studio.serve import open_segmenter, serve

        with open_segmenter(**settings) as segmenter:
            spare_opencv_threads(len(segmenter.rig.cameras))
            serve(
                segmenter,
                frames,
                masks,
                deadline_s=deadline / 1000,
                trusted_network=trusted_network,
                on_ready=lambda frames, masks: click.echo(f"ready frames={frames} masks={masks}"),
            )
