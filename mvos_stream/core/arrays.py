"""Names for the kinds of array that pass between modules."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Image: TypeAlias = NDArray[np.uint8]  # (height, width, 3), BGR
Mask: TypeAlias = NDArray[np.uint8]  # (height, width), 0 or 255; in a matte, also the levels between
Array: TypeAlias = NDArray[Any]  # shape and type are stated where it is used
