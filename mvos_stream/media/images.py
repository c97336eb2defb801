"""Image files. Python does the file work, since OpenCV fails quietly and, on Windows, on accents."""

import os
from collections.abc import Iterable
from contextlib import suppress
from itertools import takewhile
from pathlib import Path

import cv2
import numpy as np

from mvos_stream.core.arrays import Array, Image
from mvos_stream.core.camera import Camera
from mvos_stream.core.errors import InputError
from mvos_stream.core.image_headers import image_size, is_jpeg, without_exif
from mvos_stream.media.files import JPEG_SUFFIXES, written_whole
from mvos_stream.media.orientation import HEADER_BYTES, orientation_of

NEARLY_BLACK = 16  # grey levels; compression leaves this much on black
_DEEP_COLOUR = cv2.IMREAD_COLOR | cv2.IMREAD_ANYDEPTH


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


def read_frame(path: Path, upright: bool = True, bits: int | None = None) -> Image:
    """BGR uint8. `upright` applies the EXIF orientation.

    `bits` is how many of a 16-bit file's the camera fills; by default it is judged from this image.
    """
    image = read_image(path, _DEEP_COLOUR | (0 if upright else cv2.IMREAD_IGNORE_ORIENTATION))
    if image.dtype == np.uint16:
        image = np.minimum(image >> (bits or _bits_in(image)) - 8, 255)
    elif image.dtype.kind == "f":
        image = np.rint(255 * np.clip(np.nan_to_num(image), 0, 1))
    elif image.dtype != np.uint8:
        raise InputError(f"{path}: its pixels are {image.dtype}, not 8-bit, 16-bit or floating-point")
    return image.astype(np.uint8, copy=False)


def bits_filled(paths: Iterable[Path]) -> int | None:
    """Machine-vision cameras save 10, 12 or 14 bits in 16-bit files, which would otherwise read as black."""
    images = (read_image(path, _DEEP_COLOUR) for path in paths)
    return max(map(_bits_in, takewhile(lambda image: image.dtype == np.uint16, images)), default=None)


def _bits_in(image: Array) -> int:
    used = int(image.max()).bit_length()
    return max(8, used + used % 2)


def frame_size(path: Path, upright: bool = True) -> tuple[int, int]:
    """Width and height. A JPEG is not decoded, since a set of photographs would take a minute."""
    with suppress(OSError, InputError), path.open("rb") as file:  # `read_frame` says what is wrong
        if is_jpeg(head := file.read(HEADER_BYTES)):
            width, height = image_size(head)
            return (height, width) if upright and orientation_of(path).quarter_turns % 2 else (width, height)
    height, width = read_frame(path, upright).shape[:2]
    return width, height


def read_upright_jpeg(path: Path, size: tuple[int, int]) -> bytes | None:
    """The file's bytes, if it is a whole JPEG of this size with no EXIF data that might turn it."""
    with suppress(OSError, InputError):  # `read_image` says what is wrong
        data = path.read_bytes() if path.suffix.lower() in JPEG_SUFFIXES else b""
        is_whole = is_jpeg(data) and data.endswith(b"\xff\xd9")
        if is_whole and image_size(data) == size and without_exif(data) == data:
            return data
    return None


def read_view(path: Path, camera: Camera) -> Image:
    """An image that must fit a camera's calibration."""
    image = read_image(path)
    camera.check_image(image, str(path))
    return image


def read_layer(path: Path) -> Array:
    """A mask or the like, with the depth and channels that it was saved with."""
    image = read_image(path, cv2.IMREAD_UNCHANGED)
    if image.shape[2:] == (4,):
        return image
    return read_image(path, cv2.IMREAD_ANYDEPTH | cv2.IMREAD_ANYCOLOR)  # which heeds the EXIF orientation


def check_layer(image: Array, source: str) -> None:
    is_numeric = isinstance(image, np.ndarray) and image.dtype.kind in "buif" and image.size
    if not is_numeric or image.ndim < 2 or image.shape[2:] not in ((), (1,), (3,), (4,)):
        raise InputError(f"{source} must be an array of height x width, with 1, 3 or 4 channels")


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
