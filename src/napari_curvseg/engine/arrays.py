"""Names for the array types that the stages pass on."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Mask = NDArray[np.bool_]
Node = int | np.int64
Spacing = tuple[float, ...]
"""The distance between pixels along each axis, in pixels along X."""
