"""What the engine can find wrong with a view, and how to tell the user."""

from collections.abc import Iterable
from enum import StrEnum
from typing import NamedTuple


class Fault(StrEnum):
    BLANK = "blank"  # the frame shows nothing
    FROZEN = "frozen"  # it repeats the one before while the other views move
    STALE_PLATE = "stale-plate"  # much of the set no longer looks as the plate shows it
    DISAGREES = "disagrees"  # it sees no subject where the others agree on one
    LOST = "lost"  # there was a subject, and it vanished without leaving


def known_faults(names: Iterable[str]) -> tuple[Fault, ...]:
    """A later release may name faults that this one has not heard of."""
    return tuple(Fault(name) for name in names if name in list(Fault))


class Wording(NamedTuple):
    trouble: str
    remedy: str
    relief: str  # said when it is over


WORDING = {
    Fault.BLANK: Wording(
        "the picture is blank",
        "check the lens cap, the cable and the exposure",
        "the picture is back",
    ),
    Fault.FROZEN: Wording(
        "the picture is frozen",
        "check the camera and the program that sends its frames",
        "the picture moves again",
    ),
    Fault.STALE_PLATE: Wording(
        "the plate no longer fits the set",
        "take a new picture of the empty stage, and check that the camera has not moved",
        "the plate fits again",
    ),
    Fault.DISAGREES: Wording(
        "the view disagrees with the others",
        "check that nothing blocks it and that it runs in step, or calibrate it again",
        "the view agrees with the others again",
    ),
    Fault.LOST: Wording(
        "the subject is lost",
        "check the light, and that the subject is inside the volume",
        "the subject is found, or has left",
    ),
}
