"""One function for each fault. It returns what it measured, for the benchmark and for the tests."""

import re
import resource
import signal
import time
from collections.abc import Sequence
from contextlib import closing
from itertools import pairwise
from typing import Any

import numpy as np

from bench.resident import memory_mb
from bench.studio.camera import TAKE_FPS
from bench.studio.hosts import Hosts
from bench.studio.junk import flood
from bench.studio.rehearsal import Rehearsal, Seen
from mvos_stream.wire.keys import make_keys

Figures = dict[str, Any]
WRONG_CLOCK = "bench.studio.wrong_clock"


def restarts(studio: Rehearsal, order: Sequence[str], numbered: bool) -> Figures:
    """Seconds from a process's being ready to masks of all views. `order` holds node, cameras, watcher."""
    running = {}
    for part in order:
        if part == "watcher":
            studio.watch()
        elif part == "node":
            studio.ready(running.setdefault("node", studio.node()))
        else:
            running |= {name: studio.camera(name, numbered=numbered) for name in studio.names}
            for name in studio.names:
                studio.ready(running[name])
    ready_at = time.monotonic()
    figures = {"start": studio.whole_instant().at - ready_at}
    for victim in ("node", studio.names[0]):
        running[victim].kill()
        running[victim].wait()
        killed_at = time.monotonic()
        running[victim] = studio.node() if victim == "node" else studio.camera(victim, numbered=numbered)
        ready_at = studio.ready(running[victim])
        figures["node" if victim == "node" else "camera"] = studio.whole_instant(killed_at).at - ready_at
    figures["runs"] = len({seen.run for seen in studio.seen})
    figures["others ended"] = sum(process.poll() is not None for process in running.values())
    return figures


def one_camera_fails(studio: Rehearsal, seconds: float) -> Figures:
    """By phase: the first camera's state, the others' IoU, and the share of instants that hold them."""
    _, cameras = go_live(studio)
    victim, others, figures = studio.names[0], studio.names[1:], {}

    def measure(phase: str, state: str) -> None:
        began = len(studio.seen)  # the moments in which it fails count too
        studio.until(lambda: studio.status()["cameras"][victim]["state"] == state)
        studio.during(seconds)
        seen = studio.seen[began:]
        figures[phase] = {
            "state": state,
            "iou": float(np.mean([each.iou[name] for each in seen for name in others if name in each.iou])),
            "kept": float(np.mean([set(others) <= set(each.iou) for each in seen])),
        }

    measure("all well", "live")
    for phase, stop, state, resume in (
        ("hangs", signal.SIGSTOP, "silent", signal.SIGCONT),
        ("repeats its picture", signal.SIGUSR2, "frozen", signal.SIGUSR2),
    ):
        cameras[0].send_signal(stop)
        measure(phase, state)
        cameras[0].send_signal(resume)
        studio.whole_instant(time.monotonic())
    cameras[0].kill()
    measure("dies", "absent")
    studio.camera(victim)
    measure("is back", "live")
    return figures


