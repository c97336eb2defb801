import struct
import zlib

import av
import cv2
import numpy as np
import pytest

from mvos_stream.media.images import encode_image, read_image
from mvos_stream.media.signed_png import encode_signed, is_signed

NOISE = np.random.default_rng(0).integers(0, 256, (301, 203, 3), np.uint8)
IMAGES = {
    "empty": np.zeros((720, 1280), np.uint8),
    "full": np.full((5, 7), 255, np.uint8),
    "one pixel": np.full((1, 1), 255, np.uint8),
    "disc": cv2.circle(np.zeros((1080, 1920), np.uint8), (900, 500), 300, 255, -1),
    "every level, strided": NOISE[::-1, :, 1],
    "column-major": np.asfortranarray(NOISE[..., 0]),
    "picture": NOISE,
    "one row of a picture": NOISE[:1, ::2],
}


@pytest.mark.parametrize("name", IMAGES)
def test_two_decoders_read_the_same_pixels_back(tmp_path, name):
    image, path = IMAGES[name], tmp_path / "image.png"
    path.write_bytes(encode_signed(image))
    assert is_signed(path)
    np.testing.assert_array_equal(read_image(path, cv2.IMREAD_UNCHANGED), image, strict=True)
    with av.open(path) as container:
        frame = next(container.decode())
    assert frame.format.name == ("gray" if image.ndim == 2 else "rgb24")
    np.testing.assert_array_equal(frame.to_ndarray(), image if image.ndim == 2 else image[..., ::-1])


def test_a_mask_that_opencv_encoded_for_an_earlier_version_is_still_ours(tmp_path):
    plain, text = encode_image(IMAGES["full"], ".png"), b"tEXtSoftware\0mvos-stream"
    chunk = struct.pack(">I", 20) + text + struct.pack(">I", zlib.crc32(text))
    (tmp_path / "earlier.png").write_bytes(plain[:33] + chunk + plain[33:])
    (tmp_path / "foreign.png").write_bytes(plain)
    assert is_signed(tmp_path / "earlier.png") and not is_signed(tmp_path / "foreign.png")


@pytest.mark.parametrize(
    "image", [np.zeros((4, 4)), np.zeros((4, 4, 4), np.uint8), np.zeros((0, 4), np.uint8)]
)
def test_what_would_be_stored_wrongly_is_refused(image):
    with pytest.raises(ValueError, match="neither a mask nor a picture"):
        encode_signed(image)
