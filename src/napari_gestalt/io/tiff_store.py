"""The tiles or strips of a TIFF as a Zarr array."""

from typing import Any

import zarr
from tifffile.zarr import ZarrTiffStore
from zarr.abc.store import RangeByteRequest


class _Store(ZarrTiffStore):
    """zarr 3.5 asks for parts of a decoded chunk, which tifffile's own store refuses to give."""

    async def get(self, key: str, prototype: Any, byte_range: Any = None) -> Any:
        if not isinstance(byte_range, RangeByteRequest):
            return await super().get(key, prototype, byte_range)
        chunk = await super().get(key, prototype)
        return None if chunk is None else chunk[byte_range.start : byte_range.end]


def as_zarr(series: Any) -> Any:
    """An array that decodes only the chunks that are sliced."""
    return zarr.open_array(_Store(series, level=0), mode="r")
