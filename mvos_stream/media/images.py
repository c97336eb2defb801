"""Image files. Python does the file work, since OpenCV fails quietly and, on Windows, on accents."""

import os
from contextlib import suppress
from pathlib import Path

import cv2
import numpy as np

from mvos_stream.core.arrays import Array, Image
from mvos_stream.core.camera import Camera
from mvos_stream.core.errors import InputError
from mvos_stream.core.image_headers import image_size, is_jpeg, without_exif
from mvos_stream.media.files import written_whole

IMAGE_SUFFIXES = (".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp", ".ppm", ".pgm")


def read_image(path: str | os.PathLike[str], flags: int = cv2.IMREAD_COLOR) -> Array:
    """By default BGR uint8, from grey and 16-bit files too, with the EXIF orientation applied."""
    try:
        image = cv2.imdecode(np.frombuffer(Path(path).read_bytes(), np.uint8), flags)
    except OSError as error:
        raise InputError(f"{path}: cannot read the image: {error.strerror}") from None
    except cv2.error:  # an empty file, or a header that claims an absurd size
        image = None
    if image is None:
        raise InputError(f"{path}: unreadable: the file is cut short, damaged or not an image")
    return image


def read_upright_jpeg(path: Path, size: tuple[int, int]) -> bytes | None:
    """The file's bytes, if it is a whole JPEG of this size with no EXIF data that might turn it."""
    with suppress(OSError, InputError):  # `read_image` says what is wrong
        data = path.read_bytes() if path.suffix.lower() in (".jpg", ".jpeg") else b""
        is_whole = is_jpeg(data) and data.endswith(b"\xff\xd9")
        if is_whole and image_size(data) == size and without_exif(data) == data:
            return data
    return None


def read_view(path: Path, camera: Camera) -> Image:
    """An image that must fit a camera's calibration."""
    image = read_image(path)
    camera.check_image(image, str(path))
    return image


def painted(alpha: Array) -> Array:
    """Where a layer shows. It is judged against the strongest alpha, as a layer may be translucent."""
    return np.asarray(alpha > np.max(alpha) / 2)


def encode_image(image: Array, suffix: str) -> bytes:
    encoded, content = cv2.imencode(suffix, image)
    if not encoded:
        raise ValueError(f"an array of shape {image.shape} cannot be encoded as {suffix}")
    return content.tobytes()


def write_image(path: str | os.PathLike[str], image: Array) -> None:
    """Write the whole file or nothing, in the format that the suffix names."""
    path = Path(path)
    with written_whole(path) as partial:
        partial.write_bytes(encode_image(image, path.suffix))
