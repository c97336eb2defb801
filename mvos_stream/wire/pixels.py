"""An image on the wire: raw BGR or JPEG. Its size is known before any pixel is decoded."""

from dataclasses import dataclass

import cv2
import numpy as np

from mvos_stream.core.arrays import Image
from mvos_stream.core.camera import MAX_SIDE_PX
from mvos_stream.core.errors import InputError
from mvos_stream.core.image_headers import image_size, is_jpeg
from mvos_stream.wire.messages import MAX_PART_BYTES, Fields, Malformed, Part


@dataclass(frozen=True, eq=False)
class Pixels:
    encoding: str  # "raw" or "jpeg"
    size: tuple[int, int]  # width, height
    data: Part

    def __post_init__(self) -> None:
        if len(self.data) > MAX_PART_BYTES:
            raise InputError(f"a frame may take up to {MAX_PART_BYTES >> 20} MiB: send it as JPEG")

    @classmethod
    def of(cls, image: Image | bytes, jpeg_quality: int | None = None) -> Pixels:
        """An array goes raw unless a quality is given. Bytes are a JPEG file, and pass untouched."""
        if isinstance(image, bytes):
            return cls("jpeg", jpeg_size(image), image)
        if not isinstance(image, np.ndarray) or image.dtype != np.uint8 or image.shape[2:] != (3,):
            raise InputError(
                "a frame must be a uint8 array of height x width x 3 in BGR order, or JPEG bytes"
            )
        if not image.size:
            raise InputError("the frame is empty")
        if jpeg_quality is not None:
            return cls.of(cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, jpeg_quality])[1].tobytes())
        return cls("raw", (image.shape[1], image.shape[0]), image.ravel().data)

    @classmethod
    def read(cls, fields: Fields, data: Part) -> Pixels:
        encoding, size = fields.text("encoding"), fields.size("size")
        if encoding not in ("raw", "jpeg"):
            raise Malformed(f"encoding must be raw or jpeg, not {encoding!r}")
        if encoding == "jpeg":
            return cls(encoding, jpeg_size(data), data)
        if len(data) != size[0] * size[1] * 3:
            raise Malformed(f"{len(data)} bytes are not a raw frame of size {size[0]}x{size[1]}")
        return cls(encoding, size, data)

    @property
    def fields(self) -> dict[str, object]:
        return {"encoding": self.encoding, "size": self.size}

    def decode(self) -> Image:
        data = np.frombuffer(self.data, np.uint8)
        if self.encoding == "raw":
            return data.reshape(self.size[1], self.size[0], 3)
        image = cv2.imdecode(data, cv2.IMREAD_COLOR | cv2.IMREAD_IGNORE_ORIENTATION)
        if image is None or image.shape[1::-1] != self.size:
            raise InputError("the JPEG is damaged or cut short")
        return np.asarray(image, np.uint8)


def jpeg_size(data: Part) -> tuple[int, int]:
    """Width and height, from the header alone."""
    try:
        width, height = image_size(data if is_jpeg(data) else b"")
    except InputError:
        raise Malformed("the frame is not a JPEG file") from None
    if not 0 < min(width, height) <= max(width, height) <= MAX_SIDE_PX:
        raise Malformed(f"the JPEG has size {width}x{height}; a side may be up to {MAX_SIDE_PX}")
    return width, height
