"""The argument and options of every command that opens a take."""

import re
from collections.abc import Callable
from contextlib import suppress
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from mvos_stream.cli.options import name_list, size_option
from mvos_stream.cli.process import loading, reuse_freed_memory
from mvos_stream.core.reading import FITS, MATCHES

if TYPE_CHECKING:
    from mvos_stream.take import Take

_RANGE = re.compile(r"\s*([0-9]{0,18})\s*(?:(-|\u2013|\.\.|:)\s*([0-9]{0,18})\s*)?")


def frame_range(text: str) -> slice:
    """FIRST-LAST, or as in Python START:STOP; either end may be left out."""
    if not (found := _RANGE.fullmatch(text)) or not any(found.groups()):
        raise ValueError(f"expected frame numbers such as 100-250, not {text!r}")
    first, mark, last = found.groups()
    last = last if mark else first
    return slice(int(first or 0), int(last) + (mark != ":") if last else None)


def by_camera(kind: Callable[[str], object]) -> Callable[..., dict[str, object]]:
    """The callback of an option that takes CAMERA=VALUE, any number of times."""

    def read(_: click.Context, option: click.Parameter, texts: tuple[str, ...]) -> dict[str, object]:
        values: dict[str, object] = {}
        for text in texts:
            name, _equals, value = (part.strip() for part in text.partition("="))
            if name in values:
                raise click.BadParameter(f"camera {name} is given twice")
            with suppress(ValueError):
                if name and value:
                    values[name] = kind(value)
                    continue
            raise click.BadParameter(f"expected {option.metavar}, not {text!r}")
        return values

    return read


_PATH = click.Path(path_type=Path)
_OPTIONS = {
    "rig": click.option(
        "--rig", type=_PATH, metavar="PATH", help="A calibration in place of the take's own."
    ),
    "cameras": click.option("--cameras", type=name_list, metavar="A,B", help="Use these cameras only."),
    "frames": click.option("--frames", type=frame_range, metavar="FIRST-LAST", help="Use these frames only."),
    "background": click.option(
        "--background",
        type=_PATH,
        metavar="DIR",
        help="Plates, as images or videos: DIR/<camera>.png or .mp4.",
    ),
    "pair": click.option(
        "--pair",
        multiple=True,
        callback=by_camera(Path),
        metavar="CAMERA=FILE",
        help="A camera's video or folder of images, where the names do not tell.",
    ),
    "size": size_option,
    "turn": click.option(
        "--turn",
        multiple=True,
        callback=by_camera(int),
        metavar="CAMERA=DEGREES",
        help="Its frames are turned so far clockwise from the calibrated picture.",
    ),
    "fit": click.option(
        "--fit",
        type=click.Choice(FITS, case_sensitive=False),
        help="How frames of another shape were made from the calibrated picture.",
    ),
    "match": click.option(
        "--match",
        type=click.Choice(MATCHES, case_sensitive=False),
        help="Pair the cameras' frames by their times, by the numbers in their names, or in order.",
    ),
    "stills": click.option(
        "--stills", is_flag=True, help="Each calibrated image is a view of a still scene."
    ),
}


def take_options[Command: Callable[..., object]](command: Command) -> Command:
    """Add the options that say how to read a take."""
    for option in reversed(_OPTIONS.values()):
        command = option(command)
    return command


def opened(path: Path, settings: dict[str, Any]) -> Take:
    """It takes its own options out of `settings`."""
    reuse_freed_memory()
    with loading():
        from mvos_stream.take import Take  # not at the top, so that --help stays quick

    return Take(path, **reading_among(settings))


def reading_among(settings: dict[str, Any]) -> dict[str, Any]:
    """`Take`'s keyword arguments, which it takes out of `settings`."""
    return {name: settings.pop(name) for name in _OPTIONS}


def opens_take(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command TAKE and the options that say how to read it. It gets the open Take as `take`."""

    @wraps(command)
    def with_take(take: Path, **settings: Any) -> None:
        command(take=opened(take, settings), **settings)

    return click.argument("take", type=click.Path(path_type=Path))(take_options(with_take))
