"""`mvos demo`."""

import sys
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
@click.option(
    "--console/--no-console",
    default=None,
    help="Then open the operator's page in a browser, and play on until Ctrl-C; the default in a terminal.",
)
def command(out: Path, frames: int, console: bool | None) -> None:
    """Run the live pipeline on a built-in synthetic studio. It needs no file and no camera."""
    import webbrowser

    from mvos_stream.media.synthetic import Scene
    from mvos_stream.studio.demo import run_demo
    from mvos_stream.studio.stopping import interruptible

    if console is None:  # a script must get its prompt back
        console = sys.stdin.isatty() and sys.stdout.isatty()
    with interruptible():
        run_demo(Scene(frames=frames), out, click.echo, webbrowser.open if console else None)
