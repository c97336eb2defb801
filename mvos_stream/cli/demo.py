"""`mvos demo`."""

from pathlib import Path

import click


@click.command("demo")
@click.option(
    "--out",
    type=click.Path(path_type=Path),
    default="mvos-demo",
    metavar="DIR",
    help="Where outlines.png and outlines.mp4 go, in place of an earlier demo's.",
)
@click.option("--frames", type=click.IntRange(2, 300), default=60, metavar="N", help="The take's length.")
def command(out: Path, frames: int) -> None:
    """Run the live pipeline on a built-in synthetic studio. It needs no file and no camera."""
    from mvos_stream.media.synthetic import Scene
    from mvos_stream.studio.demo import run_demo
    from mvos_stream.studio.stopping import interruptible

    with interruptible():
        run_demo(Scene(frames=frames), out, click.echo)
