"""What the engine can find wrong with a view."""

from enum import StrEnum


class Fault(StrEnum):
    BLANK = "blank"  # the frame shows nothing
    FROZEN = "frozen"  # it repeats the one before while the other views move
    STALE_PLATE = "stale-plate"  # much of the set no longer looks as the plate shows it
    DISAGREES = "disagrees"  # it sees no subject where the others agree on one
    LOST = "lost"  # there was a subject, and it vanished without leaving
