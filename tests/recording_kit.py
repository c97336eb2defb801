"""What the recording tests share: recordings written without a node."""

import struct
from functools import cache

from mvos_stream.media.images import encode_image, read_image
from mvos_stream.media.recording.layout import StoredInstant, StoredView
from mvos_stream.media.recording.writer import RecordingWriter
from mvos_stream.media.signed_png import encode_png
from mvos_stream.media.synthetic import Scene

TINY = Scene(cameras=3, size=(64, 48), frames=12)
START_NS, PERIOD_NS, SKEW_NS = 1_700_000_000 * 10**9, 40_000_000, 1000
TURNED = b"Exif\0\0II*\0\x08\0\0\0\x01\0" + struct.pack("<HHII", 0x112, 3, 1, 3) + bytes(4)


def upside_down(jpeg):
    return jpeg[:2] + b"\xff\xe1" + struct.pack(">H", len(TURNED) + 2) + TURNED + jpeg[2:]


@cache
def stored(index, without=(), scene=TINY, suffix=".jpg"):
    instant, masks = scene.render(index % scene.frames)
    time_ns = START_NS + index * PERIOD_NS
    views = {
        name: StoredView(
            scene.size,
            time_ns + place * SKEW_NS,
            encode_image(image, suffix),
            encode_png(masks[name]),
            0.75,
            pose=instant.poses.get(name),
        )
        for place, (name, image) in enumerate(instant.images.items())
        if name not in without
    }
    return StoredInstant(index, time_ns, views)


def write_recording(path, instants, rig=TINY.rig, plates=None, finish=True, per_chunk=3):
    writer = RecordingWriter(path, rig)
    for place, instant in enumerate(instants):
        writer.write(instant)
        if not place:
            writer.write_plates({name: encode_png(plate) for name, plate in (plates or {}).items()})
        if place % per_chunk == 0:
            writer.flush()
    writer.finish() if finish else writer.flush()
    writer.close()
    return path


def masks_in(folder):
    paths = folder.glob("*/[0-9]*.png")
    return {(path.parent.name, int(path.stem)): read_image(path, 0).tobytes() for path in paths}


def masks_of(recording):
    return {
        (name, result.index): mask.tobytes()
        for result in recording.results()
        for name, mask in result.masks.items()
    }
