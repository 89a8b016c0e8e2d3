"""Where the tiles of a plane lie, and the margin that each is read with."""

import math
from itertools import pairwise, product
from typing import NamedTuple

from napari_gestalt.errors import InputError

MAX_TILES = 2**17
"""More would spend minutes and gigabytes on dask's graph."""

TILE, LARGEST_TILE = 1216, 4096
"""A tile's usual and largest side, in pixels after zooming. Larger tiles than usual spend more on
fresh memory than they save on margins."""


class Box(NamedTuple):
    """The rows and columns from `top` and `left` up to, but without, `bottom` and `right`."""

    top: int
    left: int
    bottom: int
    right: int

    @property
    def shape(self) -> tuple[int, int]:
        """Its height and width."""
        return self.bottom - self.top, self.right - self.left

    def grown(self, margin: int, shape: tuple[int, ...]) -> "Box":
        """With a margin, as far as an image of this shape goes."""
        first = max(self.top - margin, 0), max(self.left - margin, 0)
        return Box(
            *first, min(self.bottom + margin, shape[-2]), min(self.right + margin, shape[-1])
        )

    def common(self, other: "Box") -> "Box | None":
        """The part that lies in both boxes, if there is one."""
        both = Box(*map(max, self[:2], other[:2]), *map(min, self[2:], other[2:]))
        return both if min(both.shape) > 0 else None

    def slices(self, top: int = 0, left: int = 0) -> tuple[slice, slice]:
        """Where it lies in an array that starts at (top, left)."""
        return slice(self.top - top, self.bottom - top), slice(self.left - left, self.right - left)


class Place(NamedTuple):
    """A tile's position. It answers for `core`, and `window` is read for it."""

    frame: int
    core: Box
    window: Box


def cut_plane(
    shape: tuple[int, ...], frame: int, *, side: int | None, zoom: float, margin: float, grid: int
) -> list[Place]:
    """Tiles that cover one plane of an image, each to be worked on after resizing by `zoom`.

    `side` and `margin` are in the image's pixels. After zooming, every window starts at a multiple
    of `grid`, so that strided filters see the same pixels in a tile as in the whole plane.

    Examples
    --------
    >>> places = cut_plane((90, 200), 0, side=100, zoom=1, margin=10, grid=16)
    >>> [(place.core[1::2], place.window[1::2]) for place in places]
    [((0, 96), (0, 112)), ((96, 200), (80, 200))]
    """
    step = next(2**k for k in range(32) if 2**k * zoom % grid == 0)
    longest = max(min(side or TILE / zoom, LARGEST_TILE / max(zoom, 1)), step)
    counts = [math.ceil(size / longest) for size in shape[-2:]]
    check_count(math.prod([*shape[:-2], *counts]))
    cuts = [
        sorted({step * round(size * i / count / step) for i in range(count)} | {size})
        for size, count in zip(shape[-2:], counts, strict=True)
    ]
    cores = [Box(y[0], x[0], y[1], x[1]) for y, x in product(*map(pairwise, cuts))]
    margin = step * math.ceil(margin / step)
    return [Place(frame, core, core.grown(margin, shape)) for core in cores]


def check_side(side: int | None) -> None:
    """Refuse a tile's side that is out of range."""
    if side is not None and not 1 <= side <= LARGEST_TILE:
        raise InputError(f"A tile's side must be from 1 to {LARGEST_TILE:,} pixels, not {side}.")


def check_fewest(shape: tuple[int, ...], side: int | None, grid: int) -> None:
    """Refuse, before a survey reads every pixel, what takes too many tiles at any zoom."""
    fewest = [size // max(side or size, 2 * grid) or 1 for size in shape[-2:]]
    check_count(math.prod([*shape[:-2], *fewest]))


def check_count(tiles: int) -> None:
    """Refuse a job of too many tiles."""
    if tiles > MAX_TILES:
        raise InputError(f"This takes {tiles:,} tiles, which is over the limit of {MAX_TILES:,}.")
