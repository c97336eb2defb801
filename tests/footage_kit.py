"""Footage whose every frame says which camera took it and when."""

import struct
from fractions import Fraction

import av
import numpy as np

from mvos_stream import Rig
from mvos_stream.media.images import encode_image, write_image
from mvos_stream.media.synthetic import Scene

SIZE = (96, 64)
RIG = Scene(cameras=4, size=SIZE, frames=1).rig


def stamped(camera, moment, size=SIZE):
    """Black and white bars that survive any codec: the camera's number, then the moment, in binary."""
    bits = [(camera << 9 | moment) >> place & 1 for place in range(12)]
    row = np.array(bits, np.uint8)[np.arange(size[0]) * 12 // size[0]] * 255
    return np.ascontiguousarray(np.broadcast_to(row[None, :, None], (size[1], size[0], 3)))


def stamp_of(image):
    """(camera, moment)."""
    bars = image[len(image) // 2, (2 * np.arange(12) + 1) * image.shape[1] // 24, 1] > 127
    return divmod(sum(int(bit) << place for place, bit in enumerate(bars)), 512)


def stamps(take):
    return {
        instant.index: {name: stamp_of(image) for name, image in instant.images.items()} for instant in take
    }


def write_video(path, images, ticks=None, rate=30, codec="h264", rotation=0, tick=None, **options):
    """`ticks` are the frames' times, in periods of `rate`, or else in units of `tick` seconds."""
    tick = tick or 1 / Fraction(rate)
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(path, "w") as file:
        stream = file.add_stream(codec, Fraction(rate), options, time_base=tick)
        stream.codec_context.height, stream.codec_context.width = images[0].shape[:2]
        stream.codec_context.pix_fmt = "yuvj420p" if codec == "mjpeg" else "yuv420p"
        stream.codec_context.thread_count = 1
        stream.set_display_rotation(rotation)
        for time, image in zip(ticks or range(len(images)), images, strict=True):
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(image), "bgr24")
            frame.pts, frame.time_base = time, tick
            file.mux(stream.encode(frame))
        file.mux(stream.encode())
    return path


def film_of(path, camera, moments=range(3), **how):
    return write_video(path, [stamped(camera, moment) for moment in moments], **how)


def photograph(path, camera, moment=0, size=SIZE):
    path.parent.mkdir(parents=True, exist_ok=True)
    write_image(path, stamped(camera, moment, size))


def with_orientation(image, tag):
    """A JPEG of these stored pixels, with an EXIF orientation."""
    content = encode_image(image, ".jpg")
    exif = b"Exif\0\0MM\0*" + struct.pack(">IHHHIHHI", 8, 1, 0x0112, 3, 1, tag, 0, 0)
    return content[:2] + b"\xff\xe1" + struct.pack(">H", 2 + len(exif)) + exif + content[2:]


def rig_named(names, offsets=(0, 0, 0, 0)):
    data = RIG.to_dict() | {"fps": None}
    pairs = zip(data["cameras"], names, offsets, strict=False)
    data["cameras"] = [camera | {"name": name, "offset": offset} for camera, name, offset in pairs]
    return Rig.from_dict(data)
