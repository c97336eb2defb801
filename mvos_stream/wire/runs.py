"""A mask as run lengths: row by row, background first, little-endian uint32."""

import numpy as np

from mvos_stream.core.arrays import Mask
from mvos_stream.wire.messages import Malformed, Part

_LENGTH = np.dtype("<u4")


def encode_runs(mask: Mask) -> bytes:
    """After one quick pass, only the rows that hold the subject are read."""
    rows = np.flatnonzero(mask.max(axis=1))
    if not rows.size:
        return np.array([mask.size], _LENGTH).tobytes()
    band = mask[rows[0] : rows[-1] + 1].ravel()
    edges = np.flatnonzero(np.diff(band != 0, prepend=False, append=False)) + rows[0] * mask.shape[1]
    return np.asarray(np.diff(edges, prepend=0, append=mask.size), _LENGTH).tobytes()


def decode_runs(data: Part, size: tuple[int, int]) -> Mask:
    width, height = size
    if not len(data) or len(data) % _LENGTH.itemsize:
        raise Malformed("a mask must be one or more 4-byte run lengths")
    lengths = np.frombuffer(data, _LENGTH).astype(np.int64)
    if lengths.sum() != width * height:
        raise Malformed(f"a mask's runs cover {lengths.sum()} pixels, not {width}x{height}")
    inner = lengths[1 : len(lengths) // 2 * 2]  # from the first run of subject to the last
    band = np.repeat(np.resize(np.array([255, 0], np.uint8), len(inner)), inner)
    mask = np.zeros(width * height, np.uint8)
    mask[lengths[0] : lengths[0] + len(band)] = band
    return mask.reshape(height, width)
