"""The states of a camera's stream, as the status names them."""

from enum import StrEnum


class State(StrEnum):
    LIVE = "live"
    LATE = "late"
    FROZEN = "frozen"
    SILENT = "silent"
    ABSENT = "absent"


TROUBLES = {
    State.LATE: "its frames come, but fit no instant; state its delay, or raise the node's --deadline",
    State.SILENT: "its publisher has stopped sending; check the camera and the network",
    State.ABSENT: "no publisher sends it; check that it is plugged in and that its capture program runs",
}
