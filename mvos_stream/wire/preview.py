"""An instant at the size of a screen: frames with their own masks, shrunk before they travel."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import cv2
import numpy as np

from mvos_stream.core.arrays import Array, Mask
from mvos_stream.core.camera import MAX_SIDE_PX, Pose
from mvos_stream.core.errors import InputError
from mvos_stream.wire.frames import check_view, read_pose
from mvos_stream.wire.messages import Fields, Malformed, Message, Packet, Part, pack
from mvos_stream.wire.pixels import Pixels
from mvos_stream.wire.results import Parcel
from mvos_stream.wire.runs import decode_runs, encode_as_it_is, encode_runs

MAX_VIEWS = 256
MAX_PIXELS = 40_000_000  # of all views together; more than an 8K screen has
SAMPLES = 600
_POINT = np.dtype(("<f8", 3))


@dataclass(frozen=True, eq=False)
class Tile:
    size: tuple[int, int]  # of the camera's frame
    pixels: Pixels  # shrunk, unless it is a JPEG that nobody has decoded
    mask: Mask | None  # of the size of `pixels`, as is `ignored`
    ignored: Mask | None
    pose: Pose | None


@dataclass(frozen=True, eq=False)
class Preview:
    run: int
    index: int
    tiles: dict[str, Tile]
    samples: Array


def read_widths(request: Fields) -> dict[str, int]:
    """How wide each view is wanted."""
    views = request.children("views")
    if len(views) > MAX_VIEWS:
        raise InputError(f"a preview may have up to {MAX_VIEWS} views")
    return {view.text("camera"): view.integer("width", 1, MAX_SIDE_PX) for view in views}


def shrunk(image: Array, width: int) -> Array:
    """Linear, whose cost follows the small picture: averaging would read every pixel of the large one."""
    if width >= image.shape[1]:
        return image
    height = max(1, round(image.shape[0] * width / image.shape[1]))
    return cv2.resize(image, (width, height), interpolation=cv2.INTER_LINEAR)


def preview_of(parcel: Parcel, ignored: Mapping[str, Mask], widths: Mapping[str, int]) -> Preview:
    result, tiles, room = parcel.result, {}, MAX_PIXELS
    for name, width in widths.items():
        image, pixels = result.frames.get(name), parcel.pixels.get(name)
        if image is None and pixels and pixels.encoding == "raw":
            image = pixels.decode()
        if image is not None:
            size = image.shape[1], image.shape[0]
            pixels = Pixels.of(shrunk(image, width))
            room -= pixels.size[0] * pixels.size[1]
        elif pixels:
            size = pixels.size
        else:
            continue
        if room < 0:
            raise InputError(f"a preview may have up to {MAX_PIXELS // 10**6} million pixels")
        mask, unseen = (
            shrunk(each[name], width) if name in each else None for each in (result.masks, ignored)
        )
        tiles[name] = Tile(size, pixels, mask, unseen, result.poses.get(name))
    return Preview(result.run, result.index, tiles, result.samples[:: len(result.samples) // SAMPLES + 1])


def pack_preview(preview: Preview, number: int, jpeg_quality: int | None) -> Packet:
    entries, parts = [], list[Part]([preview.samples.astype(_POINT.base).tobytes()])
    for name, tile in preview.tiles.items():
        if jpeg_quality and tile.pixels.encoding == "raw":
            tile = replace(tile, pixels=Pixels.of(tile.pixels.decode(), jpeg_quality))
        entry: dict[str, object] = {"camera": name, "size": tile.size, "frame": tile.pixels.fields}
        parts.append(tile.pixels.data)
        if tile.mask is not None:
            runs, is_matte = encode_as_it_is(tile.mask)
            parts.append(runs)
            entry |= {"mask": True, "soft": is_matte}
        if tile.ignored is not None:
            parts.append(encode_runs(tile.ignored))
        entries.append(entry | {"ignored": tile.ignored is not None, "pose": tile.pose and tile.pose.fields})
    return pack("done", parts, id=number, run=preview.run, index=int(preview.index), views=entries)


def read_preview(message: Message) -> Preview:
    entries, tiles = message.children("views"), {}
    parts = iter(message.expect_parts(1 + sum(1 + one.flag("mask") + one.flag("ignored") for one in entries)))
    if len(points := next(parts)) % _POINT.itemsize:
        raise Malformed(f"samples take {_POINT.itemsize} bytes each")
    for entry in entries:
        name, pixels = entry.text("camera"), Pixels.read(entry.child("frame"), next(parts))
        check_view(None, name, pixels.size, "the preview")
        mask = decode_runs(next(parts), pixels.size, entry.flag("soft")) if entry.flag("mask") else None
        ignored = decode_runs(next(parts), pixels.size) if entry.flag("ignored") else None
        tiles[name] = Tile(entry.size("size"), pixels, mask, ignored, read_pose(entry))
    return Preview(message.integer("run"), message.integer("index"), tiles, np.frombuffer(points, _POINT))
