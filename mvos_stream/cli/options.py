"""Options that several commands share."""

import re
from collections.abc import Callable, Iterable
from pathlib import Path

import click
from click.core import ParameterSource

from mvos_stream.core.options import MAX_GROW_PX, MAX_WINDOW, METHODS, PRIORS, STARTS, SUPERPIXELS, Options
from mvos_stream.wire.defaults import MASKS_ADDRESS

_ENGINE_OPTIONS = (
    click.option(
        "--method",
        type=click.Choice(METHODS),
        default=Options.method,
        help="'paper' runs Djelouah et al. (2013) as written.",
    ),
    click.option(
        "--window",
        type=click.IntRange(1, MAX_WINDOW),
        default=Options.window,
        metavar="N",
        help="Instants in the cut.",
    ),
    click.option(
        "--lookahead",
        type=click.IntRange(0, MAX_WINDOW - 1),
        default=Options.lookahead,
        metavar="L",
        help="How many of them follow the one that is emitted; below the window.",
    ),
    click.option(
        "--start",
        type=click.Choice(STARTS),
        default=Options.start,
        help="'empty': the first frames show the empty stage, and serve as the plate.",
    ),
    click.option(
        "--strokes",
        type=click.Path(path_type=Path),
        metavar="DIR",
        help="DIR/<camera>/<frame>.png: blue marks subject, red marks background.",
    ),
    click.option(
        "--hints",
        type=click.Path(path_type=Path),
        metavar="DIR",
        help="DIR/<camera>/<frame>.png: masks or probabilities of your own, for any views and frames.",
    ),
    click.option(
        "--prior",
        type=click.Choice(PRIORS),
        default=Options.prior,
        help="'sam', an optional extra: SAM 2.1 outlines the subject at the start and when confidence drops.",
    ),
    click.option(
        "--prior-model",
        default=Options.prior_model,
        metavar="NAME|DIR",
        help="The prior's model: its name on Hugging Face, or a folder.",
    ),
    click.option(
        "--volume",
        metavar="X0,Y0,Z0,X1,Y1,Z1",
        help="Opposite corners of a box that holds the subject, in the rig's units; it replaces the "
        "cameras' common volume.",
    ),
    click.option(
        "--ignore",
        type=click.Path(path_type=Path),
        metavar="DIR",
        help="DIR/<camera>.png: white marks pixels that are never subject, and where that camera has no say.",
    ),
    click.option(
        "--grow",
        type=click.IntRange(0, MAX_GROW_PX),
        default=Options.grow,
        metavar="PX",
        help="Widen the masks by so many pixels, for carving.",
    ),
    click.option("--soft", is_flag=True, help="Give alpha mattes: 0 to 255 along the outline."),
    click.option(
        "--superpixels",
        type=click.Choice(SUPERPIXELS),
        default=Options.superpixels,
        help="What draws the superpixels; 'fast-slic' is an optional extra.",
    ),
)


def engine_options[Command: Callable[..., object]](command: Command) -> Command:
    """Add the engine's options to a command. Their values are `Segmenter`'s keyword arguments."""
    for option in reversed(_ENGINE_OPTIONS):
        command = option(command)
    return command


def learning_options[Command: Callable[..., object]](command: Command) -> Command:
    """Add the options that say what a take's background is learned from."""
    causal = click.option(
        "--causal", is_flag=True, help="Do not read the take first to learn its background."
    )
    return causal(click.option("--no-plate", is_flag=True, help="Ignore the take's plates.")(command))


def given_among(names: Iterable[str]) -> list[str]:
    """The options with these parameter names that the user has set, as they are typed."""
    context, wanted = click.get_current_context(), set(names)
    return [
        each.opts[0]
        for each in context.command.params
        if each.name in wanted and context.get_parameter_source(each.name) is not ParameterSource.DEFAULT
    ]


node_option = click.option(
    "--from", "--to", "address", default=MASKS_ADDRESS, metavar="ADDR", help="The node's masks address."
)
keys_option = click.option(
    "--keys",
    type=click.Path(path_type=Path),
    metavar="DIR",
    help="This program's own folder of those that `mvos keys` made.",
)


def image_size(text: str) -> tuple[int, int]:
    """The type of an option that takes WxH."""
    if not (sides := re.fullmatch(r"\s*([0-9]{1,6})\s*[x\u00d7*,]\s*([0-9]{1,6})\s*", text, re.IGNORECASE)):
        raise ValueError(f"expected width and height in pixels, such as 1920x1080, not {text!r}")
    return int(sides[1]), int(sides[2])


size_option = click.option(
    "--size", type=image_size, metavar="WxH", help="The calibrated size, where the file stores none."
)


def name_list(text: str) -> list[str]:
    """The type of an option that takes names with commas between them."""
    return [name.strip() for name in text.split(",") if name.strip()]
