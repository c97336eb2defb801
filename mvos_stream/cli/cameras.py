"""`mvos cameras`."""

from pathlib import Path

import click


@click.command("cameras")
@click.option(
    "--out",
    type=click.Path(path_type=Path),
    metavar="FILE",
    help="Also write a starter studio file for `mvos up`. It must not exist yet.",
)
def command(out: Path | None) -> None:
    """List the cameras that are plugged in, with their ids and modes."""
    from mvos_stream.media.live.device import system_driver
    from mvos_stream.media.live.modes import mode_lines
    from mvos_stream.studio.up.starter import write_starter

    devices = system_driver().devices()
    for device in devices:
        modes = f"  cannot be opened: {device.trouble}" if device.trouble else mode_lines(device.modes)
        click.echo(f"{device.name}\n  id: {device.id}\n{modes}\n")
    if not devices:
        click.echo(
            "no camera is plugged in; `mvos capture` also takes RTSP and HTTP streams, and video files"
        )
    if out:
        write_starter(out, devices)
        click.echo(f"wrote {out}")
