"""The kinds of array that the packages hand to each other."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]
Reals = NDArray[np.float64]
Ints = NDArray[np.int64]
Mask = NDArray[np.bool_]

Numbered = NDArray[np.int32]
"""Regions numbered 1, 2, ... with no gap, and 0 for the background."""

Labels = NDArray[np.uint32]
"""Objects under any ids, and 0 for the background."""

Indices = NDArray[np.intp]
