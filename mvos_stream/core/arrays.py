"""Names for the kinds of array that pass between modules."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

type Image = NDArray[np.uint8]  # (height, width, 3), BGR
type Mask = NDArray[np.uint8]  # (height, width), 0 or 255; in a matte, also the levels between
type Array = NDArray[Any]  # shape and type are stated where it is used
