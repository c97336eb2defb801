"""`mvos control`."""

from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from mvos_stream.cli.options import keys_option, name_list, node_option

if TYPE_CHECKING:
    from mvos_stream.wire.control import NodeControl


@click.group("control")
def command() -> None:
    """Give an order to a running node. It returns when the node has carried it out."""


def _with_node(order: Callable[..., None]) -> Callable[..., None]:
    @node_option
    @keys_option
    @wraps(order)
    def connected(address: str, keys: Path | None, **arguments: Any) -> None:
        from mvos_stream.wire.control import NodeControl

        with NodeControl(address, keys=keys) as node:
            order(node, **arguments)

    return connected


@command.command()
@click.option("--cameras", type=name_list, metavar="A,B", help="Take these cameras' plates only.")
@click.option("--forget", is_flag=True, help="Go back to the plates that the node was started with.")
@_with_node
def plate(node: NodeControl, cameras: list[str] | None, forget: bool) -> None:
    """Make the next frames the plates. The stage must be empty."""
    if forget and cameras:
        raise click.UsageError("--forget is for all cameras: leave out --cameras")
    if forget:
        node.forget_plates()
        click.echo("The node is back to the plates that it was started with.")
        return
    taken = node.take_plate(cameras)
    _say(node, f"Took the plates of {', '.join(taken)}.")
    wanted = (
        cameras or [camera.name for camera in rig.cameras if not camera.poses] if (rig := node.rig()) else []
    )
    if lacking := [name for name in wanted if name not in taken]:
        raise click.ClickException(f"no frame came from {', '.join(lacking)}, so no plate was taken there")


@command.command(context_settings={"ignore_unknown_options": True})  # a corner may begin with a minus
@click.argument("corners", metavar="X0,Y0,Z0,X1,Y1,Z1", nargs=-1)
@click.option("--forget", is_flag=True, help="Go back to the volume that the node was started with.")
@_with_node
def volume(node: NodeControl, corners: tuple[str, ...], forget: bool) -> None:
    """Set the box that holds the subject, by two opposite corners in the rig's units."""
    if bool(corners) == forget:
        raise click.UsageError("give either the box's corners or --forget")
    node.set_volume(None if forget else " ".join(corners))
    if forget:
        click.echo("The node is back to the volume that it was started with.")
    else:
        _say(node, "The volume is set.")


@command.command()
@click.argument("camera")
@click.argument("image", type=click.Path(path_type=Path))
@_with_node
def strokes(node: NodeControl, camera: str, image: Path) -> None:
    """Apply the strokes in IMAGE to CAMERA's next frame: blue marks subject, red marks background."""
    from mvos_stream.media.strokes import read_strokes

    node.send_strokes({camera: read_strokes(image)})
    click.echo(f"The strokes act from the next frame of {camera}.")


@command.command()
@click.argument("folder", metavar="DIR", type=click.Path(path_type=Path), required=False)
@click.option("--forget", is_flag=True, help="Go back to the ignore masks that the node was started with.")
@_with_node
def ignore(node: NodeControl, folder: Path | None, forget: bool) -> None:
    """Use the ignore masks in DIR/<camera>.png: white marks pixels that are never subject."""
    from mvos_stream.media.ignore import load_ignored

    if bool(folder) == forget:
        raise click.UsageError("give either a folder of masks or --forget")
    if folder and (rig := node.rig()):
        node.set_ignore(masks := load_ignored(folder, rig))
        _say(node, f"The ignore masks of {', '.join(masks)} are set.")
    else:
        node.set_ignore(None)  # a node without a rig refuses it, and says why
        click.echo("The node is back to the ignore masks that it was started with.")


@command.command()
@_with_node
def reset(node: NodeControl) -> None:
    """Have the engine forget what it has learned. Plates and volume stay."""
    node.reset()
    click.echo("The engine starts afresh.")


def _say(node: NodeControl, done: str) -> None:
    fate = (
        "It is saved." if node.status()["saves"] else "Start the node with --state DIR to keep such changes."
    )
    click.echo(f"{done} {fate}")
