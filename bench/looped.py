"""Long takes that cost little to make: one lap of video, forth and back, and its packets over and over."""

import shutil
from collections.abc import Mapping, Sequence
from fractions import Fraction
from pathlib import Path

import av

from bench.takes import lap_of
from mvos_stream.core.arrays import Image
from mvos_stream.core.rig import Rig
from mvos_stream.media.images import write_image
from mvos_stream.media.take_parts import PLATES, RIG_FILE, VIDEOS
from mvos_stream.media.video import VideoWriter
from mvos_stream.take import Take


def write_lap(
    folder: Path, rig: Rig, fps: float, frames: Sequence[Mapping[str, Image]], plates: Mapping[str, Image]
) -> Path:
    """A take in H.264."""
    for part in (VIDEOS, PLATES):
        (folder / part).mkdir(parents=True)
    rig.save(folder / RIG_FILE)
    for name, plate in plates.items():
        write_image(folder / PLATES / f"{name}.png", plate)
    for name in rig.names:
        with VideoWriter(folder / VIDEOS / f"{name}.mp4", fps, crf=20) as video:
            for index in lap_of(len(frames)):
                video.write(frames[index][name])
    return folder


def lap_from(take: Take, folder: Path) -> Path:
    return write_lap(folder, take.rig, take.fps, [instant.images for instant in take], take.backgrounds)


def repeated(lap: Path, laps: int, folder: Path) -> Path:
    shutil.copytree(lap, folder, ignore=shutil.ignore_patterns("*.mp4"))
    for path in (lap / VIDEOS).iterdir():
        with av.open(folder / VIDEOS / path.name, "w") as out:
            for number in range(laps):
                with av.open(path) as source:
                    stream = source.streams.video[0]
                    copy = out.streams[0] if number else out.add_stream_from_template(stream)
                    shift = number * round(Fraction(stream.frames) / stream.average_rate / stream.time_base)
                    for packet in source.demux(stream):
                        if packet.size:
                            packet.pts, packet.dts, packet.stream = (
                                packet.pts + shift,
                                packet.dts + shift,
                                copy,
                            )
                            out.mux(packet)
    return folder
