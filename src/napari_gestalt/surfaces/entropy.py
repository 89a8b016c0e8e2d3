"""The entropy that measures how sharp a diffusion is (Geiger et al., section 2.3)."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from napari_gestalt.errors import InputError

ROUNDING = 1e-3
"""How far past -1 or 1 an iterative solver may leave a field."""


def entropy(field: ArrayLike) -> NDArray[np.floating[Any]]:
    """The doubt at each pixel, in bits: -p log p - (1 - p) log(1 - p) with p = (1 + P) / 2.

    Geiger et al.'s S is the mean of this over the image. A float32 field gives float32.

    Examples
    --------
    >>> entropy([-1.0, 0.0, 0.5, 1.0]).round(3)
    array([0.   , 1.   , 0.811, 0.   ])
    """
    values = np.asarray(field)
    if values.dtype.kind not in "biuf":
        raise InputError(f"The field must hold real numbers, not {values.dtype}.")
    size = np.abs(values.astype(np.float32 if values.dtype == np.float32 else float, copy=False))
    if not size.max(initial=0) <= 1 + ROUNDING:
        raise InputError("The field must lie between -1 and 1, as the result of diffuse does.")
    rare = np.maximum(1 - size, 0) / 2
    floor = np.finfo(size.dtype).tiny
    return np.abs(rare * np.log2(np.maximum(rare, floor)) + (1 - rare) * np.log2(1 - rare))
