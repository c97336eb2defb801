"""A mask as run lengths: row by row, little-endian uint32.

Those of a hard mask alternate, background first. Those of a matte are followed by a byte each, its level.
"""

import numpy as np

from mvos_stream.core.arrays import Array, Mask
from mvos_stream.wire.messages import Malformed, Part

_LENGTH = np.dtype("<u4")
_HARD_LEVELS = b"\0\xff"


def encode_runs(mask: Mask) -> bytes:
    """A matte is made hard: above 127 is subject."""
    return _hard(*_changes(mask), mask.size)


def encode_as_it_is(mask: Mask) -> tuple[bytes, bool]:
    """Runs that lose nothing, and whether they are a matte's."""
    places, levels = _changes(mask)
    if ((levels == 0) | (levels == 255)).all():
        return _hard(places, levels, mask.size), False
    return _lengths(places, mask.size) + b"\0" + levels.tobytes(), True


def decode_runs(data: Part, size: tuple[int, int], soft: bool = False) -> Mask:
    width, height = size
    run_bytes = _LENGTH.itemsize + soft
    count, spare = divmod(len(data), run_bytes)
    if not count or spare:
        raise Malformed(f"a mask must be one or more runs of {run_bytes} bytes")
    lengths = np.frombuffer(data, _LENGTH, count).astype(np.int64)
    if lengths.sum() != width * height:
        raise Malformed(f"a mask's runs cover {lengths.sum()} pixels, not {width}x{height}")
    levels = np.frombuffer(data[-count:] if soft else _HARD_LEVELS * count, np.uint8, count)
    # The background before and after the subject is most of the frame, and zeros come free.
    first, stop = int(levels[0] == 0), count - int(levels[-1] == 0)
    band, start = np.repeat(levels[first:stop], lengths[first:stop]), lengths[:first].sum()
    mask = np.zeros(width * height, np.uint8)
    mask[start : start + len(band)] = band
    return mask.reshape(height, width)


def _changes(mask: Mask) -> tuple[Array, Array]:
    """Where the level changes, with 0 before and after the mask, and to what.

    After one quick pass, only the subject's box is read.
    """
    rows = np.flatnonzero(mask.max(axis=1))
    if not rows.size:
        return rows, np.zeros(0, np.uint8)
    band, width = mask[rows[0] : rows[-1] + 1], mask.shape[1]
    columns = np.flatnonzero(band.max(axis=0))
    # With a column of background on each side, a run goes on from one row to the next as it does in the mask.
    left, right = columns[0] - 1, columns[-1] + 2
    if left < 0 or right > width:
        left, right = 0, width
    box = np.zeros(len(band) * (right - left) + 2, np.uint8)
    box[1:-1].reshape(len(band), -1)[:] = band[:, left:right]
    places = np.flatnonzero(box[1:] != box[:-1])
    down, across = np.divmod(places, right - left)
    return (rows[0] + down) * width + left + across, box[places + 1]


def _hard(places: Array, levels: Array, pixels: int) -> bytes:
    return _lengths(places[np.diff(levels > 127, prepend=False)], pixels)


def _lengths(places: Array, pixels: int) -> bytes:
    return np.asarray(np.diff(places, prepend=0, append=pixels), _LENGTH).tobytes()
