"""The messages that a subscriber gets: masks, and the end of a take."""

from collections.abc import Collection
from dataclasses import asdict, dataclass

from mvos_stream.core.faults import Fault
from mvos_stream.core.instant import Result
from mvos_stream.core.rig import Rig
from mvos_stream.wire.messages import Fields, Message, Packet, Part, pack
from mvos_stream.wire.pixels import Pixels
from mvos_stream.wire.runs import decode_runs, encode_as_it_is, encode_runs


@dataclass(frozen=True)
class TakeEnd:
    run: int
    count: int  # lossless: the instants that the source sent; live: those that were segmented
    lossless: bool
    complete: bool  # False if the source was lost before its end


def pack_take_end(end: TakeEnd) -> Packet:
    return pack("end", **asdict(end))


def read_take_end(message: Message) -> TakeEnd:
    return TakeEnd(
        message.integer("run"), message.integer("count"), message.flag("lossless"), message.flag("complete")
    )


def pack_masks(
    result: Result, cameras: Collection[str], with_frames: bool, soft: bool = False, **fields: int | bool
) -> Packet:
    """Without `soft`, mattes go as hard masks. `fields` are the delivery's: seq, missed and lossless."""
    names = [name for name in result.masks if name in cameras]
    frames = {name: Pixels.of(result.frames[name]) for name in names if with_frames}
    encode = encode_as_it_is if soft else lambda mask: (encode_runs(mask), False)
    encoded = [encode(result.masks[name]) for name in names]
    entries = [
        {
            "camera": name,
            "size": result.masks[name].shape[::-1],
            "confidence": min(max(float(result.confidence[name]), 0.0), 1.0),  # rounding may pass 1
            "capture_ns": int(result.capture_ns[name]),
            "frame": frames[name].fields if with_frames else None,
            "faults": result.faults.get(name),
            "soft": is_matte or None,
        }
        for name, (_, is_matte) in zip(names, encoded, strict=True)
    ]
    parts: list[Part] = [runs for runs, _ in encoded]
    parts += [frame.data for frame in frames.values()]
    header = {"run": result.run, "index": int(result.index), "time_ns": int(result.time_ns), **fields}
    return pack("masks", parts, views=entries, **header)


def read_masks(message: Message, rig: Rig) -> Result:
    result = Result(message.integer("index"), message.time_ns("time_ns"), {}, {}, {}, message.integer("run"))
    entries = message.children("views")
    parts = message.expect_parts(len(entries) + sum("frame" in entry for entry in entries))
    frame_parts = iter(parts[len(entries) :])
    for entry, runs in zip(entries, parts, strict=False):
        camera = rig[entry.text("camera")]
        camera.check_size(entry.size("size"), "the mask")
        result.masks[camera.name] = decode_runs(runs, camera.size, entry.flag("soft"))
        result.confidence[camera.name] = entry.fraction("confidence")
        result.capture_ns[camera.name] = entry.time_ns("capture_ns")
        if faults := _known_faults(entry):
            result.faults[camera.name] = faults
        if "frame" in entry:
            pixels = Pixels.read(entry.child("frame"), next(frame_parts))
            camera.check_size(pixels.size, "the frame")
            result.frames[camera.name] = pixels.decode()
    return result


def _known_faults(entry: Fields) -> tuple[Fault, ...]:
    """A later node may name faults that this version has not heard of."""
    names = entry.items("faults", str) if "faults" in entry else []
    return tuple(Fault(name) for name in names if name in list(Fault))
