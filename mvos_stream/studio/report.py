"""A node's status, as text for an operator."""

from collections.abc import Iterator
from typing import Any

from mvos_stream.core.faults import WORDING
from mvos_stream.wire.states import TROUBLES

_COLUMNS = {
    "state": ("state", "s"),
    "rate": ("fps", ".1f"),
    "skew_ms": ("skew ms", "+.1f"),
    "age_ms": ("age ms", ".0f"),
    "dropped": ("dropped", "d"),
    "missing": ("missing", "d"),
    "agreement": ("agreement", ".2f"),
    "clock_offset_ms": ("clock ms", "+.1f"),
    "clock_drift_ppm": ("drift ppm", "+.0f"),
}


def report(status: dict[str, Any]) -> str:
    cameras = status["cameras"]
    troubles = (name + trouble for name, camera in cameras.items() for trouble in troubles_of(camera))
    parts = [_summary(status), _table(cameras), troubles]
    return "\n\n".join(text for lines in parts if (text := "\n".join(lines)))


def _summary(status: dict[str, Any]) -> Iterator[str]:
    latency = "" if status["latency_ms"] is None else f", {status['latency_ms']:.0f} ms after capture"
    yield f"{status['rate']:.1f} instants a second{latency}" if status["run"] else "No frames are coming."
    yield (
        "{segmented} instants done, {dropped} dropped; {publishers} publishers, {subscribers} subscribers; "
        "{refused} messages refused, {broken} connections broken, {denied} keys denied"
    ).format_map(status)
    if status["rig"]:
        volume = ",".join(f"{each:g}" for each in status["volume"] or ()) or "what the cameras share"
        yield f"Plates: {', '.join(status['plates']) or 'none'}. Volume: {volume}."
    else:
        yield "The node has no rig: it passes frames on, and makes no masks."
    if stages := {name: ms for name, ms in status["stages"].items() if "." not in name}:
        times = (f"{name} {ms['mean_ms']:.1f}/{ms['worst_ms']:.1f}" for name, ms in stages.items())
        yield f"ms per instant, mean/worst: {', '.join(times)}"


def _table(cameras: dict[str, Any]) -> Iterator[str]:
    rows = [["camera", *(title for title, _ in _COLUMNS.values())]]
    for name, camera in cameras.items():
        cells = (
            "-" if camera[key] is None else format(camera[key], form) for key, (_, form) in _COLUMNS.items()
        )
        rows.append([name, *cells])
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows if cameras else ():
        cells_and_widths = enumerate(zip(row, widths, strict=True))
        yield "  ".join(
            cell.ljust(width) if at < 2 else cell.rjust(width) for at, (cell, width) in cells_and_widths
        )


def troubles_of(camera: dict[str, Any]) -> list[str]:
    """What is wrong with a camera of the status, and what to do, to follow its name."""
    if camera.get("state") in TROUBLES:
        return [f" is {camera['state']}: {TROUBLES[camera['state']]}"]
    faults = filter(None, (WORDING.get(fault) for fault in camera["faults"]))
    return [f": {fault.trouble}: {fault.remedy}" for fault in faults]
