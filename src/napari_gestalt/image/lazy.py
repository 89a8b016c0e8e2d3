"""Arrays that are read only where they are needed."""

import math
from typing import Any

import numpy as np

BLOCK_BYTES = 2**22
"""Small chunks are read together, in blocks of about this size."""


def as_dask(store: Any) -> Any:
    """A dask array over anything that slices, in blocks of whole chunks."""
    import dask.array as da

    if isinstance(store, da.Array):
        return store
    chunks = getattr(store, "chunks", None)
    # dask's own choice would cut up a large chunk, which is then decoded once for each part.
    if chunks is None or math.prod(chunks) * store.dtype.itemsize < BLOCK_BYTES / 2:
        chunks = da.core.normalize_chunks("auto", store.shape, BLOCK_BYTES, store.dtype, chunks)
    return da.from_array(store, chunks, name=False, meta=np.empty((0,) * store.ndim, store.dtype))