def subscriber_stalls(studio: Rehearsal, seconds: float) -> Figures:
    node, _ = go_live(studio)
    studio.ready(reader := studio.start("bench.studio.stalling", studio.masks))
    lines = (tuple(map(float, line.split())) for line in reader.stdout or ())
    before, before_mb = studio.during(min(seconds, 20)), memory_mb(node.pid)
    reader.send_signal(signal.SIGSTOP)
    stalled, stalled_mb = studio.during(seconds), memory_mb(node.pid)
    reader.send_signal(signal.SIGCONT)
    read, after = [], stalled[len(stalled) // 2].index
    while not read or read[-1][0] < after:
        read.append(next(lines))
    index, age_ms, missed = read[-1]
    studio.until(lambda: studio.seen[-1].index >= index)
    return {
        "rate before": _rate(before),
        "rate in the stall": _rate(stalled),
        "MB before": before_mb,
        "MB after": stalled_mb,
        "first age ms": age_ms,
        "instants behind": stalled[-1].index - index,
        "stale results": sum(stalled[0].index <= each[0] for each in read[:-1]),
        "missed": missed,
        "truly missed": sum(read[0][0] <= seen.index <= index for seen in studio.seen) - len(read),
    }


def bad_network(studio: Rehearsal, numbered: bool, seconds: float) -> Figures:
    """Cameras in step, each on a keyed host of its own, through 50 ms of jitter each way.

    Their clocks are up to 2 s from the node's and drift. One steps, then the node's; then one host is cut
    off for 5 s, and then all.
    """
    hosts = studio.stack.enter_context(closing(Hosts(1 + len(studio.names))))
    make_keys(studio.folder / "keys", ["client"])
    studio.keys, studio.frames = studio.folder / "keys", "tcp://0.0.0.0:5570"
    studio.masks = f"ipc://{studio.folder / 'masks'}"  # a file, which the watcher reaches from outside
    node = studio.node(on=hosts.on(0), under=(WRONG_CLOCK, 0, 0, -30))
    studio.ready(studio.start("bench.studio.jitter", hosts.address(0), 6570, 5570, 50, on=hosts.on(0)))
    clocks = [(2, 500e-6, -0.1), (-2, -500e-6, 0), (1, 50e-6, 5), (0, 0, 0)]
    terms = {"to": f"tcp://{hosts.address(0)}:6570", "numbered": numbered}
    cameras = [
        studio.camera(name, hosts.on(number), (WRONG_CLOCK, *clock), **terms)
        for number, (name, clock) in enumerate(zip(studio.names, clocks, strict=True), 1)
    ]
    studio.watch()
    studio.whole_instant()
    calm = studio.during(seconds)
    offsets = [camera["clock_offset_ms"] for camera in studio.status()["cameras"].values()]
    first = len(studio.seen)
    for process in (cameras[0], cameras[2], node):
        process.send_signal(signal.SIGUSR1)
        studio.whole_instant(time.monotonic() + seconds / 3)
    figures = {"whole": _whole(studio, calm), "whole through steps": _whole(studio, studio.seen[first:])}
    for phase, numbers in (("one host", [1]), ("all hosts", range(1, 1 + len(cameras)))):
        for number in numbers:
            hosts.cut_off(number)
        figures[f"instants without {phase}"] = len(studio.during(5))
        for number in numbers:
            hosts.plug(number)
        healed_at = time.monotonic()
        figures[f"s to recover {phase}"] = studio.whole_instant(healed_at).at - healed_at
        studio.during(seconds / 3)
    mixed = sum(np.ptp(list(seen.exposures.values())) > 0.1 / TAKE_FPS for seen in studio.seen)
    return figures | {
        "instants": len(studio.seen),
        "mixed": int(mixed),
        "runs": len({seen.run for seen in studio.seen}),
        "offsets ms": offsets,
        "s behind Unix time": time.time() - studio.seen[-1].time_ns / 1e9,
        "ended": sum(process.poll() is not None for process in (node, *cameras)),
    }


def free_running(studio: Rehearsal, seconds: float, seed: int) -> Figures:
    """At random phases, 25 and 30 fps by turns; one camera's frames come 200 ms late, and it says so."""
    rng = np.random.default_rng(seed)
    delayed = rng.choice(studio.names)
    terms = [
        {"fps": (25, 30)[number % 2], "phase": rng.random(), "delay": 0.2 * (name == delayed)}
        for number, name in enumerate(studio.names)
    ]
    go_live(studio, terms)
    seen = studio.during(seconds)
    return {
        "whole": _whole(studio, seen),
        "rate": _rate(seen),
        "widest spread ms": 1000 * max(float(np.ptp(list(each.exposures.values()))) for each in seen),
        "latency ms": 1000 * float(np.median([each.latency_s for each in seen])),
        "skews ms": [camera["skew_ms"] for camera in studio.status()["cameras"].values()],
    }


def bad_messages(studio: Rehearsal, count: int, spare_mb: int = 400) -> Figures:
    """The last camera's name sends junk, while the node may take `spare_mb` more address space."""
    studio.ready(node := studio.node())
    for name in studio.names[:-1]:
        studio.camera(name)
    studio.watch()
    studio.until(lambda: len(studio.seen) > TAKE_FPS)
    cap = round(memory_mb(node.pid, "VmSize") + spare_mb) << 20
    resource.prlimit(node.pid, resource.RLIMIT_AS, (cap, cap))
    before_mb, first, began_at = memory_mb(node.pid, "VmHWM"), len(studio.seen), time.monotonic()
    flood(studio.frames, studio.names[-1], count, past_the_part_limit=3)
    seconds, seen = time.monotonic() - began_at, studio.seen[first:]
    studio.until(lambda: studio.seen[-1].at > began_at + seconds + 0.5)
    status = studio.status()
    return {
        "refused": status["refused"],
        "cut off": status["broken"],
        "log lines": len(re.findall("refused a|broke off", studio.log("node"))),
        "seconds": seconds,
        "rate": len(seen) / seconds,
        "peak MB added": memory_mb(node.pid, "VmHWM") - before_mb,
    }


def slow_lossless(studio: Rehearsal) -> Figures:
    """The node and the recorder are each stopped for two thirds of the time."""
    out, frames = studio.folder / "masks", len(list((studio.take / "images" / studio.names[0]).iterdir()))
    studio.ready(node := studio.node())
    recorder = studio.start("mvos_stream", "record", "--from", studio.masks, "--out", out)
    replay = studio.start("mvos_stream", "replay", studio.take, "--to", studio.frames, "--lossless")
    studio.until(lambda: studio.status()["segmented"])
    while recorder.poll() is None:
        for process in (node, recorder):
            process.send_signal(signal.SIGSTOP)
            time.sleep(0.1)
        node.send_signal(signal.SIGCONT)
        time.sleep(0.03)
        recorder.send_signal(signal.SIGCONT)
        time.sleep(0.02)
    paths = [sorted((out / name).iterdir()) for name in studio.names]
    return {
        "exits": [replay.wait(), recorder.returncode],
        "every instant once": all([int(path.stem) for path in each] == list(range(frames)) for each in paths),
        "in order": all(a.stat().st_mtime_ns <= b.stat().st_mtime_ns for a, b in pairwise(paths[0])),
    }


def go_live(studio: Rehearsal, terms: Sequence[dict[str, Any]] = ()) -> tuple[Any, list[Any]]:
    studio.ready(node := studio.node())
    terms = terms or [{}] * len(studio.names)
    cameras = [studio.camera(name, **each) for name, each in zip(studio.names, terms, strict=True)]
    studio.watch()
    studio.whole_instant()
    return node, cameras


def _whole(studio: Rehearsal, seen: Sequence[Seen]) -> float:
    return float(np.mean([len(each.exposures) == len(studio.names) for each in seen]))


def _rate(seen: Sequence[Seen]) -> float:
    return (len(seen) - 1) / (seen[-1].at - seen[0].at)
