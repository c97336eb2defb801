"""`mvos capture`."""

import math
import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from mvos_stream.cli.options import keys_option
from mvos_stream.cli.process import reuse_freed_memory
from mvos_stream.wire.defaults import FRAMES_ADDRESS

_LIVE = ("device", "stream")
_KINDS_OF_OPTION = {
    "loop": ("file",),
    "delay": _LIVE,
    "timeout": _LIVE,
    "ca_file": ("stream",),
    "any_certificate": ("stream",),
    **dict.fromkeys(("any_format", "exposure", "focus", "white_balance"), ("device",)),
}


class _Number(click.FloatRange):
    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if math.isnan(number := super().convert(value, param, ctx)):  # it passes any range
            self.fail("it must be a number", param, ctx)
        return number


def _size(text: str) -> tuple[int, int]:
    if not (sides := re.fullmatch(r"\s*([1-9][0-9]{0,4})\s*[xX\u00d7]\s*([1-9][0-9]{0,4})\s*", text)):
        raise ValueError(f"it must read as 1280x720 does, not {text!r}")
    return int(sides[1]), int(sides[2])


def _setting(value: object) -> float | str:
    if (text := str(value).strip().lower()) in ("lock", "auto"):
        return text
    if not re.fullmatch(r"[0-9]+(\.[0-9]*)?|\.[0-9]+", text):
        raise ValueError(f"it must be lock, auto or a number, not {text!r}")
    return float(text)


def _setting_option[Command: Callable[..., object]](
    name: str, unit: str, meaning: str
) -> Callable[[Command], Command]:
    return click.option(
        name, type=_setting, default="lock", metavar=f"lock|auto|{unit}", help=f"A device's {meaning}."
    )


# Extra words are refused here, since click would repeat them, and they may be a piece of a password.
@click.command("capture", context_settings={"allow_extra_args": True})
@click.argument("source", envvar="MVOS_SOURCE")
@click.option("--name", required=True, metavar="CAMERA", help="The camera's name, as in the rig.")
@click.option("--to", "address", default=FRAMES_ADDRESS, metavar="ADDR", help="The node's frames address.")
@click.option(
    "--size", type=_size, metavar="WxH", help="A device's mode; the size that other sources must have."
)
@click.option(
    "--fps",
    type=_Number(0.1, 1000),
    metavar="N",
    help="A device's mode; the most to send of a stream; the rate to play a file at.",
)
@click.option(
    "--delay",
    type=_Number(0, 2000),
    default=0,
    metavar="MS",
    help="How long a frame takes from its exposure to this host.",
)
@click.option("--loop", is_flag=True, help="Start a file again at its end. Frame numbers keep rising.")
@click.option(
    "--jpeg-quality",
    type=click.IntRange(1, 100),
    metavar="Q",
    help="Compress frames that are not JPEG already; by default only those to another host.",
)
@click.option("--any-format", is_flag=True, help="Accept a device's mode that is not MJPEG.")
@_setting_option("--exposure", "MS", "exposure time")
@_setting_option("--focus", "N", "focus, in its own units")
@_setting_option("--white-balance", "KELVIN", "white balance")
@click.option(
    "--timeout",
    type=_Number(0.1, 600),
    default=2,
    metavar="S",
    help="Connect again after so many seconds without video.",
)
@click.option(
    "--ca-file",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    metavar="FILE",
    help="The certificates to trust for rtsps:// and https://, as PEM.",
)
@click.option("--any-certificate", is_flag=True, help="Do not check who answers at rtsps:// or https://.")
@keys_option
@click.pass_context
def command(
    ctx: click.Context,
    source: str,
    name: str,
    address: str,
    size: tuple[int, int] | None,
    fps: float | None,
    delay: float,
    loop: bool,
    jpeg_quality: int | None,
    any_format: bool,
    exposure: Any,
    focus: Any,
    white_balance: Any,
    timeout: float,
    ca_file: Path | None,
    any_certificate: bool,
    keys: Path | None,
) -> None:
    """Send one camera's frames to a node, until Ctrl-C.

    SOURCE is a device's id from `mvos cameras`, an rtsp(s):// or http(s):// URL, or a video file.
    The environment variable MVOS_SOURCE can give it instead, which keeps a password off the command line.
    """
    if ctx.args:
        raise click.UsageError("there is more than one SOURCE: put one that holds spaces in quotes")
    reuse_freed_memory()
    from mvos_stream.studio.stopping import interruptible

    with suppress(KeyboardInterrupt), interruptible():
        from mvos_stream.media.live.device import LocalCamera, system_driver
        from mvos_stream.media.live.file import VideoFile
        from mvos_stream.media.live.kinds import kind_of
        from mvos_stream.media.live.stream import NetworkStream
        from mvos_stream.media.live.urls import StreamUrl
        from mvos_stream.studio.sources.capture import Uplink, capture
        from mvos_stream.studio.sources.playback import Playback
        from mvos_stream.wire.publisher import FramePublisher

        kind = kind_of(source)
        refuse_options_not_for(kind, ctx)
        url = StreamUrl.parse(source) if kind == "stream" else None
        publisher = FramePublisher(address, name, jpeg_quality=jpeg_quality, delay=delay / 1000, keys=keys)

        def announce(size: tuple[int, int]) -> None:
            click.echo(f"ready camera={name} size={size[0]}x{size[1]}")

        with Uplink(publisher, str(url or source), size, announce) as uplink:
            if url:
                capture(NetworkStream(url, timeout, ca_file, any_certificate), uplink, fps)
            elif kind == "device":
                settings = {"exposure": exposure, "focus": focus, "white-balance": white_balance}
                capture(
                    LocalCamera(source, system_driver(), size, fps, any_format, settings, timeout), uplink
                )
            else:
                Playback(VideoFile(Path(source)), uplink, loop=loop, fps=fps).play()


def refuse_options_not_for(kind: str, ctx: click.Context) -> None:
    for option, kinds in _KINDS_OF_OPTION.items():
        if (
            kind not in kinds
            and ctx.params[option]
            and ctx.get_parameter_source(option) != ParameterSource.DEFAULT
        ):
            raise click.UsageError(
                f"--{option.replace('_', '-')} is for a {' or a '.join(kinds)}, not a {kind}"
            )
