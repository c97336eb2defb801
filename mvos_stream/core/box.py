"""A box in the world, from the ways that users write one."""

import re

import numpy as np

from mvos_stream.core.camera import finite_array
from mvos_stream.core.errors import InputError

_WORD = re.compile(r"[^\s,;()\[\]]+")


def read_box(corners: object) -> tuple[float, ...]:
    """Lowest x, y, z, then highest, from any two opposite corners: text, six numbers or two triples."""
    numbers = _WORD.findall(corners.replace("\N{MINUS SIGN}", "-")) if isinstance(corners, str) else corners
    try:
        shape = np.squeeze(np.array(numbers, np.float64)).shape
    except TypeError, ValueError, OverflowError:
        shape = None
    if shape not in ((6,), (2, 3)):  # three pairs could be ranges, or two corners as columns
        given = " ".join(repr(corners).split())
        raise InputError(f"volume must be two opposite corners, X0,Y0,Z0,X1,Y1,Z1, not {given:.100}")
    low, high = np.sort(finite_array(numbers, "volume", (2, 3)), axis=0).tolist()
    for axis, start, stop in zip("xyz", low, high, strict=True):
        if start == stop:
            raise InputError(
                f"volume is flat: both corners have {axis} = {start:g}; the order is X0,Y0,Z0,X1,Y1,Z1"
            )
    return (*low, *high)
